//! Headers that cannot stand together in one include/.

use std::collections::{BTreeMap, BTreeSet};

use super::Diagnosis;
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, parent};
use crate::base::text::toml_string;
use crate::headers::place::Problem;
use crate::headers::{Answer, DirKind, is_system};

impl Diagnosis<'_> {
    /// Include dirs have an order, but remaps have none, so two that offer one name must agree.
    pub(super) fn remap_conflicts(&self) -> Vec<Finding> {
        let (tree, search) = (self.closure.tree, &self.closure.search);
        if search.dirs().iter().filter(|dir| dir.kind == DirKind::Remap).count() < 2 {
            return Vec::new();
        }
        let conflict = |path: &String| {
            let mut found = search
                .find(tree, path)
                .take_while(|(rank, _)| search.dirs()[*rank].kind == DirKind::Remap)
                .map(|(_, file)| &tree.files()[file]);
            let first = found.next()?;
            let other = found.find(|other| std::fs::read(&other.real).ok() != std::fs::read(&first.real).ok())?;
            Some(two_contents(path, &first.path, &other.path).at(self.query.source.place("headers.remap")))
        };
        self.placement.slots.keys().filter_map(conflict).collect()
    }

    pub(super) fn problem(&self, problem: &Problem) -> Finding {
        let (Problem::Conflict { request: id, .. } | Problem::Changed { request: id, .. }) = problem;
        let request = &self.closure.graph.requests[*id];
        let in_input = request.target().map_or("the consumer's own", |node| self.path_of(node));
        let source_of = |path: &str| self.path_of(self.placement.slots[path].node);
        let finding = match problem {
            Problem::Conflict { path, .. } => two_contents(path, source_of(path), in_input),
            Problem::Changed { gets: None, .. } if request.next => Finding::error(
                Code::IncludeChanged,
                format!("`{}` goes on to {in_input}, but the SDK has only one include dir", request.directive()),
            )
            .fix("put one header that does the work of both into a folder of `headers.overlay`"),
            Problem::Changed { gets, .. } => {
                let in_sdk = gets.as_deref().map_or("nothing", source_of);
                let message = format!(
                    "`{}` finds {in_input} in the input, but would find {in_sdk} in the SDK",
                    request.directive()
                );
                let was_missing = request.answer == Answer::Unresolved && !is_system(&request.spelling);
                (if was_missing {
                    Finding::warning(Code::IncludeChanged, message)
                } else {
                    Finding::error(Code::IncludeChanged, message)
                })
                .fix("move one of the two with [headers.remap], or replace the includer through `headers.overlay`")
            }
        };
        self.about(finding, &self.any_chain, *id)
    }

    /// Paths that a file system cannot hold together.
    pub(super) fn clashing_paths(&self) -> Vec<Finding> {
        let slots = &self.placement.slots;
        let folders: BTreeSet<&str> = slots.keys().flat_map(|path| logical::ancestors(path)).collect();
        let mut folded: BTreeMap<String, &str> =
            folders.iter().map(|folder| (folder.to_lowercase(), *folder)).collect();
        let mut findings = Vec::new();
        for (path, slot) in slots {
            let finding = match folded.insert(path.to_lowercase(), path) {
                None => continue,
                Some(_) if folders.contains(path.as_str()) => {
                    Finding::error(Code::PathConflict, format!("include/{path} would be both a file and a folder"))
                        .fix("move one of the two with [headers.remap]")
                }
                Some(other) => Finding::error(
                    Code::CaseConflict,
                    format!("include/{other} and include/{path} differ only in case, so macOS would unpack just one"),
                )
                .fix("rename one, or add under [findings]: allow = [\"case-conflict\"]"),
            };
            findings.push(self.about(finding, &self.any_chain, slot.request));
        }
        findings
    }
}

fn two_contents(path: &str, first: &str, second: &str) -> Finding {
    let line = format!("{} = \"another/folder\"", toml_string(logical::shown(parent(second))));
    Finding::error(Code::PathConflict, format!("include/{path} would have two different contents"))
        .note(format!("one:   {first}"))
        .note(format!("other: {second}"))
        .fix(format!(
            "give one a place of its own under [headers.remap], as in {line}; or leave it out with `input.exclude`"
        ))
}
