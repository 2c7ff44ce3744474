//! The variables that an ELF library can write to, and how far each is known.

use goblin::elf64::section_header::SHF_WRITE;
use goblin::elf64::sym::*;

use super::file::ElfFile;
use super::symbols;
use crate::library::bytes::{Parsed, Strings};
use crate::library::{Variable, VariableScope};

pub(super) fn each(elf: &ElfFile<'_>, visit: &mut dyn FnMut(Variable<'_>)) -> Parsed<()> {
    // Constants that hold addresses are writable only while the library is loaded.
    let named_sections = elf.sections.iter().zip(&elf.section_names);
    let holds_state: Vec<bool> = named_sections
        .map(|(section, name)| section.sh_flags & u64::from(SHF_WRITE) != 0 && !name.starts_with(".data.rel.ro"))
        .collect();
    let is_state = |symbol: &Sym| {
        let is_variable = matches!(st_type(symbol.st_info), STT_OBJECT | STT_TLS) && symbol.st_size > 0;
        is_variable && holds_state.get(usize::from(symbol.st_shndx)) == Some(&true)
    };

    let mut exported = Vec::new();
    symbols::each_dynamic(elf, |symbol| {
        if is_state(&symbol) && st_bind(symbol.st_info) != STB_LOCAL {
            exported.push(symbol);
        }
    })?;
    exported.sort_unstable_by_key(|symbol| symbol.st_name);
    let mut names = Strings::new(&elf.strings);
    for Sym { st_name, st_size, st_info, .. } in exported {
        let scope = if st_bind(st_info) == STB_GLOBAL { VariableScope::Exported } else { VariableScope::Merged };
        visit(Variable { name: &names.get(st_name.into())?, size: st_size, scope });
    }

    let mut local = Vec::new();
    // Each file's local symbols follow its name. GNU ld puts those that it made local after an empty name.
    let mut file = None;
    let table = symbols::each_static(elf, |symbol| {
        if st_type(symbol.st_info) == STT_FILE {
            file = Some(symbol.st_name);
        } else if is_state(&symbol) && st_bind(symbol.st_info) == STB_LOCAL {
            let was_global = st_visibility(symbol.st_other) != STV_DEFAULT;
            local.push((symbol, if was_global { Some(0) } else { file }));
        }
    })?;
    local.sort_unstable_by_key(|(symbol, _)| symbol.st_name);
    let (mut names, mut files) = (Strings::new(&table), Strings::new(&table));
    for (Sym { st_name, st_size, .. }, file) in local {
        let file = file.map(|name| files.get(name.into())).transpose()?;
        let scope = match file.as_deref() {
            None => VariableScope::Unknown,
            Some("") => VariableScope::Hidden,
            Some(file) => VariableScope::File(file),
        };
        visit(Variable { name: &names.get(st_name.into())?, size: st_size, scope });
    }
    Ok(())
}
