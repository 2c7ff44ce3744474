//! The global symbols of a COFF object, the format of Windows.

use goblin::pe::Coff;
use goblin::pe::section_table::IMAGE_SCN_LNK_COMDAT;
use goblin::pe::symbol::IMAGE_SYM_CLASS_EXTERNAL;

use super::{DefinedSymbol, Object};
use crate::content::Content;
use crate::format::BinaryFormat;
use crate::library::bytes::{Fault, Parsed, read};

pub(super) fn outline(content: &Content) -> Parsed<Object> {
    let bytes = read(content, 0, content.len(), "COFF object")?;
    let coff = Coff::parse(&bytes).map_err(|_| Fault::Damaged("COFF object"))?;
    let mut object = Object { format: Some(BinaryFormat::Pe), ..Object::default() };
    let (Some(symbols), Some(strings)) = (&coff.symbols, &coff.strings) else { return Ok(object) };
    for (_, short_name, symbol) in symbols.iter().filter(|(.., it)| it.storage_class == IMAGE_SYM_CLASS_EXTERNAL) {
        let Some(name) = short_name.or_else(|| symbol.name(strings).ok()).map(str::to_owned) else { continue };
        let number = usize::try_from(symbol.section_number).ok().and_then(|number| number.checked_sub(1));
        match number.and_then(|index| coff.sections.get(index)) {
            Some(section) => {
                // `.weak.` marks the body of a weak function.
                let is_sole = section.characteristics & IMAGE_SCN_LNK_COMDAT == 0 && !name.starts_with('.');
                object.defined.push(DefinedSymbol { name, is_visible: true, is_sole, ..DefinedSymbol::default() });
            }
            None => object.needed.push(name),
        }
    }
    Ok(object)
}
