//! The archive's shape, its determinism, and the cache behind it.

use std::io::Read;

use crate::support::{Project, noise};

/// Several blocks of library, a versioned name, a path over 100 bytes, and two equal files.
fn project() -> Project {
    let project = Project::demo();
    let long = format!("{}/{}.h", "folder".repeat(20), "name".repeat(30));
    project.write("api.h", format!("#include <{long}>\n#include <twin.h>\n")).write(&long, "int demo(void);\n");
    project.write("../blob", [noise(1, 2 << 20), b"text ".repeat(700_000)].concat());
    project.library(
        "libdemo.so.1.2",
        "int demo(void) { return 42; }\n__asm__(\".data\\n.incbin \\\"../blob\\\"\");",
        "-Wl,-soname,libdemo.so.1",
    );
    project.ok(&format!("ln {long} twin.h && chmod 555 libdemo.so.1.2 api.h"));
    project.configure("library.path = \"libdemo.so.1.2\"\narchive.formats = [\"tar.gz\", \"tar.zst\", \"zip\"]");
    project
}

fn digests(project: &Project, script: &str) -> String {
    project.out(&format!("rm -rf ../dist; ({script} --out ../dist >&2); cat ../dist/*.sha256"))
}

#[test]
fn the_archive_is_one_gzip_member_of_plain_entries() {
    let project = project();
    let name = project.pack("--no-check").stdout.lines().next().unwrap().to_owned();
    project.ok("cd ../dist && sha256sum -c *.sha256 && gzip -t *.gz");
    let compressed = std::fs::read(project.path(&name)).unwrap();
    let (mut decoder, mut tar) = (flate2::bufread::GzDecoder::new(&compressed[..]), Vec::new());
    decoder.read_to_end(&mut tar).unwrap();
    assert!(decoder.into_inner().is_empty());
    assert!(zstd::decode_all(std::fs::File::open(project.path(&name.replace(".gz", ".zst"))).unwrap()).unwrap() == tar);
    for entry in tar::Archive::new(&tar[..]).entries().unwrap().map(Result::unwrap) {
        let (header, kind) = (entry.header(), entry.header().entry_type());
        assert!(entry.path().unwrap().starts_with("demo") && (kind.is_file() || kind.is_dir() || kind.is_symlink()));
        assert!(header.mode().unwrap() & 0o644 == 0o644 && header.uid().unwrap() == 0);
        assert!(entry.link_name().unwrap().is_none_or(|target| target == std::path::Path::new("libdemo.so.1.2")));
    }
    project.ok(
        "cmp libdemo.so.1.2 ../sdk/lib/libdemo.so.1.2 && test -L ../sdk/lib/libdemo.so -a -L ../sdk/lib/libdemo.so.1",
    );
}

#[test]
#[ignore = "needs Erlang"]
fn erl_tar_unpacks_what_gnu_tar_does() {
    let project = project();
    let name = project.pack("--no-check").stdout.lines().next().unwrap().to_owned();
    project.ok(&format!(
        r#"erl -noshell -eval 'ok = erl_tar:extract("{name}", [compressed, {{cwd, "../erl"}}]), halt().'"#
    ));
    project.ok("diff -r --no-dereference ../sdk ../erl/demo");
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let project = project();
    let first = digests(&project, "sdkpack pack --no-check --no-cache --jobs 1");
    let elsewhere = "cp -R . '../other é' && cd '../other é' && touch -t 200102030405 * && umask 077 && LC_ALL=C.UTF-8 TZ=Asia/Tokyo sdkpack pack --jobs 7";
    assert_eq!(digests(&project, elsewhere), first);
    assert_ne!(digests(&project, "SOURCE_DATE_EPOCH=1700000000 sdkpack pack --no-check"), first);
    project.ok("TZ=UTC tar tvzf ../dist/*.gz").says(&["2023-11-14"]);
}

#[test]
fn the_cache_never_changes_a_result() {
    let project = project();
    project.pack("--no-check");
    project.write("twin.h", "int changed;\n");
    let cold = digests(&project, "sdkpack pack --no-check --no-cache");
    let entries = project.files("../cache/work");
    assert_eq!(digests(&project, "sdkpack pack --no-check"), cold);
    assert!(project.files("../cache/work").len() < 2 * entries.len());

    let paths: Vec<_> =
        project.files("../cache/work").iter().map(|name| project.path("../cache/work").join(name)).collect();
    let contents: Vec<Vec<u8>> = paths.iter().map(|path| std::fs::read(path).unwrap()).collect();
    for (index, path) in paths.iter().enumerate() {
        let own = &contents[index];
        let damaged = [
            own[..own.len() / 2].to_vec(),
            contents[(index + 1) % paths.len()].clone(),
            [&[!own[0]], &own[1..]].concat(),
        ];
        std::fs::write(path, &damaged[index % 3]).unwrap();
    }
    assert_eq!(digests(&project, "sdkpack pack --no-check"), cold);
    assert_eq!(digests(&project, "SDKPACK_CACHE_DIR=api.h/unusable sdkpack pack --no-check"), cold);
}

#[test]
fn the_cache_stays_within_its_limit() {
    let project = project().env("SDKPACK_CACHE_SIZE", "3MB");
    project.pack("--no-check");
    let size = project.json("sdkpack cache list")["packing_bytes"].as_u64().unwrap();
    assert!((1..=3_000_000).contains(&size), "{size}");
}

#[test]
fn verify_finds_each_kind_of_tampering() {
    let project = Project::demo();
    project.pack("--no-check");
    for (change, message) in [
        ("echo >> demo/include/api.h", "changed: include/api.h"),
        ("rm demo/include/api.h", "missing: include/api.h"),
        ("touch demo/include/new.h", "not listed: include/new.h"),
        ("echo '{\"format_version\": 99}' > demo/sdkpack.json", "upgrade sdkpack"),
        ("echo '{' > demo/sdkpack.json", "not as sdkpack writes it"),
    ] {
        project.ok(&format!("rm -rf demo && cp -R ../sdk demo && {change} && tar czf bad.tgz demo"));
        project.fails("sdkpack verify --no-check bad.tgz", 1).says(&[message]);
    }
    project.fails("head -c 2000 ../dist/*.gz > cut && sdkpack verify cut", 1).says(&["cut off"]);
    project.fails("sdkpack inspect api.h", 1).says(&["not a tar archive"]);
    project.fails("cp ../dist/*.sha256 bad.tgz.sha256 && sdkpack verify bad.tgz", 1).says(&["wrong-digest"]);
    project.fails("sdkpack verify none.tgz", 2).says(&["cannot read none.tgz"]);
}

#[test]
#[ignore = "needs unzip and Python"]
fn a_zip_holds_what_the_tar_does() {
    let project = project();
    for folder in ["one", "two"] {
        project.write(&format!("{folder}/same.h"), "#pragma once\n#include \"own.h\"\n");
        project.write(&format!("{folder}/own.h"), format!("int {folder};\n"));
    }
    let more = "#include <empty é.h>\n#include <one/same.h>\n#include <two/same.h>\n";
    project.write("empty é.h", "").write("api.h", project.read("api.h") + more);
    project.pack("--no-check");
    project.ok("python3 -m zipfile -t ../dist/*.zip").never_says(&["corrupted"]);
    project.ok("LC_ALL=C.UTF-8 unzip -q ../dist/*.zip -d ../zip && diff -r --no-dereference ../sdk ../zip/demo");
    project.ok("test -x ../zip/demo/lib/libdemo.so.1.2 -a ! -x ../zip/demo/include/api.h");

    // GCC takes two equal `#pragma once` headers for one unless their times differ.
    project.ok("test ../zip/demo/include/two/same.h -nt ../zip/demo/include/one/same.h");
    project.ok("sdkpack verify --no-check ../dist/*.zip");
}

#[test]
fn verbose_says_how_many_blocks_came_from_the_cache() {
    let project = Project::demo();
    let cached_and_all = || {
        let run = project.pack("--no-check -v");
        let line = regex::Regex::new(r"tar.gz: (\d+) of (\d+) blocks came from the cache").unwrap();
        let (_, numbers) = line.captures(&run.stderr).unwrap().extract::<2>();
        numbers.map(|number| number.parse::<u32>().unwrap())
    };
    let [cached, all] = cached_and_all();
    assert_eq!(cached, 0);
    assert_eq!(cached_and_all(), [all, all]);
}
