//! The bundled example, from manifest to a program that runs.

use serde_json::json;

use crate::support::{Project, column};

#[test]
fn the_example_packs_and_serves_a_consumer_elsewhere() {
    let project = Project::example();
    let run = project.pack("");
    run.says(&["passed   run smoke.cc", "passed   load the public headers"]);
    // This test also runs where libclang is not installed.
    let mut warnings = run.stderr.lines().filter(|line| line.starts_with("warning"));
    assert!(warnings.all(|warning| warning.starts_with("warning[not-run]") && warning.contains("libclang")), "{run}");
    assert_eq!(
        project.listing("../sdk/include"),
        "calc/arch/neon.h calc/calc.h calc/mode.h core/apply.h core/operators.def limits/depth.h rpcpp/reply.h \
         wire/message.h wire/port_def.inc wire/port_undef.inc"
    );
    assert!(project.read("../sdk/include/calc/mode.h").contains("opt"));
    project.ok(r#"rm -rf workspace && mv ../sdk "moved sdk"
        c++ -std=c++17 -DNDEBUG smoke.cc -I"moved sdk/include" -L"moved sdk/lib" -lcalc -Wl,-rpath,"$PWD/moved sdk/lib"
        ./a.out"#);
    project.ok("cp ../dist/*.tar.gz renamed && sdkpack verify renamed").says(&["passed   run smoke.cc"]);
}

#[test]
fn no_command_changes_the_input() {
    let project = Project::example();
    let state = "find . -exec ls -ldn {} + | sort; find . -type f -exec cksum {} + | sort";
    project.ok("sh build.sh");
    let before = project.out(state);
    project.pack("--no-build --no-check --set library.symbols=split");
    project.ok("sdkpack plan --no-build && sdkpack link --no-build --out ../linked");
    assert_eq!(project.out(state), before);
}

#[test]
fn plan_why_and_inspect_describe_it() {
    let project = Project::example();
    project.ok("sdkpack plan").says(&["@wire", "█", "░", "external/rpc/include", "-> include/", "Total"]);
    let plan = project.json("sdkpack plan --no-build");
    assert_eq!((&plan["json_version"], &plan["ok"], &plan["kept"]["files"]), (&json!(1), &json!(true), &json!(10)));
    assert!(column(&plan["dropped_headers"], "source").contains(&"calc/internal.h".to_owned()));
    assert_eq!(column(&plan["unresolved"], "include"), ["calc/arch/windows.h"]);

    let why = project.json("sdkpack why --no-build wire/port_def.inc");
    assert_eq!(
        column(&why["chain"], "include"),
        ["calc/calc.h", "rpcpp/reply.h", "wire/message.h", "wire/port_def.inc"]
    );
    project.ok("sdkpack why --no-build calc/internal.h").says(&["is left out: no public header reaches it"]);
    project.ok("sdkpack why --no-build time.h").says(&["system header"]);
    project.fails("sdkpack why --no-build calc/calk.h", 2).says(&["did you mean calc/calc.h?"]);

    project.pack("--no-build --no-check");
    project.ok("sdkpack inspect ../dist/*.tar.gz").says(&["calc 1.2.0", "libcalc.so.1", "-DNDEBUG"]);
    let inspected = project.json("sdkpack inspect ../dist/*.tar.gz");
    assert_eq!((&inspected["headers"]["files"], &inspected["flags"]["defines"]), (&json!(10), &json!(["NDEBUG"])));
}

#[test]
fn the_rust_api_packs_verifies_and_fetches() {
    let project = Project::demo();
    let pack = sdkpack::Pack::new(&project.dir).out(project.path("../dist")).cache(false);
    let packed = pack.clone().set("package.version", "2.0").run(&()).unwrap();
    let archive = &packed.archives[0];
    assert!(packed.steps.iter().any(|step| step.step == "load" && step.status == sdkpack::Status::Passed));
    assert_eq!(sdkpack::Verify::new(&archive.path).check(false).run(&()).unwrap().sha256, archive.sha256);
    let fetch = sdkpack::Fetch::from_url(archive.path.to_str().unwrap(), &archive.sha256);
    let sdk = fetch.cache_dir(project.path("../cache")).run(&()).unwrap();
    assert_eq!((sdk.name(), sdk.version(), sdk.std()), ("demo", "2.0", "c11"));
    sdk.copy_libraries_to(sdk.lib_dir()).unwrap();
    assert!(sdk.include_dir().join("api.h").is_file() && sdk.lib_dir().join("libdemo.so").is_file());

    let error = pack.set("headers.public", r#"["none.h"]"#).run(&()).unwrap_err();
    assert_eq!((error.exit_code(), error.findings()[0].code.as_str()), (1, "no-match"));
}
