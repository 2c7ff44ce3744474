//! Finds what the headers define without `inline`. Two sources that include them would not link together.
//!
//! The judge is the object that the compiler made of the headers, since libclang cannot tell an inline variable.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use goblin::elf::section_header::{SHF_GROUP, SHN_COMMON, SHN_UNDEF};
use goblin::elf::sym::STB_GLOBAL;
use goblin::mach::symbols::{N_SECT, N_WEAK_DEF};
use goblin::pe::section_table::IMAGE_SCN_LNK_COMDAT;
use goblin::pe::symbol::IMAGE_SYM_CLASS_EXTERNAL;
use goblin::{elf, mach, pe};

use super::reading::with_text;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding, Place};
use crate::base::text::count;
use crate::library::demangle;

/// Where the headers define each symbol, as far as that is known.
pub(crate) struct Places<'a> {
    pub by_symbol: &'a BTreeMap<String, Place>,
    pub include: &'a Path,
}

/// For the object of a source that only includes the public headers.
pub(crate) fn multiple_definition(object: &Path, places: Option<Places<'_>>) -> Result<Option<Finding>> {
    let symbols = sole_definitions(object)?;
    let place_of = |symbol: &String| places.as_ref()?.by_symbol.get(symbol);
    let described = symbols.iter().map(|symbol| match place_of(symbol) {
        Some(place) => format!("{}:{}: {}", place.file, place.line, demangle(symbol)),
        None => demangle(symbol),
    });
    let fix = "mark each as `inline` or `static`, or declare it in the header and define it in the library";
    let Some(finding) = finding("source", described.collect()) else { return Ok(None) };
    let first_place = symbols.iter().find_map(place_of).zip(places.as_ref());
    Ok(Some(finding.at(first_place.map(|(place, places)| with_text(place.clone(), places.include))).fix(fix)))
}

/// For the object of a C source that includes the headers with C guards. In C, even a `const` variable is a definition.
pub(super) fn in_c_alone(object: &Path) -> Result<Option<Finding>> {
    let fix = "mark each as `static`, or declare it in the header and define it in the library";
    Ok(finding("C source", sole_definitions(object)?).map(|finding| finding.fix(fix)))
}

/// A constructor has several symbols and one description.
fn finding(source: &str, described: BTreeSet<String>) -> Option<Finding> {
    if described.is_empty() {
        return None;
    }
    let symbols = count(described.len(), "symbol");
    let message =
        format!("the public headers define {symbols} in each {source} that includes them, so two do not link together");
    let lines: Vec<String> = described.into_iter().collect();
    Some(Finding::warning(Code::MultipleDefinition, message).some_notes(lines.clone()).all_notes(lines))
}

/// The symbols that no other object of the same program may define.
fn sole_definitions(object: &Path) -> Result<BTreeSet<String>> {
    let bytes = std::fs::read(object).context("read", object)?;
    let names = match bytes[..] {
        [0x7f, b'E', b'L', b'F', ..] => elf::Elf::parse(&bytes).map(|elf| in_elf(&elf)),
        [0xcf, 0xfa, 0xed, 0xfe, ..] => mach::MachO::parse(&bytes, 0).map(|macho| in_macho(&macho)),
        // COFF has no magic number.
        _ => pe::Coff::parse(&bytes).map(|coff| in_coff(&coff)),
    };
    // The bitcode of -flto is none of these, and tells nothing.
    let names = names.unwrap_or_default();
    // Names with two underscores are the compiler's own.
    let is_of_headers = |name: &String| name != "main" && !name.starts_with("sdkpack_") && !name.starts_with("__");
    Ok(names.into_iter().filter(is_of_headers).collect())
}

fn in_elf(elf: &elf::Elf<'_>) -> Vec<String> {
    let is_sole = |symbol: &elf::Sym| {
        let is_defined = ![SHN_UNDEF, SHN_COMMON].contains(&(symbol.st_shndx as u32));
        let section = elf.section_headers.get(symbol.st_shndx);
        let is_merged = section.is_some_and(|section| section.sh_flags & u64::from(SHF_GROUP) != 0);
        symbol.st_bind() == STB_GLOBAL && is_defined && !is_merged
    };
    elf.syms.iter().filter(is_sole).filter_map(|symbol| elf.strtab.get_at(symbol.st_name)).map(str::to_owned).collect()
}

fn in_macho(macho: &mach::MachO<'_>) -> Vec<String> {
    let mut names = Vec::new();
    for (name, symbol) in macho.symbols().flatten() {
        if !symbol.is_stab() && symbol.is_global() && symbol.get_type() == N_SECT && symbol.n_desc & N_WEAK_DEF == 0 {
            names.push(name.strip_prefix('_').unwrap_or(name).to_owned());
        }
    }
    names
}

fn in_coff(coff: &pe::Coff<'_>) -> Vec<String> {
    let (Some(symbols), Some(strings)) = (&coff.symbols, &coff.strings) else { return Vec::new() };
    let mut names = Vec::new();
    for (_, short_name, symbol) in symbols.iter() {
        let section = usize::try_from(symbol.section_number - 1).ok().and_then(|index| coff.sections.get(index));
        let is_sole = section.is_some_and(|section| section.characteristics & IMAGE_SCN_LNK_COMDAT == 0);
        if symbol.storage_class == IMAGE_SYM_CLASS_EXTERNAL && is_sole {
            // `.weak.` marks the body of a weak function.
            let name = short_name.or_else(|| symbol.name(strings).ok()).filter(|name| !name.starts_with('.'));
            names.extend(name.map(str::to_owned));
        }
    }
    names
}
