//! Asks the compiler about the computed includes that the text does not settle.

use std::os::unix::fs::symlink;

use regex::Regex;

use super::closure::Closure;
use super::graph::{Answer, NodeId};
use super::place::Placement;
use super::scan::{self, Operand};
use super::{Query, public_names};
use crate::base::error::{IoContext, Result};
use crate::base::logical;
use crate::base::scratch::{self, Scratch};
use crate::tools::compiler::{self, Compiler};

/// Preprocesses the headers that are known so far, in the SDK's layout, and gives each
/// include that was seen there: its header, its line and its expanded name.
pub(super) fn observe(
    closure: &Closure<'_>,
    placement: &Placement,
    query: &Query<'_>,
) -> Result<Vec<(NodeId, usize, Operand)>> {
    let scratch = Scratch::new()?;
    let top = scratch.path();
    for (path, slot) in &placement.slots {
        let link = top.join("include").join(path);
        let forwarder = placement.forwarder(path);
        scratch::write(&link, forwarder.as_deref().unwrap_or_default())?;
        if forwarder.is_none() {
            let real = &closure.tree.files()[closure.graph.nodes[slot.node].file].real;
            std::fs::remove_file(&link).and_then(|()| symlink(real, &link)).context("create", &link)?;
        }
    }
    // The compiler stops at the first header that it misses, and the consumer's may not be here.
    let declared = closure.graph.requests.iter().filter(|request| request.answer == Answer::Declared && !request.probe);
    for path in declared.filter_map(|request| logical::normalize(&request.spelling)) {
        scratch::write(&top.join("absent").join(path), "")?;
    }
    let mut names = public_names(&closure.graph, false);
    names.extend(public_names(&closure.graph, true));
    scratch::write(&top.join("all"), compiler::including(&names))?;

    let language = if query.is_c { "c" } else { "c++" };
    let outcome = Compiler::find(&query.compiler)?
        .command(top)
        .args(&query.compile_flags)
        .args(["-w", "-E", "-dI", "-Iinclude", "-idirafter", "absent", "-x", language, "all"])
        .run()?;

    let node_at = |file: &str| Some(placement.slots.get(&logical::normalize(file.strip_prefix("include/")?)?)?.node);
    let marker = Regex::new(r#"^# (\d+) "(.*)""#).expect("a valid pattern");
    let (mut seen, mut node, mut line) = (Vec::new(), None, 0);
    for text in String::from_utf8_lossy(&outcome.stdout).lines() {
        if let Some(marker) = text.starts_with("# ").then(|| marker.captures(text)).flatten() {
            (node, line) = (node_at(&marker[2]), marker[1].parse().unwrap_or(0));
            continue;
        }
        if let Some((node, operand)) = node.zip(text.strip_prefix("#include ").and_then(scan::operand)) {
            seen.push((node, line, operand));
        }
        line += 1;
    }
    // Clang prints no directive for the header that it misses.
    let missed = Regex::new(r"(?m)^(.*?):(\d+):\d+: fatal error: '(.*)' file not found").expect("a valid pattern");
    seen.extend(
        missed
            .captures_iter(&outcome.stderr)
            .filter_map(|m| Some((node_at(&m[1])?, m[2].parse().ok()?, Operand::Quoted(m[3].to_owned())))),
    );
    Ok(seen)
}
