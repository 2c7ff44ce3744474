//! Turns what the closure could not find or place into findings, each with its chain and its fix.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::closure::Closure;
use super::graph::{Answer, Arrivals, Asker, Request, RequestId};
use super::infer::{self, Tie};
use super::place::{Placement, Problem};
use super::scan::Operand;
use super::search::DirKind;
use super::system_names::is_system;
use super::{Query, step};
use crate::finding::{Code, Finding, Place};
use crate::logical::{self, file_name, parent};
use crate::text::{count, toml_string};
use crate::tree::{Absent, Reason};

/// Comparing with every name in the tree is slow, so only the first lost headers get that.
const SPELL_CHECKED: usize = 50;

pub(super) struct Diagnosis<'a> {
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

    fn is_tied(&self, spelling: &str) -> bool {
        self.closure.ties.iter().any(|tie| tie.spelling == spelling)
    }

    /// Lost headers, public names that match nothing, and a consumer's includes that are not in the tree.
    fn missing(&self) -> Vec<Finding> {
        let graph = &self.closure.graph;
        let certain = graph.arrivals(|request| !request.conditional);
        let absent = LazyCell::new(|| self.closure.tree.absent_files());
        let (mut findings, mut reported) = (Vec::new(), BTreeSet::new());
        for (id, request) in
            graph.requests.iter().enumerate().filter(|(_, request)| request.answer == Answer::Unresolved)
        {
            let name = &request.spelling;
            let finding = match &request.asker {
                Asker::Public(_) | Asker::Keep(_) => {
                    Finding::error(Code::NoMatch, format!("no header in the tree is included as \"{name}\""))
                }
                _ if request.conditional || is_system(name) => continue,
                Asker::Header(node) if certain.0[*node].is_some() => {
                    Finding::error(Code::LostHeader, format!("\"{name}\" is included, but is not in the tree"))
                }
                Asker::UsedBy(_) if request.quoted => Finding::warning(
                    Code::NotInTree,
                    format!("a consumer includes \"{name}\", which is not in the tree"),
                ),
                _ => continue,
            };
            if !self.is_tied(name) && reported.insert((name, finding.code.clone())) {
                findings.push(self.with_near_matches(
                    self.about(finding, &certain, id),
                    request,
                    &absent,
                    findings.len() < SPELL_CHECKED,
                ));
            }
        }
        findings
    }

    fn with_near_matches(
        &self,
        mut finding: Finding,
        request: &Request,
        absent: &[Absent],
        spell_check: bool,
    ) -> Finding {
        let (tree, spelling) = (self.closure.tree, &request.spelling);
        let name = file_name(spelling);
        let mut fixes = Vec::new();
        for file in absent
            .iter()
            .filter(|file| logical::above(&file.path, spelling.trim_start_matches("../")).is_some())
            .take(3)
        {
            let (note, fix) = match &file.reason {
                Reason::Dangling => {
                    ("is a link to nothing".to_owned(), "build the target again, so that the file is made".to_owned())
                }
                Reason::Excluded(pattern) => (
                    format!("is excluded by \"{pattern}\""),
                    format!("remove {} from `input.exclude`", toml_string(pattern)),
                ),
            };
            finding = finding.note(format!("{} {note}", file.path));
            fixes.push(fix);
        }
        for config in tree.layout.other_configs_with(spelling) {
            finding = finding.note(format!("bazel-out/{config} has it, but that is not the library's configuration"));
            fixes.push("build it with the library's own flags".to_owned());
        }
        if let Some(folder) =
            infer::dirs_for_name(tree, spelling).into_keys().find(|folder| !self.closure.search.has(folder))
        {
            let line = self.include_dirs_with(&folder);
            fixes.push(format!("under [headers], write {line}"));
        }
        let mut near: Vec<&str> = tree.named(name).iter().map(|file| tree.files()[*file].path.as_str()).collect();
        near.sort_by_key(|path| {
            std::cmp::Reverse(path.rsplit('/').zip(spelling.rsplit('/')).take_while(|(a, b)| a == b).count())
        });
        if let Some(best) = near.first().filter(|_| !spelling.contains("..")) {
            let line = format!("{} = {}", toml_string(logical::shown(parent(best))), toml_string(parent(spelling)));
            fixes.push(format!("if {best} is meant, add under [headers.remap]: {line}"));
        }
        if spell_check {
            let lower = name.to_lowercase();
            let similar = |other: &&str| {
                other.len().abs_diff(name.len()) <= 2
                    && strsim::osa_distance(&other.to_lowercase(), &lower) <= 2.min(name.len() / 4)
            };
            let others: BTreeSet<&str> = tree.names().filter(|other| *other != name).filter(similar).collect();
            near.extend(
                others.iter().flat_map(|other| tree.named(other)).map(|file| tree.files()[*file].path.as_str()),
            );
        }
        finding.notes.extend(near.iter().take(5).map(|path| format!("near match: {path}")));
        fixes.truncate(1);
        fixes.push(match request.asker {
            Asker::Public(_) | Asker::Keep(_) => {
                "write the name as #include does, and check that the file is built".to_owned()
            }
            _ => format!("if the consumer supplies it, add under [headers]: system = [{}]", toml_string(spelling)),
        });
        finding.fix(fixes.join("; or, "))
    }

    /// The manifest line that lists the dirs known so far and then `folder`.
    fn include_dirs_with(&self, folder: &str) -> String {
        let known =
            self.closure.search.dirs().iter().filter(|dir| !matches!(dir.kind, DirKind::Overlay | DirKind::Remap));
        let mut seen = BTreeSet::new();
        let folders = known.map(|dir| dir.folder.as_str()).chain([folder]).filter(|folder| seen.insert(*folder));
        format!(
            "include-dirs = [{}]",
            folders.map(|folder| toml_string(logical::shown(folder))).collect::<Vec<_>>().join(", ")
        )
    }

    fn empty_roots(&self) -> Vec<Finding> {
        let empty =
            self.closure.globs.iter().filter(|glob| glob.matched.is_empty() && !self.is_tied(&glob.pattern.text));
        let mut findings: Vec<Finding> = empty
            .map(|glob| {
                let finding =
                    Finding::error(Code::NoMatch, format!("the glob \"{}\" matches no header", glob.pattern.text))
                        .at(self.place(&glob.asker, 0));
                finding.fix(match infer::dirs_for_glob(self.closure.tree, &glob.pattern).into_keys().next() {
                    Some(folder) => format!("under [headers], write {}", self.include_dirs_with(&folder)),
                    None => {
                        "write it as #include names the headers; * stays in one folder and ** crosses them".to_owned()
                    }
                })
            })
            .collect();
        for (_, request) in self.closure.graph.roots().filter(|(_, request)| request.answer == Answer::Declared) {
            if matches!(&request.asker, Asker::Public(entry) if *entry == request.spelling) {
                let message =
                    format!("\"{}\" is public, but `headers.system` leaves it to the consumer", request.spelling);
                findings.push(
                    Finding::error(Code::NoMatch, message)
                        .at(self.place(&request.asker, 0))
                        .fix("remove it from one of the two"),
                );
            }
        }
        if self.query.public.is_empty() && self.closure.graph.nodes.is_empty() {
            let finding =
                Finding::error(Code::NoMatch, "the sources of `headers.used-by` include nothing from the tree");
            findings.push(
                finding
                    .at(self.query.source.place("headers.used-by"))
                    .fix("check `input.root`, or name headers in `headers.public`"),
            );
        }
        findings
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

    /// Include dirs have an order, but remaps have none, so two that offer one name must agree.
    fn remap_conflicts(&self) -> Vec<Finding> {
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

    fn problem(&self, problem: &Problem) -> Finding {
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
    fn clashing_paths(&self) -> Vec<Finding> {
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

fn two_contents(path: &str, first: &str, second: &str) -> Finding {
    let line = format!("{} = \"another/folder\"", toml_string(logical::shown(parent(second))));
    Finding::error(Code::PathConflict, format!("include/{path} would have two different contents"))
        .note(format!("one:   {first}"))
        .note(format!("other: {second}"))
        .fix(format!(
            "give one a place of its own under [headers.remap], as in {line}; or leave it out with `input.exclude`"
        ))
}
