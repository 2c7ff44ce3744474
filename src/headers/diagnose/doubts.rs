//! Where inference followed its rules, and may still differ from the real build.

use std::collections::{BTreeMap, BTreeSet};

use super::Diagnosis;
use crate::base::finding::{Code, Finding};
use crate::headers::closure::read_header;
use crate::headers::system_names::is_standard;
use crate::headers::{Answer, DirKind, Request, infer, is_system};

impl Diagnosis<'_> {
    pub(super) fn doubts(&self) -> Vec<Finding> {
        if !self.query.infer {
            return Vec::new();
        }
        let (requests, guessed_for_probes) = (&self.closure.graph.requests, self.dirs_guessed_for_probes());
        let doubt = |request: &Request| match request.answer {
            Answer::Found { node, beside: false } if request.probe => {
                let is_guess =
                    self.closure.graph.nodes[node].rank.is_some_and(|rank| guessed_for_probes.contains(&rank));
                is_guess.then(|| format!("finds {}, in a folder that nothing else needs", self.path_of(node)))
            }
            Answer::Found { node, beside: false } => self.rival_of_own_dir(request, node),
            Answer::Unresolved if request.quoted && !request.conditional => {
                self.namesake_of_system_header(&request.spelling)
            }
            _ => None,
        };
        let (mut findings, mut reported) = (Vec::new(), BTreeSet::new());
        for (id, request) in requests.iter().enumerate() {
            if let Some(doubt) = doubt(request).filter(|_| reported.insert(&request.spelling)) {
                let finding = Finding::warning(Code::DoubtfulInclude, format!("`{}` {doubt}", request.directive()));
                let fix = "say what the build uses with `headers.include-dirs`, or leave the wrong file out with `input.exclude`";
                findings.push(self.about(finding, &self.any_chain, id).fix(fix));
            }
        }
        findings
    }

    /// The ranks of the inferred dirs that serve only optional headers.
    fn dirs_guessed_for_probes(&self) -> BTreeSet<usize> {
        let (graph, dirs) = (&self.closure.graph, self.closure.search.dirs());
        let probed: BTreeSet<&str> = graph.requests.iter().filter(|r| r.probe).map(|r| r.spelling.as_str()).collect();
        let mut only_probed: BTreeMap<usize, bool> = BTreeMap::new();
        for request in &graph.requests {
            if let Answer::Found { node, beside: false } = request.answer
                && let Some(rank) = graph.nodes[node]
                    .rank
                    .filter(|rank| dirs[*rank].kind == DirKind::Inferred && !dirs[*rank].folder.is_empty())
            {
                *only_probed.entry(rank).or_insert(true) &=
                    request.conditional && probed.contains(request.spelling.as_str());
            }
        }
        only_probed.into_iter().filter(|(_, only)| *only).map(|(rank, _)| rank).collect()
    }

    /// Inferred dirs have no known order, so the one that came first may hide the includer's own.
    fn rival_of_own_dir(&self, request: &Request, found: usize) -> Option<String> {
        let (tree, search, nodes) = (self.closure.tree, &self.closure.search, &self.closure.graph.nodes);
        let is_guess = |rank: &usize| search.dirs()[*rank].kind == DirKind::Inferred;
        let own = nodes[request.includer()?].rank.filter(is_guess).filter(|_| !request.next)?;
        nodes[found].rank.filter(|rank| is_guess(rank) && *rank != own)?;
        let rival = tree
            .find_from(&search.dirs()[own].folder, &request.spelling)
            .filter(|rival| *rival != nodes[found].file)?;
        let rival = &tree.files()[rival];
        let differs = blake3::hash(&read_header(&rival.real).ok()?) != nodes[found].digest;
        differs.then(|| format!("finds {}, though the includer's own folder has {}", self.path_of(found), rival.path))
    }

    fn namesake_of_system_header(&self, spelling: &str) -> Option<String> {
        let tree = self.closure.tree;
        let candidates =
            (is_system(spelling) && !is_standard(spelling)).then(|| infer::dirs_for_name(tree, spelling))?;
        let file = candidates.into_values().flatten().next()?;
        Some(format!("is left to the system, though the tree has {}", tree.files()[file].path))
    }
}
