//! Ten times the usual size. Times are printed, not asserted.

use crate::measured;
use crate::support::{Project, noise};

#[test]
#[ignore = "writes 200,000 files; needs GNU time"]
fn many_headers_as_a_chain_and_as_a_fan() {
    for (count, is_chain) in [(10_000, true), (100_000, true), (10_000, false), (100_000, false)] {
        let project = Project::demo();
        let name = |index: usize| format!("d{}/h{index}.h", index / 100);
        let include =
            |index: usize| if index < count { format!("#include <{}>\n", name(index)) } else { String::new() };
        for index in 0..count {
            let next = if is_chain { include(index + 1) } else { String::new() };
            project.write(
                &format!("dep{}/include/{}", index * 100 / count, name(index)),
                format!("#pragma once\n#include <time.h>\n#if X\n#include <none{index}.h>\n#endif\n{next}"),
            );
        }
        project.write("api.h", (0..if is_chain { 1 } else { count }).map(include).collect::<String>());
        println!("{count} headers, {}:", if is_chain { "one chain" } else { "side by side" });
        measured(&project, "sdkpack plan --html plan.html");
        measured(&project, "sdkpack pack --no-check --no-cache");
        assert_eq!(project.json("sdkpack inspect dist/*.gz")["headers"]["files"], count + 1);
        let chain = project.json(&format!("sdkpack why {}", name(count - 1)))["chain"].as_array().unwrap().len();
        assert_eq!(chain, if is_chain { count + 1 } else { 2 });
    }
}

#[test]
#[ignore = "needs 25 GB of disk and GNU time"]
fn a_huge_library_takes_no_more_memory() {
    let peaks = [820, 8200].map(|mib: u64| {
        let project = Project::demo();
        // It compresses about as well as XLA does. The library has no SONAME, so it is edited too.
        let piece: Vec<u8> = noise(1, 1 << 18).chunks(16).flat_map(|run| run.repeat(4)).collect();
        project.write("piece", piece).ok(&format!("for _ in $(seq {mib}); do cat piece; done >> libdemo.so"));
        println!("a library of {mib} MiB:");
        let peak = measured(&project, "sdkpack pack --no-check --no-cache --jobs 2");
        assert!(
            project
                .out("rm libdemo.so; tar tvzf dist/*.gz demo/lib/libdemo.so | awk '{ print $3 }'")
                .parse::<u64>()
                .unwrap()
                > mib << 20
        );
        measured(&project, "sdkpack verify dist/*.gz");
        peak
    });
    assert!(peaks[1] < peaks[0] + 16, "{peaks:?}");
}

#[test]
#[ignore = "belongs with the other sizes"]
fn a_header_past_the_limit_is_refused() {
    Project::demo().fails("truncate -s 300M api.h; sdkpack plan", 2).says(&["api.h is over 256 MiB"]);
}
