//! Tells a library's own headers from its neighbours', by which library exports what each one declares.
//!
//! A header that declares nothing, such as one of macros or one that only includes others, goes by its name, by what it
//! includes and by its folder.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bare_name;
use super::draft::LeftOut;
use super::header_file::{HeaderFacts, WordHash, hash_of};
use super::include_dirs::{IncludeDirs, standard_dir};
use crate::base::logical::{self, file_name};
use crate::headers::reachable;
use crate::input::tree::{FileId, Tree};
use crate::library::mangling::{self, Name};
use crate::library::{Library, SymbolKind};

/// Among a library's own headers, fewer matches than this with another library are taken for chance.
const SURE_MATCHES: usize = 3;

/// What a library of the tree is to the SDK.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    /// It does not ship.
    Neighbour,
    /// It ships because another one needs it.
    Needed,
    /// Consumers call it.
    Own,
}

/// The library that exports the most of what a header declares.
pub(super) struct HeaderMatch<'a> {
    library: &'a Library,
    pub relation: Relation,
    pub names: usize,
    /// Whether most of those names are mangled.
    pub is_cpp: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ExportedName {
    library: usize,
    is_cpp: bool,
    /// The outermost and the innermost of the namespaces and classes that hold it.
    scopes: Option<(WordHash, WordHash)>,
}

pub(super) struct Ownership<'a> {
    tree: &'a Tree,
    pub matches: BTreeMap<FileId, HeaderMatch<'a>>,
}

impl<'a> Ownership<'a> {
    pub(super) fn new(
        tree: &'a Tree,
        libraries: &[(&'a Library, Relation)],
        headers: &BTreeMap<FileId, HeaderFacts>,
    ) -> Self {
        let exports = exported_names(libraries);
        let matches =
            headers.par_iter().filter_map(|(&file, text)| Some((file, best_match(text, &exports, libraries)?)));
        Self { tree, matches: matches.collect() }
    }

    /// The folders that hold a header below its include dir, innermost first.
    fn folders(&self, header: FileId) -> impl Iterator<Item = &'a str> {
        let path = self.tree.path(header);
        let top = standard_dir(path).unwrap_or_default().len();
        logical::ancestors(path).take_while(move |folder| folder.len() > top)
    }

    fn top_folder(&self, header: FileId) -> Option<&'a str> {
        self.folders(header).last()
    }

    fn top_folders(&self, headers: impl IntoIterator<Item = FileId>) -> BTreeSet<&'a str> {
        headers.into_iter().filter_map(|header| self.top_folder(header)).collect()
    }

    fn is_below(&self, header: FileId, tops: &BTreeSet<&str>) -> bool {
        self.top_folder(header).is_some_and(|top| tops.contains(top))
    }

    /// In order. `names` are those of the library and its package, as [`bare_name`] gives them.
    pub(super) fn own_headers(
        &self,
        headers: &BTreeMap<FileId, HeaderFacts>,
        dirs: &IncludeDirs<'_>,
        names: &[String],
    ) -> Vec<FileId> {
        let (mut own, mut foreign) = self.by_exports();
        let includes = certain_includes(headers, dirs);
        let own_tops = self.top_folders(own.iter().copied());
        // A sibling may hold copies of what these declare, but the library's own headers cannot do without them.
        let brought_in = following(&own, includes.iter().copied());
        own.extend(foreign.iter().filter(|header| brought_in.contains(header) && self.is_below(**header, &own_tops)));
        foreign.retain(|header| !brought_in.contains(header));
        let is_own_folder = self.folder_majorities(&own, &foreign);
        let reach_own = following(&own, includes.iter().map(|&(from, to)| (to, from)));
        let reach_foreign = following(&foreign, includes.iter().map(|&(from, to)| (to, from)));
        let is_alone = self.matches.len() == own.len();
        let is_named = |name: &str| names.contains(&bare_name(name));

        let is_own = |header: &FileId| {
            let stem = file_name(self.tree.path(*header)).split('.').next().unwrap_or_default();
            let by_folder = self.folders(*header).find_map(|folder| is_own_folder.get(folder).copied());
            if let Some(found) = self.matches.get(header) {
                return own.contains(header)
                    || (found.names < SURE_MATCHES && by_folder == Some(true) && !foreign.contains(header));
            }
            if is_named(stem) && by_folder != Some(false) {
                return true;
            }
            let by_includes = match self.top_folder(*header) {
                Some(folder) => is_named(file_name(folder)) || (is_alone && reach_own.contains(header)),
                None => is_alone || reach_own.contains(header),
            };
            let builds_on_own = self.is_below(*header, &own_tops) && reach_own.contains(header);
            !reach_foreign.contains(header) && (builds_on_own || by_folder.unwrap_or(by_includes))
        };
        let chosen: Vec<FileId> = headers.keys().copied().filter(is_own).collect();
        if own.is_empty() && chosen.is_empty() {
            return headers.keys().copied().filter(|header| !self.matches.contains_key(header)).collect();
        }
        chosen
    }

    /// The headers of the library, and those of libraries that do not ship.
    ///
    /// A needed library whose headers share a top folder with the library's own is a part of the same project.
    fn by_exports(&self) -> (BTreeSet<FileId>, BTreeSet<FileId>) {
        let with =
            |relation: Relation| self.matches.keys().copied().filter(move |it| self.matches[it].relation == relation);
        let names_in = |top: Option<&str>| -> usize {
            let inside = with(Relation::Own).filter(|header| top.is_none() || self.top_folder(*header) == top);
            inside.map(|header| self.matches[&header].names).sum()
        };
        let (mut own_tops, needed_tops) =
            (self.top_folders(with(Relation::Own)), self.top_folders(with(Relation::Needed)));
        // A few stray exports do not make a folder the library's.
        own_tops.retain(|top| 10 * names_in(Some(top)) >= names_in(None));
        let mut own: BTreeSet<FileId> = with(Relation::Own).filter(|it| !self.is_below(*it, &needed_tops)).collect();
        own.extend(with(Relation::Own).chain(with(Relation::Needed)).filter(|it| self.is_below(*it, &own_tops)));

        let own_folders: BTreeSet<&str> = own.iter().filter_map(|header| self.folders(*header).next()).collect();
        let is_sure = |header: &FileId| {
            let is_among_own = self.folders(*header).next().is_some_and(|folder| own_folders.contains(folder));
            self.matches[header].names >= SURE_MATCHES || !is_among_own
        };
        (own, with(Relation::Neighbour).filter(is_sure).collect())
    }

    /// For each folder with a header that declares something, whether at least half of those are the library's.
    fn folder_majorities(&self, own: &BTreeSet<FileId>, foreign: &BTreeSet<FileId>) -> BTreeMap<&'a str, bool> {
        let mut balance: BTreeMap<&str, i64> = BTreeMap::new();
        for (&header, found) in &self.matches {
            let is_doubtful = found.relation == Relation::Neighbour && !foreign.contains(&header);
            for folder in self.folders(header).filter(|_| !is_doubtful) {
                *balance.entry(folder).or_default() += if own.contains(&header) { 1 } else { -1 };
            }
        }
        balance.into_iter().map(|(folder, balance)| (folder, balance >= 0)).collect()
    }

    /// One entry for each library that does not ship, and has headers in a top folder of `own`.
    pub(super) fn left_to_siblings(&self, own: &[FileId], dirs: &IncludeDirs<'_>) -> Vec<LeftOut> {
        let own_tops = self.top_folders(own.iter().copied());
        let mut of_siblings: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (&header, found) in self.matches.iter().filter(|(header, _)| own.binary_search(header).is_err()) {
            if found.relation == Relation::Neighbour
                && self.is_below(header, &own_tops)
                && let Some(name) = dirs.names(header).first()
            {
                of_siblings.entry(&found.library.name).or_default().push(name);
            }
        }
        let left_out = |(sibling, headers): (&str, Vec<&str>)| {
            let more = if headers.len() > 1 { format!("and {} more, ", headers.len() - 1) } else { String::new() };
            let reason = format!("{more}of {sibling}; name that library too to have them");
            LeftOut { header: headers[0].to_owned(), reason }
        };
        of_siblings.into_iter().map(left_out).collect()
    }
}

/// By the last part of the name. Templates and inline functions are weak, and any library may export a copy.
fn exported_names(libraries: &[(&Library, Relation)]) -> FxHashMap<WordHash, BTreeSet<ExportedName>> {
    let mut exports: FxHashMap<WordHash, BTreeSet<ExportedName>> = FxHashMap::default();
    for (index, (library, _)) in libraries.iter().enumerate() {
        // A library that cannot be read owns nothing. If it ships, `pack` reports it.
        let _ = library.each_symbol(|symbol| {
            let is_cpp = mangling::is_cxx(symbol.name);
            if !symbol.is_linkable() || (symbol.weak && is_cpp) || symbol.kind == SymbolKind::Unknown {
                return;
            }
            let path: Vec<WordHash> = match mangling::path(symbol.name).filter(|_| mangling::is_itanium(symbol.name)) {
                // A constructor or a destructor is spelled as its class.
                Some(path) => path.into_iter().filter(|part| !["C", "D"].contains(part)).map(hash_of).collect(),
                None => Name::of(symbol.name).path.iter().map(|part| hash_of(part)).collect(),
            };
            if let Some((name, scopes)) = path.split_last().filter(|_| !mangling::is_of_standard_library(symbol.name)) {
                exports.entry(*name).or_default().insert(ExportedName {
                    library: index,
                    is_cpp,
                    scopes: scopes.first().copied().zip(scopes.last().copied()),
                });
            }
        });
    }
    exports
}

/// Of libraries with equally many names, the one that is closest to the SDK.
fn best_match<'a>(
    header: &HeaderFacts,
    exports: &FxHashMap<WordHash, BTreeSet<ExportedName>>,
    libraries: &[(&'a Library, Relation)],
) -> Option<HeaderMatch<'a>> {
    let mut counts: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    let opens_namespaces = header.words.contains(&hash_of("namespace"));
    for word in &header.words {
        for export in exports.get(word).into_iter().flatten() {
            // A macro may open the namespace, and then only the class is spelled.
            let is_in = |(outermost, innermost): (WordHash, WordHash)| {
                header.words.contains(&innermost) && (!opens_namespaces || header.words.contains(&outermost))
            };
            let is_declared = export.scopes.map_or(header.global_words.contains(word), is_in);
            if is_declared {
                let (all, mangled) = counts.entry(export.library).or_default();
                *all += 1;
                *mangled += usize::from(export.is_cpp);
            }
        }
    }
    let (index, (names, mangled)) = counts.into_iter().max_by_key(|(index, (all, _))| (*all, libraries[*index].1))?;
    let (library, relation) = libraries[index];
    Some(HeaderMatch { library, relation, names, is_cpp: 2 * mangled > names })
}

/// Each header with each one that it includes under no condition.
fn certain_includes(headers: &BTreeMap<FileId, HeaderFacts>, dirs: &IncludeDirs<'_>) -> Vec<(FileId, FileId)> {
    let mut pairs = Vec::new();
    for (&header, facts) in headers {
        let certain = facts.includes.iter().filter(|include| !include.conditional);
        pairs.extend(certain.filter_map(|include| Some((header, dirs.resolve(header, include)?))));
    }
    pairs
}

/// `start`, and all that `steps` lead to from there.
fn following(start: &BTreeSet<FileId>, steps: impl Iterator<Item = (FileId, FileId)>) -> FxHashSet<FileId> {
    let mut next: BTreeMap<FileId, Vec<FileId>> = BTreeMap::new();
    steps.for_each(|(from, to)| next.entry(from).or_default().push(to));
    reachable(start.iter().copied(), |header| next.get(&header).into_iter().flatten().copied())
}
