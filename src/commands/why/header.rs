//! Why one header ships, or why it does not.

use serde::Serialize;

use crate::base::logical;
use crate::headers::{Answer, Asker, Headers, IncludeStep, is_system};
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
    let (tree, Headers { graph, arrivals, placement, search, .. }) = (&plan.tree, &plan.headers);
    let name = tree.layout.logical(header).unwrap_or_else(|| header.to_owned());
    let exact_file = tree.find(&name).or_else(|| Some(search.find(tree, &name).next()?.file));
    // An include of this name that no file of the tree answers.
    let open_request = graph.requests.iter().position(|request| {
        request.spelling == name && matches!(request.answer, Answer::Declared | Answer::Unresolved)
    });
    let node = match (placement.slots.get(&name), exact_file, open_request) {
        (Some(slot), _, _) => Some(slot.node),
        (None, Some(file), _) => graph.nodes.iter().position(|node| node.file == file),
        (None, None, Some(_)) => None,
        (None, None, None) => graph.nodes.iter().position(|node| logical::above(tree.path(node.file), &name).is_some()),
    };
    let last = node.map_or(open_request, |node| arrivals[node]);
    let (reason, source) = match node {
        Some(node) => {
            let reason = match last.map(|request| &graph.requests[request].asker) {
                Some(Asker::Header(_)) => "a public or kept header reaches it",
                Some(Asker::Keep(_)) => "the manifest keeps it",
                Some(Asker::Public(_) | Asker::UsedBy(_)) | None => "it is public",
            };
            (reason.to_owned(), Some(tree.path(graph.nodes[node].file).to_owned()))
        }
        None => left_out(plan, &name, exact_file, open_request.is_some())?,
    };
    let path = node.map(|node| placement.homes[node].clone());
    let chain = graph.chain(tree, arrivals, last);
    Some(WhyHeader { header: header.to_owned(), shipped: node.is_some(), path, source, reason, chain })
}

/// The reason, and the header's path in the tree. `None` if nothing knows the name.
///
/// `exact_file` is the one that the name gives from the root or from an include dir.
fn left_out(
    plan: &Plan<'_>,
    name: &str,
    exact_file: Option<FileId>,
    is_included: bool,
) -> Option<(String, Option<String>)> {
    let tree = &plan.tree;
    let file = exact_file.or_else(|| tree.ending_with(name).iter().copied().min());
    let source = file.map(|file| tree.path(file).to_owned());
    if any_matches(&Pattern::all(&plan.manifest.headers.system), name) {
        return Some(("`headers.system` leaves it to the consumer".to_owned(), source));
    }
    if exact_file.is_none()
        && let Some(absent) = tree.absent_files().into_iter().find(|it| logical::above(&it.path, name).is_some())
    {
        let reason = match absent.reason {
            Reason::Dangling => "it is a link to nothing".to_owned(),
            Reason::Excluded(pattern) => format!("\"{pattern}\" of `input.exclude` hides it"),
        };
        return Some((reason, Some(absent.path)));
    }
    Some(match is_included {
        true if is_system(name) => ("it is a system header".to_owned(), None),
        true => ("it is included, but no include dir has it".to_owned(), source),
        false => ("no public header reaches it".to_owned(), Some(source?)),
    })
}
