//! The symbols of an ELF library: `.dynsym` for those that the loader sees, and `.symtab` for the hidden ones.

use goblin::elf64::dynamic::{DT_GNU_HASH, DT_HASH, DT_SYMTAB, DT_VERSYM};
use goblin::elf64::section_header::{SHN_ABS, SHN_UNDEF, SHT_DYNSYM, SHT_SYMTAB};
use goblin::elf64::sym::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::ElfFile;
use super::versions::ElfVersions;
use crate::content::Content;
use crate::library::bytes::{Parsed, Strings, each_record, record, records};
use crate::library::{Symbol, SymbolKind, SymbolSet};

const SYMBOL_SIZE: u64 = SIZEOF_SYM as u64;
/// The top bit of a symbol's version index marks a version that new programs do not get.
pub(super) const SUPERSEDED: u16 = 0x8000;

pub(super) fn is_defined(symbol: &Sym) -> bool {
    u32::from(symbol.st_shndx) != SHN_UNDEF
}

pub(super) fn kind_of(symbol: &Sym) -> SymbolKind {
    match st_type(symbol.st_info) {
        STT_FUNC | STT_GNU_IFUNC => SymbolKind::Function,
        STT_OBJECT | STT_COMMON => SymbolKind::Data,
        STT_TLS => SymbolKind::ThreadLocal,
        _ => SymbolKind::Unknown,
    }
}

/// A symbol whose name has not been read yet. It is small, since a library may have a million.
struct SymbolEntry {
    name: u32,
    size: u32,
    version: u16,
    kind: SymbolKind,
    defined: bool,
    weak: bool,
}

impl SymbolEntry {
    fn new(symbol: &Sym, version: u16) -> Self {
        // The names of versions are objects without an address.
        let kind = if u32::from(symbol.st_shndx) == SHN_ABS { SymbolKind::Unknown } else { kind_of(symbol) };
        Self {
            name: symbol.st_name,
            size: symbol.st_size.try_into().unwrap_or(u32::MAX),
            version,
            kind,
            defined: is_defined(symbol),
            weak: st_bind(symbol.st_info) == STB_WEAK,
        }
    }
}

pub(super) fn each(elf: &ElfFile<'_>, set: SymbolSet, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()> {
    let (mut entries, names) = match set {
        SymbolSet::Dynamic => (dynamic_entries(elf, |_| true)?, elf.strings.clone()),
        SymbolSet::Imports => (dynamic_entries(elf, |entry| !entry.defined)?, elf.strings.clone()),
        SymbolSet::Hidden => hidden_entries(elf)?,
    };
    // In this order, the names are read in one pass.
    entries.sort_unstable_by_key(|entry| (entry.name, entry.version));
    let versions = elf.versions()?;
    let versions = by_index(&versions);
    let mut names = Strings::new(&names);
    for entry in entries {
        let version = versions.get(&(entry.version & !SUPERSEDED));
        visit(Symbol {
            name: &names.get(entry.name.into())?,
            defined: entry.defined,
            weak: entry.weak,
            is_superseded: entry.version & SUPERSEDED != 0,
            kind: entry.kind,
            size: entry.size.into(),
            from: version.and_then(|(_, from)| *from),
            version: version.map(|(name, _)| *name),
            slice: 0,
        });
    }
    Ok(())
}

/// One for each dynamic symbol, or none at all.
pub(super) fn version_indexes(elf: &ElfFile<'_>) -> Parsed<Vec<u16>> {
    match elf.table(DT_VERSYM)? {
        Some(offset) => records(elf.content, offset, dynamic_count(elf)?, "version table"),
        None => Ok(Vec::new()),
    }
}

fn dynamic_entries(elf: &ElfFile<'_>, is_wanted: impl Fn(&SymbolEntry) -> bool) -> Parsed<Vec<SymbolEntry>> {
    let mut versions = version_indexes(elf)?.into_iter();
    let mut entries = Vec::new();
    each_dynamic(elf, |symbol| {
        let entry = SymbolEntry::new(&symbol, versions.next().unwrap_or(0));
        if st_bind(symbol.st_info) != STB_LOCAL && entry.name != 0 && is_wanted(&entry) {
            entries.push(entry);
        }
    })?;
    Ok(entries)
}

/// The hidden symbols, and the table that holds their names.
fn hidden_entries(elf: &ElfFile<'_>) -> Parsed<(Vec<SymbolEntry>, Content)> {
    // Fitting in place leaves this table as it was, so a symbol that is global here may be exported no longer.
    let mut exported = FxHashSet::default();
    each_dynamic(elf, |symbol| {
        if st_bind(symbol.st_info) != STB_LOCAL {
            exported.insert((symbol.st_shndx, symbol.st_value));
        }
    })?;
    let mut entries = Vec::new();
    let names = each_static(elf, |symbol| {
        let entry = SymbolEntry::new(&symbol, 0);
        let is_hidden = st_bind(symbol.st_info) == STB_LOCAL || !exported.contains(&(symbol.st_shndx, symbol.st_value));
        if is_hidden && entry.defined && entry.kind != SymbolKind::Unknown {
            entries.push(entry);
        }
    })?;
    Ok((entries, names))
}

/// Visits each record of `.symtab`, and gives the table that holds their names.
pub(super) fn each_static(elf: &ElfFile<'_>, visit: impl FnMut(Sym)) -> Parsed<Content> {
    let Some(table) = elf.section_of_type(SHT_SYMTAB) else { return Ok(Content::default()) };
    each_record(elf.content, table.sh_offset, table.sh_size / SYMBOL_SIZE, "symbol table", visit)?;
    Ok(elf.section_content(table.sh_link as usize))
}

/// Visits each record of `.dynsym`.
pub(super) fn each_dynamic(elf: &ElfFile<'_>, visit: impl FnMut(Sym)) -> Parsed<()> {
    match elf.table(DT_SYMTAB)? {
        Some(offset) => each_record(elf.content, offset, dynamic_count(elf)?, "dynamic symbol table", visit),
        None => Ok(()),
    }
}

/// Without section headers, only a hash table tells how many dynamic symbols there are.
fn dynamic_count(elf: &ElfFile<'_>) -> Parsed<u64> {
    if let Some(section) = elf.section_of_type(SHT_DYNSYM) {
        return Ok(section.sh_size / SYMBOL_SIZE);
    }
    if let Some(table) = elf.table(DT_HASH)? {
        return hash_word(elf, table + 4);
    }
    match elf.table(DT_GNU_HASH)? {
        Some(table) => count_in_gnu_hash(elf, table),
        None => Ok(0),
    }
}

/// The table is a header, a Bloom filter, the index at which each bucket starts, and then a word for each hashed
/// symbol, which is odd for the last of a bucket. The last symbol is the one that ends the last bucket.
fn count_in_gnu_hash(elf: &ElfFile<'_>, table: u64) -> Parsed<u64> {
    let bucket_count = hash_word(elf, table)?;
    let first_hashed = hash_word(elf, table + 4)?;
    let buckets_offset = table + 16 + 8 * hash_word(elf, table + 8)?;
    let words_offset = buckets_offset + 4 * bucket_count;
    let buckets: Vec<u32> = records(elf.content, buckets_offset, bucket_count, "hash table")?;
    let mut last = buckets.into_iter().max().map_or(0, u64::from);
    if last == 0 || last < first_hashed {
        return Ok(first_hashed);
    }
    while hash_word(elf, words_offset + 4 * (last - first_hashed))? & 1 == 0 {
        last += 1;
    }
    Ok(last + 1)
}

fn hash_word(elf: &ElfFile<'_>, offset: u64) -> Parsed<u64> {
    record::<u32>(elf.content, offset, "hash table").map(u64::from)
}

/// Each version's name, with the library that it is needed from unless this one defines it.
fn by_index(versions: &ElfVersions) -> FxHashMap<u16, (&str, Option<&str>)> {
    let needed = versions.needed.iter().flat_map(|need| need.versions.iter().map(|it| (it, Some(&*need.library))));
    // Index 1 is the library's own name, which stands for no version.
    let defined = versions.defined.iter().filter(|version| version.index > 1).map(|it| (it, None));
    needed.chain(defined).map(|(version, from)| (version.index, (&*version.name, from))).collect()
}
