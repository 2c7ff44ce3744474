//! Headers and globs for which nothing was found.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::Diagnosis;
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, file_name, parent};
use crate::base::text::toml_string;
use crate::headers::{Answer, Asker, DirKind, Request, infer, is_system};
use crate::input::tree::{Absent, Reason};

/// Comparing with every name in the tree is slow, so only the first lost headers get that.
const SPELL_CHECKED: usize = 50;

impl Diagnosis<'_> {
    fn is_tied(&self, spelling: &str) -> bool {
        self.closure.ties.iter().any(|tie| tie.spelling == spelling)
    }

    /// Lost headers, public names that match nothing, and a consumer's includes that are not in the tree.
    pub(super) fn missing(&self) -> Vec<Finding> {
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
                _ if request.conditional || (is_system(name) && !self.dangles_beside(request)) => continue,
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

    /// Whether the includer had a header of this name beside it, which a system one must not replace.
    fn dangles_beside(&self, request: &Request) -> bool {
        let includer = request.includer().filter(|_| request.quoted);
        let beside = includer.and_then(|node| logical::join(parent(self.path_of(node)), &request.spelling));
        beside.is_some_and(|path| self.closure.tree.dangles(&path))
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

    pub(super) fn empty_roots(&self) -> Vec<Finding> {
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
}
