//! Inputs of ten times the usual size. Their results and memory are asserted, and so is that time grows no faster than size.

use crate::measured;
use crate::support::{Project, column, noise};

/// The memory that a plan or a pack may take: this much to start with, and so much more for each file of the tree.
const BASE_MIB: u64 = 48;
const KIB_PER_FILE: u64 = 8;

/// Runs a command on a tree of `files` files, within the memory that they allow.
#[track_caller]
fn within_memory(project: &Project, files: usize, command: &str) {
    let allowed = BASE_MIB + KIB_PER_FILE * files as u64 / 1024;
    let peak = measured(project, command);
    assert!(peak <= allowed, "`{command}` took {peak} MiB for {files} files, and may take {allowed}");
}

/// The processor time of the command that was last measured.
fn processor_seconds(project: &Project) -> f64 {
    project.read("../time").split_whitespace().skip(2).map(|seconds| seconds.parse::<f64>().unwrap()).sum()
}

/// Ten times the input may take 25 times as long, which leaves room for noise and for sorting. Quadratic work takes 100.
#[track_caller]
fn assert_linear(what: &str, [small, large]: [f64; 2]) {
    assert!(large <= (25.0 * small).max(1.0), "{what}: {small} s, and {large} s at ten times the size");
}

fn includes(names: impl Iterator<Item = String>) -> String {
    names.map(|name| format!("#include <{name}>\n")).collect()
}

/// Plans `count` and then ten times as many headers, which `write` makes. Exactly those and api.h must ship.
fn plans_at_two_sizes(shape: &str, count: usize, write: impl Fn(&Project, usize)) {
    let seconds = [count, 10 * count].map(|count| {
        let project = Project::demo();
        write(&project, count);
        println!("{count} headers, {shape}:");
        within_memory(&project, project.files(".").len(), "sdkpack plan --json > ../plan.json");
        let plan = project.json_file("../plan.json");
        assert_eq!(plan["findings"], serde_json::json!([]));
        assert_eq!(plan["kept"]["files"], count + 1);
        assert_eq!(plan["dropped"]["files"], 0);
        processor_seconds(&project)
    });
    assert_linear(shape, seconds);
}

#[test]
#[ignore = "writes 200,000 files; needs GNU time"]
fn many_headers_as_a_chain_and_as_a_fan() {
    let plan_and_pack = |count: usize, is_chain: bool| {
        let project = Project::demo();
        let name = |index: usize| format!("d{}/h{index}.h", index / 100);
        for index in 0..count {
            let has_next = is_chain && index + 1 < count;
            let next = if has_next { includes([name(index + 1)].into_iter()) } else { String::new() };
            project.write(
                &format!("dep{}/include/{}", index * 100 / count, name(index)),
                format!("#pragma once\n#include <time.h>\n#if X\n#include <none{index}.h>\n#endif\n{next}"),
            );
        }
        project.write("api.h", includes((0..if is_chain { 1 } else { count }).map(name)));
        println!("{count} headers, {}:", if is_chain { "one chain" } else { "side by side" });
        within_memory(&project, count, "sdkpack plan --html plan.html");
        within_memory(&project, count, "sdkpack pack --no-check --no-cache --jobs 2");
        let seconds = processor_seconds(&project);
        assert_eq!(project.json("sdkpack inspect dist/*.gz")["headers"]["files"], count + 1);
        let chain = project.json(&format!("sdkpack why {}", name(count - 1)))["chain"].as_array().unwrap().len();
        assert_eq!(chain, if is_chain { count + 1 } else { 2 });
        seconds
    };
    for is_chain in [true, false] {
        assert_linear("a pack of many headers", [10_000, 100_000].map(|count| plan_and_pack(count, is_chain)));
    }
}

#[test]
#[ignore = "needs GNU time"]
fn a_chain_of_computed_includes() {
    plans_at_two_sizes("a computed chain", 3_000, |project, count| {
        project.write("api.h", "#include <h/1.h>\n").write(&format!("h/{count}.h"), "");
        for index in 1..count {
            let next = index + 1;
            project.write(&format!("h/{index}.h"), format!("#define N{index} \"h/{next}.h\"\n#include N{index}\n"));
        }
    });
}

#[test]
#[ignore = "needs GNU time"]
fn many_files_of_one_name() {
    plans_at_two_sizes("all named config.h", 1_000, |project, count| {
        project.write("api.h", includes((0..count).map(|index| format!("p{index}/config.h"))));
        for index in 0..count {
            project.write(&format!("external/r{index}/include/p{index}/config.h"), format!("int f{index}(void);\n"));
        }
    });
}

#[test]
#[ignore = "needs GNU time"]
fn many_virtual_includes_beside_their_twins() {
    plans_at_two_sizes("each with a _virtual_includes twin", 1_000, |project, count| {
        project.write("api.h", includes((0..count).map(|index| format!("p{index}/config.h"))));
        for index in 0..count {
            let source = format!("t{index}/src/p{index}/config.h");
            project.write(&source, format!("int f{index}(void);\n"));
            let folder = project.path(&format!("bazel-bin/t{index}/_virtual_includes/t/p{index}"));
            std::fs::create_dir_all(&folder).unwrap();
            std::os::unix::fs::symlink(project.path(&source), folder.join("config.h")).unwrap();
        }
    });
}

#[test]
#[ignore = "needs libclang and GNU time"]
fn many_fields_and_overloads_are_compared() {
    type Member = fn(usize) -> String;
    let shapes: [(&str, Member); 3] = [
        ("fields", |index| format!("{} f{index};", ["char", "long", "int"][index % 3])),
        ("bit-fields", |index| format!("unsigned f{index} : {};", 1 + index % 7)),
        ("virtuals", |index| format!("virtual void f{index}();")),
    ];
    for (shape, member) in shapes {
        assert_linear(shape, [2_000, 20_000].map(|count| compared(&(0..count).map(member).collect::<String>())));
    }
    // Clang itself compares each overload with all earlier ones, which takes over at a few thousand.
    let overload = |index: usize| format!("void f(char (*)[{}]);", index + 1);
    assert_linear("overloads", [200, 2_000].map(|count| compared(&(0..count).map(overload).collect::<String>())));
}

/// The processor time of `diff` on a class with these members, which gains a field.
fn compared(members: &str) -> f64 {
    let project = Project::demo();
    project.configure("consumer.std = 'c++17'");
    for (name, first) in [("old", ""), ("new", "long first;")] {
        project.write("api.h", format!("struct Wide {{ {first} {members} }};"));
        project.ok(&format!("cp $(sdkpack pack --no-check) {name}.tgz"));
    }
    measured(&project, "sdkpack diff --json old.tgz new.tgz > diff.json");
    assert_eq!(project.json_file("diff.json")["verdicts"]["binaries"], "broken");
    processor_seconds(&project)
}

const EVERYDAY_BOOST: &str = "shared_ptr.hpp optional.hpp variant.hpp any.hpp function.hpp bind/bind.hpp lexical_cast.hpp
    format.hpp algorithm/string.hpp filesystem.hpp program_options.hpp asio.hpp thread.hpp regex.hpp multi_index_container.hpp
    unordered_map.hpp property_tree/json_parser.hpp date_time/posix_time/posix_time.hpp signals2.hpp
    graph/adjacency_list.hpp spirit/include/qi.hpp";

#[test]
#[ignore = "downloads Debian's Boost; needs GNU time"]
fn everyday_boost_headers_plan_and_compile() {
    let project = Project::demo();
    project
        .ok("apt-get download libboost1.74-dev && dpkg -x libboost*.deb ../boost && mv ../boost/usr/include/boost .");
    for header in EVERYDAY_BOOST.split_whitespace() {
        project.configure(&format!("headers.public = [\"boost/{header}\"]\nconsumer.std = \"c++17\""));
        println!("boost/{header}:");
        within_memory(&project, 30_000, "sdkpack plan --json > ../plan.json");
        let messages = column(&project.json_file("../plan.json")["findings"], "message");
        assert!(messages.len() <= 5, "{header}: {messages:#?}");
        project.pack("--no-check");
        project.write("../use.cc", includes([format!("boost/{header}")].into_iter()));
        // A copy of Boost on this host must not stand in for a header that the SDK lacks.
        let trace = project.ok("c++ -std=c++17 -fsyntax-only -H -I../sdk/include ../use.cc");
        trace.never_says(&["/usr/include/boost"]);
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
        let shipped_size = project.out("rm libdemo.so; tar tvzf dist/*.gz demo/lib/libdemo.so | awk '{ print $3 }'");
        assert!(shipped_size.parse::<u64>().unwrap() > mib << 20);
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
