//! Which part of the shipped headers is offered to consumers.

use std::collections::BTreeSet;
use std::iter::successors;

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

impl Offered<'_> {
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
