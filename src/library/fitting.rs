//! Fits libraries that are linked already: decides which of their symbols are hidden, and which version the rest get.
//!
//! A symbol that the SDK's libraries share must stay exported, and must have the same version in all of them. Else the
//! loader would bind each to its own copy. The format then makes the edits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::mangling::{Name, is_allocator, is_cxx};
use super::{Bundle, Bundled, Library, NameKey, Symbol, name_key};
use crate::base::error::Result;

/// What becomes of a symbol. One that has a version keeps it.
#[derive(Clone, Copy)]
pub(crate) enum SymbolEdit<'a> {
    Keep,
    /// For an export.
    Hide,
    /// For an export.
    Define {
        version: &'a str,
    },
    /// For an import. `library` is the name by which the library that has it is needed.
    Need {
        library: &'a str,
        version: &'a str,
    },
}

/// Gives the edit for a symbol, from its name and whether it is defined.
pub(crate) type SymbolEdits<'a> = dyn Fn(&str, bool) -> SymbolEdit<'a> + Sync + 'a;

impl Bundle {
    /// Hides what neither `is_reached` nor another member needs, and gives the rest `version`.
    pub(crate) fn fit_in_place(&mut self, version: &str, is_reached: &(dyn Fn(&str) -> bool + Sync)) -> Result<()> {
        let sharing = Sharing::of(&self.members, version, is_reached)?;
        let mut fitted: Vec<(usize, Library)> = Vec::new();
        for (index, member) in self.members.iter().enumerate().filter(|(_, member)| member.is_the_sdks_alone()) {
            let edits = |name: &str, is_defined: bool| sharing.edit(index, name, is_defined);
            fitted.push((index, member.library.format.edit_symbols(&member.library, &member.soname(), &edits)?));
        }
        for (index, library) in fitted {
            self.members[index].library = library;
        }
        Ok(())
    }
}

/// Who has and who uses each symbol. The lists are in the order of the members.
struct Sharing<'a> {
    members: &'a [Bundled],
    package_version: &'a str,
    /// What stays exported.
    kept: Vec<FxHashSet<NameKey>>,
    /// For a kept name that is not to get the package's version: another one, or none at all.
    exceptions: FxHashMap<NameKey, Option<Box<str>>>,
}

impl<'a> Sharing<'a> {
    fn of(members: &'a [Bundled], version: &'a str, is_reached: &(dyn Fn(&str) -> bool + Sync)) -> Result<Self> {
        let shared = shared_names(members)?;
        let mut sharing =
            Self { members, package_version: version, kept: Vec::new(), exceptions: FxHashMap::default() };
        for member in members {
            let mut kept = FxHashSet::default();
            if member.is_the_sdks_alone() {
                // No header tells which functions `dlsym` asks a plug-in for.
                let may_be_entry_point = |name: &str| member.is_opened_by_name && !is_cxx(name);
                let is_kept =
                    |name: &str| shared.contains(&name_key(name)) || may_be_entry_point(name) || is_reached(name);
                let judge = |symbol: &Symbol<'_>| is_kept(symbol.name).then(|| must_be_one_in_process(symbol.name));
                member.library.judge_exports(judge, |Symbol { name, .. }, stays_unversioned| {
                    kept.insert(name_key(name));
                    if stays_unversioned {
                        sharing.exceptions.insert(name_key(name), None);
                    }
                })?;
            }
            sharing.kept.push(kept);
        }
        for index in 0..members.len() {
            sharing.note_versions_in(index, &shared)?;
        }
        Ok(sharing)
    }

    /// A shared name that has a version in one library can only get that same one in the others.
    fn note_versions_in(&mut self, index: usize, shared: &FxHashSet<NameKey>) -> Result<()> {
        let member = &self.members[index];
        member.library.each_symbol(|symbol| {
            let Some(version) = symbol.version else { return };
            let name = name_key(symbol.name);
            // GNU linkers export a mark with each version's name.
            if symbol.defined && symbol.name == version {
                self.kept[index].insert(name);
            }
            let is_from_sibling = symbol.from.is_some_and(|from| member.needs.contains_key(from));
            if is_from_sibling || !shared.contains(&name) {
                return;
            }
            let may_spread = symbol.is_linkable() && member.is_the_sdks_alone();
            let wanted = may_spread.then_some(version);
            let agreed = self.exceptions.entry(name).or_insert_with(|| wanted.map(Box::from));
            if agreed.as_deref() != wanted {
                *agreed = None;
            }
        })
    }

    fn edit(&self, index: usize, name: &str, is_defined: bool) -> SymbolEdit<'_> {
        let name = name_key(name);
        if is_defined && !self.kept[index].contains(&name) {
            return SymbolEdit::Hide;
        }
        let version = match self.exceptions.get(&name) {
            None => self.package_version,
            Some(Some(other)) => other,
            Some(None) => return SymbolEdit::Keep,
        };
        if is_defined {
            return SymbolEdit::Define { version };
        }
        // The loader can ask only a needed library for a version.
        match self.members[index].needs.iter().find(|(_, supplier)| self.kept[**supplier].contains(&name)) {
            Some((library, _)) => SymbolEdit::Need { library, version },
            None => SymbolEdit::Keep,
        }
    }
}

/// The names that one library defines while another one uses them.
fn shared_names(members: &[Bundled]) -> Result<FxHashSet<NameKey>> {
    let mut shared = FxHashSet::default();
    if members.len() < 2 {
        return Ok(shared);
    }
    // The one library that uses each name, or `None` if several do.
    let mut users: FxHashMap<NameKey, Option<u32>> = FxHashMap::default();
    for (index, member) in (0..).zip(members) {
        member.library.each_reference(|name| {
            users
                .entry(name_key(name))
                .and_modify(|user| *user = user.filter(|user| *user == index))
                .or_insert(Some(index));
        })?;
    }
    for (index, member) in (0..).zip(members) {
        member.library.each_symbol(|symbol| {
            let name = name_key(symbol.name);
            if symbol.defined && users.get(&name).is_some_and(|user| *user != Some(index)) {
                shared.insert(name);
            }
        })?;
    }
    Ok(shared)
}

/// The system's runtimes ask for these by their own versions. With ours, a process would have two allocators or locales.
fn must_be_one_in_process(symbol: &str) -> bool {
    let name = Name::of(symbol);
    is_allocator(symbol) || (name.is_standard && name.is_data && name.arguments.is_empty())
}
