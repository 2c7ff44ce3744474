//! Where inference followed its rules, and may still differ from the real build.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Diagnosis;
use crate::base::finding::{Code, Finding};
use crate::headers::graph::{Answer, NodeId, Request};
use crate::headers::search::Rank;
use crate::headers::system_names::is_standard;
use crate::headers::{DirKind, infer, is_system};

impl Diagnosis<'_> {
    pub(super) fn doubts(&self) -> Vec<Finding> {
        if !self.query.infer {
            return Vec::new();
        }
        let probe_dirs = self.dirs_guessed_for_probes();
        let mut findings = Vec::new();
        let mut reported = FxHashSet::default();
        let mut asked = FxHashSet::default();
        for (id, request) in self.graph.requests.iter().enumerate() {
            let own_dir = request.target().and(request.includer()).and_then(|node| self.inferred_dir_of(node));
            // This is all that decides whether a request is doubtful. Thousands of requests may ask the same.
            let Request { spelling, answer, probe, next, quoted, conditional, .. } = request;
            let is_new = asked.insert((spelling, answer, own_dir, probe, next, quoted, conditional));
            if !is_new || reported.contains(spelling) {
                continue;
            }
            let Some(doubt) = self.doubt(request, own_dir, &probe_dirs) else { continue };
            reported.insert(spelling);
            let finding = Finding::warning(Code::DoubtfulInclude, format!("`{}` {doubt}", request.directive()));
            let fix =
                "say what the build uses with `headers.include-dirs`, or leave the wrong file out with `input.exclude`";
            findings.push(self.about(finding, self.any_chain, id).fix(fix));
        }
        findings
    }

    /// The rest of a sentence that starts with the directive, if there is reason to doubt.
    fn doubt(&self, request: &Request, own_dir: Option<Rank>, probe_dirs: &BTreeSet<Rank>) -> Option<String> {
        let spelling = request.spelling.as_str();
        match request.answer {
            // It may have been found only because a `__has_include` asked for it.
            Answer::Found { node, beside: false } if request.probe => {
                let is_guess = probe_dirs.contains(&self.graph.nodes[node].rank?);
                is_guess.then(|| format!("finds {}, in a folder that nothing else needs", self.path_of(node)))
            }
            // Inferred dirs have no known order, so the one that came first may hide the includer's own.
            Answer::Found { node, beside: false } if !request.next && self.inferred_dir_of(node)? != own_dir? => {
                let own = self.tree.find_from(&self.search.dirs()[own_dir?].folder, spelling)?;
                let differs = infer::digest_of(self.tree, own)? != self.graph.nodes[node].digest;
                let (found, own) = (self.path_of(node), self.tree.path(own));
                differs.then(|| format!("finds {found}, though the includer's own folder has {own}"))
            }
            Answer::Unresolved
                if request.quoted && !request.conditional && is_system(spelling) && !is_standard(spelling) =>
            {
                let file = infer::dirs_for_name(self.tree, spelling).into_values().flatten().next()?;
                Some(format!("is left to the system, though the tree has {}", self.tree.path(file)))
            }
            _ => None,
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
