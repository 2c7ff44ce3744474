//! The new `.dynsym`.
//!
//! A hidden symbol that a relocation names must keep an entry. That becomes a local one without a name, which the
//! loader binds to the library itself without a search. The other hidden symbols go.

use goblin::elf64::dynamic::{DT_GNU_HASH, DT_HASH};
use goblin::elf64::sym::{STB_LOCAL, STV_HIDDEN, Sym, st_bind, st_type};

use super::layout::{self, NewTable};
use super::versions::{LOCAL, UNVERSIONED, VersionTables};
use super::{NewStrings, hash, referred_to};
use crate::content::Spool;
use crate::library::bytes::{Fault, Parsed, Strings, encode, until_nul};
use crate::library::elf::file::ElfFile;
use crate::library::elf::symbols::{self, is_defined};
use crate::library::fitting::{SymbolEdit, SymbolEdits};

/// The bits of `st_other` that hold the visibility. The others belong to the processor's calling convention.
const VISIBILITY: u8 = 3;

pub(super) struct NewSymbols {
    /// In their new order.
    rows: Vec<SymbolRow>,
    /// By old index. A symbol that is gone has 0.
    pub new_indexes: Vec<u32>,
}

struct SymbolRow {
    symbol: Sym,
    old_index: u32,
    gnu_hash: u32,
    sysv_hash: u32,
    version: u16,
    is_dropped: bool,
}

/// The parts of the table, in the order that ELF and the GNU hash table ask for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SymbolGroup {
    Local,
    Import,
    Export,
}

impl SymbolRow {
    fn group(&self) -> SymbolGroup {
        match st_bind(self.symbol.st_info) {
            STB_LOCAL => SymbolGroup::Local,
            _ if is_defined(&self.symbol) => SymbolGroup::Export,
            _ => SymbolGroup::Import,
        }
    }

    fn make_local(&mut self) {
        self.symbol.st_name = 0;
        self.symbol.st_info = STB_LOCAL << 4 | st_type(self.symbol.st_info);
        self.symbol.st_other = self.symbol.st_other & !VISIBILITY | STV_HIDDEN;
        self.version = LOCAL;
    }
}

impl NewSymbols {
    pub(super) fn of(
        elf: &ElfFile<'_>,
        edits: &SymbolEdits<'_>,
        versions: &mut VersionTables,
        names: &mut NewStrings,
    ) -> Parsed<Self> {
        let is_referred_to = referred_to(elf)?;
        let has_sysv_hash = elf.tag(DT_HASH).is_some();
        let mut rows = old_rows(elf, is_referred_to.len())?;
        // In this order, the names are read in one pass.
        rows.sort_unstable_by_key(|row| (row.symbol.st_name, row.old_index));
        let mut old_names = Strings::new(&elf.strings);
        for row in &mut rows {
            let name = old_names.bytes(row.symbol.st_name.into())?;
            let edit = match row.group() {
                SymbolGroup::Local => SymbolEdit::Keep,
                group => edits(&until_nul(name), group == SymbolGroup::Export),
            };
            match edit {
                SymbolEdit::Hide => {
                    row.make_local();
                    row.is_dropped = !is_referred_to[row.old_index as usize];
                    continue;
                }
                SymbolEdit::Define { version } if row.version <= UNVERSIONED => {
                    row.version = versions.define(version)?
                }
                SymbolEdit::Need { library, version } if row.version <= UNVERSIONED => {
                    row.version = versions.need(library, version)?;
                }
                _ => {}
            }
            row.symbol.st_name = names.add(name)?;
            row.gnu_hash = hash::gnu(name);
            if has_sysv_hash {
                row.sysv_hash = hash::sysv(name);
            }
        }
        rows.retain(|row| !row.is_dropped);
        Ok(Self::in_table_order(rows, is_referred_to.len()))
    }

    fn in_table_order(mut rows: Vec<SymbolRow>, old_count: usize) -> Self {
        let buckets = hash::bucket_count(rows.iter().filter(|row| row.group() == SymbolGroup::Export).count());
        rows.sort_unstable_by_key(|row| {
            let bucket = if row.group() == SymbolGroup::Export { row.gnu_hash % buckets } else { 0 };
            (row.group(), bucket, row.old_index)
        });
        let mut new_indexes = vec![0; old_count];
        for (index, row) in (0..).zip(&rows) {
            new_indexes[row.old_index as usize] = index;
        }
        Self { rows, new_indexes }
    }

    /// The index of each symbol's version, as [`VersionTables`] knows it.
    pub(super) fn versions(&self) -> impl Iterator<Item = u16> {
        self.rows.iter().map(|row| row.version)
    }

    /// `.dynsym`, and each kind of hash table that the library has.
    pub(super) fn tables(&self, elf: &ElfFile<'_>) -> Parsed<Vec<NewTable>> {
        let start_of = |group: SymbolGroup| self.rows.partition_point(|row| row.group() < group);
        let (first_global, first_export) = (start_of(SymbolGroup::Import), start_of(SymbolGroup::Export));
        let mut symbols = Spool::default();
        for rows in self.rows.chunks(4096) {
            symbols.write(&encode(&rows.iter().map(|row| row.symbol).collect::<Vec<_>>()))?;
        }
        let mut tables = vec![NewTable::new(&layout::SYMBOLS, symbols.finish()?).with_count(first_global)];
        if elf.tag(DT_GNU_HASH).is_some() {
            let hashes: Vec<u32> = self.rows[first_export..].iter().map(|row| row.gnu_hash).collect();
            tables.push(NewTable::new(&layout::GNU_HASH, hash::gnu_table(first_export as u32, &hashes)));
        }
        if elf.tag(DT_HASH).is_some() {
            let hashes: Vec<u32> = self.rows[first_global..].iter().map(|row| row.sysv_hash).collect();
            tables.push(NewTable::new(&layout::SYSV_HASH, hash::sysv_table(first_global as u32, &hashes)));
        }
        Ok(tables)
    }
}

fn old_rows(elf: &ElfFile<'_>, count: usize) -> Parsed<Vec<SymbolRow>> {
    let mut versions = symbols::version_indexes(elf)?.into_iter();
    let mut rows: Vec<SymbolRow> = Vec::with_capacity(count);
    symbols::each_dynamic(elf, |symbol| {
        let version = versions.next().unwrap_or(if st_bind(symbol.st_info) == STB_LOCAL { LOCAL } else { UNVERSIONED });
        let old_index = rows.len() as u32;
        rows.push(SymbolRow { symbol, old_index, gnu_hash: 0, sysv_hash: 0, version, is_dropped: false });
    })?;
    // Relocations without a symbol name the first entry, so it must stay the first.
    match rows.first() {
        Some(first) if first.group() == SymbolGroup::Local => Ok(rows),
        _ => Err(Fault::Damaged("dynamic symbol table")),
    }
}
