//! An SDK as an Elixir NIF gets it.

use crate::support::Project;

#[test]
#[ignore = "needs Elixir, Erlang's headers, make and pkg-config"]
fn the_elixir_example_runs_after_its_release_is_moved() {
    let project = Project::example().env("MIX_ENV", "prod");
    project.pack("--no-check");
    project.ok(r#"cp -R "$REPO"/examples/elixir ../app && cd ../app && rm -rf _build && mv ../sdk '../my sdk'
        CALC_SDK="$PWD/../my sdk" mix release --path ../release
        cd .. && mv release moved && rm -rf app 'my sdk' project/workspace"#);
    let run = project.out(r#"../moved/bin/calc eval 'IO.inspect({Calc.evaluate("2 + 3 * 4"), Calc.evaluate("1 +")})'"#);
    assert_eq!(run, r#"{{:ok, 20}, {:error, "expected a number"}}"#);
}
