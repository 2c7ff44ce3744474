//! What `plan` and `why` show.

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
