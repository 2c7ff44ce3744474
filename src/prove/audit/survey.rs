//! All that the audit reads from one library. It takes one pass over the symbols, since there can be half a million.

use super::copies::Copies;
use crate::base::error::Result;
use crate::format::{DllRecord, Floor, FloorKind, StringAbi};
use crate::library::mangling::mentions_libcxx;
use crate::library::resolve::Import;
use crate::library::{Library, StringAbiEvidence};

pub(super) struct Survey {
    /// Summed over all architectures.
    pub exports: u64,
    pub imports: Vec<Import>,
    pub copies: Copies,
    pub string_abi: Option<StringAbi>,
    /// Whether it has names of libc++'s namespace.
    pub uses_libcxx: bool,
    pub floors: Vec<(FloorKind, Floor)>,
    pub dll: Option<DllRecord>,
}

impl Survey {
    pub(super) fn of(library: &Library) -> Result<Self> {
        let mut exports = 0;
        let mut imports = Vec::new();
        let mut copies = Copies::default();
        let mut string_abi = StringAbiEvidence::new();
        let mut uses_libcxx = false;
        library.each_symbol(|symbol| {
            string_abi.see(&symbol);
            uses_libcxx |= mentions_libcxx(symbol.name);
            if symbol.defined {
                exports += 1;
                copies.see(&symbol);
            } else {
                imports.push(symbol.into());
            }
        })?;
        Ok(Self {
            exports,
            imports,
            copies,
            string_abi: string_abi.verdict(),
            uses_libcxx,
            floors: library.floors()?,
            dll: library.dll_record()?,
        })
    }
}
