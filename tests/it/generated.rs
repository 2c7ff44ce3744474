//! What sdkpack generates for people: the plan's page, completions, the man page and the schema.

use crate::support::Project;

/// Acts as a user would, and writes what it saw into the page for `--dump-dom`.
const VISITOR: &str = r#"<script>
const seen = [], text = (id) => document.getElementById(id).innerText, tiles = () => [...document.querySelectorAll(".tile")];
const area = tiles().reduce((sum, tile) => sum + tile.offsetWidth * tile.offsetHeight, 0), map = document.getElementById("map");
seen.push("filled " + Math.round(10 * area / (map.clientWidth * map.clientHeight)), "costliest " + text("costs").split("\t")[0]);
tiles().find((tile) => tile.title.startsWith("@wire")).click();
seen.push("trail " + text("trail"));
for (const query of ["port_def", "internal.h", "onerror"]) {
  document.getElementById("search").value = query;
  document.getElementById("search").dispatchEvent(new Event("input"));
  seen.push(text("why"));
}
seen.push("images " + document.images.length);
document.documentElement.textContent = seen.join("\n");
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_in_a_browser() {
    let project = Project::example();
    project
        .write("workspace/calc/</script><img src=x onerror=document.write(1)>.h", "x")
        .write("workspace/small.h", "x");
    project.ok(r#"sdkpack plan --html plan.html --set 'headers.public=["small.h", "calc/calc.h"]'"#);
    project.write("visit.html", project.read("plan.html") + VISITOR);
    let page = project.ok(
        r#"chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update \
           --disable-sync --user-data-dir=../profile $([ "$(id -u)" != 0 ] || echo --no-sandbox) --window-size=1400,900 --dump-dom "file://$PWD/visit.html""#,
    );
    page.says(&["filled 10\n", "costliest calc/calc.h\n", "trail All / @wire", "images 0"]);
    page.says(&[
        "ships as include/wire/port_def.inc",
        "calc/calc.h:7 includes rpcpp/reply.h",
        "calc/internal.h (",
        "is dropped",
    ]);
    page.says(&["calc/&lt;/script&gt;&lt;img src=x onerror=document.write(1)&gt;.h (1 B)"]);
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::empty();
    let complete = "sdkpack completions bash > c; . ./c; COMP_WORDS=(sdkpack pack --no-ch); COMP_CWORD=2; _sdkpack sdkpack --no-ch pack; echo ${COMPREPLY[*]}";
    assert_eq!(project.out(&format!("set +eu; {complete}")), "--no-check");
}

#[test]
#[ignore = "needs man"]
fn the_man_page_renders() {
    let run = Project::empty().ok("sdkpack man | MANWIDTH=200 man --warnings -l -");
    run.says(&["SDKPACK PACK", "--no-check", "SDKPACK CACHE PRUNE", "SDKPACK_CACHE_DIR"]).never_says(&["warning"]);
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_schema_accepts_our_manifests_and_refuses_a_typo() {
    let project = Project::demo();
    let validate = "sdkpack schema > schema.json; python3 -c 'import json, jsonschema, sys, tomllib
for path in sys.argv[1:]: jsonschema.validate(tomllib.load(open(path, \"rb\")), json.load(open(\"schema.json\")))'";
    project.ok(&format!("{validate} sdkpack.toml \"$REPO\"/manifests/*.toml \"$REPO\"/fixtures/example/sdkpack.toml"));
    project.configure("variants.gpu.library.sytem = []").fails(&format!("{validate} sdkpack.toml"), 1).says(&["sytem"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let run = Project::empty().ok("(sleep 0.2; sdkpack schema) | true");
    assert_eq!(run.stderr, "");
}

#[test]
#[ignore = "needs Python"]
fn progress_is_live_on_a_terminal_and_plain_in_a_log() {
    let project = Project::demo();
    project.ok("sdkpack pack").says(&["Writing demo-1.0.0-"]).never_says(&["\x1b", "\r"]);
    project
        .ok("TERM=xterm python3 -c 'import pty; pty.spawn([\"sdkpack\", \"pack\"])'")
        .says(&["\x1b[2K", "Packed 1 header"]);
}
