//! What the sources of `headers.used-by` include. Those headers are public too.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::Query;
use super::graph::{Asker, Request};
use super::macros::Macros;
use super::scan::{Include, Operand, read_header, scan};
use crate::base::error::Result;
use crate::base::logical;
use crate::input::tree::Tree;

/// The files of `headers.used-by`.
pub(crate) struct ConsumerSources {
    sources: Vec<UsedBySource>,
    canonical: FxHashSet<PathBuf>,
}

#[derive(Clone)]
struct UsedBySource {
    /// As spelled from the manifest's folder.
    name: String,
    real: PathBuf,
    /// The consumer includes this header of its own only under a condition.
    conditional: bool,
}

impl ConsumerSources {
    /// Each file comes with its name from the manifest's folder.
    pub(crate) fn new(files: Vec<(String, PathBuf)>) -> Self {
        let canonical = files.iter().filter_map(|(_, real)| real.canonicalize().ok()).collect();
        let sources = files.into_iter().map(|(name, real)| UsedBySource { name, real, conditional: false }).collect();
        Self { sources, canonical }
    }

    pub(super) fn holds(&self, canonical: &Path) -> bool {
        self.canonical.contains(canonical)
    }

    /// Whether `spelling` could name one of them, through an include dir of the consumer's own build.
    pub(super) fn has_one_spelled(&self, spelling: &str) -> bool {
        self.sources.iter().any(|source| logical::above(&source.name, spelling).is_some())
    }
}

/// The includes of the consumer's sources, and of its own headers beside them.
pub(super) fn requests(tree: &Tree, query: &Query<'_>) -> Result<Vec<Request>> {
    let mut queue: VecDeque<UsedBySource> = query.used_by.sources.iter().cloned().collect();
    let mut seen = FxHashSet::default();
    let mut macros = Macros::of_flags(&query.compile_flags);
    let mut requests = Vec::new();
    while let Some(source) = queue.pop_front() {
        if !seen.insert(source.real.canonicalize().ok()) {
            continue;
        }
        for include in expanded_includes(&read_header(&source.real)?, &mut macros) {
            let Some(request) = Request::of(Asker::UsedBy(source.name.clone()), &include) else { continue };
            // A binding's header often hides its C++ from bindgen, and the check must still compile those includes.
            let is_in_branch = if query.is_c { include.conditional } else { !include.always_in_cplusplus };
            let conditional = source.conditional || is_in_branch;
            match own_header(tree, query, &source, &request) {
                Some(real) => {
                    let name = logical::concat(logical::parent(&source.name), &request.spelling);
                    queue.push_back(UsedBySource { name, real, conditional });
                }
                None => requests.push(Request { conditional, ..request }),
            }
        }
    }
    Ok(requests)
}

/// The file beside `source` that the request names, unless the tree offers that very file under that name.
fn own_header(tree: &Tree, query: &Query<'_>, source: &UsedBySource, request: &Request) -> Option<PathBuf> {
    if !request.quoted {
        return None;
    }
    let beside = source.real.with_file_name(&request.spelling).canonicalize().ok()?;
    let mut hits = query.search.find(tree, &request.spelling);
    let is_the_trees = hits.any(|hit| tree.canonical(hit.file).as_ref() == Some(&beside));
    (beside.is_file() && !is_the_trees).then_some(beside)
}

/// A source's includes, with each computed one replaced by what the macros so far can make of it.
pub(super) fn expanded_includes(source: &[u8], macros: &mut Macros) -> Vec<Include> {
    let found = scan(source);
    for define in found.defines {
        macros.add(define, None);
    }
    let mut includes = Vec::new();
    for include in found.includes {
        let Operand::Computed(text) = &include.operand else {
            includes.push(include);
            continue;
        };
        for operand in macros.expand(text, &include.just_defined).operands {
            includes.push(Include { operand, conditional: true, always_in_cplusplus: false, ..include.clone() });
        }
    }
    includes
}
