//! Headers whose names `<windows.h>` takes.

use super::{DEMO, GXX, configure, mingw_dll, project};
use crate::support::column;

const PACK: &str = "sdkpack pack --out ../dist";

#[test]
#[ignore = "needs MinGW"]
fn each_colliding_macro_is_named_and_the_advice_works() {
    let project = project();
    mingw_dll(&project, "demo.dll", DEMO, "");
    let with = |declarations: &str, defines: &str| {
        project.write("api.h", format!("#include <limits>\nextern \"C\" int demo();\n{declarations}\n"));
        configure(
            &project,
            &format!("consumer.std = 'c++17'\ncheck.compilers = ['{GXX}']\nconsumer.defines = {defines}"),
        )
    };
    let breaking = "enum class Level { ERROR };\ninline int top() { return std::numeric_limits<int>::max(); }";
    let renamed = "struct Queue { int GetMessage() { return 0; } };";
    with(&format!("{breaking}\n{renamed}"), "[]").ok(PACK).shows_finding("windows-macro");
    with("struct Rectangle {};\nRectangle make();", "[]").ok(PACK).says(&["did not compile after <windows.h>"]);

    let harmless = "#ifndef TRUE\nenum { TRUE = 1 };\n#endif\nstruct Range { int max; };";
    let findings = &with(&format!("{breaking}\n{harmless}"), "['NOGDI', 'NOMINMAX']").json(PACK)["findings"];
    assert!(!column(findings, "code").contains(&"windows-macro".to_owned()), "{findings}");
}
