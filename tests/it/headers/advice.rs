//! The advice for lost headers and absolute includes must work when it is followed.

use regex::Regex;

use super::with;
use crate::support::Run;

/// The line that a fix gives for `key` under `[headers]`, as a line of the manifest.
#[track_caller]
fn suggested(run: &Run, key: &str) -> String {
    let line = Regex::new(&format!(r"\b{key} = \[[^\]]*\]")).unwrap().find(&run.stderr);
    format!("headers.{}", line.unwrap_or_else(|| panic!("expected a line for {key}\n{run}")).as_str())
}

#[test]
fn a_mere_namesake_is_not_offered_as_a_remap() {
    for (lost, namesake) in [
        ("gen/config.h", "codec/config.h"),
        ("gen/tables.h", "external/zlib/tables.h"),
        ("gen/tables.h", "third_party/png/tables.h"),
    ] {
        let project = with(&[("api.h", &format!("#include \"{lost}\"")), (namesake, "#error another project's")]);
        let run = project.fails("sdkpack plan", 1);
        run.says(&[&format!("near match: {namesake}"), &format!("overlay/{lost}")]).never_says(&["headers.remap"]);
        project
            .write(&format!("overlay/{lost}"), "// mine\n")
            .configure(&suggested(&run, "overlay"))
            .pack("--no-check");
        assert_eq!(project.read(&format!("../sdk/include/{lost}")), "// mine\n");
    }
}

#[test]
fn a_folder_that_fits_is_offered_as_a_remap() {
    let by_guard =
        with(&[("api.h", "#include <wire/config.h>"), ("external/w/src/config.h", "#define WIRE_CONFIG_H_")]);
    let by_number = with(&[
        ("api.h", "#include <wire/config.h>\n#include <wire/types.h>"),
        ("external/w/src/config.h", ""),
        ("external/w/src/types.h", ""),
    ]);
    for project in [by_guard, by_number] {
        project.fails("sdkpack plan", 1).says(&[r#"[headers.remap]: "external/w/src" = "wire""#]);
        project.configure(r#"headers.remap."external/w/src" = "wire""#).pack("--no-check");
    }
}

#[test]
fn suggested_lists_keep_what_the_manifest_has() {
    let project = with(&[("api.h", "#include <a.h>\n#include <dep/x.h>"), ("third/dep/x.h", "")]);
    let given = "headers.include-dirs = [\".\"]\nheaders.system = [\"a.h\"]";
    let run = project.configure(given).fails("sdkpack plan", 1);
    project.configure(&format!("headers.system = [\"a.h\"]\n{}", suggested(&run, "include-dirs"))).pack("--no-check");
    assert_eq!(project.listing("../sdk/include"), "api.h dep/x.h");
    project.configure(&format!("headers.include-dirs = [\".\"]\n{}", suggested(&run, "system"))).pack("--no-check");
    assert_eq!(project.listing("../sdk/include"), "api.h");
}

#[test]
fn an_absolute_include_is_reported_with_fixes_that_work() {
    let project = with(&[("sub/trace.h", "")]);
    let include = format!("#include \"{}\"\n", project.path("sub/trace.h").display());
    project.write("api.h", format!("#ifdef TRACE\n{include}#endif\n"));
    project.pack("--no-check").says(&["warning[absolute-include]"]);

    project.write("api.h", &include);
    let run = project.fails("sdkpack pack", 1);
    run.shows_finding("absolute-include").never_says(&["lost-header"]);
    project.configure(&suggested(&run, "system")).pack("").never_says(&["absolute-include"]);
    project.configure(r#"findings.allow = ["lost-header"]"#).pack("--no-check");
    project.write("overlay/api.h", "#include \"sub/trace.h\"\n").configure(&suggested(&run, "overlay")).pack("");
    assert_eq!(project.listing("../sdk/include"), "api.h sub/trace.h");
}

#[test]
fn a_windows_path_is_absolute_and_one_systems_own_header_is_no_news() {
    let api = "#ifdef __sun\n#include </usr/include/unistd.h>\n#endif\n#if __has_include(\"/etc/site.h\")\n#endif";
    let project = with(&[("api.h", api)]);
    project.ok("sdkpack plan").never_says(&["warning"]);
    project.write("api.h", "#ifdef _WIN32\n#include \"C:\\build\\x.h\"\n#endif\n");
    project.ok("sdkpack plan").says(&["warning[absolute-include]"]);
}
