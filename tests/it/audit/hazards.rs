//! What loads here and harms a consumer elsewhere. Each test shows the harm or its absence with the real tools.

use serde_json::{Value, json};

use super::{PACK, STRINGS};
use crate::support::{Project, column};

const DEMO: &str = "int demo(void) { return 42; }";

fn floors(project: &Project) -> Value {
    project.json_file("../sdk/sdkpack.json")["floors"].clone()
}

/// Changes the unpacked SDK's sdkpack.json, and archives the SDK again in `../changed`.
fn archive_with(project: &Project, change: impl FnOnce(&mut Value)) {
    let mut metadata = project.json_file("../sdk/sdkpack.json");
    change(&mut metadata);
    project.write("../sdk/sdkpack.json", metadata.to_string());
    let name = format!("{}.tar.gz", metadata["archive_name"].as_str().unwrap());
    project.ok("rm -rf ../changed ../demo; mkdir ../changed; cp -R ../sdk ../demo");
    project.ok(&format!("tar czf ../changed/{name} -C .. demo; cd ../changed; sha256sum {name} > {name}.sha256"));
}

/// Links the start-up file itself, since newer compilers no longer do.
fn fast_math_is_found(compiler: &str, flags: &str) {
    let project = Project::demo();
    let source = "static int n; __attribute__((constructor)) static void start(void) { n = 0x8040; }\n\
                  int demo(void) { return n; }";
    let shared = format!("{compiler} -shared");
    project.build(&shared, "libdemo.so", source, &format!("{flags} -s $({compiler} -print-file-name=crtfastmath.o)"));
    project.pack("--no-check").shows_finding("fast-math");
    project.build(&format!("{compiler} -c"), "demo.o", source, "-O2 -ffast-math");
    project.ok(&format!("{shared} {flags} demo.o -o libdemo.so"));
    project.pack("--no-check").never_says(&["fast-math"]);
}

#[test]
fn start_up_code_from_fast_math_is_found_in_a_stripped_library() {
    fast_math_is_found("cc", "");
}

#[test]
#[ignore = "needs lld and g++-aarch64-linux-gnu"]
fn fast_math_is_found_for_other_linkers_and_processors() {
    fast_math_is_found("gcc", "-fuse-ld=lld");
    fast_math_is_found("gcc", "-Wl,-z,pack-relative-relocs");
    fast_math_is_found("aarch64-linux-gnu-gcc", "");
}

#[test]
fn copies_of_c_libraries_are_named() {
    let project = Project::demo();
    let defining = |names: &str| names.split(' ').map(|name| format!("void {name}(void) {{}}\n")).collect::<String>();
    let copies = defining("demo inflate inflateEnd deflateInit_ crc32 SSL_new SSL_read EVP_DigestInit");
    project.library("libdemo.so", &copies, "").pack("--no-check").shows_finding("exported-copy");
    project.configure(r#"findings.allow = ["exported-copy"]"#).pack("--no-check").never_says(&["warning"]);

    let likenesses = defining("demo crc32 compress inflate_balloon deflated curl_hair png_of SSL_new");
    project.configure("").library("libdemo.so", &likenesses, "").pack("--no-check").never_says(&["warning"]);

    project.library("libz.so.1", &defining("inflate inflateEnd deflate"), "-Wl,-soname,libz.so.1");
    project.library("libdemo.so", DEMO, "-Wl,--no-as-needed libz.so.1").pack("--no-check").never_says(&["warning"]);
}

#[test]
fn a_cxx_projects_own_file_is_no_copy() {
    let project = Project::demo();
    let source = "namespace google::protobuf { int parse() { return 1; } }";
    for (file, is_copy) in [("libprotobuf-lite.so", false), ("libstorage.so", true)] {
        project.build("c++ -std=c++17 -shared", file, source, &format!("-Wl,-soname,{file}"));
        let run = project.library("libdemo.so", DEMO, &format!("-Wl,--no-as-needed {file}")).pack("--no-check");
        assert_eq!(run.stderr.contains("exported-copy"), is_copy, "{run}");
    }
}

#[test]
fn linking_with_the_printed_list_hides_a_copy() {
    let project = Project::demo();
    let source = format!("{DEMO} void inflate(void) {{}} void inflateEnd(void) {{}} void deflate(void) {{}}");
    project.library("libdemo.so", &source, "").pack("--no-check").says(&["exported-copy", "`sdkpack exports`"]);
    project.ok("sdkpack exports > exports.map");
    project.library("libdemo.so", &source, "-Wl,--version-script=exports.map");
    project.pack(r#"--set 'check.programs=["smoke.c"]'"#).never_says(&["exported-copy"]);
}

#[test]
fn a_cxx_runtime_that_is_linked_in_counts_only_if_it_is_exported() {
    let project = Project::demo();
    project.build("c++ -shared", "libdemo.so", STRINGS, "-static-libstdc++");
    project.pack("--no-check").says(&["exported-copy", "the C++ runtime: "]);
    project.build("c++ -shared", "libdemo.so", STRINGS, "-static-libstdc++ -Wl,--exclude-libs,ALL");
    project.pack("--no-check").never_says(&["exported-copy"]);
}

#[test]
fn a_bundled_runtime_is_left_to_the_consumer_by_the_suggested_line() {
    let project = Project::demo();
    let with_runtime = |name: &str| {
        project.library(name, "int omp_get_max_threads(void) { return 1; }", &format!("-Wl,-soname,{name}"));
        project.library("libdemo.so", DEMO, &format!("-Wl,--no-as-needed {name}"));
    };
    with_runtime("libgomp-a34b3233.so.1");
    project.pack("--no-check").never_says(&["warning"]);
    with_runtime("libgomp.so.1");
    project.pack("--no-check").shows_finding("bundled-runtime");
    project.configure(r#"library.system = ["libgomp.so.1"]"#).pack("--no-check").never_says(&["warning"]);
    assert!(!project.path("../sdk/lib/libgomp.so.1").exists());
}

#[test]
fn glibcs_private_symbols_are_named() {
    let project = Project::demo();
    let source = "int __libc_alloca_cutoff(unsigned long); int demo(void) { return __libc_alloca_cutoff(1); }";
    project.library("libdemo.so", source, "").pack("--no-check").shows_finding("private-symbol");
}

#[test]
fn a_misaligned_segment_is_found_without_loading() {
    const HEADER: usize = 64;
    const PROGRAM_HEADER: usize = 56;
    let project = Project::demo();
    project.library("libdemo.so", DEMO, "-Wl,-soname,libdemo.so");
    let mut bytes = std::fs::read(project.path("libdemo.so")).unwrap();
    let mut headers = (0..usize::from(bytes[56])).map(|index| HEADER + index * PROGRAM_HEADER);
    let last_load = headers.rfind(|start| bytes[*start..].starts_with(&[1, 0, 0, 0])).unwrap();
    let offset = &mut bytes[last_load + 8..][..8];
    let moved = u64::from_le_bytes(offset.try_into().unwrap()) - 8;
    offset.copy_from_slice(&moved.to_le_bytes());
    project.write("libdemo.so", bytes).pack("--no-check").shows_finding("misaligned-segment");
    project.fails("sdkpack pack", 1).says(&["aligned"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs GCC 12 or later"]
fn the_processor_and_libgcc_have_floors_that_older_archives_may_lack() {
    let project = Project::demo();
    let source = "int demo(void) { volatile _Float16 half = 42; return (float)half; }";
    project.build("gcc -shared", "libdemo.so", source, "-march=x86-64-v2 -mneeded -shared-libgcc").pack("--no-check");
    assert_eq!(floors(&project)["cpu"], json!({"version": "x86-64-v2", "symbols": ["the note in libdemo.so"]}));
    assert_eq!(floors(&project)["libgcc"], json!({"version": "12.0.0", "symbols": ["__extendhfsf2"]}));

    archive_with(&project, |metadata| metadata["floors"]["libgcc"]["version"] = json!("7.0.0"));
    project.fails("sdkpack verify --no-check ../changed/*.gz", 1).says(&["needs libgcc 12.0.0"]);
    archive_with(&project, |metadata| {
        metadata["floors"].as_object_mut().unwrap().retain(|kind, _| kind != "cpu" && kind != "libgcc");
    });
    project.ok("sdkpack verify --no-check ../changed/*.gz && sdkpack release ../changed");
}

#[test]
fn the_builds_flags_set_the_processors_floor() {
    let project = Project::demo();
    project.pack("--no-check");
    archive_with(&project, |metadata| metadata["provenance"]["cpu_flags"] = json!(["-msse4.2", "-mavx2"]));
    let expected = json!({"version": "x86-64-v3", "symbols": ["-mavx2"]});
    assert_eq!(project.json("sdkpack inspect ../changed/*.gz")["floors"]["cpu"], expected);
}

#[test]
fn a_floor_lists_its_shortest_symbols_first() {
    let project = Project::demo();
    let source = "#include <random>\n#include <string>\n\
                  int demo(std::string& text, const char* more) { text.replace(0, 1, more); return std::random_device()(); }";
    project.build("c++ -shared", "libdemo.so", source, "").pack("--no-check");
    let symbols = floors(&project)["glibcxx"]["symbols"].clone();
    let lengths: Vec<usize> = symbols.as_array().unwrap().iter().map(|name| name.as_str().unwrap().len()).collect();
    assert!(lengths.len() > 1 && lengths.is_sorted(), "{symbols}");
    assert!(floors(&project)["libgcc"].is_null());
}

#[test]
fn a_name_like_the_old_string_is_no_evidence_for_it() {
    let project = Project::demo();
    let source = "namespace nostd { struct string_view {}; }\nvoid SetSsl(nostd::string_view) {} void use__cxx11() {}";
    project.build("c++ -shared", "libdemo.so", source, "").pack("--no-check");
    let metadata = project.json_file("../sdk/sdkpack.json");
    assert_eq!((&metadata["abi"]["string_abi"], &metadata["flags"]["defines"]), (&json!(null), &json!([])));
}

#[test]
fn verify_holds_the_run_path_against_what_the_manifest_allowed() {
    let project = Project::demo();
    project.configure(r#"library.runpath = ["/opt/vendor/lib"]"#).pack("--no-check");
    archive_with(&project, |metadata| metadata["system"]["runpath"] = json!([]));
    project.fails("sdkpack verify --no-check ../changed/*.gz", 1).shows_finding("foreign-runpath");
}

#[test]
fn a_missing_library_is_left_to_the_consumer_by_the_suggested_line() {
    let project = Project::demo();
    project.library("../gpu/libdriver.so", "int launch(void) { return 42; }", "");
    project.library("libdemo.so", "int launch(void); int demo(void) { return launch(); }", "-L../gpu -ldriver");
    project.fails(PACK, 1).shows_finding("missing-library");
    project.configure(r#"library.system = ["libdriver.so"]"#).pack("--no-check").shows_finding("unverified-symbol");
    project.configure("library.system = [\"libdriver.so\"]\ncheck.flags = [\"-L../gpu\"]");
    assert!(column(&project.json(PACK)["findings"], "code").is_empty());
}
