//! Where inference followed its rules, and may still differ from the real build.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Diagnosis;
use crate::base::finding::{Code, Finding};
use crate::headers::graph::{Answer, NodeId, Request};
use crate::headers::scan::read_header;
use crate::headers::search::Rank;
use crate::headers::system_names::is_standard;
use crate::headers::{DirKind, infer, is_system};

/// All that decides whether a request is doubtful. Thousands of requests may ask the same.
#[derive(PartialEq, Eq, Hash)]
enum Doubt<'a> {
    /// Was this header found only because a `__has_include` asked for it?
    FoundForProbe(NodeId),
    /// Does the includer's own dir have another file of this name than the one that was found?
    HidesOwn { spelling: &'a str, own_dir: Rank, found: NodeId },
    /// Does the tree have a header of this platform name?
    LeftToSystem(&'a str),
}

impl Diagnosis<'_> {
    pub(super) fn doubts(&self) -> Vec<Finding> {
        if !self.query.infer {
            return Vec::new();
        }
        let probe_dirs = self.dirs_guessed_for_probes();
        let mut findings = Vec::new();
        let mut reported = FxHashSet::default();
        let mut cleared = FxHashSet::default();
        for (id, request) in self.graph.requests.iter().enumerate() {
            let Some(question) = self.question(request) else { continue };
            if reported.contains(&request.spelling) || cleared.contains(&question) {
                continue;
            }
            let Some(doubt) = self.doubt(&question, &probe_dirs) else {
                cleared.insert(question);
                continue;
            };
            reported.insert(&request.spelling);
            let finding = Finding::warning(Code::DoubtfulInclude, format!("`{}` {doubt}", request.directive()));
            let fix =
                "say what the build uses with `headers.include-dirs`, or leave the wrong file out with `input.exclude`";
            findings.push(self.about(finding, &self.any_chain, id).fix(fix));
        }
        findings
    }

    fn question<'r>(&self, request: &'r Request) -> Option<Doubt<'r>> {
        let spelling = request.spelling.as_str();
        match request.answer {
            Answer::Found { node, beside: false } if request.probe => Some(Doubt::FoundForProbe(node)),
            Answer::Found { node: found, beside: false } if !request.next => {
                // Inferred dirs have no known order, so the one that came first may hide the includer's own.
                let own_dir = self.inferred_dir_of(request.includer()?)?;
                (self.inferred_dir_of(found)? != own_dir).then_some(Doubt::HidesOwn { spelling, own_dir, found })
            }
            Answer::Unresolved if request.quoted && !request.conditional => {
                (is_system(spelling) && !is_standard(spelling)).then_some(Doubt::LeftToSystem(spelling))
            }
            _ => None,
        }
    }

    /// The rest of a sentence that starts with the directive, if there is reason to doubt.
    fn doubt(&self, question: &Doubt<'_>, probe_dirs: &BTreeSet<Rank>) -> Option<String> {
        match *question {
            Doubt::FoundForProbe(node) => {
                let is_guess = probe_dirs.contains(&self.graph.nodes[node].rank?);
                is_guess.then(|| format!("finds {}, in a folder that nothing else needs", self.path_of(node)))
            }
            Doubt::HidesOwn { spelling, own_dir, found } => {
                let own = self.tree.find_from(&self.search.dirs()[own_dir].folder, spelling)?;
                let own = &self.tree.files()[own];
                let differs = blake3::hash(&read_header(&own.real).ok()?) != self.graph.nodes[found].digest;
                differs.then(|| {
                    format!("finds {}, though the includer's own folder has {}", self.path_of(found), own.path)
                })
            }
            Doubt::LeftToSystem(spelling) => {
                let file = infer::dirs_for_name(self.tree, spelling).into_values().flatten().next()?;
                Some(format!("is left to the system, though the tree has {}", self.tree.path(file)))
            }
        }
    }

    /// The dir in which a header was found, if that dir is a guess.
    fn inferred_dir_of(&self, node: NodeId) -> Option<Rank> {
        self.graph.nodes[node].rank.filter(|rank| self.search.dirs()[*rank].kind == DirKind::Inferred)
    }

    /// The inferred dirs that serve only optional headers.
    fn dirs_guessed_for_probes(&self) -> BTreeSet<Rank> {
        let requests = &self.graph.requests;
        let probed: FxHashSet<&String> =
            requests.iter().filter(|request| request.probe).map(|request| &request.spelling).collect();
        let mut serve_optional = BTreeSet::new();
        let mut serve_others = BTreeSet::new();
        for request in requests {
            let Answer::Found { node, beside: false } = request.answer else { continue };
            let Some(rank) = self.inferred_dir_of(node) else { continue };
            let is_root = self.search.dirs()[rank].folder.is_empty();
            if request.conditional && probed.contains(&request.spelling) && !is_root {
                serve_optional.insert(rank);
            } else {
                serve_others.insert(rank);
            }
        }
        &serve_optional - &serve_others
    }
}
