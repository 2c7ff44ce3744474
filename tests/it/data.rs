//! `[data]`: files that the library reads at run time.

use crate::support::{Project, noise};

const READS_ITS_ANSWER: &str = r#"#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
int demo(void) {
  Dl_info self;
  char path[4096];
  int answer = 0;
  dladdr((void *)demo, &self);
  snprintf(path, sizeof path, "%s/../share/demo/tuning/answer.txt", dirname(strdup(self.dli_fname)));
  FILE *file = fopen(path, "r");
  return file && fscanf(file, "%d", &answer) == 1 ? answer : 0;
}"#;

#[test]
fn the_library_finds_its_data_in_the_sdk() {
    let project = Project::demo();
    project.library("libdemo.so", READS_ITS_ANSWER, "-ldl").write("external/kit+/v1/tuning/answer.txt", "42");
    project.configure("check.programs = ['smoke.c']").fails("sdkpack pack", 1).says(&["run-failed"]);
    project.configure("check.programs = ['smoke.c']\ndata.'share/demo' = ['external/kit/v1/**/*.txt']");
    project.write("external/kit+/LICENSE", "").pack("").says(&["passed   run smoke.c"]);
    assert_eq!(project.listing("../sdk/share/licenses"), "demo/LICENSE kit/LICENSE");
    project.ok("sdkpack link --out ../out && test -L ../out/demo/share/demo/tuning/answer.txt");
}

#[test]
fn files_folders_and_programs_keep_their_bytes_and_modes() {
    let project = Project::demo();
    project.write("big.bin", noise(1, 5 << 20)).write("kit/run", "#!/bin/sh\necho ran").write("kit/sub/a b.txt", "");
    project.write("kit/secret", "").write("kit/BUILD", "").ok("chmod +x big.bin kit/run");
    project.configure("data.lib = ['big.bin']\ndata.'share/kit' = ['kit/']\ninput.exclude = ['./kit/secret']").pack("");
    assert_eq!(project.listing("../sdk/share/kit"), "BUILD run sub/a b.txt");
    assert_eq!(
        project.out("cmp big.bin ../sdk/lib/big.bin && test ! -x ../sdk/lib/big.bin && ../sdk/share/kit/run"),
        "ran"
    );
}

#[test]
fn data_replaces_nothing_and_stays_inside() {
    let project = Project::demo();
    project.write("a/x", "1").write("b/x", "2").write("c/X", "3").write("d/include", "");
    for (line, code, message) in [
        ("data.'../up' = ['a']", 2, "inside the SDK"),
        ("data.share = ['none/*']", 2, "matches no file"),
        ("data.share = ['a']\ninput.exclude = ['a']", 2, "`input.exclude` hides"),
        ("data.share = ['a', 'b']", 1, "path-conflict"),
        ("data.share = ['a', 'c']", 1, "path-conflict"),
        ("data.lib = ['libdemo.so']", 1, "the SDK's lib/libdemo.so"),
        ("data.'.' = ['d']", 1, "the SDK's include"),
        ("data.'cmakelists.txt' = ['a']", 1, "the SDK's CMakeLists.txt"),
        ("data.'sdkpack.json' = ['a']", 1, "the SDK's sdkpack.json"),
    ] {
        project.configure(line).fails("sdkpack pack --no-check", code).says(&[message]);
    }
}

#[test]
fn an_excluded_folder_hides_its_hidden_files_too() {
    let project = Project::demo();
    project.write("vendor/.gen/x", "").configure("data.share = ['vendor/.gen/x']\ninput.exclude = ['vendor/**']");
    project.fails("sdkpack pack --no-check", 2).says(&["`input.exclude` hides"]);
}

#[test]
fn links_that_form_a_cycle_do_not_keep_a_copy_from_ending() {
    let project = Project::demo();
    project.pack("--no-check");
    project.write("../sdk/share/a/one.txt", "1").write("../sdk/share/b/two.txt", "2");
    project.ok("cd ../sdk/share; ln -s .. a/up; ln -s ../b a/to_b; ln -s ../a b/to_a");
    sdkpack::Sdk::open(project.path("../sdk")).unwrap().copy_runtime_to(project.path("app")).unwrap();
    assert_eq!(project.listing("app/share/a"), "one.txt to_b/two.txt");
    assert_eq!(project.listing("app/share/b"), "to_a/one.txt two.txt");
}

#[test]
fn a_folder_ships_with_its_linked_folders_and_hidden_files() {
    let project = Project::demo();
    project.write("kit/.config", "").write("kit/.git/HEAD", "").write("kit/a.txt", "").write("kit/.old/b.txt", "");
    project.write("common/serif.txt", "").ok("ln -s ../common kit/fonts");
    for entry in ["kit", "kit/**"] {
        project.configure(&format!("data.'share/kit' = ['{entry}']")).pack("--no-check").never_says(&["warning"]);
        assert_eq!(project.listing("../sdk/share/kit"), ".config .old/b.txt a.txt fonts/serif.txt");
    }
    project.configure("data.'share/kit' = ['kit/**/*.txt']").pack("--no-check").says(&["warning", "kit/.old/b.txt"]);
    assert_eq!(project.listing("../sdk/share/kit"), "a.txt fonts/serif.txt");
    project.configure("data.'share/kit' = ['kit/**/*.txt', 'kit/.old']").pack("--no-check").never_says(&["warning"]);
}

#[test]
fn a_link_is_not_bazels_by_its_name_alone() {
    let project = Project::demo();
    project.write("common/a.txt", "").write("../base/execroot/main/bazel-out/b.txt", "");
    project.ok("mkdir kit && ln -s ../common kit/bazel-samples && ln -s ../../base/execroot/main/bazel-out kit");
    project.configure("data.'share/kit' = ['kit']").pack("--no-check");
    assert_eq!(project.listing("../sdk/share/kit"), "bazel-samples/a.txt");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a file system that takes any bytes for a name")]
fn what_cannot_ship_is_refused_until_it_is_excluded() {
    for (make, exclude, cause) in [
        (r"touch kit/$'caf\xe9'", "kit/caf*", "not UTF-8"),
        ("ln -s gone kit/link", "kit/link", "links to nothing"),
        ("ln -s .. kit/up", "kit/up", "lead back up"),
    ] {
        let project = Project::demo();
        project.write("kit/a.txt", "").configure("data.share = ['kit']").ok(make);
        project.fails("sdkpack pack --no-check", 1).says(&["unshipped-data", cause]);
        project.configure(&format!("data.share = ['kit']\ninput.exclude = ['{exclude}']")).pack("--no-check");
    }
}

#[test]
fn what_earlier_runs_wrote_is_no_data() {
    let project = Project::demo();
    project.write("models/a.json", "{}").write("models/index.json", "{}");
    project.configure("data.'share/demo' = ['**/*.json', '**/*.gz', 'models/a.json']\nlibrary.symbols = 'split'");
    project.ok("echo model | gzip >models/weights.tar.gz");
    let digest = "sha256sum <$(sdkpack pack --no-check | head -1)";
    let first = project.out(digest);
    project.ok(
        "sdkpack release dist; sdkpack pack --no-check --out .; tar xf dist/*-gnu.tar.gz; sdkpack link --out linked",
    );
    assert_eq!(project.out(digest), first);
    assert_eq!(project.listing("demo/share/demo"), "a.json models/a.json models/index.json models/weights.tar.gz");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a linker for ELF")]
fn a_program_finds_its_libraries_in_the_sdk() {
    let project = Project::demo();
    project.library("dep/libdep.so.1", "int dep(void) { return 42; }", "-Wl,-soname,libdep.so.1");
    project.library("libdemo.so", "int dep(void); int demo(void) { return dep(); }", "dep/libdep.so.1");
    project.library("kit/libown.so", "int demo(void); int own(void) { return demo(); }", "-L. -ldemo -Wl,-rpath,$PWD");
    let source = "int demo(void), dep(void), own(void); int main(void) { return demo() + dep() + own() != 126; }";
    let needs = "-L. -ldemo dep/libdep.so.1 -Lkit -lown";
    let into_tree = "-Wl,-rpath,$PWD:$PWD/dep:$PWD/kit";
    for (name, flags) in [("pie", into_tree), ("fixed", "-no-pie"), ("bare", "-pie")] {
        project.build("cc", &format!("tools/{name}"), source, &format!("{needs} {flags}"));
    }
    project.configure("data.bin = ['tools']").fails("sdkpack pack", 1).says(&["bin/pie of [data] needs libown.so"]);
    project.configure("data.bin = ['tools']\ndata.'share/kit' = ['kit']").pack("");
    project.ok("readelf -d ../sdk/bin/* ../sdk/share/kit/*").never_says(&[project.dir.to_str().unwrap()]);
    project.ok("rm -r dep kit libdemo.so; for tool in ../sdk/bin/*; do $tool; strip $tool; $tool; done");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a linker for ELF")]
fn a_fitted_library_keeps_what_a_program_of_the_data_calls() {
    let project = Project::demo();
    project.library("libdemo.so", "int demo(void) { return 42; } int inner(void) { return 0; } int idle;", "");
    project.build("cc", "tool", "int inner(void); int main(void) { return inner(); }", "-L. -ldemo");
    project.configure("data.bin = ['tool']\nlibrary.exports = 'headers'").pack("--no-check");
    project.ok("../sdk/bin/tool && nm -D ../sdk/lib/libdemo.so").never_says(&["idle"]);
}

#[test]
fn a_copy_for_run_time_has_every_data_file() {
    let project = Project::demo();
    project.write("kit/a.lib", "").write("kit/table.so", "text").write("kit/.state", "").write("jit.h", "");
    project
        .configure("data.lib = ['kit']\ndata.'.' = ['kit/.state']\ndata.'include/jit' = ['jit.h']")
        .pack("--no-check");
    sdkpack::Sdk::open(project.path("../sdk")).unwrap().copy_runtime_to(project.path("app")).unwrap();
    project.ok("cd app; ls .state lib/{a.lib,table.so,.state} include/jit/jit.h; test ! -e include/api.h");
}
