//! What `plan` and `why` show.

use crate::support::snapshot::snapshot;
use crate::support::{Project, column};

/// A library that exports four functions of 10 to 40 bytes, of which its headers name two.
fn with_surplus_exports() -> Project {
    let project = Project::demo();
    project.write("api.h", "#include \"shape.h\"\nint demo_open(void);\n").write("unused.h", "// Never included.\n");
    project.write("shape.h", "#ifdef __cplusplus\nnamespace geo { struct Shape { int area(); }; }\n#endif\n");
    let exports = [("demo_open", 10), ("_ZN3geo5Shape4areaEv", 20), ("_ZN3geo5Cache5flushEv", 30), ("SSL_new", 40)];
    let mut source: String = exports.iter().map(|(name, bytes)| format!("char {name}[{bytes}] = {{1}};\n")).collect();
    source += "__attribute__((visibility(\"hidden\"))) char secret[5] = {1};";
    project.library("libdemo.so", &source, "-nostdlib");
    project
}

#[test]
fn plan_shows_the_exports_and_what_fitting_would_keep() {
    let project = with_surplus_exports();
    snapshot("output", "plan", &project.ok("sdkpack plan").stdout);
    let library = &project.json("sdkpack plan")["libraries"][0];
    assert_eq!(library["exports"], serde_json::json!({"count": 4, "bytes": 100}));
    assert_eq!(library["reached"], serde_json::json!({"count": 2, "bytes": 30}));
    assert_eq!(column(&library["namespaces"], "name"), ["geo", "SSL_*", "demo_*"]);
}

#[test]
fn why_explains_headers_and_symbols() {
    let project = with_surplus_exports();
    let questions = "shape.h unused.h geo::Shape::area _ZN3geo5Cache5flushEv 'demo_*' secret";
    snapshot(
        "output",
        "why",
        &project.ok(&format!(r#"for name in {questions}; do sdkpack why "$name"; echo; done"#)).stdout,
    );
    let area = &project.json("sdkpack why 'geo::Shape::area()'")["matches"][0];
    assert_eq!((&area["header"], &area["kept"]), (&"shape.h".into(), &true.into()));
    project.ok(r#"sdkpack why SSL_new --set 'require.exports=["SSL_*"]'"#).says(&["kept by the manifest's \"SSL_*\""]);
    project.fails("sdkpack why shap.h", 2).says(&["did you mean shape.h?"]);
    project.fails("sdkpack why geo::Nothing", 2).says(&["nor is it a symbol"]);
}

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
document.getElementById("show-libraries").click();
seen.push("headers hidden " + document.getElementById("about-headers").hidden, text("about-libraries"));
tiles().find((tile) => tile.title.startsWith("libcalc")).click();
seen.push("trail " + text("trail"), "tiles " + tiles().map((tile) => tile.title.split(":")[0]).join());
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
    page.says(&[
        "headers hidden true",
        "(main)",
        "(needed)",
        "Fitting would hide",
        "If fitted",
        "trail All / libcalc",
        "tiles calc",
    ]);
    page.says(&["calc/&lt;/script&gt;&lt;img src=x onerror=document.write(1)&gt;.h (1 B)"]);
}
