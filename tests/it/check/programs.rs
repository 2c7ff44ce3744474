//! Programs that hang, print without end, prompt or are given secrets.

use crate::support::{Project, wait_until};

fn with_program(source: &str, settings: &str) -> Project {
    let project = Project::demo();
    let includes = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n";
    project.write("smoke.c", format!("{includes}{source}"));
    project.configure(&format!("check.programs = [\"smoke.c\"]\n{settings}"));
    project
}

#[test]
fn a_program_that_hangs_is_stopped_with_its_children() {
    let source = r#"int main(void) {
        if (fork() == 0) { FILE* f = fopen(getenv("PID_FILE"), "w"); fprintf(f, "%d", getpid()); fclose(f); }
        sleep(1000);
    }"#;
    let project = with_program(source, "check.timeout = 5");
    let run = project.fails("PID_FILE=$PWD/pid sdkpack pack", 1);
    assert!(run.finding("run-failed").contains("smoke.c failed when built with cc (timed out)"), "{run}");
    assert!(run.finding("run-failed").contains("raise `check.timeout`"), "{run}");
    let child: u32 = project.read("pid").parse().unwrap();
    // Where nothing reaps orphans, it stays as a zombie.
    let is_alive = format!("ps -o stat= -p {child} | grep -v Z");
    wait_until("its child is gone", || project.run(&is_alive).code != Some(0));
}

#[test]
fn a_program_that_fails_is_quoted() {
    let project = with_program(r#"int main(void) { puts("wrong sum"); return 3; }"#, "");
    project.fails("sdkpack pack", 1).shows_finding("run-failed");
}

#[test]
#[ignore = "needs GNU time"]
fn a_talkative_program_fills_neither_memory_nor_disk() {
    let source = r#"int main(void) {
        for (int line = 0; line < 300000; line++) { printf("%999d\n", line); fprintf(stderr, "%999d\n", line); }
        puts("error: the last words");
        return 1;
    }"#;
    let project = with_program(source, "");
    // With this limit, no file can take 50 MB.
    let run = project.fails("ulimit -f 50000; /usr/bin/time -qf %M -o peak sdkpack pack", 1);
    run.says(&["exit status: 1", "error: the last words"]);
    let kibibytes: u32 = project.read("peak").trim().parse().unwrap();
    assert!(kibibytes < 250_000, "{kibibytes}");
}

/// Runs a pack on a terminal, where "yes" has been typed.
const ON_A_TERMINAL: &str = "echo yes | timeout 120 script -qec 'sdkpack pack' /dev/null";

#[test]
#[ignore = "needs util-linux's script"]
fn prepare_gets_an_answer_from_the_terminal() {
    let project = Project::demo();
    project.configure(r#"input.prepare = ["sh", "-c", "read answer </dev/tty; echo $answer >answer"]"#);
    project.ok(ON_A_TERMINAL);
    assert_eq!(project.read("answer"), "yes\n");
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_check_program_that_prompts_fails_at_once() {
    let project = with_program(r#"int main(void) { return fgetc(fopen("/dev/tty", "r")) != 'y'; }"#, "");
    project.fails(ON_A_TERMINAL, 1).says(&["run-failed", "asked for input on the terminal"]);
}

#[test]
fn verbose_shows_each_program_and_no_secret() {
    let project = Project::demo();
    let secrets = r#""https://ci:hunter2@example.test/a?sig=hunter2", "--remote_header", "x=hunter2", "--repo_env=A=hunter2", "-u", "ci:hunter2""#;
    project.configure(&format!("input.prepare = [\"true\", {secrets}]\ncheck.flags = [\"-DAPI_TOKEN=hunter2\"]"));
    let run = project.pack("-v");
    run.says(&["running true 'https://<hidden>@example.test/a?<hidden>'", "true took ", "-c -o unit.o"]);
    run.never_says(&["hunter2"]);
}
