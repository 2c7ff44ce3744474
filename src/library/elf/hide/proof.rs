//! Compares an edited library with its input, through the readers that the audit uses.

use std::hash::{BuildHasher, Hash};

use goblin::elf64::reloc::{r_sym, r_type};
use goblin::elf64::sym::{STB_LOCAL, Sym, st_bind, st_type};
use rustc_hash::FxBuildHasher;

use crate::library::bytes::{Parsed, Strings};
use crate::library::elf::file::ElfFile;
use crate::library::elf::symbols::{self, is_defined};
use crate::library::fitting::{SymbolEdit, SymbolEdits};
use crate::library::{Library, SymbolSet};

/// Whether `new` has the names, the symbols and the relocations that `old` should have after `edits`.
pub(super) fn is_as_intended(old: &Library, new: &Library, edits: &SymbolEdits<'_>) -> Parsed<bool> {
    let digests = |library: &Library, edits: &SymbolEdits<'_>| -> Parsed<[u64; 2]> {
        let elf = ElfFile::parse(&library.content)?;
        Ok([versions_digest(&elf, edits)?, addresses_digest(&elf, edits)?])
    };
    Ok(new.has_names_of(old) && digests(old, edits)? == digests(new, &|_, _| SymbolEdit::Keep)?)
}

/// Adds to a digest that is the same in any order.
fn add(digest: &mut u64, value: impl Hash) {
    *digest = digest.wrapping_add(FxBuildHasher.hash_one(value));
}

/// Of each symbol that stays, with the version that it is to have.
fn versions_digest(elf: &ElfFile<'_>, edits: &SymbolEdits<'_>) -> Parsed<u64> {
    let mut digest = 0;
    symbols::each(elf, SymbolSet::Dynamic, &mut |symbol| {
        let (from, version) = match edits(symbol.name, symbol.defined) {
            SymbolEdit::Hide => return,
            SymbolEdit::Define { version } if symbol.version.is_none() => (None, Some(version)),
            SymbolEdit::Need { library, version } if symbol.version.is_none() => (Some(library), Some(version)),
            _ => (symbol.from, symbol.version),
        };
        add(&mut digest, (symbol.name, symbol.defined, symbol.weak, symbol.is_superseded, from, version));
    })?;
    Ok(digest)
}

/// Of where each symbol that stays is, and of what each relocation writes where.
fn addresses_digest(elf: &ElfFile<'_>, edits: &SymbolEdits<'_>) -> Parsed<u64> {
    let mut targets: Vec<u64> = Vec::new();
    let mut globals: Vec<(u32, u32, bool)> = Vec::new();
    symbols::each_dynamic(elf, |symbol| {
        let Sym { st_name, st_info, st_shndx, st_value, st_size, .. } = symbol;
        if st_bind(st_info) != STB_LOCAL {
            globals.push((st_name, targets.len() as u32, is_defined(&symbol)));
        }
        targets.push(FxBuildHasher.hash_one((st_type(st_info), st_shndx, st_value, st_size)));
    })?;

    let mut digest = 0;
    let mut names = Strings::new(&elf.strings);
    globals.sort_unstable();
    for (name, index, is_defined) in globals {
        let name = names.get(name.into())?;
        if !matches!(edits(&name, is_defined), SymbolEdit::Hide) {
            let target = &mut targets[index as usize];
            add(target, &name);
            add(&mut digest, *target);
        }
    }
    elf.each_relocation(|relocation| {
        let target = targets.get(r_sym(relocation.r_info) as usize);
        add(&mut digest, (relocation.r_offset, r_type(relocation.r_info), relocation.r_addend, target));
    })?;
    Ok(digest)
}
