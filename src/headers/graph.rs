//! The include graph: which file asks for what, and what it gets.

use std::collections::VecDeque;
use std::fmt;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::scan::{Include, Operand};
use super::search::Rank;
use crate::base::logical;
use crate::input::tree::{FileId, Tree};

pub(crate) type NodeId = usize;
pub(crate) type RequestId = usize;

/// A header that ships, or a file that one embeds.
pub(crate) struct Node {
    pub file: FileId,
    pub size: u64,
    pub digest: blake3::Hash,
    pub pragma_once: bool,
    pub is_utf16: bool,
    /// It is taken as bytes. A file that is also included has a second node.
    pub is_embedded: bool,
    /// The dir that first found it, from where `#include_next` goes on.
    pub rank: Option<Rank>,
    pub requests: Vec<RequestId>,
}

/// Who asks for a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Asker {
    /// This entry of `headers.public`.
    Public(String),
    /// This entry of `headers.keep`.
    Keep(String),
    /// This consumer source.
    UsedBy(String),
    Header(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Answer {
    Unresolved,
    /// `headers.system` leaves it to the consumer.
    Declared,
    Found {
        node: NodeId,
        /// It lies beside the includer, so no include dir was searched.
        beside: bool,
    },
    /// A consumer's own header, or a guess at a computed include that the compiler corrected.
    Withdrawn,
}

/// One include, or one public name.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub asker: Asker,
    pub spelling: String,
    pub quoted: bool,
    /// `#include_next` or `__has_include_next`.
    pub next: bool,
    /// `__has_include`: only a question.
    pub probe: bool,
    /// `#embed` or `__has_embed`.
    pub embed: bool,
    pub conditional: bool,
    pub line: usize,
    pub answer: Answer,
}

impl Request {
    /// The request that an entry of the manifest makes.
    pub(crate) fn new(asker: Asker, spelling: &str) -> Self {
        Self {
            conditional: matches!(asker, Asker::Keep(_)),
            asker,
            spelling: spelling.to_owned(),
            quoted: true,
            next: false,
            probe: false,
            embed: false,
            line: 0,
            answer: Answer::Unresolved,
        }
    }

    /// The request that a directive makes, unless it is computed.
    pub(crate) fn of(asker: Asker, include: &Include) -> Option<Self> {
        let named = Self::new(asker, include.operand.spelling()?);
        let quoted = matches!(include.operand, Operand::Quoted(_));
        let Include { next, probe, embed, conditional, line, .. } = *include;
        Some(Self { quoted, next, probe, embed, conditional, line, ..named })
    }

    pub(crate) fn includer(&self) -> Option<NodeId> {
        if let Asker::Header(node) = self.asker { Some(node) } else { None }
    }

    pub(crate) fn target(&self) -> Option<NodeId> {
        if let Answer::Found { node, .. } = self.answer { Some(node) } else { None }
    }

    pub(crate) fn is_from_manifest(&self) -> bool {
        matches!(self.asker, Asker::Public(_) | Asker::Keep(_))
    }

    /// As it stands in the includer, for messages.
    pub(crate) fn directive(&self) -> String {
        let name = if self.quoted { format!("\"{}\"", self.spelling) } else { format!("<{}>", self.spelling) };
        let keyword = self.keyword();
        if self.probe { format!("__has_{keyword}({name})") } else { format!("#{keyword} {name}") }
    }

    pub(super) fn keyword(&self) -> &'static str {
        match self {
            Self { embed: true, .. } => "embed",
            Self { next: true, .. } => "include_next",
            _ => "include",
        }
    }
}

pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub requests: Vec<Request>,
}

/// For each node, the request through which a shortest chain of includes arrives.
pub(crate) type Arrivals = Vec<Option<RequestId>>;

impl Graph {
    /// The requests of the manifest and of consumers' sources.
    pub(crate) fn roots(&self) -> impl Iterator<Item = (RequestId, &Request)> {
        self.requests.iter().enumerate().filter(|(_, request)| request.includer().is_none())
    }

    /// The roots that consumers include themselves.
    pub(crate) fn public(&self) -> impl Iterator<Item = &Request> {
        self.roots().map(|(_, request)| request).filter(|request| !matches!(request.asker, Asker::Keep(_)))
    }

    pub(crate) fn requests_of(&self, node: NodeId) -> impl Iterator<Item = &Request> {
        self.nodes[node].requests.iter().map(|id| &self.requests[*id])
    }

    pub(crate) fn included_by(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.requests_of(node).filter_map(Request::target)
    }

    pub(super) fn have_same_contents(&self, one: NodeId, other: NodeId) -> bool {
        self.nodes[one].digest == self.nodes[other].digest
    }

    pub(super) fn add(&mut self, request: Request) -> RequestId {
        let id = self.requests.len();
        if let Some(includer) = request.includer() {
            self.nodes[includer].requests.push(id);
        }
        self.requests.push(request);
        id
    }

    /// Searches breadth first from the roots, along the requests that `follow` accepts.
    pub(super) fn arrivals(&self, follow: impl Fn(&Request) -> bool) -> Arrivals {
        let mut arrivals = vec![None; self.nodes.len()];
        let mut queue: VecDeque<RequestId> = self.roots().map(|(id, _)| id).collect();
        while let Some(id) = queue.pop_front() {
            let request = &self.requests[id];
            let Some(node) = request.target() else { continue };
            if arrivals[node].is_none() && follow(request) {
                arrivals[node] = Some(id);
                queue.extend(&self.nodes[node].requests);
            }
        }
        arrivals
    }

    /// The includes from a root down to `last`.
    pub(crate) fn chain(&self, tree: &Tree, arrivals: &Arrivals, last: Option<RequestId>) -> Vec<IncludeStep> {
        let above = |id: &RequestId| arrivals[self.requests[*id].includer()?];
        let upwards = std::iter::successors(last, above);
        let mut chain: Vec<IncludeStep> = upwards.map(|id| self.step(tree, &self.requests[id])).collect();
        chain.reverse();
        chain
    }

    pub(crate) fn step(&self, tree: &Tree, request: &Request) -> IncludeStep {
        let from = match &request.asker {
            Asker::Public(_) => "headers.public",
            Asker::Keep(_) => "headers.keep",
            Asker::UsedBy(source) => source,
            Asker::Header(node) => tree.path(self.nodes[*node].file),
        };
        let is_directive = !request.is_from_manifest();
        IncludeStep {
            from: from.to_owned(),
            line: is_directive.then_some(request.line),
            include: request.spelling.clone(),
            conditional: is_directive && request.conditional,
        }
    }
}

/// The names that consumers include always, or else only under a condition. In the order that they were asked for.
pub(crate) fn public_names(graph: &Graph, conditional: bool) -> Vec<String> {
    let found = graph.public().filter(|request| request.target().is_some() && request.conditional == conditional);
    let names: IndexSet<String> = found.filter_map(|request| logical::normalize(&request.spelling)).collect();
    names.into_iter().collect()
}

/// The nodes or files of `start`, and all that `next` leads to from there.
pub(crate) fn reachable<Next: IntoIterator<Item = usize>>(
    start: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> Next,
) -> FxHashSet<usize> {
    let mut reached = FxHashSet::default();
    let mut stack = Vec::from_iter(start);
    while let Some(id) = stack.pop() {
        if reached.insert(id) {
            stack.extend(next(id));
        }
    }
    reached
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

impl fmt::Display for IncludeStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, include, .. } = self;
        let condition = if self.conditional { " (under a condition)" } else { "" };
        match self.line {
            None => write!(f, "{from} names {include}"),
            Some(line) => write!(f, "{from}:{line} includes {include}{condition}"),
        }
    }
}
