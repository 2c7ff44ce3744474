//! The include graph: which file asks for what, and what it gets.

use std::collections::VecDeque;

use super::scan::Include;
use crate::input::tree::FileId;

pub(crate) type NodeId = usize;
pub(crate) type RequestId = usize;

/// A header that ships.
pub(crate) struct Node {
    pub file: FileId,
    pub size: u64,
    pub digest: blake3::Hash,
    pub pragma_once: bool,
    pub is_utf16: bool,
    /// The rank of the dir that first found it, from where `#include_next` goes on.
    pub rank: Option<usize>,
    pub requests: Vec<RequestId>,
    pub computed: Vec<Include>,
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Unresolved,
    /// `headers.system` leaves it to the consumer.
    Declared,
    Found {
        node: NodeId,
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
    pub next: bool,
    pub probe: bool,
    pub conditional: bool,
    pub computed: bool,
    pub line: usize,
    pub answer: Answer,
}

impl Request {
    pub(crate) fn new(asker: Asker, spelling: &str) -> Self {
        let conditional = matches!(asker, Asker::Keep(_));
        let spelling = spelling.to_owned();
        Self {
            asker,
            spelling,
            quoted: true,
            next: false,
            probe: false,
            conditional,
            computed: false,
            line: 0,
            answer: Answer::Unresolved,
        }
    }

    /// The request that a directive makes, unless it is computed.
    pub(crate) fn of(asker: Asker, include: &Include) -> Option<Self> {
        use super::scan::Operand::{Angled, Quoted};
        let (Quoted(spelling) | Angled(spelling)) = &include.operand else { return None };
        let quoted = matches!(include.operand, Quoted(_));
        let Include { next, probe, conditional, line, .. } = *include;
        Some(Self { quoted, next, probe, conditional, line, ..Self::new(asker, spelling) })
    }

    pub(crate) fn includer(&self) -> Option<NodeId> {
        if let Asker::Header(node) = self.asker { Some(node) } else { None }
    }

    pub(crate) fn target(&self) -> Option<NodeId> {
        if let Answer::Found { node, .. } = self.answer { Some(node) } else { None }
    }

    pub(crate) fn directive(&self) -> String {
        let name = if self.quoted { format!("\"{}\"", self.spelling) } else { format!("<{}>", self.spelling) };
        let next = if self.next { "_next" } else { "" };
        if self.probe { format!("__has_include{next}({name})") } else { format!("#include{next} {name}") }
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub requests: Vec<Request>,
}

/// For each node, the request through which a shortest chain arrives.
pub(crate) struct Arrivals(pub Vec<Option<RequestId>>);

impl Graph {
    pub(crate) fn roots(&self) -> impl Iterator<Item = (RequestId, &Request)> {
        self.requests.iter().enumerate().filter(|(_, request)| request.includer().is_none())
    }

    /// Searches breadth first from the roots, along the requests that `follow` accepts.
    pub(crate) fn arrivals(&self, follow: impl Fn(&Request) -> bool) -> Arrivals {
        let mut arrivals = vec![None; self.nodes.len()];
        let mut queue: VecDeque<RequestId> = self.roots().map(|(id, _)| id).collect();
        while let Some(id) = queue.pop_front() {
            if let Some(node) =
                self.requests[id].target().filter(|node| arrivals[*node].is_none() && follow(&self.requests[id]))
            {
                arrivals[node] = Some(id);
                queue.extend(&self.nodes[node].requests);
            }
        }
        Arrivals(arrivals)
    }

    /// The requests from a root down to `last`.
    pub(crate) fn chain(&self, arrivals: &Arrivals, last: RequestId) -> Vec<&Request> {
        let above = |id: &RequestId| arrivals.0[self.requests[*id].includer()?];
        let mut chain: Vec<&Request> = std::iter::successors(Some(last), above).map(|id| &self.requests[id]).collect();
        chain.reverse();
        chain
    }
}
