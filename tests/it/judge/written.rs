//! Runs every verdict on every folder of tests/cases, so that a false alarm shows at once. Its README has the layout.

use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;

use crate::support::{Project, REPO, column};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    build: String,
    manifest: String,
    findings: Vec<String>,
    breaks: Vec<String>,
}

#[test]
#[ignore = "needs libclang"]
fn every_verdict_holds_on_every_case() {
    let folders = std::fs::read_dir(Path::new(REPO).join("tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    assert!(folders.len() > 20);
    let faults: Vec<String> = folders.par_iter().flat_map(|folder| faults_in(folder)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn faults_in(folder: &Path) -> Vec<String> {
    let project = Project::empty().env("CASE", folder.to_str().unwrap());
    project.ok(r#"cp -R "$CASE"/. . && touch case.toml library.cc && mkdir -p system"#);
    let expected: Expected = toml::from_str(&project.read("case.toml")).unwrap();
    let settings = "consumer.std = 'c++17'\ninput.exclude = ['system']\ncheck.flags = ['-Isystem']";
    let settings = settings.lines().filter(|line| !expected.manifest.contains(line.split(' ').next().unwrap()));
    project
        .configure(&format!("{}\n{}", Vec::from_iter(settings).join("\n"), expected.manifest))
        .write("LICENSE", "Free.\n");
    let compiler = "c++ -std=c++17 -w -Isystem -include api.h";
    project.write("anchor.cc", "int anchor() { return 0; }").write("api.h", project.read("api.h") + "int anchor();\n");
    let build = format!("{compiler} -shared -fPIC {} library.cc anchor.cc -o libdemo.so", expected.build);
    project.ok(&build);

    let mut faults = Vec::new();
    let mut expect = |what: &str, found: &[String], wanted: &[String]| {
        if found != wanted {
            faults.push(format!("{}: the {what} are {found:?}, not {wanted:?}", folder.display()));
        }
    };
    let packed = project.run("sdkpack pack --json").json();
    let mut findings = Vec::new();
    for finding in packed["findings"].as_array().unwrap() {
        let subjects =
            finding.get("subjects").map_or_else(|| vec![finding["message"].to_string()], |all| column(all, "name"));
        findings.extend(subjects.iter().map(|subject| format!("{} {subject}", finding["code"].as_str().unwrap())));
    }
    findings.sort();
    expect("findings", &findings, &expected.findings);

    // A case that expects no finding has a consumer that works, with the whole library and with the fitted one.
    let has_consumer = project.path("use.cc").exists();
    let consume = format!("{compiler} use.cc -L. -ldemo -Wl,-rpath,. -o use && ./use");
    project.ok("cp $(sdkpack pack --no-check) old.tgz");
    if has_consumer && expected.findings.is_empty() {
        project.ok(&format!(
            "{consume} && cp use old && sdkpack exports > list && {build} -Wl,--version-script=list && {consume}"
        ));
    } else if has_consumer {
        assert!(
            project.run(&consume).code != Some(0),
            "{}: the consumer works in spite of the finding",
            folder.display()
        );
    }

    project.write("api.h", "#define NEXT\n".to_owned() + &project.read("api.h")).ok(&build);
    let diff = project.json("CPATH=system sdkpack diff old.tgz $(sdkpack pack --no-check)");
    let verdicts = diff["verdicts"].as_object().unwrap().iter().filter(|(_, verdict)| *verdict != "compatible");
    let breaks: Vec<String> = verdicts.map(|(audience, _)| audience.clone()).collect();
    expect(&format!("breaks ({} {})", diff["api"]["changes"], diff["exports"]), &breaks, &expected.breaks);
    if project.path("old").exists() && expected.breaks.is_empty() {
        project.ok(&format!("./old && {consume}"));
    }
    faults
}
