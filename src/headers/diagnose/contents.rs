//! What the text of the shipped headers gives away: an unreadable encoding, an open computed include, a wrong version.

use std::collections::BTreeMap;

use super::Diagnosis;
use crate::base::finding::{Code, Finding, Severity};
use crate::base::text::{count, toml_string};
use crate::headers::computed::{Gap, Site};
use crate::headers::graph::Asker;
use crate::headers::macros::MacroDefinition;
use crate::headers::scan::first_word;
use crate::headers::version::{self, DottedVersion, VersionClaim, VersionMacro};

const KEEP_AND_ALLOW: &str = "list any other header that it can name in `headers.keep`, \
                              and run `sdkpack accept`";

impl Diagnosis<'_> {
    pub(super) fn unreadable(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for node in (0..self.graph.nodes.len()).filter(|node| self.graph.nodes[*node].is_utf16) {
            let message = format!("{} is saved as UTF-16, which neither GCC nor Clang reads", self.path_of(node));
            let severity = if self.is_certain(node) { Severity::Error } else { Severity::Warning };
            findings.push(Finding { severity, ..Finding::error(Code::BadEncoding, message).fix("save it as UTF-8") });
        }
        findings
    }

    /// One warning for each cause that may keep a header from shipping, however many includes it affects.
    pub(super) fn open_computed_includes(&self) -> Vec<Finding> {
        let mut unknown_by_macro: BTreeMap<&str, Vec<&Site>> = BTreeMap::new();
        let mut cut_short: Vec<&Site> = Vec::new();
        for (site, gap) in self.closure.computed.gaps(self.graph) {
            match gap {
                Gap::NoHeaderName | Gap::CompilersMacro if site.is_observed => {}
                Gap::NoHeaderName | Gap::CompilersMacro => {
                    unknown_by_macro.entry(first_word(site.text()).0).or_default().push(site);
                }
                // The compiler tells of this host alone.
                Gap::CutShort => cut_short.push(site),
                // `plan --json` lists such an alternative among the unresolved includes.
                Gap::OddAlternative => {}
            }
        }
        let mut findings = Vec::new();
        for sites in unknown_by_macro.values() {
            let message = format!("neither the text nor the compiler tells what `#include {}` names", sites[0].text());
            let fix = format!("define its macro in `consumer.defines`; or {KEEP_AND_ALLOW}");
            findings.push(self.computed_include(message, sites).fix(fix));
        }
        if let Some(first) = cut_short.first() {
            let message = format!("`#include {}` has too many expansions to follow them all", first.text());
            let note = "every name that its macros spell out ships, and so does what this host's compiler takes";
            findings.push(self.computed_include(message, &cut_short).note(note).fix(KEEP_AND_ALLOW));
        }
        findings
    }

    /// A warning at the first of `sites`.
    fn computed_include(&self, message: String, sites: &[&Site]) -> Finding {
        let place = self.place(&Asker::Header(sites[0].node), sites[0].include.line);
        let finding = Finding::warning(Code::ComputedInclude, message).about([sites[0].text()]).at(place);
        match sites.iter().map(|site| site.lines.len()).sum::<usize>() - 1 {
            0 => finding,
            others => finding.note(format!("the same goes for {}", count(others, "more include"))),
        }
    }

    /// A consumer that asks the headers for the version must get the answer that the archive's name gives.
    pub(super) fn version_mismatch(&self) -> Vec<Finding> {
        let package = &self.query.manifest.package;
        let Some(version) = DottedVersion::parse(&package.version) else { return Vec::new() };
        let mut claims: Vec<VersionClaim> = Vec::new();
        let mut contradicting: Vec<&MacroDefinition> = Vec::new();
        for version_macro in VersionMacro::all_of(&package.name) {
            let definitions = self.closure.computed.macros.definitions(&version_macro.name);
            let own_claims: Option<Vec<VersionClaim>> =
                definitions.iter().map(|it| version_macro.claim(&it.define)).collect();
            // Of several definitions, the build may have taken any. One that cannot be read may be the right one.
            let Some(own_claims) = own_claims.filter(|claims| !claims.is_empty()) else { continue };
            match own_claims.iter().find(|claim| version.allows(claim)) {
                // The numbers beside a whole version that agrees may count something else, such as the ABI.
                Some(VersionClaim::Whole(_)) if contradicting.is_empty() => return Vec::new(),
                Some(allowed) => claims.push(allowed.clone()),
                None => {
                    claims.push(own_claims[0].clone());
                    contradicting.push(&definitions[0]);
                }
            }
        }
        let Some(first) = contradicting.first() else { return Vec::new() };

        let (name, value) = (first.define.name(), first.define.rest());
        let message = format!("{name} is {}, but `package.version` is {}", value.trim(), package.version);
        let own_fix = match version::stated_by(&claims) {
            Some(stated) => format!("write under [package]: version = {}", toml_string(&stated)),
            None => "correct `package.version`".to_owned(),
        };
        let place = match first.node {
            Some(node) => self.place(&Asker::Header(node), first.define.line),
            None => self.query.manifest.source.place("package.version"),
        };
        let fix = format!("build the version that you mean to release; or, if the macro is right, {own_fix}");
        vec![Finding::warning(Code::VersionMismatch, message).about([name]).at(place).fix(fix)]
    }
}
