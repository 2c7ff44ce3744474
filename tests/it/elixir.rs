//! An SDK as an Elixir NIF gets it.

use crate::support::Project;

#[test]
#[ignore = "needs Elixir, Erlang's headers, make and pkg-config"]
fn the_elixir_example_runs_after_its_release_is_moved() {
    let project = Project::example().env("MIX_ENV", "prod");
    // A file name that differs from the SONAME puts a link into lib/.
    let soname = r#"-o "$bin/calc/libcalc.so.1.2" -Wl,-soname,libcalc.so.1 -L"#;
    project.write("build.sh", project.read("build.sh").replace(r#"-o "$bin/calc/libcalc.so.1" -L"#, soname));
    project.pack("--no-check --set library.path=bazel-bin/calc/libcalc.so.1.2");
    assert!(project.path("../sdk/lib/libcalc.so.1").is_symlink());
    project.ok(r#"cp -R "$REPO"/examples/elixir ../app && cd ../app && rm -rf _build && mv ../sdk '../my sdk'
        CALC_SDK="$PWD/../my sdk" mix release --path ../release
        cd .. && mv release moved && rm -rf app 'my sdk' project/workspace"#);
    assert_eq!(project.listing("../moved/lib/calc-0.1.0/priv"), "calc_nif.so lib/libcalc.so.1 lib/libwire.so");
    let run = project.out(r#"../moved/bin/calc eval 'IO.inspect({Calc.evaluate("2 + 3 * 4"), Calc.evaluate("1 +")})'"#);
    assert_eq!(run, r#"{{:ok, 20}, {:error, "expected a number"}}"#);
}
