//! Asks the compiler about the computed includes that the text does not settle.
//!
//! The headers that are known so far are laid out as in the SDK and preprocessed with `-E -dI`, which prints each
//! include with its macros expanded. Their code is left out, since expanding its macros would take most of the time.

use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use super::closure::Closure;
use super::graph::{Answer, Graph, NodeId, public_names};
use super::place::Placement;
use super::scan::{Operand, has_once_operator, read_header};
use crate::base::error::{IoContext, Result};
use crate::base::logical;
use crate::base::scratch::{self, Scratch};
use crate::input::tree::Tree;
use crate::tokens::JoinedText;
use crate::tools::compiler::{self, Compiler};

static LINE_MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^# (\d+) "(.*)""#).expect("a valid pattern"));
static CLANG_NOT_FOUND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(.*?):(\d+):\d+: fatal error: '(.*)' file not found").expect("a valid pattern"));

/// An include as the compiler saw it.
pub(super) struct Observation {
    pub node: NodeId,
    pub line: usize,
    pub operand: Operand,
}

pub(super) fn observe(compiler: &Compiler, closure: &Closure<'_>, placement: &Placement) -> Result<Vec<Observation>> {
    let scratch = Scratch::new()?;
    let top = scratch.path();
    write_without_code(&top.join("include"), placement, closure.tree, &closure.graph)?;
    // The compiler stops at the first header that it misses, and the consumer's may not be here.
    let declared = closure.graph.requests.iter().filter(|request| request.answer == Answer::Declared && !request.probe);
    for path in declared.filter_map(|request| logical::normalize(&request.spelling)) {
        scratch::write(&top.join("absent").join(path), "")?;
    }
    let names = [public_names(&closure.graph, false), public_names(&closure.graph, true)].concat();
    scratch::write(&top.join("all"), compiler::including(&names))?;

    let language = if closure.query.is_c { "c" } else { "c++" };
    let outcome = compiler
        .command(top)
        .args(&closure.query.compile_flags)
        .args(["-w", "-E", "-dI", "-Iinclude", "-idirafter", "absent", "-x", language, "all"])
        .run()?;
    let mut observations = printed_includes(&String::from_utf8_lossy(&outcome.stdout), placement);
    observations.extend(missed_include(&outcome.stderr, placement));
    Ok(observations)
}

fn write_without_code(include: &Path, placement: &Placement, tree: &Tree, graph: &Graph) -> Result<()> {
    placement.create_folders(include)?;
    placement.slots.par_iter().try_for_each(|(path, slot)| {
        let header = match placement.written_text(path) {
            Some(text) => text.into_bytes(),
            None => read_header(&tree.files()[graph.nodes[slot.node].file].real)?,
        };
        let file = include.join(path);
        std::fs::write(&file, without_code(&header, slot.node)).context("write", &file)
    })
}

/// The header's directives, each on the line that it had.
fn without_code(header: &[u8], node: NodeId) -> String {
    // GCC takes `#pragma once` headers of equal contents for one, and many differ only in their code.
    let mut text = format!("/* {node} */");
    if has_once_operator(header) {
        text.push_str("#pragma once\n#line 1\n");
    }
    let mut line = 1;
    for directive in JoinedText::of(header).directives() {
        text.push_str(&"\n".repeat(directive.line.saturating_sub(line)));
        // The comment keeps a backslash at the end from joining the next line.
        let _ = writeln!(text, "#{} /**/", directive.text);
        line = directive.line + directive.text.lines().count().max(1);
    }
    text
}

fn printed_includes(output: &str, placement: &Placement) -> Vec<Observation> {
    let mut observations = Vec::new();
    let mut node = None;
    let mut line = 0;
    for text in output.lines() {
        if text.starts_with("# ")
            && let Some(marker) = LINE_MARKER.captures(text)
        {
            node = node_at(&marker[2], placement);
            line = marker[1].parse().unwrap_or(0);
            continue;
        }
        if let Some(node) = node
            && let Some(operand) = text.strip_prefix("#include ").and_then(Operand::parse)
        {
            observations.push(Observation { node, line, operand });
        }
        line += 1;
    }
    observations
}

/// Clang prints no directive for the header that it misses.
fn missed_include(stderr: &str, placement: &Placement) -> Option<Observation> {
    let (_, [file, line, name]) = CLANG_NOT_FOUND.captures(stderr)?.extract();
    let operand = Operand::Quoted(name.to_owned());
    Some(Observation { node: node_at(file, placement)?, line: line.parse().ok()?, operand })
}

/// The header that the compiler calls `file`.
fn node_at(file: &str, placement: &Placement) -> Option<NodeId> {
    let path = logical::normalize(file.strip_prefix("include/")?)?;
    Some(placement.slots.get(&path)?.node)
}
