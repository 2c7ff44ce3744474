//! Headers that cannot stand together in one include/, and names that several headers could answer.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Diagnosis;
use crate::base::finding::{Code, Finding, Severity};
use crate::base::logical::{self, parent};
use crate::base::text::{count, toml_string};
use crate::headers::graph::{Answer, Request, RequestId};
use crate::headers::infer::{Candidates, digest_of};
use crate::headers::place::Problem;
use crate::headers::{DirKind, is_system};

impl Diagnosis<'_> {
    pub(super) fn ties(&self) -> Vec<Finding> {
        let mut first_unresolved: FxHashMap<&str, RequestId> = FxHashMap::default();
        for (id, request) in self.unresolved() {
            first_unresolved.entry(&request.spelling).or_insert(id);
        }
        let ties = self.closure.ties();
        ties.map(|(spelling, dirs)| self.tie(spelling, dirs, first_unresolved.get(&**spelling).copied())).collect()
    }

    /// A glob has no request.
    fn tie(&self, spelling: &str, dirs: &Candidates, request: Option<RequestId>) -> Finding {
        let message = format!("\"{spelling}\" could come from {} with different contents", count(dirs.len(), "folder"));
        let mut finding = Finding::error(Code::AmbiguousInclude, message);
        if let Some(request) = request {
            finding = self.about(finding, self.any_chain, request);
        }
        let candidates = dirs.values().map(|files| format!("candidate: {}", self.tree.path(files[0])));
        let first = toml_string(logical::shown(dirs.keys().next().map_or("", String::as_str)));
        finding.some_notes(candidates).fix(format!(
            "name the right folder under [headers.remap], as in {first} = \"\"; or leave the others out with `input.exclude`"
        ))
    }

    /// Include dirs have an order, but remaps have none, so two that offer one name must agree.
    pub(super) fn remap_conflicts(&self) -> Vec<Finding> {
        let remaps = self.search.dirs().iter().filter(|dir| dir.kind == DirKind::Remap);
        if remaps.count() < 2 {
            return Vec::new();
        }
        self.placement.slots.keys().filter_map(|path| self.remap_conflict(path)).collect()
    }

    fn remap_conflict(&self, path: &str) -> Option<Finding> {
        let hits = self.search.find(self.tree, path);
        let remapped = hits.take_while(|hit| self.search.dirs()[hit.rank].kind == DirKind::Remap);
        let mut files = remapped.map(|hit| hit.file);
        let first = files.next()?;
        let other = files.find(|other| digest_of(self.tree, *other) != digest_of(self.tree, first))?;
        let place = self.query.manifest.source.place("headers.remap");
        Some(two_contents(path, self.tree.path(first), self.tree.path(other)).at(place))
    }

    pub(super) fn placement_problems(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut reported = BTreeSet::new();
        for (id, problem) in &self.placement.problems {
            let request = &self.graph.requests[*id];
            let finding = match problem {
                Problem::Conflict(path) => two_contents(path, self.source_of(path), self.found_by(request)),
                Problem::Changed(gets) => self.changed(request, gets.as_deref()),
                Problem::CannotRedirect => self.cannot_redirect(request),
                Problem::EmbedsOurText => {
                    let message = format!("`{}` names a header whose text is another in the SDK", request.directive());
                    Finding::error(Code::IncludeChanged, message).fix("embed a copy that nothing includes")
                }
            };
            if reported.insert(finding.message.clone()) {
                findings.push(self.about(finding, self.any_chain, *id));
            }
        }
        findings
    }

    /// The file in the tree that stands at `path` in include/.
    fn source_of(&self, path: &str) -> &str {
        self.path_of(self.placement.slots[path].node)
    }

    fn found_by(&self, request: &Request) -> &str {
        request.target().map_or("the consumer's own", |node| self.path_of(node))
    }

    fn changed(&self, request: &Request, gets: Option<&str>) -> Finding {
        let in_input = self.found_by(request);
        let in_sdk = gets.map_or("nothing", |path| self.source_of(path));
        let message =
            format!("`{}` finds {in_input} in the input, but would find {in_sdk} in the SDK", request.directive());
        let was_missing = request.answer == Answer::Unresolved && !is_system(&request.spelling);
        let severity = if was_missing { Severity::Warning } else { Severity::Error };
        let fix = "move one of the two with [headers.remap], or replace the includer through `headers.overlay`";
        Finding { severity, ..Finding::error(Code::IncludeChanged, message).fix(fix) }
    }

    fn cannot_redirect(&self, request: &Request) -> Finding {
        let directive = request.directive();
        let message =
            format!("`{directive}` goes on to {}, but the SDK has only one include dir", self.found_by(request));
        Finding::error(Code::IncludeChanged, message)
            .note("sdkpack can redirect it only where one line of a UTF-8 file spells the name out")
            .fix("write it so, or put one header that does the work of both into a folder of `headers.overlay`")
    }

    /// Paths that a file system cannot hold together.
    pub(super) fn clashing_paths(&self) -> Vec<Finding> {
        let slots = &self.placement.slots;
        let folders: BTreeSet<&str> = slots.keys().flat_map(|path| logical::ancestors(path)).collect();
        let mut by_lowercase: BTreeMap<String, &str> =
            folders.iter().map(|folder| (folder.to_lowercase(), *folder)).collect();
        let mut findings = Vec::new();
        for (path, slot) in slots {
            let Some(other) = by_lowercase.insert(path.to_lowercase(), path) else { continue };
            let finding = if folders.contains(path.as_str()) {
                Finding::error(Code::PathConflict, format!("include/{path} would be both a file and a folder"))
                    .fix("move one of the two with [headers.remap]")
            } else {
                let message =
                    format!("include/{other} and include/{path} differ only in case, so macOS would unpack just one");
                Finding::error(Code::CaseConflict, message)
                    .fix("rename one, or add under [findings]: allow = [\"case-conflict\"]")
            };
            findings.push(self.about(finding, self.any_chain, slot.request));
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
