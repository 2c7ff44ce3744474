//! The package's own version macros against `package.version`, which is 1.0.0 here.

use super::with;

#[test]
fn a_macro_that_contradicts_the_manifest_is_reported() {
    let project = with(&[("api.h", "#define DEMO_VERSION \"1.3.0-dev\"")]);
    project.ok("sdkpack plan").shows_finding("version-mismatch");
    project.configure(r#"package.version = "1.3.0-dev""#).pack("--no-check").never_says(&["warning"]);

    project.configure("");
    for (header, stated) in [
        ("#define DEMO_VERSION_MAJOR 1\n#define DEMO_VERSION_MINOR (2)\n#define DEMO_VERSION_PATCH 3U", "1.2.3"),
        ("#define LIBDEMO_MAJOR_VERSION 2\n#define LIBDEMO_MINOR_VERSION 0", "2.0"),
        ("#define DEMO_VERSION 10000\n#define DEMO_VERSION_STRING \"1.0.0-SNAPSHOT\"", "1.0.0-SNAPSHOT"),
    ] {
        project.write("api.h", header).ok("sdkpack plan").says(&[&format!("version = \"{stated}\"")]);
    }
}

#[test]
fn other_macros_are_no_contradiction() {
    let project = with(&[]);
    for header in [
        "#define ZLIB_VERSION \"1.3.1\"\n#define DEMO_ZLIB_VERSION \"1.3.1\"\n#define DEMO_ABI_VERSION 7",
        "#define DEMO_VERSION \"1.0\"\n#define DEMO_VERSION_MAJOR 5",
        "#define DEMO_VERSION \"v1.0.0.4-vendor\"",
        "#define DEMO_VERSION 20260101\n#define DEMO_VERSION_MAJOR MAJOR_OF(DEMO_VERSION)",
        "#if OLD\n#define DEMO_VERSION \"0.9.0\"\n#else\n#define DEMO_VERSION \"1.0.0\"\n#endif",
    ] {
        project.write("api.h", header).ok("sdkpack plan").never_says(&["warning"]);
    }
    project.write("api.h", "#define DEMO_VERSION \"1.3.0\"");
    project.ok("sdkpack plan --set package.version=nightly-20260101").never_says(&["warning"]);
}
