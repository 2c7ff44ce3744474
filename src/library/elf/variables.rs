//! The variables that an ELF library can write to, and how far each is known.

use goblin::elf64::section_header::{SHF_WRITE, SHT_SYMTAB};
use goblin::elf64::sym::*;

use super::file::ElfFile;
use super::symbols;
use crate::library::bytes::{Parsed, Strings, each_record};
use crate::library::{Variable, VariableScope};

/// A variable whose name has not been read yet.
struct VariableEntry {
    name: u32,
    size: u64,
    binding: u8,
    /// The offset of the name of the source file that it is local to, or 0.
    file: u32,
}

pub(super) fn each(elf: &ElfFile<'_>, visit: &mut dyn FnMut(Variable<'_>)) -> Parsed<()> {
    // Constants that hold addresses are writable only while the library is loaded.
    let named_sections = elf.sections.iter().zip(elf.section_names()?);
    let holds_state: Vec<bool> = named_sections
        .map(|(section, name)| section.sh_flags & u64::from(SHF_WRITE) != 0 && !name.starts_with(".data.rel.ro"))
        .collect();
    let entry = |symbol: &Sym, file: u32| {
        let is_variable = matches!(st_type(symbol.st_info), STT_OBJECT | STT_TLS) && symbol.st_size > 0;
        let is_state = is_variable && holds_state.get(usize::from(symbol.st_shndx)) == Some(&true);
        is_state.then(|| VariableEntry {
            name: symbol.st_name,
            size: symbol.st_size,
            binding: st_bind(symbol.st_info),
            file,
        })
    };

    let mut exported = Vec::new();
    symbols::each_dynamic(elf, |symbol| exported.extend(entry(&symbol, 0).filter(|entry| entry.binding != STB_LOCAL)))?;
    exported.sort_unstable_by_key(|entry| entry.name);
    let mut names = Strings::new(&elf.strings);
    for VariableEntry { name, size, binding, .. } in exported {
        let scope = if binding == STB_GLOBAL { VariableScope::Exported } else { VariableScope::Merged };
        visit(Variable { name: &names.get(name.into())?, size, scope });
    }

    let Some(table) = elf.section_of_type(SHT_SYMTAB) else { return Ok(()) };
    let mut local = Vec::new();
    // Each file's local symbols follow its name. GNU ld puts those that it made local after an empty name.
    let mut file = None;
    each_record(elf.content, table.sh_offset, table.sh_size / SIZEOF_SYM as u64, "symbol table", |symbol: Sym| {
        if st_type(symbol.st_info) == STT_FILE {
            file = Some(symbol.st_name);
        } else if st_bind(symbol.st_info) == STB_LOCAL {
            let was_global = st_visibility(symbol.st_other) != STV_DEFAULT;
            let owner = if was_global { Some(0) } else { file };
            local.extend(entry(&symbol, owner.unwrap_or(0)).map(|entry| (entry, owner.is_some())));
        }
    })?;
    local.sort_unstable_by_key(|(entry, _)| entry.name);
    let table = elf.section_content(table.sh_link as usize);
    let (mut names, mut files) = (Strings::new(&table), Strings::new(&table));
    for (VariableEntry { name, size, file, .. }, is_owner_known) in local {
        let file = if file == 0 { "".into() } else { files.get(file.into())? };
        let scope = match &*file {
            "" if is_owner_known => VariableScope::Hidden,
            "" => VariableScope::Unknown,
            file => VariableScope::File(file),
        };
        visit(Variable { name: &names.get(name.into())?, size, scope });
    }
    Ok(())
}
