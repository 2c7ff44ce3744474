//! Finds the file that one include names, as the build's compiler would.

use super::closure::Closure;
use super::graph::{Asker, Node, Request};
use super::infer::{Candidates, digest_of, dirs_for_name};
use super::scan::{read_header, scan};
use super::search::{DirKind, Hit, Rank};
use super::system_names::is_standard;
use crate::base::logical;
use crate::input::glob::any_matches;
use crate::input::tree::FileId;

pub(super) enum LookupOutcome {
    /// `headers.system` leaves it to the consumer.
    Declared,
    /// One of the sources of `headers.used-by`, which happens to lie in the tree.
    ConsumersOwn,
    Found(Found),
    /// An embedded file could be any of these.
    Ambiguous(Candidates),
    NotFound,
}

#[derive(Clone, Copy)]
pub(super) struct Found {
    pub file: FileId,
    /// The dir that has it. A file beside its includer counts as found in the includer's.
    pub rank: Option<Rank>,
    pub beside: bool,
}

impl Closure<'_> {
    pub(super) fn look_up(&self, request: &Request) -> LookupOutcome {
        let includer = request.includer().map(|node| &self.graph.nodes[node]);
        if any_matches(&self.query.system, &request.spelling) {
            return LookupOutcome::Declared;
        }
        if let Some(includer) = includer
            && request.quoted
            && !request.next
            && let Some(file) = self.beside(includer.file, &request.spelling)
        {
            return LookupOutcome::Found(Found { file, rank: includer.rank, beside: true });
        }
        if request.embed {
            return self.in_embed_dirs(&request.spelling);
        }
        let mut hits = self.search.find(self.tree, &request.spelling);
        match hits.find(|hit| !is_passed(request, includer, *hit) && self.serves(request, *hit)) {
            None => LookupOutcome::NotFound,
            Some(hit) if self.is_consumers_own(request, hit.file) => LookupOutcome::ConsumersOwn,
            Some(hit) => LookupOutcome::Found(Found { file: hit.file, rank: Some(hit.rank), beside: false }),
        }
    }

    /// Compilers search `--embed-dir`, and not the include dirs. Any folder of the tree may have been one.
    fn in_embed_dirs(&self, spelling: &str) -> LookupOutcome {
        let found = |file| LookupOutcome::Found(Found { file, rank: None, beside: false });
        let is_chosen = |hit: &Hit| matches!(self.search.dirs()[hit.rank].kind, DirKind::Overlay | DirKind::Remap);
        if let Some(hit) = self.search.find(self.tree, spelling).find(is_chosen) {
            return found(hit.file);
        }
        let candidates = dirs_for_name(self.tree, spelling);
        let mut files = candidates.values().flatten().copied();
        let Some(first) = files.next() else { return LookupOutcome::NotFound };
        if files.all(|other| digest_of(self.tree, other) == digest_of(self.tree, first)) {
            found(first)
        } else {
            LookupOutcome::Ambiguous(candidates)
        }
    }

    /// The file beside the includer, or the overlay's header that takes its place.
    fn beside(&self, includer: FileId, spelling: &str) -> Option<FileId> {
        let on_disk = self.tree.find_beside(includer, spelling);
        if self.tree.overlays.is_empty() {
            return on_disk;
        }
        // An overlay and the tree are one folder in the SDK, so each has the other's files beside it.
        let Some(path) = logical::join(logical::parent(self.tree.path(includer)), spelling) else { return on_disk };
        let names = self.search.holding(&path).filter_map(|rank| self.search.dirs()[rank].spelling_of(&path));
        let mut same_name_in_sdk = names.filter_map(|name| Some(self.search.find(self.tree, &name).next()?.file));
        if self.tree.is_overlay(includer) {
            return on_disk.or_else(|| same_name_in_sdk.next());
        }
        let replacement = same_name_in_sdk.find(|file| self.tree.is_overlay(*file));
        replacement.or(on_disk)
    }

    /// Whether a dir of this kind answers a request of this kind.
    fn serves(&self, request: &Request, hit: Hit) -> bool {
        match self.search.dirs()[hit.rank].kind {
            DirKind::QuoteOnly => request.quoted,
            // An inferred dir may have been `-iquote`. Only a wrapper is meant to stand in for a standard header.
            DirKind::Inferred if !request.quoted && is_standard(&request.spelling) => self.is_wrapper(hit.file),
            DirKind::Inferred | DirKind::Overlay | DirKind::Remap | DirKind::Given => true,
        }
    }

    fn is_wrapper(&self, file: FileId) -> bool {
        let Ok(bytes) = read_header(&self.tree.files()[file].real) else { return false };
        scan(&bytes).includes.iter().any(|include| include.next)
    }

    fn is_consumers_own(&self, request: &Request, file: FileId) -> bool {
        matches!(request.asker, Asker::UsedBy(_))
            && self.tree.canonical(file).is_some_and(|real| self.query.used_by.holds(&real))
    }
}

/// `#include_next` starts after the dir in which the includer was found.
fn is_passed(request: &Request, includer: Option<&Node>, hit: Hit) -> bool {
    let Some(includer) = includer else { return false };
    request.next && (hit.file == includer.file || includer.rank.is_some_and(|own| hit.rank <= own))
}
