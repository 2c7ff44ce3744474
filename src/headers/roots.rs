//! Where the closure starts: public names, globs, and what a consumer's sources include.

use super::globs::RootGlob;
use super::graph::{Asker, Request};
use super::{Query, consumer};
use crate::base::error::Result;
use crate::base::logical;
use crate::input::glob::{Pattern, is_glob};
use crate::input::tree::Tree;

pub(super) struct Roots {
    pub requests: Vec<Request>,
    pub globs: Vec<RootGlob>,
}

impl Roots {
    pub(super) fn of(tree: &Tree, query: &Query<'_>) -> Result<Self> {
        let mut roots = Self { requests: Vec::new(), globs: Vec::new() };
        for entry in query.public {
            roots.add(tree, entry, Asker::Public(entry.clone()));
        }
        for entry in query.keep {
            roots.add(tree, entry, Asker::Keep(entry.clone()));
        }
        roots.requests.extend(consumer::requests(tree, query)?);
        Ok(roots)
    }

    fn add(&mut self, tree: &Tree, entry: &str, asker: Asker) {
        let name = logical::normalize(entry).unwrap_or_default();
        // A file may really be called `vector[3].h`.
        if is_glob(&name) && tree.ending_with(&name).is_empty() {
            self.globs.push(RootGlob::new(asker, Pattern::new(&name)));
        } else {
            self.requests.push(Request::new(asker, &name));
        }
    }
}
