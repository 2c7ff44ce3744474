//! A Mach-O object file. `edit` renames its symbols.

mod edit;

use std::borrow::Cow;

use goblin::mach::constants::*;
use goblin::mach::load_command::{LC_SYMTAB, Section64, SymtabCommand};
use goblin::mach::relocation::RelocationInfo;
use goblin::mach::symbols::*;
use rustc_hash::FxHashSet;

use super::file::MachOSlice;
use super::{facts, symbols};
use crate::content::Content;
use crate::format::{BinaryFormat, Floor, FloorKind, Os};
use crate::library::bytes::{Parsed, decode, each_record, read, records, until_nul};
use crate::library::objects::{DefinedSymbol, Object, ObjectEdits, ObjectFile};
use crate::library::{DebugInfo, Facts, Symbol, SymbolKind};

const S_INIT_FUNC_OFFSETS: u32 = 0x16;

pub(in crate::library) struct MachOObject {
    file: MachOSlice,
    table: SymtabCommand,
    symbols: Vec<Nlist64>,
    names: Vec<u8>,
}

impl MachOObject {
    pub(in crate::library) fn parse(content: Content) -> Parsed<Self> {
        let file = MachOSlice::of_object(content)?;
        let table = file.command(LC_SYMTAB).map(|command| decode(&command.bytes, 0, "symbol table"));
        let table: SymtabCommand = table.transpose()?.unwrap_or_default();
        let symbols = records(&file.content, table.symoff.into(), table.nsyms.into(), "symbol table")?;
        let names = read(&file.content, table.stroff.into(), table.strsize.into(), "string table")?;
        Ok(Self { file, table, symbols, names })
    }

    fn name_at(&self, offset: u64) -> Cow<'_, str> {
        until_nul(self.names.get(offset as usize..).unwrap_or_default())
    }

    fn globals(&self) -> impl Iterator<Item = (usize, &Nlist64)> {
        self.symbols.iter().enumerate().filter(|(_, symbol)| is_global(symbol))
    }

    /// The indexes of the symbols that code or data refers to. Tables for unwinding and debugging name all.
    fn symbols_in_use(&self) -> Parsed<FxHashSet<usize>> {
        let mut used = FxHashSet::default();
        let is_table = |section: &&Section64| section.flags & S_ATTR_DEBUG != 0 || is_called(section, "__eh_frame");
        for section in self.file.sections().filter(|section| !is_table(section)) {
            let visit = |it: RelocationInfo| used.extend(it.is_extern().then(|| it.r_symbolnum()));
            each_record(&self.file.content, section.reloff.into(), section.nreloc.into(), "relocation table", visit)?;
        }
        Ok(used)
    }
}

fn is_called(section: &Section64, name: &str) -> bool {
    until_nul(&section.sectname) == name
}

fn is_global(symbol: &Nlist64) -> bool {
    symbol.n_type & N_STAB == 0 && symbol.n_type & N_EXT != 0
}

/// A common symbol is undefined, and has its size as its value.
fn is_defined(symbol: &Nlist64) -> bool {
    symbol.n_type & N_TYPE != N_UNDF || symbol.n_value != 0
}

fn is_weak(symbol: &Nlist64) -> bool {
    symbol.n_desc & if is_defined(symbol) { N_WEAK_DEF } else { N_WEAK_REF } != 0
}

fn is_visible(symbol: &Nlist64) -> bool {
    /// On a definition, both together mean that the linker may hide it.
    const MAY_BE_HIDDEN: u16 = N_WEAK_DEF | N_WEAK_REF;
    symbol.n_type & N_PEXT == 0 && symbol.n_desc & MAY_BE_HIDDEN != MAY_BE_HIDDEN
}

/// Its initialisers, or Objective-C's classes and categories, which the runtime finds by themselves.
fn registers_itself(section: &Section64) -> bool {
    matches!(section.flags & SECTION_TYPE, S_MOD_INIT_FUNC_POINTERS | S_MOD_TERM_FUNC_POINTERS | S_INIT_FUNC_OFFSETS)
        || is_called(section, "__objc_classlist")
        || is_called(section, "__objc_catlist")
}

impl ObjectFile for MachOObject {
    fn outline(&self) -> Parsed<Object> {
        let mut object = Object { format: Some(BinaryFormat::MachO), ..Object::default() };
        let used = self.symbols_in_use()?;
        for (index, symbol) in self.globals() {
            let name = self.name_at(symbol.n_strx.into()).into_owned();
            if is_defined(symbol) {
                let is_sole = symbol.n_type & N_TYPE == N_SECT && !is_weak(symbol);
                let is_copy = is_weak(symbol) && used.contains(&index);
                object.defined.push(DefinedSymbol {
                    name,
                    is_visible: is_visible(symbol),
                    is_copy,
                    is_sole,
                    group: None,
                });
            } else if !is_weak(symbol) {
                object.needed.push(name);
            }
        }
        object.registers_itself = self.file.sections().any(registers_itself);
        Ok(object)
    }

    fn each_global(&self, visit: &mut dyn FnMut(Symbol<'_>, bool)) {
        let sections: Vec<&Section64> = self.file.sections().collect();
        for (_, symbol) in self.globals() {
            let section = usize::from(symbol.n_sect).checked_sub(1).and_then(|index| sections.get(index));
            let kind = section.map_or(SymbolKind::Unknown, |section| symbols::kind_in(section));
            let name = &self.name_at(symbol.n_strx.into());
            visit(Symbol { kind, ..Symbol::plain(name, is_defined(symbol), is_weak(symbol)) }, is_visible(symbol));
        }
    }

    fn facts(&self) -> Parsed<Facts> {
        // This refuses an object for iOS and the like.
        self.floors()?;
        let has_debug_info = self.file.sections().any(|section| is_called(section, "__debug_info"));
        let debug_info = if has_debug_info { DebugInfo::Embedded } else { DebugInfo::None };
        Ok(Facts { debug_info, ..Facts::of_object(facts::arch(&self.file)?, Os::Macos) })
    }

    fn floors(&self) -> Parsed<Vec<(FloorKind, Floor)>> {
        let version = facts::oldest_macos(std::slice::from_ref(&self.file))?;
        let floor =
            |version: String| (FloorKind::Macos, Floor::because(&version, "the deployment target of an object"));
        Ok(version.map(floor).into_iter().collect())
    }

    fn edited(&self, edits: &ObjectEdits<'_>) -> Parsed<Content> {
        edit::edit(self, edits)
    }
}
