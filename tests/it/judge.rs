//! Every verdict on C++, held against the compiler, the linker and the loader.
//!
//! The tests here run on generated cases, and `SEEDS` says for how many seeds. `written` has the cases of tests/cases.

mod generate;
mod written;

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use self::generate::{Case, Effect};
use crate::support::{Project, column};

const CXX: &str = "c++ -std=c++17 -w -I.";
/// The consumer is a shared object too, so that a function which the library lacks stops only the case that calls it.
const LINK: &str =
    "-shared -fPIC -L. -ldemo -Wl,-rpath,.,-z,lazy -o libuse.so && c++ -L. -luse -Wl,-rpath,.,--allow-shlib-undefined";

/// The numbers of some cases.
type Numbers = BTreeSet<usize>;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(3, |count| count.parse().unwrap())
}

fn cases_named_in(text: &str) -> Numbers {
    let name = regex::Regex::new(r"\bcase(\d+)\b").unwrap();
    name.captures_iter(text).map(|found| found[1].parse().unwrap()).collect()
}

/// Writes all three sources, and builds the library.
fn build(project: &Project, cases: &[Case], conditions: &[&str]) {
    for (part, file) in ["api.h", "library.cc", "use.cc"].into_iter().enumerate() {
        project.write(file, generate::source(cases, part, conditions));
    }
    project.configure("consumer.std = 'c++17'").write("LICENSE", "Free.\n");
    project.ok(&format!("{CXX} -fPIC -c library.cc && c++ -shared library.o -o libdemo.so"));
}

/// Each case that fails must be named, and none that the change leaves working may be, unless its effect allows that.
#[track_caller]
fn assert_agree(seed: u64, cases: &[Case], conditions: &[&str], failing: &Numbers, named: &Numbers) {
    assert!(!failing.is_empty(), "seed {seed}: no case fails, so nothing is tested");
    for (index, case) in cases.iter().enumerate() {
        let is_changed = conditions[index] != "0";
        let may_be_named =
            failing.contains(&index) || (is_changed && matches!(case.effect, Effect::Binary | Effect::Source));
        let about =
            format!("seed {seed}, case{index}, {} under {}:\n{}", case.construct, conditions[index], case.parts[0]);
        assert!(named.contains(&index) || !failing.contains(&index), "missed: {about}");
        assert!(!named.contains(&index) || may_be_named, "false alarm: {about}");
    }
}

#[test]
#[ignore = "needs libclang"]
fn a_flag_mismatch_is_named_where_a_consumer_with_that_flag_fails() {
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        let mut cases = generate::cases(&mut random);
        cases.retain(|case| case.effect != Effect::Source);
        let choices = ["defined(NDEBUG)", "(__cplusplus > 201703L)", "0"];
        let conditions: Vec<&str> = cases.iter().map(|_| random.choice(choices).unwrap()).collect();
        let project = Project::empty();
        build(&project, &cases, &conditions);
        let failing = cases_named_in(&project.out(&format!("{CXX} -DNDEBUG -std=c++20 use.cc {LINK} -o use && ./use")));

        let findings = project.json("sdkpack pack")["findings"].as_array().unwrap().clone();
        assert!(findings.iter().all(|finding| finding["code"] == "flag-mismatch"), "seed {seed}: {findings:#?}");
        let subjects: Vec<String> = findings.iter().flat_map(|finding| column(&finding["subjects"], "name")).collect();
        assert_agree(seed, &cases, &conditions, &failing, &cases_named_in(&subjects.join(" ")));
    }
}

#[test]
#[ignore = "needs libclang"]
fn diff_names_what_stops_an_old_program_or_an_old_source() {
    for seed in seeds() {
        let mut random = Rng::with_seed(seed);
        let cases = generate::cases(&mut random);
        let project = Project::empty();
        build(&project, &cases, &vec!["0"; cases.len()]);
        project.ok(&format!("{CXX} use.cc {LINK} -o old && cp use.cc old.cc && cp $(sdkpack pack --no-check) old.tgz"));
        assert_eq!(project.out("./old"), "", "seed {seed}");

        let conditions: Vec<&str> = cases.iter().map(|_| random.choice(["1", "1", "0"]).unwrap()).collect();
        build(&project, &cases, &conditions);
        let diff = project.json("sdkpack diff old.tgz $(sdkpack pack --no-check)");
        let named = |key: &str| {
            let changes = diff["api"]["changes"].as_array().unwrap().iter().filter(|change| change[key] == true);
            cases_named_in(&Value::from_iter(changes.map(|change| change["name"].clone())).to_string())
        };
        let in_exports = cases_named_in(&format!("{} {}", diff["exports"]["removed"], diff["exports"]["changed"]));
        let failing = cases_named_in(&project.out("./old"));
        assert_agree(seed, &cases, &conditions, &failing, &(&named("breaks_binaries") | &in_exports));

        // A struct's own description names its fields, so only the written constructs are judged as sources.
        let is_written = |index: &usize| cases[*index].effect != Effect::Exact;
        let errors = project
            .run(&format!("{CXX} -fsyntax-only old.cc 2>&1 | grep -o '^case[0-9]*:.*error' | cut -d: -f1"))
            .stdout;
        let [rejected, named] =
            [cases_named_in(&errors), named("breaks_sources")].map(|all| all.into_iter().filter(is_written).collect());
        assert_agree(seed, &cases, &conditions, &rejected, &named);
    }
}

#[test]
fn a_consumer_that_works_with_the_whole_library_works_with_the_fitted_one() {
    for seed in seeds() {
        let cases = generate::cases(&mut Rng::with_seed(seed));
        let project = Project::empty();
        build(&project, &cases, &vec!["0"; cases.len()]);
        project.write("secret.cc", "namespace case0 { int secret() { return 0; } }");
        let link = "c++ -shared -fPIC library.o secret.cc -o libdemo.so";
        project.ok(&format!("{link} && sdkpack exports > list && {link} -Wl,--version-script=list"));
        project.ok("nm -DC libdemo.so").says(&["@@DEMO_SDK"]).never_says(&["secret"]);
        assert_eq!(project.out(&format!("{CXX} use.cc -L. -ldemo -Wl,-rpath,. -o use && ./use")), "", "seed {seed}");
    }
}

#[test]
fn a_static_library_serves_its_consumers_and_never_meets_another_version_of_what_it_hides() {
    for seed in seeds() {
        let cases = generate::cases(&mut Rng::with_seed(seed));
        let project = Project::empty();
        build(&project, &cases, &vec!["0"; cases.len()]);
        project.configure("consumer.std = 'c++17'\nlibrary.kind = 'static'\nlibrary.path = 'libdemo.a'");
        project.ok("ar rc libdemo.a library.o");
        project.pack("--no-check");
        project.ok(&format!("{CXX} -c use.cc"));
        assert_eq!(project.out("c++ use.o ../sdk/lib/libdemo.a -o use && ./use"), "", "seed {seed}");

        // Behind a header that names none of the cases, all are private. The program has each in a changed version.
        project.ok("objcopy --redefine-sym main=run_cases use.o && ar r libdemo.a use.o");
        project.write("hidden/run.h", "extern \"C\" int run_cases();\n");
        project.pack("--no-check --set 'headers.public=[\"run.h\"]'");
        build(&project, &cases, &vec!["1"; cases.len()]);
        project.write("main.cc", "#include <run.h>\nint main() { return run_cases(); }\n");
        let link = "c++ -I../sdk/include library.o main.cc ../sdk/lib/libdemo.a -o use";
        assert_eq!(project.out(&format!("{link} && ./use")), "", "seed {seed}");
    }
}
