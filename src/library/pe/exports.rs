//! The export table.

use goblin::pe::export::{ExportDirectoryTable, SIZEOF_EXPORT_DIRECTORY_TABLE};
use scroll::{LE, Pread};

use super::image::{Image, Table};
use super::imports::ordinal_name;
use crate::library::bytes::{self, Fault, Parsed, Record, Strings, records};

const WHAT: &str = "export table";
/// Exports are numbered with 16 bits.
const MAX_EXPORTS: u32 = 1 << 16;

pub(super) struct DllExport {
    /// `None` if it can be imported only by its ordinal.
    pub name: Option<String>,
    pub ordinal: u32,
    pub kind: ExportKind,
}

pub(super) enum ExportKind {
    Code,
    Data,
    /// The loader takes it from another DLL.
    Forwarded {
        dll: String,
        name: String,
    },
}

impl DllExport {
    /// The name by which an import asks for it.
    pub(super) fn symbol(&self) -> String {
        self.name.clone().unwrap_or_else(|| ordinal_name(self.ordinal))
    }
}

/// Those with a name come first, in the order of the DLL's table of names.
pub(super) fn read(image: &Image<'_>) -> Parsed<Vec<DllExport>> {
    let Some(table) = image.table(Table::Exports) else { return Ok(Vec::new()) };
    let header_offset = image.offset_of(table.start, WHAT)?;
    let header = bytes::read(image.content, header_offset, SIZEOF_EXPORT_DIRECTORY_TABLE as u64, WHAT)?;
    let header: ExportDirectoryTable = header.pread_with(0, LE).map_err(|_| Fault::Damaged(WHAT))?;
    let addresses: Vec<u32> = array(image, header.export_address_table_rva, header.address_table_entries)?;
    let names: Vec<u32> = array(image, header.name_pointer_rva, header.number_of_name_pointers)?;
    let slots_of_names: Vec<u16> = array(image, header.ordinal_table_rva, header.number_of_name_pointers)?;

    let mut strings = Strings::new(image.content);
    let mut export = |slot: usize, name_address: Option<u32>| -> Parsed<DllExport> {
        let address = u64::from(*addresses.get(slot).ok_or(Fault::Damaged(WHAT))?);
        let name = name_address.map(|address| image.string(&mut strings, address.into(), WHAT)).transpose()?;
        // An address inside the table itself is that of a text such as "other.function".
        let kind = if table.contains(&address) {
            forwarded(&image.string(&mut strings, address, WHAT)?)?
        } else if image.section_at(address).is_some_and(|section| section.is_code()) {
            ExportKind::Code
        } else {
            ExportKind::Data
        };
        Ok(DllExport { name, ordinal: header.ordinal_base.wrapping_add(slot as u32), kind })
    };

    let mut exports = Vec::new();
    let mut has_name = vec![false; addresses.len()];
    for (name, slot) in names.into_iter().zip(slots_of_names) {
        exports.push(export(slot.into(), Some(name))?);
        has_name[usize::from(slot)] = true;
    }
    for (slot, address) in addresses.iter().enumerate() {
        if *address != 0 && !has_name[slot] {
            exports.push(export(slot, None)?);
        }
    }
    Ok(exports)
}

fn array<T: Record>(image: &Image<'_>, address: u32, count: u32) -> Parsed<Vec<T>> {
    match count {
        0 => Ok(Vec::new()),
        1..=MAX_EXPORTS => records(image.content, image.offset_of(address.into(), WHAT)?, count.into(), WHAT),
        _ => Err(Fault::Damaged(WHAT)),
    }
}

fn forwarded(text: &str) -> Parsed<ExportKind> {
    let (module, name) = text.rsplit_once('.').ok_or(Fault::Damaged(WHAT))?;
    // As with any name, the loader adds the extension only where there is none.
    let dll = if module.contains('.') { module.to_owned() } else { format!("{module}.dll") };
    Ok(ExportKind::Forwarded { dll, name: name.to_owned() })
}
