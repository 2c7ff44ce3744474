//! Why one header ships, or why it does not.

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::logical::{self, file_name};
use crate::headers::{self, Answer, IncludeStep};
use crate::input::glob::{Pattern, any_matches};
use crate::input::tree::Reason;
use crate::input::typo::nearest;
use crate::plan::Plan;

#[derive(Serialize)]
pub(crate) struct Why {
    pub header: String,
    pub shipped: bool,
    /// Below include/.
    pub path: Option<String>,
    /// In the tree.
    pub source: Option<String>,
    pub reason: String,
    pub chain: Vec<IncludeStep>,
}

impl Plan<'_> {
    /// `header` is spelled as in `#include`, or is a path in the tree, or the end of either.
    pub(crate) fn why(&self, header: &str) -> Result<Why> {
        let (graph, placement, files) = (&self.headers.graph, &self.headers.placement, self.tree.files());
        let name = self.tree.layout.logical(header).unwrap_or_else(|| header.to_owned());
        let ends_with_name = |path: &str| logical::above(path, &name).is_some();
        let arrivals = graph.arrivals(|_| true);
        let answer = |reason: String, source: Option<&str>, last: Option<usize>| {
            let chain = last
                .iter()
                .flat_map(|last| graph.chain(&arrivals, *last))
                .map(|request| headers::step(&self.tree, graph, request));
            Why {
                header: header.to_owned(),
                shipped: false,
                path: None,
                source: source.map(str::to_owned),
                reason,
                chain: chain.collect(),
            }
        };

        let request = graph.requests.iter().position(|request| {
            request.spelling == name && matches!(request.answer, Answer::Declared | Answer::Unresolved)
        });
        let exact_file = self.tree.find(&name).or_else(|| Some(self.headers.search.find(&self.tree, &name).next()?.1));
        let exact = placement
            .slots
            .get(&name)
            .map(|slot| slot.node)
            .or_else(|| graph.nodes.iter().position(|node| Some(node.file) == exact_file));
        let by_suffix = || {
            graph
                .nodes
                .iter()
                .position(|node| ends_with_name(&files[node.file].path))
                .filter(|_| request.is_none() && exact_file.is_none())
        };
        if let Some(node) = exact.or_else(by_suffix) {
            let reason = match arrivals.0[node].map(|request| &graph.requests[request].asker) {
                Some(headers::Asker::Header(_)) => "a public or kept header reaches it",
                Some(headers::Asker::Keep(_)) => "the manifest keeps it",
                _ => "it is public",
            };
            let why = answer(reason.to_owned(), Some(&files[graph.nodes[node].file].path), arrivals.0[node]);
            return Ok(Why { shipped: true, path: Some(placement.homes[node].clone()), ..why });
        }
        let in_tree = exact_file.or_else(|| {
            self.tree.named(file_name(&name)).iter().copied().find(|file| ends_with_name(&files[*file].path))
        });
        let in_tree = in_tree.map(|file| files[file].path.as_str());
        if any_matches(&Pattern::all(&self.manifest.headers.system), &name) {
            return Ok(answer("`headers.system` leaves it to the consumer".to_owned(), in_tree, request));
        }
        if let Some(absent) =
            self.tree.absent_files().iter().find(|absent| exact_file.is_none() && ends_with_name(&absent.path))
        {
            let reason = match &absent.reason {
                Reason::Dangling => "it is a link to nothing".to_owned(),
                Reason::Excluded(pattern) => format!("\"{pattern}\" of `input.exclude` hides it"),
            };
            return Ok(answer(reason, Some(&absent.path), request));
        }
        Ok(match (request, in_tree) {
            (Some(_), _) if headers::is_system(&name) => answer("it is a system header".to_owned(), None, request),
            (Some(_), _) => answer("it is included, but no include dir has it".to_owned(), in_tree, request),
            (None, Some(_)) => answer("no public header reaches it".to_owned(), in_tree, None),
            (None, None) => {
                let near = nearest(&name, placement.slots.keys().map(String::as_str));
                let fix =
                    near.map_or_else(|| "write it as #include does".to_owned(), |near| format!("did you mean {near}?"));
                return Err(Error::usage(format!("\"{header}\" is not in the tree, and nothing includes it"), fix));
            }
        })
    }
}
