//! Makes an import library from a DLL's exports, in the short form of MSVC, which GNU ld and lld read too.
//!
//! Each export is one tiny member, which a linker expands. Three object files hold what the import table needs once.
//! A linker sorts the sections by what follows the `$` in their names, and so the pieces fall into place:
//!
//! ```text
//! .idata$2  this DLL's descriptor       .idata$4  the list of what is imported, and the zero that ends it
//! .idata$3  the one that ends them all  .idata$5  the same again, which the loader overwrites with addresses
//!                                       .idata$6  names
//! ```

use goblin::pe::header::COFF_MACHINE_ARM64;
use goblin::pe::relocation::{IMAGE_REL_AMD64_ADDR32NB, IMAGE_REL_ARM64_ADDR32NB};
use goblin::pe::section_table::{IMAGE_SCN_ALIGN_2BYTES, IMAGE_SCN_ALIGN_4BYTES, IMAGE_SCN_ALIGN_8BYTES};
use goblin::pe::symbol::{IMAGE_SYM_CLASS_EXTERNAL, IMAGE_SYM_CLASS_SECTION, IMAGE_SYM_CLASS_STATIC};

use super::archive::{self, ArchiveMember};
use super::object::{self, DataSection, ObjectSymbol, Relocation};
use super::{Dll, linkable_name};
use crate::library::bytes::encode;
use crate::library::pe::exports::ExportKind;

/// An unknown machine, 65,535 sections and version 0: what no object file starts with.
pub(super) const SHORT_IMPORT_START: [u8; 6] = [0, 0, 0xff, 0xff, 0, 0];
/// The flags of a short import.
pub(super) const BY_NAME: u16 = 1 << 2;
const IS_DATA: u16 = 1;

const DESCRIPTOR_SIZE: usize = 20;
const LAST_DESCRIPTOR: &str = "__NULL_IMPORT_DESCRIPTOR";
/// As a symbol's section: it is defined elsewhere.
const UNDEFINED: u16 = 0;

pub(in crate::library::pe) fn import_library(dll: &Dll<'_>) -> Vec<u8> {
    let mut members = vec![descriptor(dll), last_descriptor(dll), end_of_lists(dll)];
    for (hint, export) in dll.exports.iter().enumerate() {
        if let Some(name) = linkable_name(export) {
            let is_data = matches!(export.kind, ExportKind::Data);
            members.push(short_import(dll, name, hint as u16, is_data));
        }
    }
    // GNU ld puts the members in the right order only if their name ends so, in lower case.
    archive::write(&format!("{}.dll", dll.stem()), &members)
}

/// The name by which a linker asks for the descriptor, once it has taken any import of the DLL.
fn descriptor_symbol(dll: &Dll<'_>) -> String {
    format!("__IMPORT_DESCRIPTOR_{}", without_any_extension(dll))
}

fn end_of_lists_symbol(dll: &Dll<'_>) -> String {
    format!("\x7f{}_NULL_THUNK_DATA", without_any_extension(dll))
}

fn without_any_extension<'a>(dll: &Dll<'a>) -> &'a str {
    dll.file.rsplit_once('.').map_or(dll.file, |(stem, _)| stem)
}

/// Points to the DLL's name and to the start of its two lists, and brings in the other two objects.
fn descriptor(dll: &Dll<'_>) -> ArchiveMember {
    let own_symbol = descriptor_symbol(dll);
    let end_of_lists = end_of_lists_symbol(dll);
    let symbols = [
        ObjectSymbol { name: ".idata$4", section: UNDEFINED, class: IMAGE_SYM_CLASS_SECTION },
        ObjectSymbol { name: ".idata$6", section: 2, class: IMAGE_SYM_CLASS_STATIC },
        ObjectSymbol { name: ".idata$5", section: UNDEFINED, class: IMAGE_SYM_CLASS_SECTION },
        ObjectSymbol { name: ".idata$2", section: 1, class: IMAGE_SYM_CLASS_SECTION },
        ObjectSymbol { name: &own_symbol, section: 1, class: IMAGE_SYM_CLASS_EXTERNAL },
        ObjectSymbol { name: LAST_DESCRIPTOR, section: UNDEFINED, class: IMAGE_SYM_CLASS_EXTERNAL },
        ObjectSymbol { name: &end_of_lists, section: UNDEFINED, class: IMAGE_SYM_CLASS_EXTERNAL },
    ];
    let kind = if dll.machine == COFF_MACHINE_ARM64 { IMAGE_REL_ARM64_ADDR32NB } else { IMAGE_REL_AMD64_ADDR32NB };
    let relocations = vec![
        Relocation { offset: 0, symbol: 0, kind },
        Relocation { offset: 12, symbol: 1, kind },
        Relocation { offset: 16, symbol: 2, kind },
    ];
    let sections = [
        DataSection { relocations, ..DataSection::zeros(".idata$2", DESCRIPTOR_SIZE, IMAGE_SCN_ALIGN_4BYTES) },
        DataSection { bytes: nul_terminated(dll.file), ..DataSection::zeros(".idata$6", 0, IMAGE_SCN_ALIGN_2BYTES) },
    ];
    ArchiveMember { bytes: object::write(dll.machine, &sections, &symbols), symbols: vec![own_symbol] }
}

fn last_descriptor(dll: &Dll<'_>) -> ArchiveMember {
    let sections = [DataSection::zeros(".idata$3", DESCRIPTOR_SIZE, IMAGE_SCN_ALIGN_4BYTES)];
    defining(dll, &sections, LAST_DESCRIPTOR.to_owned())
}

fn end_of_lists(dll: &Dll<'_>) -> ArchiveMember {
    let sections = [".idata$5", ".idata$4"].map(|name| DataSection::zeros(name, 8, IMAGE_SCN_ALIGN_8BYTES));
    defining(dll, &sections, end_of_lists_symbol(dll))
}

/// An object with one symbol, at the start of its first section.
fn defining(dll: &Dll<'_>, sections: &[DataSection], name: String) -> ArchiveMember {
    let symbol = ObjectSymbol { name: &name, section: 1, class: IMAGE_SYM_CLASS_EXTERNAL };
    ArchiveMember { bytes: object::write(dll.machine, sections, &[symbol]), symbols: vec![name] }
}

/// `hint` is the export's place among the DLL's names, where the loader looks first.
fn short_import(dll: &Dll<'_>, name: &str, hint: u16, is_data: bool) -> ArchiveMember {
    const NO_TIME: u32 = 0;
    let names = [nul_terminated(name), nul_terminated(dll.file)].concat();
    let flags = if is_data { BY_NAME | IS_DATA } else { BY_NAME };
    let mut bytes = SHORT_IMPORT_START.to_vec();
    bytes.extend(encode(&[dll.machine]));
    bytes.extend(encode(&[NO_TIME, names.len() as u32]));
    bytes.extend(encode(&[hint, flags]));
    bytes.extend(names);

    // `__imp_` names the slot for the address. A function also has a stub that jumps through it, and data cannot.
    let mut symbols = vec![format!("__imp_{name}")];
    if !is_data {
        symbols.push(name.to_owned());
    }
    ArchiveMember { bytes, symbols }
}

fn nul_terminated(text: &str) -> Vec<u8> {
    text.bytes().chain([0]).collect()
}
