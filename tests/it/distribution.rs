//! How publishers get sdkpack itself: the release workflow and the GitHub action.

use crate::support::{Project, REPO};

/// The shell scripts of the action's steps.
fn action_scripts() -> Vec<String> {
    let action = std::fs::read_to_string(format!("{REPO}/action.yml")).unwrap();
    let script = |step: &str| step.split_once("run: |\n").map(|(_, script)| script.to_owned());
    action.split("    - name: ").filter_map(script).collect()
}

#[test]
#[ignore = "needs actionlint, shellcheck and curl"]
fn the_action_installs_a_release_and_runs_it() {
    let project = Project::demo();
    project.write("../w/.github/workflows/use.yml", "on: push\njobs:\n  a:\n    runs-on: ubuntu-24.04\n    steps:\n      - uses: ./\n        with: { args: pack }\n");
    project.ok(r#"cd ../w && mkdir .git && cp "$REPO"/action.yml . && cp "$REPO"/.github/workflows/* .github/workflows && actionlint"#);

    let assets = concat!("../served/us/sdkpack/releases/download/v", env!("CARGO_PKG_VERSION"));
    let archive = format!("sdkpack-{}-unknown-linux-gnu.tar.gz", std::env::consts::ARCH);
    project.write("../built/sdkpack", "#!/bin/sh\nprintf '[%s]' \"$@\"").ok(&format!(
        "chmod +x ../built/sdkpack; mkdir -p {assets}; tar czf {assets}/{archive} -C ../built sdkpack
        cd {assets}; sha256sum {archive} > {archive}.sha256"
    ));
    let server = format!("file://{}", project.path("../served").display());
    let project = project.env("GITHUB_SERVER_URL", &server).env("REPOSITORY", "us/sdkpack").env("VERSION", "");
    let project = project.env("GITHUB_ACTION_PATH", REPO).env("RUNNER_TEMP", "../temp").env("GITHUB_PATH", "../path");
    let project = project.env("ARGS", "pack --out 'a b' $(date)");
    let [install, run] = &action_scripts()[..] else { panic!("the action has two steps") };
    project.write("install.sh", install).write("run.sh", run).ok("shellcheck --shell=bash install.sh run.sh");

    project.ok(install);
    assert_eq!(project.out(&format!("PATH=$(cat ../path):$PATH\n{run}")), "[pack][--out][a b][$(date)]");
    project.fails(&format!("rm -r ../temp; echo >> {assets}/{archive}\n{install}"), 1).says(&["FAILED"]);
    assert!(!project.path("../temp/sdkpack/sdkpack").exists());
}
