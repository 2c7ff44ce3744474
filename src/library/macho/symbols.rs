//! The symbols of one Mach-O slice. One table holds the exports, the imports, the hidden ones and notes for debuggers.

use goblin::mach::constants::*;
use goblin::mach::load_command::{LC_FUNCTION_STARTS, LC_SYMTAB, LinkeditDataCommand, Section64, SymtabCommand};
use goblin::mach::symbols::{N_EXT, N_PEXT, N_SECT, N_STAB, N_TYPE, N_UNDF, N_WEAK_DEF, N_WEAK_REF, Nlist64};

use super::file::MachOSlice;
use crate::library::bytes::{self, Parsed, Strings, decode, part};
use crate::library::{Symbol, SymbolKind, SymbolSet};

fn table(slice: &MachOSlice) -> Parsed<SymtabCommand> {
    match slice.command(LC_SYMTAB) {
        Some(command) => decode(&command.bytes, 0, "symbol table"),
        None => Ok(SymtabCommand::new()),
    }
}

pub(super) fn each_record(slice: &MachOSlice, visit: impl FnMut(Nlist64)) -> Parsed<()> {
    let table = table(slice)?;
    bytes::each_record(&slice.content, table.symoff.into(), table.nsyms.into(), "symbol table", visit)
}

/// `index` is the slice's own, among those of its file.
pub(super) fn each(slice: &MachOSlice, index: usize, set: SymbolSet, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()> {
    let mut records = Vec::new();
    let mut addresses = Vec::new();
    each_record(slice, |record| {
        if is_in_a_section(&record) {
            addresses.push(record.n_value);
        }
        if is_in(set, &record) {
            records.push(record);
        }
    })?;
    addresses.sort_unstable();
    // In this order, the names are read in one pass.
    records.sort_by_key(|record| record.n_strx);

    let table = table(slice)?;
    let names = part(&slice.content, table.stroff.into(), table.strsize.into(), "string table")?;
    let mut names = Strings::new(&names);
    let sections: Vec<&Section64> = slice.sections().collect();
    for record in records {
        let name = names.get(record.n_strx.into())?;
        // C names start with an underscore. Those without, such as `dyld_stub_binder`, are the linker's own.
        let Some(name) = name.strip_prefix('_') else { continue };
        let defined = record.n_type & N_TYPE != N_UNDF;
        let section = numbered(&sections, record.n_sect.into()).filter(|_| is_in_a_section(&record));
        let library = numbered(&slice.needed, (record.n_desc >> 8).into()).filter(|_| !defined);
        let weak_flag = if defined { N_WEAK_DEF } else { N_WEAK_REF };
        visit(Symbol {
            name,
            defined,
            weak: record.n_desc & weak_flag != 0,
            is_superseded: false,
            kind: section.map_or(SymbolKind::Unknown, |section| kind_in(section)),
            size: section.map_or(0, |section| room_at(record.n_value, section, &addresses)),
            from: library.map(String::as_str),
            version: None,
            slice: index,
        });
    }
    Ok(())
}

/// Whether it has fewer symbols for code than the linker has recorded functions. Stripping keeps that record.
pub(super) fn lacks_function_names(slice: &MachOSlice) -> Parsed<bool> {
    let Some(command) = slice.command(LC_FUNCTION_STARTS) else { return Ok(true) };
    let place: LinkeditDataCommand = decode(&command.bytes, 0, "list of functions")?;
    let starts = bytes::read(&slice.content, place.dataoff.into(), place.datasize.into(), "list of functions")?;
    // Each start is a number of varying length, whose last byte has no top bit. Zeros pad the list.
    let functions = starts.iter().filter(|byte| (1..0x80).contains(*byte)).count();
    let mut named = 0;
    each(slice, 0, SymbolSet::Dynamic, &mut |symbol| named += usize::from(symbol.kind == SymbolKind::Function))?;
    Ok(named < functions)
}

/// Mach-O counts from 1, and keeps 0 for none.
fn numbered<T>(items: &[T], number: usize) -> Option<&T> {
    items.get(number.checked_sub(1)?)
}

fn is_in_a_section(record: &Nlist64) -> bool {
    record.n_type & (N_STAB | N_TYPE) == N_SECT
}

fn is_in(set: SymbolSet, record: &Nlist64) -> bool {
    let is_visible = record.n_type & (N_STAB | N_PEXT | N_EXT) == N_EXT;
    match set {
        SymbolSet::Dynamic => is_visible,
        SymbolSet::Imports => is_visible && record.n_type & N_TYPE == N_UNDF,
        SymbolSet::Hidden => !is_visible && is_in_a_section(record),
    }
}

pub(super) fn kind_in(section: &Section64) -> SymbolKind {
    if section.flags & (S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS) != 0 {
        SymbolKind::Function
    } else if section.flags & SECTION_TYPE == S_THREAD_LOCAL_VARIABLES {
        SymbolKind::ThreadLocal
    } else {
        SymbolKind::Data
    }
}

/// The distance from `address` to the next of the sorted `addresses`, or to the end of its section.
fn room_at(address: u64, section: &Section64, addresses: &[u64]) -> u64 {
    let section_end = section.addr.saturating_add(section.size);
    let next = addresses.get(addresses.partition_point(|other| *other <= address));
    next.map_or(section_end, |next| section_end.min(*next)).saturating_sub(address)
}
