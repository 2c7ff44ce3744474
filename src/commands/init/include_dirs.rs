//! Finds the include dirs of a prebuilt tree, and so the names by which consumers include its headers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::header_file::HeaderFacts;
use crate::base::logical::{self, file_name, parent};
use crate::format::Target;
use crate::headers::scan::{Include, Operand};
use crate::headers::{DirKind, SearchDir, SearchPath, is_system};
use crate::input::tree::{FileId, Tree};

pub(super) struct IncludeDirs<'a> {
    tree: &'a Tree,
    /// Those that the project names are given, and come first.
    search: SearchPath,
    /// For each dir, the headers that find another one through it, once for each include.
    users: BTreeMap<String, Vec<FileId>>,
}

/// The folder that compilers would search if the tree were installed: `include`, or its subfolder for one target.
pub(super) fn standard_dir(path: &str) -> Option<&str> {
    let is_include = |folder: &str| file_name(folder) == "include";
    let is_for_target = |folder: &str| is_include(parent(folder)) && Target::of_name(file_name(folder)).is_some();
    logical::ancestors(path).find(|folder| is_include(folder) || is_for_target(folder))
}

impl<'a> IncludeDirs<'a> {
    pub(super) fn find(tree: &'a Tree, told: &[String], headers: &BTreeMap<FileId, HeaderFacts>) -> Self {
        let mut found = Self { tree, search: SearchPath::default(), users: BTreeMap::new() };
        told.iter().for_each(|dir| found.push(dir, DirKind::Given));
        for &header in headers.keys() {
            found.push(standard_dir(tree.path(header)).unwrap_or_default(), DirKind::Inferred);
        }
        for (&header, text) in headers {
            for include in &text.includes {
                if found.beside(header, include).is_none()
                    && let Some(dir) = found.dir_for(header, include, headers)
                {
                    found.push(&dir, DirKind::Inferred);
                    found.users.entry(dir).or_default().push(header);
                }
            }
        }
        found
    }

    fn push(&mut self, dir: &str, kind: DirKind) {
        if !self.search.has(dir) {
            self.search.push(SearchDir::new(dir, kind));
        }
    }

    fn beside(&self, includer: FileId, include: &Include) -> Option<FileId> {
        let Operand::Quoted(spelling) = &include.operand else { return None };
        self.tree.find_beside(includer, spelling)
    }

    /// A known dir that has the included file, or else a new one that holds the includer too or is the only choice.
    fn dir_for(&self, includer: FileId, include: &Include, headers: &BTreeMap<FileId, HeaderFacts>) -> Option<String> {
        let spelling = logical::normalize(include.operand.spelling()?)?;
        if let Some(known) = self.search.find(self.tree, &spelling).next() {
            return Some(self.search.dirs()[known.rank].folder.clone());
        }
        let mut sightings = self.tree.sightings(&spelling);
        sightings.retain(|sighting| headers.contains_key(&sighting.file) && !is_system(&spelling));
        let holding = sightings.iter().filter(|it| logical::below(self.tree.path(includer), it.folder).is_some());
        let is_sure = sightings.len() == 1 && (!include.conditional || spelling.contains('/'));
        let only = sightings.first().filter(|_| is_sure);
        Some(holding.max_by_key(|sighting| sighting.folder.len()).or(only)?.folder.to_owned())
    }

    pub(super) fn resolve(&self, includer: FileId, include: &Include) -> Option<FileId> {
        self.beside(includer, include).or_else(|| self.named(include.operand.spelling()?))
    }

    pub(super) fn named(&self, spelling: &str) -> Option<FileId> {
        Some(self.search.find(self.tree, spelling).next()?.file)
    }

    /// How many includes of the headers in the same top folder as `name` go through `dir`.
    fn uses(&self, dir: &str, name: &str) -> usize {
        let top = logical::concat(dir, name.split_once('/').map_or("", |(top, _)| top));
        let users = self.users.get(dir).into_iter().flatten();
        users.filter(|user| logical::below(self.tree.path(**user), &top).is_some()).count()
    }

    /// The names for a header, the usual one first. A dir that the project's headers use comes before one that they do
    /// not, and then the innermost that the project names. A further name is one that it tells or uses too.
    pub(super) fn names(&self, header: FileId) -> Vec<&'a str> {
        let path = self.tree.path(header);
        let standard = standard_dir(path).unwrap_or_default();
        let mut names = Vec::new();
        for SearchDir { folder: dir, kind, .. } in self.search.holding(path).map(|rank| &self.search.dirs()[rank]) {
            let Some(name) = logical::below(path, dir).filter(|_| dir.len() >= standard.len()) else { continue };
            let (is_told, uses) = (*kind == DirKind::Given, self.uses(dir, name));
            let own_dir_depth = if is_told && dir != standard { dir.len() } else { 0 };
            names.push((Reverse((uses > 0, own_dir_depth, uses)), dir.len(), name, is_told || uses > 0));
        }
        names.sort();
        let ranked = names.into_iter().enumerate();
        ranked.filter(|(position, (.., is_known))| *position == 0 || *is_known).map(|(_, (.., name, _))| name).collect()
    }

    /// The dirs that the project names, and those that hold one of `headers` or serve one, in search order.
    pub(super) fn needed_by(&self, headers: &[FileId]) -> Vec<String> {
        let is_needed = |dir: &String| {
            let is_inside = |header: &FileId| !dir.is_empty() && logical::below(self.tree.path(*header), dir).is_some();
            let is_user = |user: &FileId| headers.binary_search(user).is_ok();
            headers.iter().any(is_inside) || self.users.get(dir).is_some_and(|users| users.iter().any(is_user))
        };
        let needed = self.search.dirs().iter().filter(|dir| dir.kind == DirKind::Given || is_needed(&dir.folder));
        needed.map(|dir| logical::shown(&dir.folder).to_owned()).collect()
    }
}
