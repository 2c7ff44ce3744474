//! Why one header ships, or why it does not.

use serde::Serialize;

use crate::base::logical;
use crate::headers::{self, Answer, Arrivals, Asker, IncludeStep, NodeId, RequestId};
use crate::input::glob::{Pattern, any_matches};
use crate::input::tree::{FileId, Reason};
use crate::plan::Plan;

#[derive(Serialize)]
pub(crate) struct WhyHeader {
    pub header: String,
    pub shipped: bool,
    /// Below include/.
    pub path: Option<String>,
    /// In the tree.
    pub source: Option<String>,
    pub reason: String,
    pub chain: Vec<IncludeStep>,
}

/// `header` is spelled as in `#include`, or is a path in the tree, or the end of either.
pub(super) fn why(plan: &Plan<'_>, header: &str) -> Option<WhyHeader> {
    let (tree, graph) = (&plan.tree, &plan.headers.graph);
    let name = tree.layout.logical(header).unwrap_or_else(|| header.to_owned());
    let exact_file = tree.find(&name).or_else(|| Some(plan.headers.search.find(tree, &name).next()?.file));
    let open_request = graph.requests.iter().position(|request| {
        request.spelling == name && matches!(request.answer, Answer::Declared | Answer::Unresolved)
    });
    let question =
        HeaderQuestion { plan, header, name: &name, exact_file, open_request, arrivals: graph.arrivals(|_| true) };
    match question.shipped_node() {
        Some(node) => Some(question.shipped(node)),
        None => question.left_out(),
    }
}

struct HeaderQuestion<'a> {
    plan: &'a Plan<'a>,
    /// As the user wrote it, and as a logical path.
    header: &'a str,
    name: &'a str,
    /// The file that the name gives from the root or from an include dir.
    exact_file: Option<FileId>,
    /// An include of this name that no file of the tree answers.
    open_request: Option<RequestId>,
    arrivals: Arrivals,
}

impl HeaderQuestion<'_> {
    fn shipped_node(&self) -> Option<NodeId> {
        let nodes = &self.plan.headers.graph.nodes;
        if let Some(slot) = self.plan.headers.placement.slots.get(self.name) {
            return Some(slot.node);
        }
        match (self.exact_file, self.open_request) {
            (Some(file), _) => nodes.iter().position(|node| node.file == file),
            (None, Some(_)) => None,
            (None, None) => nodes.iter().position(|node| self.is_end_of(self.plan.tree.path(node.file))),
        }
    }

    fn is_end_of(&self, path: &str) -> bool {
        logical::above(path, self.name).is_some()
    }

    fn shipped(&self, node: NodeId) -> WhyHeader {
        let graph = &self.plan.headers.graph;
        let arrival = self.arrivals.at(node);
        let reason = match arrival.map(|request| &graph.requests[request].asker) {
            Some(Asker::Header(_)) => "a public or kept header reaches it",
            Some(Asker::Keep(_)) => "the manifest keeps it",
            Some(Asker::Public(_) | Asker::UsedBy(_)) | None => "it is public",
        };
        WhyHeader {
            header: self.header.to_owned(),
            shipped: true,
            path: Some(self.plan.headers.placement.homes[node].clone()),
            source: Some(self.plan.tree.path(graph.nodes[node].file).to_owned()),
            reason: reason.to_owned(),
            chain: self.chain_to(arrival),
        }
    }

    /// `None` if nothing knows the name.
    fn left_out(&self) -> Option<WhyHeader> {
        let tree = &self.plan.tree;
        let file = self.exact_file.or_else(|| tree.ending_with(self.name).iter().copied().min());
        let source = file.map(|file| tree.path(file));
        if any_matches(&Pattern::all(&self.plan.manifest.headers.system), self.name) {
            return Some(self.left_out_because("`headers.system` leaves it to the consumer", source));
        }
        if self.exact_file.is_none()
            && let Some(absent) = tree.absent_files().iter().find(|absent| self.is_end_of(&absent.path))
        {
            let reason = match &absent.reason {
                Reason::Dangling => "it is a link to nothing".to_owned(),
                Reason::Excluded(pattern) => format!("\"{pattern}\" of `input.exclude` hides it"),
            };
            return Some(self.left_out_because(&reason, Some(&absent.path)));
        }
        match self.open_request {
            Some(_) if headers::is_system(self.name) => Some(self.left_out_because("it is a system header", None)),
            Some(_) => Some(self.left_out_because("it is included, but no include dir has it", source)),
            None => Some(self.left_out_because("no public header reaches it", Some(source?))),
        }
    }

    fn left_out_because(&self, reason: &str, source: Option<&str>) -> WhyHeader {
        WhyHeader {
            header: self.header.to_owned(),
            shipped: false,
            path: None,
            source: source.map(str::to_owned),
            reason: reason.to_owned(),
            chain: self.chain_to(self.open_request),
        }
    }

    fn chain_to(&self, last: Option<RequestId>) -> Vec<IncludeStep> {
        last.map_or_else(Vec::new, |last| self.plan.headers.graph.chain(&self.plan.tree, &self.arrivals, last))
    }
}
