//! The three version tables, with versions added.
//!
//! Symbols refer to a version by a number. binutils wants those of the defined versions to come first, so all are
//! numbered anew when the tables are written.

use rustc_hash::FxHashMap;

use super::layout::{self, NewTable};
use super::{NewStrings, hash};
use crate::library::bytes::{Fault, Parsed, encode};
use crate::library::elf::file::ElfFile;
use crate::library::elf::symbols::SUPERSEDED;
use crate::library::elf::versions::{ElfVersions, SymbolVersion, VersionNeed};

pub(super) const LOCAL: u16 = 0;
pub(super) const UNVERSIONED: u16 = 1;
const REVISION: u16 = 1;
/// Marks the first definition, which holds the library's own name.
const VER_FLG_BASE: u16 = 1;
const DEFINITION_SIZE: u32 = 20;
const DEFINITION_NAME_SIZE: u32 = 8;
/// Both the entry for a needed library, and that for one of its versions.
const NEED_SIZE: u32 = 16;

pub(super) struct VersionTables {
    /// The first stands for the library itself.
    defined: Vec<SymbolVersion>,
    needed: Vec<VersionNeed>,
    highest_index: u16,
}

impl VersionTables {
    pub(super) fn read(elf: &ElfFile<'_>, soname: &str) -> Parsed<Self> {
        let ElfVersions { mut defined, needed, .. } = elf.versions()?;
        defined.retain(|version| version.index > UNVERSIONED);
        let name = soname.to_owned();
        defined.insert(0, SymbolVersion { index: UNVERSIONED, flags: VER_FLG_BASE, name, parents: Vec::new() });
        let mut tables = Self { defined, needed, highest_index: 0 };
        tables.highest_index = tables.entries().map(|entry| entry.index & !SUPERSEDED).max().unwrap_or(UNVERSIONED);
        Ok(tables)
    }

    fn entries(&self) -> impl Iterator<Item = &SymbolVersion> {
        self.defined.iter().chain(self.needed.iter().flat_map(|need| &need.versions))
    }

    /// Gives the number for an export of this version.
    pub(super) fn define(&mut self, version: &str) -> Parsed<u16> {
        index_among(&mut self.defined, version, &mut self.highest_index)
    }

    /// Gives the number for an import of this version from a needed library.
    pub(super) fn need(&mut self, library: &str, version: &str) -> Parsed<u16> {
        let position = self.needed.iter().position(|need| need.library == library).unwrap_or_else(|| {
            self.needed.push(VersionNeed { library: library.to_owned(), ..VersionNeed::default() });
            self.needed.len() - 1
        });
        index_among(&mut self.needed[position].versions, version, &mut self.highest_index)
    }

    /// `of_symbols` has the number of each symbol's version. A table that would be empty is left out.
    pub(super) fn tables(
        &self,
        of_symbols: impl Iterator<Item = u16>,
        names: &mut NewStrings,
    ) -> Parsed<Vec<NewTable>> {
        let mut numbers: FxHashMap<u16, u16> =
            self.entries().map(|entry| entry.index & !SUPERSEDED).zip(1..SUPERSEDED).collect();
        numbers.insert(LOCAL, LOCAL);
        let renumber = |index: u16| match numbers.get(&(index & !SUPERSEDED)) {
            Some(number) => Ok(number | index & SUPERSEDED),
            None => Err(Fault::Damaged("version table")),
        };
        let mut tables = Vec::new();
        if self.defined.len() > 1 {
            let table = self.definitions(&renumber, names)?;
            tables.push(NewTable::new(&layout::DEFINED_VERSIONS, table).with_count(self.defined.len()));
        }
        if !self.needed.is_empty() {
            let table = self.needs(&renumber, names)?;
            tables.push(NewTable::new(&layout::NEEDED_VERSIONS, table).with_count(self.needed.len()));
        }
        if !tables.is_empty() {
            let indexes: Vec<u16> = of_symbols.map(renumber).collect::<Parsed<_>>()?;
            tables.push(NewTable::new(&layout::SYMBOL_VERSIONS, encode(&indexes)));
        }
        Ok(tables)
    }

    /// The fields are as `elf/versions.rs` lists them.
    fn definitions(&self, renumber: &dyn Fn(u16) -> Parsed<u16>, names: &mut NewStrings) -> Parsed<Vec<u8>> {
        let mut table = Vec::new();
        for (position, version) in self.defined.iter().enumerate() {
            let count = 1 + version.parents.len();
            let next = step(position, self.defined.len(), DEFINITION_SIZE + count as u32 * DEFINITION_NAME_SIZE);
            table.extend(encode(&[REVISION, version.flags, renumber(version.index)?, count as u16]));
            table.extend(encode(&[hash::sysv(version.name.as_bytes()), DEFINITION_SIZE, next]));
            for (position, name) in [&version.name].into_iter().chain(&version.parents).enumerate() {
                table.extend(encode(&[names.add(name.as_bytes())?, step(position, count, DEFINITION_NAME_SIZE)]));
            }
        }
        Ok(table)
    }

    fn needs(&self, renumber: &dyn Fn(u16) -> Parsed<u16>, names: &mut NewStrings) -> Parsed<Vec<u8>> {
        let mut table = Vec::new();
        for (position, VersionNeed { library, versions, .. }) in self.needed.iter().enumerate() {
            let next = step(position, self.needed.len(), (1 + versions.len() as u32) * NEED_SIZE);
            table.extend(encode(&[REVISION, versions.len() as u16]));
            table.extend(encode(&[names.add(library.as_bytes())?, NEED_SIZE, next]));
            for (position, version) in versions.iter().enumerate() {
                table.extend(hash::sysv(version.name.as_bytes()).to_le_bytes());
                table.extend(encode(&[version.flags, renumber(version.index)?]));
                table.extend(encode(&[names.add(version.name.as_bytes())?, step(position, versions.len(), NEED_SIZE)]));
            }
        }
        Ok(table)
    }
}

/// The distance from an entry of this size to the next in its list, which is 0 for the last.
fn step(position: usize, count: usize, size: u32) -> u32 {
    if position + 1 < count { size } else { 0 }
}

/// The number of the version called `name`, which is added to `versions` if it is new.
fn index_among(versions: &mut Vec<SymbolVersion>, name: &str, highest_index: &mut u16) -> Parsed<u16> {
    if let Some(known) = versions.iter().find(|version| version.name == name && version.index != UNVERSIONED) {
        return Ok(known.index & !SUPERSEDED);
    }
    *highest_index += 1;
    if *highest_index >= SUPERSEDED {
        return Err(Fault::Damaged("version table"));
    }
    versions.push(SymbolVersion { index: *highest_index, name: name.to_owned(), ..SymbolVersion::default() });
    Ok(*highest_index)
}
