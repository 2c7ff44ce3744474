//! `plan --html`: one page with no outside resources.

use crate::commands::plan::Summary;

pub(super) fn page(summary: &Summary) -> String {
    // With no `<` left in the data, no file name can close its script element.
    let data = serde_json::json!(summary).to_string().replace('<', "\\u003c");
    include_str!("plan.html")
        .replacen("/* style */", include_str!("plan.css"), 1)
        .replacen("/* script */", include_str!("plan.js"), 1)
        .replacen("\"data\"</script>", &format!("{data}</script>"), 1)
}
