//! Tells a library's own headers from its neighbours', by which library exports what each one declares.
//!
//! A header that declares nothing, such as one of macros or one that only includes others, goes by its name, by what it
//! includes and by its folder.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::bare_name;
use super::header_file::{HeaderFacts, WordHash, hash_of};
use super::include_dirs::{IncludeDirs, standard_dir};
use crate::base::logical::{self, file_name};
use crate::input::tree::{FileId, Tree};
use crate::library::mangling::{self, Name};
use crate::library::{Library, SymbolKind};

/// Among a library's own headers, fewer matches than this with another library are taken for chance.
const SURE_MATCHES: usize = 3;

/// What a library of the tree is to the SDK.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kinship {
    /// It does not ship.
    Neighbour,
    /// It ships because another one needs it.
    Needed,
    /// Consumers call it.
    Own,
}

/// The library that exports the most of what a header declares.
#[derive(Clone, Copy)]
pub(super) struct HeaderMatch {
    /// An index into the libraries.
    pub library: usize,
    pub names: usize,
    /// Whether most of those names are mangled.
    pub is_cpp: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ExportedName {
    library: usize,
    is_cpp: bool,
    /// The class or the namespace that holds it.
    scope: Option<WordHash>,
}

pub(super) struct Ownership<'a> {
    tree: &'a Tree,
    libraries: &'a [(&'a Library, Kinship)],
    pub matches: BTreeMap<FileId, HeaderMatch>,
}

impl<'a> Ownership<'a> {
    pub(super) fn new(
        tree: &'a Tree,
        libraries: &'a [(&'a Library, Kinship)],
        headers: &BTreeMap<FileId, HeaderFacts>,
    ) -> Self {
        let exports = exported_names(libraries);
        let matches =
            headers.par_iter().filter_map(|(&file, text)| Some((file, best_match(text, &exports, libraries)?)));
        Self { tree, libraries, matches: matches.collect() }
    }

    fn kinship(&self, header: FileId) -> Option<Kinship> {
        Some(self.libraries[self.matches.get(&header)?.library].1)
    }

    /// The folders that hold a header below its include dir, innermost first.
    fn folders(&self, header: FileId) -> impl Iterator<Item = &'a str> {
        let path = self.tree.path(header);
        let top = standard_dir(path).unwrap_or_default().len();
        logical::ancestors(path).take_while(move |folder| folder.len() > top)
    }

    /// In order. `names` are those of the library and its package, as [`bare_name`] gives them.
    pub(super) fn own_headers(
        &self,
        headers: &BTreeMap<FileId, HeaderFacts>,
        dirs: &IncludeDirs<'_>,
        names: &[String],
    ) -> Vec<FileId> {
        let (own, foreign) = self.by_exports();
        let is_own_folder = self.folder_majorities(&own, &foreign);
        let reach_own = includers_of(&own, headers, dirs);
        let reach_foreign = includers_of(&foreign, headers, dirs);
        let is_alone = self.matches.len() == own.len();
        let is_named = |name: &str| names.contains(&bare_name(name));

        let is_own = |header: &FileId| {
            let stem = file_name(self.tree.path(*header)).split('.').next().unwrap_or_default();
            let by_folder = self.folders(*header).find_map(|folder| is_own_folder.get(folder).copied());
            if let Some(found) = self.matches.get(header) {
                return own.contains(header)
                    || (found.names < SURE_MATCHES && by_folder == Some(true) && !foreign.contains(header));
            }
            let top_folder = self.folders(*header).last();
            if is_named(stem) && by_folder != Some(false) {
                return true;
            }
            let by_includes = match top_folder {
                Some(folder) => is_named(file_name(folder)) || (is_alone && reach_own.contains(header)),
                None => is_alone || reach_own.contains(header),
            };
            !reach_foreign.contains(header) && by_folder.unwrap_or(by_includes)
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
        let with = |kinship: Kinship| self.matches.keys().copied().filter(move |it| self.kinship(*it) == Some(kinship));
        let own_tops: BTreeSet<&str> = with(Kinship::Own).filter_map(|header| self.folders(header).last()).collect();
        let shares_top = |header: &FileId| self.folders(*header).last().is_some_and(|top| own_tops.contains(top));
        let own: BTreeSet<FileId> = with(Kinship::Own).chain(with(Kinship::Needed).filter(shares_top)).collect();

        let own_folders: BTreeSet<&str> = own.iter().filter_map(|header| self.folders(*header).next()).collect();
        let is_sure = |header: &FileId| {
            let is_among_own = self.folders(*header).next().is_some_and(|folder| own_folders.contains(folder));
            self.matches[header].names >= SURE_MATCHES || !is_among_own
        };
        (own, with(Kinship::Neighbour).filter(is_sure).collect())
    }

    /// For each folder with a header that declares something, whether at least half of those are the library's.
    fn folder_majorities(&self, own: &BTreeSet<FileId>, foreign: &BTreeSet<FileId>) -> BTreeMap<&'a str, bool> {
        let mut balance: BTreeMap<&str, i64> = BTreeMap::new();
        for &header in self.matches.keys() {
            let is_doubtful = self.kinship(header) == Some(Kinship::Neighbour) && !foreign.contains(&header);
            for folder in self.folders(header).filter(|_| !is_doubtful) {
                *balance.entry(folder).or_default() += if own.contains(&header) { 1 } else { -1 };
            }
        }
        balance.into_iter().map(|(folder, balance)| (folder, balance >= 0)).collect()
    }

    /// The file of the library that does not ship, if a header in a top folder of `own` belongs to one.
    pub(super) fn sibling_of(&self, header: FileId, own_tops: &BTreeSet<&str>) -> Option<&'a str> {
        let (library, kinship) = self.libraries[self.matches.get(&header)?.library];
        (kinship == Kinship::Neighbour && own_tops.contains(self.top_folder(header)?)).then_some(&library.name)
    }

    pub(super) fn top_folder(&self, header: FileId) -> Option<&'a str> {
        self.folders(header).last()
    }
}

/// By the last part of the name. Templates and inline functions are weak, and any library may export a copy.
fn exported_names(libraries: &[(&Library, Kinship)]) -> FxHashMap<WordHash, BTreeSet<ExportedName>> {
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
                    scope: scopes.last().copied(),
                });
            }
        });
    }
    exports
}

/// Of libraries with equally many names, the one that is closest to the SDK.
fn best_match(
    header: &HeaderFacts,
    exports: &FxHashMap<WordHash, BTreeSet<ExportedName>>,
    libraries: &[(&Library, Kinship)],
) -> Option<HeaderMatch> {
    let mut counts: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    for word in &header.words {
        for export in exports.get(word).into_iter().flatten() {
            let is_declared =
                export.scope.map_or(header.global_words.contains(word), |scope| header.words.contains(&scope));
            if is_declared {
                let (all, mangled) = counts.entry(export.library).or_default();
                *all += 1;
                *mangled += usize::from(export.is_cpp);
            }
        }
    }
    let (library, (names, mangled)) =
        counts.into_iter().max_by_key(|(library, (all, _))| (*all, libraries[*library].1))?;
    Some(HeaderMatch { library, names, is_cpp: 2 * mangled > names })
}

/// `targets`, and the headers that include one of them under no condition, directly or not.
fn includers_of(
    targets: &BTreeSet<FileId>,
    headers: &BTreeMap<FileId, HeaderFacts>,
    dirs: &IncludeDirs<'_>,
) -> BTreeSet<FileId> {
    let mut includers: BTreeMap<FileId, Vec<FileId>> = BTreeMap::new();
    for (&header, text) in headers {
        for include in text.includes.iter().filter(|include| !include.conditional) {
            if let Some(included) = dirs.resolve(header, include) {
                includers.entry(included).or_default().push(header);
            }
        }
    }
    let mut reaching = BTreeSet::new();
    let mut stack = Vec::from_iter(targets.iter().copied());
    while let Some(header) = stack.pop() {
        if reaching.insert(header) {
            stack.extend(includers.get(&header).into_iter().flatten());
        }
    }
    reaching
}
