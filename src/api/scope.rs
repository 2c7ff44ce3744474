//! Which part of the shipped headers is offered to consumers.

use std::collections::BTreeSet;
use std::iter::successors;
use std::path::Path;

use crate::base::logical;
use crate::format::Metadata;
use crate::headers::scan::{Operand, scan};
use crate::tokens::JoinedText;
use crate::tools::libclang::{Cursor, Kind};

/// A project marks what is not for its users by putting it into a namespace or a folder of such a name.
const INTERNAL_MARKS: [&str; 5] = ["detail", "details", "internal", "internals", "private"];

pub(crate) enum Offered<'a> {
    /// All that a consumer can name.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    Everything,
    /// What the project's own headers declare, unless it is marked as internal. A header that is public has no mark.
    Project { public: BTreeSet<&'a str>, own: BTreeSet<&'a str> },
}

impl<'a> Offered<'a> {
    pub(super) const NOTHING: Self = Self::Project { public: BTreeSet::new(), own: BTreeSet::new() };

    /// Only Bazel knows each header's repository. In another tree, several projects may share one include dir, each
    /// with a top folder of its own.
    pub(crate) fn by_project(metadata: &'a Metadata, include: &Path) -> Self {
        let shipped: BTreeSet<&str> = metadata.files.keys().filter_map(|path| path.strip_prefix("include/")).collect();
        let public: BTreeSet<&str> = metadata.public_headers.iter().map(String::as_str).collect();
        let forwarded = public.iter().flat_map(|header| forwarded_to(header, include, &shipped));
        let own_folders: BTreeSet<Option<&str>> = public.iter().copied().chain(forwarded).map(top_folder).collect();
        let knows_repositories = metadata.provenance.bazel_target.is_some() && metadata.third_party_headers.is_some();
        let takes_any_folder = knows_repositories || own_folders.contains(&None);
        let third_party: BTreeSet<&str> = metadata.third_party_headers.iter().flatten().map(String::as_str).collect();
        let is_own = |header: &&str| takes_any_folder || own_folders.contains(&top_folder(header));
        Self::Project { public, own: shipped.difference(&third_party).copied().filter(is_own).collect() }
    }

    pub(super) fn has_header(&self, header: &str) -> bool {
        let Self::Project { public, own } = self else { return true };
        let is_marked = header.split(['/', '.']).any(|part| INTERNAL_MARKS.contains(&part));
        public.contains(header) || (own.contains(header) && !is_marked)
    }

    /// Such as `internal`, and Abseil's `strings_internal`.
    pub(super) fn has_namespace(&self, name: &str) -> bool {
        matches!(self, Self::Everything) || !name.split('_').any(|word| INTERNAL_MARKS.contains(&word))
    }

    pub(super) fn has_declaration(&self, declaration: Cursor<'_>, header: &str) -> bool {
        let scopes = successors(declaration.parent(), |scope| scope.parent());
        let mut namespaces = scopes.filter(|scope| scope.kind() == Kind::Namespace);
        self.has_header(header) && namespaces.all(|namespace| self.has_namespace(&namespace.name()))
    }
}

fn top_folder(header: &str) -> Option<&str> {
    header.split_once('/').map(|(folder, _)| folder)
}

/// The headers that `header` stands for, if it does nothing but include some from other top folders.
fn forwarded_to<'a>(header: &str, include: &Path, shipped: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let bytes = std::fs::read(include.join(header)).unwrap_or_default();
    if !JoinedText::of(&bytes).lines().all(|line| line[0].text == "#") {
        return Vec::new();
    }
    let find = |operand: &Operand| {
        let spelling = operand.spelling()?;
        let beside = logical::join(logical::parent(header), spelling).filter(|_| matches!(operand, Operand::Quoted(_)));
        beside.and_then(|path| shipped.get(path.as_str())).or_else(|| shipped.get(spelling)).copied()
    };
    let targets: Vec<&str> = scan(&bytes).includes.iter().filter_map(|it| find(&it.operand)).collect();
    if targets.iter().any(|target| top_folder(target) == top_folder(header)) { Vec::new() } else { targets }
}
