//! Finds the include dirs of a prebuilt tree, and so the names by which consumers include its headers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::header_file::HeaderFacts;
use crate::base::logical::{self, file_name, parent};
use crate::format::Target;
use crate::headers::is_system;
use crate::headers::scan::{Include, Operand};
use crate::input::tree::{FileId, Tree};

pub(super) struct IncludeDirs<'a> {
    tree: &'a Tree,
    /// In search order. Those that the project names come first.
    dirs: Vec<String>,
    told: usize,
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
        let mut found = Self { tree, dirs: Vec::new(), told: 0, users: BTreeMap::new() };
        told.iter().for_each(|dir| found.push(dir));
        found.told = found.dirs.len();
        for &header in headers.keys() {
            found.push(standard_dir(tree.path(header)).unwrap_or_default());
        }
        for (&header, text) in headers {
            for include in &text.includes {
                if found.beside(header, include).is_none()
                    && let Some(dir) = found.dir_for(header, include, headers)
                {
                    found.push(&dir);
                    found.users.entry(dir).or_default().push(header);
                }
            }
        }
        found
    }

    fn push(&mut self, dir: &str) {
        if self.dirs.iter().all(|known| known != dir) {
            self.dirs.push(dir.to_owned());
        }
    }

    fn beside(&self, includer: FileId, include: &Include) -> Option<FileId> {
        let Operand::Quoted(spelling) = &include.operand else { return None };
        self.tree.find_beside(includer, spelling)
    }

    /// A known dir that has the included file, or else a new one that holds the includer too or is the only choice.
    fn dir_for(&self, includer: FileId, include: &Include, headers: &BTreeMap<FileId, HeaderFacts>) -> Option<String> {
        let spelling = logical::normalize(include.operand.spelling()?)?;
        if let Some(known) = self.dirs.iter().find(|dir| self.tree.find_from(dir, &spelling).is_some()) {
            return Some(known.clone());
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
        self.dirs.iter().find_map(|dir| self.tree.find_from(dir, spelling))
    }

    /// The dirs that hold a header, with their ranks and the header's name from each.
    fn holding(&self, header: FileId) -> impl Iterator<Item = (usize, &str, &'a str)> {
        let path = self.tree.path(header);
        let ranked = self.dirs.iter().enumerate();
        ranked.filter_map(move |(rank, dir)| Some((rank, dir.as_str(), logical::below(path, dir)?)))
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
        let standard = standard_dir(self.tree.path(header)).unwrap_or_default();
        let mut names = Vec::new();
        for (rank, dir, name) in self.holding(header).filter(|(_, dir, _)| dir.len() >= standard.len()) {
            let own_dir_depth = if rank < self.told && dir != standard { dir.len() } else { 0 };
            let uses = self.uses(dir, name);
            names.push((Reverse((uses > 0, own_dir_depth, uses)), dir.len(), name, rank < self.told || uses > 0));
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
        let needed = self.dirs.iter().enumerate().filter(|(rank, dir)| *rank < self.told || is_needed(dir));
        needed.map(|(_, dir)| logical::shown(dir).to_owned()).collect()
    }
}
