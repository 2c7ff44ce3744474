//! Decides which headers ship, and where in `include/` each one stands. Knows nothing of libraries.
//!
//! `plan` hands [`select`] a tree and a [`Query`], and gets back a graph of includes, a placement and findings.
//!
//! 1. The manifest's names, its `globs` and the sources of a `consumer` make the first requests.
//! 2. `closure` follows them. It reads each header with `scan`, and finds each include with `lookup` in the
//!    dirs of `search`. Where no dirs are given, `infer` guesses them. `computed` and `macros` expand `#include MACRO`.
//! 3. `place` puts each header where one `-I` finds it, and proves that every include still gets the same contents.
//! 4. If a computed include is still in doubt, `probe` asks the compiler, and the closure goes on from there.
//! 5. `diagnose` turns what could not be found or placed into findings.

mod closure;
mod computed;
mod consumer;
mod diagnose;
#[cfg(any(test, fuzzing))]
pub(crate) mod exercise;
mod globs;
mod graph;
mod infer;
mod lookup;
mod macros;
mod place;
mod probe;
pub(crate) mod scan;
mod search;
mod system_names;
mod tally;
pub(crate) mod version;

use self::closure::Closure;
use self::computed::Gap;
pub(crate) use self::consumer::ConsumerSources;
use self::graph::Arrivals;
pub(crate) use self::graph::{Answer, Asker, Graph, IncludeStep, NodeId, public_names, reachable};
use self::place::Placement;
pub(crate) use self::search::{DirKind, SearchDir, SearchPath};
pub(crate) use self::system_names::{is_system, standard_c_headers};
pub(crate) use self::tally::{Amount, looks_like_header, looks_like_whole_header};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::input::glob::Pattern;
use crate::input::manifest::Manifest;
use crate::input::tree::Tree;
use crate::tools::compiler::Compiler;

/// What is wanted of a tree.
pub(crate) struct Query<'a> {
    /// It names the public and the kept headers. Findings point to its lines, and suggest new ones.
    pub manifest: &'a Manifest,
    pub used_by: ConsumerSources,
    pub system: Vec<Pattern>,
    /// The dirs that are known from the start.
    pub search: SearchPath,
    /// Whether more dirs may be inferred.
    pub infer: bool,
    /// The compiler to ask about computed includes, and its flags.
    pub compiler: String,
    pub compile_flags: Vec<String>,
    pub is_c: bool,
}

pub(crate) struct Headers {
    pub graph: Graph,
    pub arrivals: Arrivals,
    pub placement: Placement,
    /// The dirs that were given and those that were inferred.
    pub search: SearchPath,
    pub findings: Vec<Finding>,
}

pub(crate) fn select(tree: &Tree, query: &Query<'_>) -> Result<Headers> {
    let mut closure = Closure::new(tree, query)?;
    loop {
        closure.settle()?;
        let placement = place::place(tree, &closure.graph, &closure.search);
        let known_requests = closure.graph.requests.len();
        ask_compiler(&mut closure, &placement)?;
        if closure.graph.requests.len() == known_requests {
            let arrivals = closure.graph.arrivals(|_| true);
            let findings = diagnose::diagnose(&closure, &placement, &arrivals);
            return Ok(Headers { graph: closure.graph, arrivals, placement, search: closure.search, findings });
        }
    }
}

/// Adds a request for each header that the compiler includes where the text left a gap.
fn ask_compiler(closure: &mut Closure<'_>, placement: &Placement) -> Result<()> {
    let gaps: Vec<Gap> = closure.computed.gaps(&closure.graph).map(|(_, gap)| gap).collect();
    if gaps.is_empty() {
        return Ok(());
    }
    let compiler = match Compiler::find(&closure.query.compiler) {
        Ok(compiler) => compiler,
        Err(error) if gaps.contains(&Gap::NoHeaderName) => return Err(error),
        // The text gave some alternative of each include, and `diagnose` tells where others may be missing.
        Err(_) => return Ok(()),
    };
    for seen in probe::observe(&compiler, closure, placement)? {
        closure.computed.learn(&mut closure.graph, seen.node, seen.line, &seen.operand);
    }
    Ok(())
}
