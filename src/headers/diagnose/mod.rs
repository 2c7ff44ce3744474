//! Turns what the closure could not find or place into findings, each with its chain and its fix.

mod conflicts;
mod doubts;
mod missing;

use std::collections::BTreeSet;

use super::closure::Closure;
use super::graph::{Answer, Arrivals, Asker, RequestId};
use super::infer::Tie;
use super::place::Placement;
use super::scan::Operand;
use super::{Query, step};
use crate::base::finding::{Code, Finding, Place};
use crate::base::logical;
use crate::base::text::{count, toml_string};

struct Diagnosis<'a> {
    closure: &'a Closure<'a>,
    placement: &'a Placement,
    query: &'a Query<'a>,
    any_chain: Arrivals,
}

pub(super) fn diagnose(closure: &Closure<'_>, placement: &Placement, query: &Query<'_>) -> Vec<Finding> {
    let diagnosis = Diagnosis { closure, placement, query, any_chain: closure.graph.arrivals(|_| true) };
    let mut findings = diagnosis.missing();
    findings.extend(diagnosis.empty_roots());
    findings.extend(closure.ties.iter().map(|tie| diagnosis.tie(tie)));
    findings.extend(diagnosis.remap_conflicts());
    let mut reported = BTreeSet::new();
    findings.extend(
        placement
            .problems
            .iter()
            .map(|problem| diagnosis.problem(problem))
            .filter(|f| reported.insert(f.message.clone())),
    );
    findings.extend(diagnosis.clashing_paths());
    findings.extend(diagnosis.open_computed());
    findings.extend(diagnosis.unreadable());
    findings.extend(diagnosis.doubts());
    findings
}

impl Diagnosis<'_> {
    fn path_of(&self, node: usize) -> &str {
        &self.closure.tree.files()[self.closure.graph.nodes[node].file].path
    }

    fn place(&self, asker: &Asker, line: usize) -> Option<Place> {
        let in_file = |file: &str| Some(Place { file: file.to_owned(), line, text: None });
        match asker {
            Asker::Public(entry) => self.query.source.place_of("headers.public", entry),
            Asker::Keep(entry) => self.query.source.place_of("headers.keep", entry),
            Asker::UsedBy(source) => in_file(source),
            Asker::Header(node) => in_file(self.path_of(*node)),
        }
    }

    /// Adds the place of a request and the chain that leads to it.
    fn about(&self, mut finding: Finding, arrivals: &Arrivals, id: RequestId) -> Finding {
        let request = &self.closure.graph.requests[id];
        if request.includer().is_some() {
            let chain = self.closure.graph.chain(arrivals, id);
            finding = finding.note("reached through:");
            for (index, request) in chain.iter().enumerate() {
                if index < 10 || index + 10 >= chain.len() {
                    finding = finding.note(format!("  {}", step(self.closure.tree, &self.closure.graph, request)));
                } else if index == 10 {
                    finding = finding.note(format!("  ({} more)", chain.len() - 20));
                }
            }
        }
        finding.at(self.place(&request.asker, request.line))
    }

    fn tie(&self, tie: &Tie) -> Finding {
        let message = format!(
            "\"{}\" could come from {} with different contents",
            tie.spelling,
            count(tie.candidates.len(), "folder")
        );
        let mut finding = Finding::error(Code::AmbiguousInclude, message);
        if let Some(id) = self
            .closure
            .graph
            .requests
            .iter()
            .position(|r| r.spelling == tie.spelling && r.answer == Answer::Unresolved)
        {
            finding = self.about(finding, &self.any_chain, id);
        }
        let files = self.closure.tree.files();
        let first = tie.candidates.keys().next().map_or("", String::as_str);
        finding.some_notes(tie.candidates.values().map(|found| format!("candidate: {}", files[found[0]].path))).fix(format!(
            "name the right folder under [headers.remap], as in {} = \"\"; or leave the others out with `input.exclude`",
            toml_string(logical::shown(first))
        ))
    }

    fn unreadable(&self) -> Vec<Finding> {
        let graph = &self.closure.graph;
        let certain = graph.arrivals(|request| !request.conditional);
        let finding = |node: usize| {
            let message = format!("{} is saved as UTF-16, which neither GCC nor Clang reads", self.path_of(node));
            let make = if certain.0[node].is_some() { Finding::error } else { Finding::warning };
            make(Code::BadEncoding, message).fix("save it as UTF-8")
        };
        (0..graph.nodes.len()).filter(|node| graph.nodes[*node].is_utf16).map(finding).collect()
    }

    fn open_computed(&self) -> Vec<Finding> {
        let open = self.closure.open_computed().into_iter().filter(|(node, include)| {
            let mut requests =
                self.closure.graph.nodes[*node].requests.iter().map(|id| &self.closure.graph.requests[*id]);
            !requests.any(|request| request.computed && request.line == include.line)
        });
        open.filter_map(|(node, include)| {
            let Operand::Computed(text) = &include.operand else { return None };
            let message = format!("neither the text nor the compiler tells what `#include {text}` names");
            let fix = "define its macro in `consumer.defines`, or list the headers it can name in `headers.keep`";
            Some(
                Finding::warning(Code::ComputedInclude, message)
                    .at(self.place(&Asker::Header(node), include.line))
                    .fix(fix),
            )
        })
        .collect()
    }
}
