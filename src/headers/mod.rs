//! Which headers ship, and where. Knows nothing of libraries.

mod closure;
mod diagnose;
#[cfg(any(test, fuzzing))]
pub(crate) mod exercise;
mod graph;
mod infer;
mod lexer;
mod macros;
mod place;
mod probe;
mod roots;
pub(crate) mod scan;
mod search;
mod system_names;
mod tally;

use std::fmt;
use std::path::PathBuf;

use rustc_hash::FxHashSet;
use serde::Serialize;

use self::closure::Closure;
pub(crate) use self::graph::{Answer, Asker, Graph, NodeId, Request};
use self::place::Placement;
use self::roots::RootGlob;
pub(crate) use self::search::{DirKind, SearchDir, SearchPath};
pub(crate) use self::system_names::is_system;
pub(crate) use self::tally::{Amount, looks_like_header};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::logical;
use crate::input::glob::Pattern;
use crate::input::manifest::Source;
use crate::input::tree::Tree;

/// What is wanted of a tree.
pub(crate) struct Query<'a> {
    pub public: &'a [String],
    pub keep: &'a [String],
    /// Consumer sources, by name and real path.
    pub used_by: Vec<(String, PathBuf)>,
    pub system: Vec<Pattern>,
    /// The dirs that are known from the start.
    pub search: SearchPath,
    pub infer: bool,
    /// The compiler to ask about computed includes, and its flags.
    pub compiler: String,
    pub compile_flags: Vec<String>,
    pub is_c: bool,
    pub source: &'a Source,
}

pub(crate) struct Headers {
    pub graph: Graph,
    pub placement: Placement,
    /// The dirs that were given and those that were inferred.
    pub search: SearchPath,
    pub findings: Vec<Finding>,
}

pub(crate) fn select(tree: &Tree, query: &Query<'_>) -> Result<Headers> {
    let (roots, globs) = roots::roots(tree, query)?;
    let mut closure = Closure::new(tree, query, roots, globs);
    let placement = loop {
        closure.settle()?;
        let placement = place::place(tree, &closure.graph, &closure.search);
        if closure.open_computed().is_empty() {
            break placement;
        }
        let mut learned = false;
        for (node, line, operand) in probe::observe(&closure, &placement, query)? {
            learned |= closure.learn(node, line, operand);
        }
        if !learned {
            break placement;
        }
    };
    let findings = diagnose::diagnose(&closure, &placement, query);
    Ok(Headers { graph: closure.graph, placement, search: closure.search, findings })
}

/// The names that consumers include always, or else only under a condition. In the order that they were asked for.
pub(crate) fn public_names(graph: &Graph, conditional: bool) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let public = graph.roots().map(|(_, request)| request).filter(|request| !matches!(request.asker, Asker::Keep(_)));
    let found = public.filter(|request| request.target().is_some() && request.conditional == conditional);
    found.filter_map(|request| logical::normalize(&request.spelling)).filter(|name| seen.insert(name.clone())).collect()
}

/// One link of an include chain.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct IncludeStep {
    /// The includer's path in the tree, a consumer source, or a key of the manifest.
    pub from: String,
    pub line: Option<usize>,
    pub include: String,
    pub conditional: bool,
}

pub(crate) fn step(tree: &Tree, graph: &Graph, request: &Request) -> IncludeStep {
    let (from, line) = match &request.asker {
        Asker::Public(_) => ("headers.public", None),
        Asker::Keep(_) => ("headers.keep", None),
        Asker::UsedBy(source) => (source.as_str(), Some(request.line)),
        Asker::Header(node) => (tree.files()[graph.nodes[*node].file].path.as_str(), Some(request.line)),
    };
    IncludeStep {
        from: from.to_owned(),
        line,
        include: request.spelling.clone(),
        conditional: request.conditional && line.is_some(),
    }
}

impl fmt::Display for IncludeStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            None => write!(f, "{} names {}", self.from, self.include),
            Some(line) => write!(
                f,
                "{}:{line} includes {}{}",
                self.from,
                self.include,
                if self.conditional { " (under a condition)" } else { "" }
            ),
        }
    }
}
