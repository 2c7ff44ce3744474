//! Withdraws the defines of a Bazel target that its shipped headers do not read. One such as `HAVE_CONFIG_H` would only
//! steer the consumer's own code.

use super::bench::Bench;
use super::draft::Draft;
use crate::base::error::{IoContext, Result};
use crate::headers::public_names;
use crate::plan::Plan;
use crate::tokens::Tokens;

/// A define is unused if no header names it, for any platform, and the compiler reads the same text without it.
pub(super) fn withdraw(plan: &Plan<'_>, bench: &Bench, draft: &mut Draft) -> Result<()> {
    let defines = plan.bazel.iter().flat_map(|bazel| &bazel.defines);
    let mut unused: Vec<&str> = defines.filter_map(|define| define.split(['=', '(']).next()).collect();
    // These steer the system's headers, which consumers include for themselves too.
    unused.retain(|name| !name.starts_with('_') && *name != "NDEBUG");
    if unused.is_empty() {
        return Ok(());
    }
    for node in &plan.headers.graph.nodes {
        let path = &plan.tree.files()[node.file].real;
        let bytes = std::fs::read(path).context("read", path)?;
        for word in Tokens::of(&String::from_utf8_lossy(&bytes)).filter_map(|token| token.word()) {
            unused.retain(|name| *name != word);
        }
    }

    let mut headers = public_names(&plan.headers.graph, false);
    headers.retain(|name| {
        draft.left_out.iter().all(|out| out.header != *name) && !draft.list("headers.keep").contains(name)
    });
    let Some(with_all) = bench.preprocessed(&headers)? else { return Ok(()) };
    for withdrawal in unused.iter().map(|name| format!("-U{name}")) {
        if bench.with(&withdrawal).preprocessed(&headers)?.as_ref() == Some(&with_all) {
            draft.add("consumer.flags", [withdrawal]);
        }
    }
    Ok(())
}
