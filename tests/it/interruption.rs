//! Packs that are stopped, crowded or undermined. No partial or wrong archive may get a final name.

use std::process::Child;

use crate::support::snapshot::snapshot;
use crate::support::{Project, noise, wait_until};

/// Starts a pack whose check hangs, and gives the process number of the program that hangs.
fn stuck_in_the_check(project: &Project) -> (Child, String) {
    let source = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
                  int main(void) { FILE* f = fopen(getenv(\"PID_FILE\"), \"w\"); fprintf(f, \"%d\", getpid()); fclose(f); sleep(100); }";
    project.write("smoke.c", source).write("pid", "");
    let child =
        project.command(r#"PID_FILE=$PWD/pid exec sdkpack pack --set 'check.programs=["smoke.c"]'"#).spawn().unwrap();
    wait_until("the program runs", || !project.read("pid").is_empty());
    (child, project.read("pid"))
}

#[test]
fn ctrl_c_leaves_no_process_and_no_folder() {
    let project = Project::demo();
    for signal in ["INT", "TERM"] {
        let (mut child, program) = stuck_in_the_check(&project);
        project.ok(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().code(), Some(130));
        project.fails(&format!("kill -0 {program}"), 1);
        assert_eq!(project.out("find dist ../tmp -mindepth 1"), "");
    }
}

#[test]
fn the_next_run_clears_up_after_a_kill() {
    let project = Project::demo();
    let (mut child, program) = stuck_in_the_check(&project);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(project.out(&format!("kill {program}; ls dist")), "");
    assert_eq!(project.out("sdkpack pack >&2; find dist ../tmp -name '.sdkpack*'"), "");
}

#[test]
fn a_full_disk_keeps_the_earlier_archive() {
    let project = Project::demo();
    let before = project.out("sdkpack pack --no-check >&2; ls -A dist; cat dist/* | cksum");
    project.write("blob", noise(1, 3 << 20)).configure(r#"headers.keep = ["blob"]"#);
    // A limit on file sizes fails a write as a full disk does.
    project.fails("trap '' XFSZ; ulimit -f 1000; sdkpack pack --no-check", 2).says(&["cannot write", "File too large"]);
    assert_eq!(project.out("ls -A dist; cat dist/* | cksum"), before);
}

#[test]
fn packs_into_one_folder_leave_a_matching_set() {
    let project = Project::demo();
    project.ok(r#"for n in 1 2 3 4 5 6; do sdkpack pack --no-check --set "consumer.defines=['N=$n']" & jobs[n]=$!; done; for job in "${jobs[@]}"; do wait $job; done"#);
    project.ok("cd dist && sha256sum -c *.sha256 && sdkpack verify --no-check *.gz && grep $(cut -c-64 *.sha256) *.report.json");
    assert_eq!(project.out("ls -A dist | wc -l"), "3");
}

#[test]
fn an_input_that_changes_midway_fails_the_pack() {
    struct Meddler<'a>(&'a Project, &'a str);
    impl sdkpack::Progress for Meddler<'_> {
        fn step(&self, name: &str, _bytes: Option<u64>) {
            if name.starts_with("Writing") {
                self.0.ok(self.1);
            }
        }
    }
    for change in
        ["echo 'int meddled;;;;' > api.h", "printf x | dd of=libdemo.so bs=1 seek=5000 conv=notrunc", ": > libdemo.so"]
    {
        let project = Project::demo();
        let pack = sdkpack::Pack::new(&project.dir).out(project.path("dist")).check(false).cache(false);
        let error = pack.run(&Meddler(&project, change)).unwrap_err();
        assert_eq!(error.findings()[0].code, "input-changed", "{change}");
        if change.ends_with("api.h") {
            snapshot("findings", "input-changed", &error.to_string());
        }
        assert!(project.files("dist").is_empty());
    }
}
