//! All that the step `api` learns from the headers alone. It takes a minute on a large SDK, so it is cached.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use blake3::Hash;
use serde::{Deserialize, Serialize};

use super::build::BuildFacts;
use super::c_headers;
use super::flags::FlagProof;
use super::layout::Api;
use super::needs::Needs;
use super::parse::{ParseOptions, PublicHeaders, ShippedHeaders, SyntaxTree};
use super::scope::Offered;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding, Place};
use crate::base::text::count;
use crate::format::Metadata;
use crate::library::mangling;
use crate::store::cache::WorkCache;

#[derive(Serialize, Deserialize)]
pub(crate) struct ParsedApi {
    pub needs: Needs,
    /// Whether libclang met an error in any header, even one of the system.
    pub has_errors: bool,
    /// It holds only if the check's compiler takes the headers.
    pub clang_rejects: Option<Finding>,
    /// On headers that do not work in C, and on flags and overlays that change what the headers mean.
    pub findings: Vec<Finding>,
    /// The digest of each header that came from outside the SDK. Which they are is known only after the parse, so they
    /// cannot be part of the cache's key.
    system_headers: BTreeMap<PathBuf, String>,
}

/// What to read, and what to compare it with.
pub(crate) struct ApiQuestion<'a> {
    pub headers: PublicHeaders<'a>,
    pub metadata: &'a Metadata,
    pub build: &'a BuildFacts,
    /// Takes the compiler's files.
    pub folder: &'a Path,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

/// Why the headers could not be read.
pub(crate) enum Unreadable {
    /// What libclang said of the include.
    MissingInclude(String),
    Failed(String),
    Cancelled,
}

impl ParsedApi {
    pub(crate) fn of(question: &ApiQuestion<'_>) -> Result<Result<Self, Unreadable>> {
        let headers = &question.headers;
        let parsed = match headers.parse(&ParseOptions::default()) {
            Ok(parsed) => parsed,
            Err(reason) => return Ok(Err(Unreadable::Failed(reason))),
        };
        if let Some(message) = parsed.missing_include() {
            return Ok(Err(Unreadable::MissingInclude(message)));
        }
        if (question.is_cancelled)() {
            return Ok(Err(Unreadable::Cancelled));
        }
        let offered = &Offered::by_project(question.metadata, headers.include);
        let shipped = parsed.shipped();
        let mut needs = Needs::of(headers, offered, &parsed, &shipped);
        let api = Api::read(&parsed, &shipped, offered);
        let has_errors = parsed.unit.errors().iter().any(|error| error.location.is_some());
        let clang_rejects = clang_rejects(&parsed, &shipped, headers.include);
        let outside_files = parsed.outside_files();
        drop(parsed);

        needs.add_extern_templates(headers);
        let mut proof = FlagProof { question, offered, api, outside_files, focus: None };
        let findings = [proof.findings(), c_headers::findings(headers, question.folder)?].concat();
        let digested = |path: PathBuf| digest_of(&path).map(|digest| (path, digest));
        let system_headers = proof.outside_files.into_iter().filter_map(digested).collect();
        Ok(Ok(Self { needs, has_errors, clang_rejects, findings, system_headers }))
    }

    pub(crate) fn cached(cache: &WorkCache, key: &Hash) -> Option<Self> {
        let reading: Self = serde_json::from_slice(&cache.get("the parsed API", key)?).ok()?;
        let changed = reading.system_headers.iter().find(|(path, digest)| digest_of(path).as_ref() != Some(digest));
        if let Some((path, _)) = changed {
            log::debug!("cache: the parsed API is stale, since {} changed", path.display());
            return None;
        }
        Some(reading)
    }

    pub(crate) fn store(&self, cache: &WorkCache, key: &Hash) {
        if let Ok(json) = serde_json::to_vec(self) {
            cache.put("the parsed API", key, &json);
        }
    }

    /// For a library whose C++ names are mangled in another way than these. Gives how many there were.
    pub(crate) fn remove_cxx_names(&mut self) -> usize {
        let before = self.needs.all.len();
        self.needs.all.retain(|symbol, _| !mangling::is_cxx(symbol));
        before - self.needs.all.len()
    }
}

fn digest_of(path: &Path) -> Option<String> {
    Some(blake3::hash(&std::fs::read(path).ok()?).to_string())
}

/// An error that lies wholly in the system's headers is no fault of the SDK.
fn clang_rejects<'u>(parsed: &'u SyntaxTree, shipped: &ShippedHeaders<'u>, include: &Path) -> Option<Finding> {
    let mut first_place = None;
    let mut subjects = Vec::new();
    let mut seen = BTreeSet::new();
    for error in parsed.unit.errors() {
        let mut locations = error.location.iter().chain(&error.related);
        let Some(place) = locations.find_map(|location| shipped.place(*location)) else { continue };
        let line = format!("{}:{}: {}", place.file, place.line, error.message);
        if seen.insert(line.clone()) {
            subjects.push((format!("{}: {}", place.file, error.message), line));
        }
        first_place.get_or_insert(place);
    }
    let place = with_text(first_place?, include);
    let message = format!("Clang finds {} in headers that the check's compiler takes", count(subjects.len(), "error"));
    let fix = "correct them for consumers who use Clang; if there are none, run `sdkpack accept`";
    Some(Finding::warning(Code::ClangRejects, message).at(Some(place)).listing(subjects).fix(fix))
}

/// Adds the line itself to a place in a shipped header.
pub(super) fn with_text(place: Place, include: &Path) -> Place {
    let contents = std::fs::read(include.join(&place.file)).unwrap_or_default();
    let text = String::from_utf8_lossy(&contents).lines().nth(place.line.saturating_sub(1)).map(str::to_owned);
    Place { text, ..place }
}
