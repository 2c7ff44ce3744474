//! Headers and globs for which nothing was found.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Diagnosis;
use super::advice::Advisor;
use crate::base::finding::{Code, Finding, Severity};
use crate::base::logical::{self, parent};
use crate::base::text::toml_string;
use crate::headers::graph::{Answer, Asker, Request, RequestId};
use crate::headers::{infer, is_system};

/// Comparing with every name in the tree is slow, so only the first lost headers get that.
const SEARCHED_THOROUGHLY: usize = 50;

/// `/opt/x.h`, `C:/x.h` or `\\server\x.h`.
fn is_absolute(spelling: &str) -> bool {
    matches!(spelling.as_bytes(), [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

impl Diagnosis<'_> {
    /// The names and globs that `ties` reports.
    fn tied(&self) -> FxHashSet<&str> {
        self.closure.ties().map(|(spelling, _)| spelling.as_str()).collect()
    }

    /// Lost headers, public names that match nothing, and a consumer's includes that are not in the tree.
    pub(super) fn missing(&self) -> Vec<Finding> {
        let tied = self.tied();
        let advisor = LazyCell::new(|| Advisor::new(self));
        let mut findings = Vec::new();
        let mut reported = BTreeSet::new();
        for (id, request) in self.unresolved().filter(|(_, request)| !tied.contains(request.spelling.as_str())) {
            let Some(finding) = self.complaint(request) else { continue };
            if reported.insert((&request.spelling, finding.code.clone())) {
                let finding = self.about(finding, &self.certain_chain, id);
                findings.push(advisor.advise(finding, request, findings.len() < SEARCHED_THOROUGHLY));
            }
        }
        findings
    }

    /// What is wrong with an unresolved request. For most, nothing is: they name the system's or another platform's.
    fn complaint(&self, request: &Request) -> Option<Finding> {
        let name = &request.spelling;
        match &request.asker {
            Asker::Public(_) | Asker::Keep(_) => {
                Some(Finding::error(Code::NoMatch, format!("no header in the tree is included as \"{name}\"")))
            }
            _ if request.conditional => None,
            _ if !request.embed && is_system(name) && !self.dangles_beside(request) => None,
            Asker::Header(node) if self.is_certain(*node) && !is_absolute(name) => {
                let verb = if request.embed { "embedded" } else { "included" };
                Some(Finding::error(Code::LostHeader, format!("\"{name}\" is {verb}, but is not in the tree")))
            }
            Asker::UsedBy(_) if request.quoted && !self.query.used_by.has_one_spelled(name) => {
                let message = format!("a consumer includes \"{name}\", which is not in the tree");
                Some(Finding::warning(Code::NotInTree, message))
            }
            Asker::Header(_) | Asker::UsedBy(_) => None,
        }
    }

    /// Whether the includer had a header of this name beside it, which a system one must not replace.
    fn dangles_beside(&self, request: &Request) -> bool {
        let Some(includer) = request.includer() else { return false };
        let beside = logical::join(parent(self.path_of(includer)), &request.spelling);
        request.quoted && beside.is_some_and(|path| self.tree.dangles(&path))
    }

    /// An absolute path works on the machine that built the library, where the check runs too, and nowhere else.
    pub(super) fn absolute_includes(&self) -> Vec<Finding> {
        let mut absolute: Vec<(RequestId, &Request)> = self.unresolved().collect();
        absolute
            .retain(|(_, request)| is_absolute(&request.spelling) && !request.probe && request.includer().is_some());
        let always_fails = |request: &Request| {
            !request.conditional && request.includer().is_some_and(|includer| self.is_certain(includer))
        };
        absolute.sort_by_key(|(_, request)| !always_fails(request));

        let mut findings = Vec::new();
        let mut reported = BTreeSet::new();
        for (id, request) in absolute {
            // Portable headers name the system's own this way on the platforms that need it.
            let is_for_one_system = !always_fails(request) && request.spelling.starts_with("/usr/include/");
            if !is_for_one_system && reported.insert(&request.spelling) {
                findings.push(self.absolute_include(id, always_fails(request)));
            }
        }
        findings
    }

    fn absolute_include(&self, id: RequestId, always_fails: bool) -> Finding {
        let request = &self.graph.requests[id];
        let message = format!("`{}` names a path that a consumer's machine need not have", request.directive());
        // Such an include is a lost header too, and a manifest may have allowed it as one.
        let allows_lost = self.query.manifest.findings.allow.iter().any(|code| code == Code::LostHeader.as_str());
        let severity = if always_fails && !allows_lost { Severity::Error } else { Severity::Warning };
        let finding = Finding { severity, ..Finding::error(Code::AbsoluteInclude, message) };

        let in_tree = self.tree.layout.logical(&request.spelling).filter(|path| self.tree.find(path).is_some());
        let new_name = in_tree.as_deref().map_or_else(|| "a relative name".to_owned(), toml_string);
        let includer = request.includer().map_or("", |node| &self.placement.homes[node]);
        let fix = format!(
            "include it as {new_name}, in the source or in a copy of the includer at {}; \
             or, if every consumer has that very path, {}",
            self.overlay_advice(includer),
            self.system_advice(&request.spelling)
        );
        let chain = if always_fails { &self.certain_chain } else { self.any_chain };
        self.about(finding, chain, id).fix(fix)
    }

    pub(super) fn empty_globs(&self) -> Vec<Finding> {
        let tied = self.tied();
        let mut findings = Vec::new();
        for glob in &self.closure.globs {
            let text = glob.pattern.text.as_str();
            if !glob.matched.is_empty() || tied.contains(text) {
                continue;
            }
            let fix = match infer::dirs_for_glob(self.tree, &glob.pattern).into_keys().next() {
                Some(folder) => self.include_dirs_advice(&folder),
                None => "write it as #include names the headers; * stays in one folder and ** crosses them".to_owned(),
            };
            let finding = Finding::error(Code::NoMatch, format!("the glob \"{text}\" matches no header"));
            findings.push(finding.at(self.place(&glob.asker, 0)).fix(fix));
        }
        findings
    }

    /// Entries of the manifest that name something, and still ship nothing.
    pub(super) fn empty_roots(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (_, request) in self.graph.roots() {
            let name = &request.spelling;
            let is_named_outright = matches!(&request.asker, Asker::Public(entry) if entry == name);
            if is_named_outright && request.answer == Answer::Declared {
                let message = format!("\"{name}\" is public, but `headers.system` leaves it to the consumer");
                let finding = Finding::error(Code::NoMatch, message).at(self.place(&request.asker, 0));
                findings.push(finding.fix("remove it from one of the two"));
            }
        }
        if self.query.manifest.headers.public.is_empty()
            && self.graph.nodes.is_empty()
            && !self.query.manifest.has_no_headers()
        {
            let finding =
                Finding::error(Code::NoMatch, "the sources of `headers.used-by` include nothing from the tree")
                    .at(self.query.manifest.source.place("headers.used-by"))
                    .fix("check `input.root`, or name headers in `headers.public`");
            findings.push(finding);
        }
        findings
    }
}
