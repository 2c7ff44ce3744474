//! Reads which global symbols each object of a link defines and needs, from object files and static archives.

use std::path::Path;

use goblin::archive::{self, Archive};
use goblin::elf::section_header::{SHF_ALLOC, SHF_GROUP, SHN_COMMON, SHN_UNDEF};
use goblin::elf::{Elf, sym};
use goblin::mach::constants::S_ATTR_DEBUG;
use goblin::mach::{MachO, symbols};
use goblin::pe::Coff;
use goblin::pe::header::{COFF_MACHINE_ARM64, COFF_MACHINE_X86_64};
use goblin::pe::section_table::IMAGE_SCN_LNK_COMDAT;
use goblin::pe::symbol::IMAGE_SYM_CLASS_EXTERNAL;
use rustc_hash::FxHashSet;

use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::format::BinaryFormat;

/// GCC defines this, and nothing else, in an object that holds no machine code.
const GCC_LTO_MARK: &str = "__gnu_lto_slim";

/// Names are as the object has them, so with a leading underscore in Mach-O.
#[derive(Default)]
pub(crate) struct Object {
    /// `None` for one that is left to link-time optimisation.
    pub format: Option<BinaryFormat>,
    pub defined: Vec<DefinedSymbol>,
    /// Without the weak references, for which a linker takes nothing from an archive.
    pub needed: Vec<String>,
}

pub(crate) struct DefinedSymbol {
    pub name: String,
    /// Its visibility lets a library export it.
    pub is_visible: bool,
    /// It is the object's copy of inline or template code that the object itself uses. A consumer makes its own.
    pub is_copy: bool,
    /// No other object of the same program may define it.
    pub is_sole: bool,
}

impl Object {
    /// One of its names as a [`super::Library`] gives it.
    pub(crate) fn plain_name<'n>(&self, name: &'n str) -> &'n str {
        plain_name(name, self.format)
    }
}

/// Without the underscore that Mach-O puts before every name.
pub(crate) fn plain_name(name: &str, format: Option<BinaryFormat>) -> &str {
    match format {
        Some(BinaryFormat::MachO) => name.strip_prefix('_').unwrap_or(name),
        Some(BinaryFormat::Elf | BinaryFormat::Pe) | None => name,
    }
}

/// Why a file's symbols cannot be read.
enum UnreadableObject {
    NeedsLto,
    UnknownFormat,
    Damaged(goblin::error::Error),
}

impl From<goblin::error::Error> for UnreadableObject {
    fn from(error: goblin::error::Error) -> Self {
        Self::Damaged(error)
    }
}

/// The one object at `path`, or all of an archive's.
pub(crate) fn read(path: &Path) -> Result<Vec<Object>> {
    let bytes = std::fs::read(path).context("read", path)?;
    let objects =
        if bytes.starts_with(archive::MAGIC) { members(&bytes) } else { object(&bytes).map(|only| vec![only]) };
    objects.map_err(|unreadable| {
        let as_built = "set `library.exports` to \"as-built\", with a cc_binary or a cc_shared_library as the target";
        let (reason, fix) = match unreadable {
            UnreadableObject::NeedsLto => (
                "it is compiled for link-time optimisation, and no archive's index lists its symbols".to_owned(),
                "add -ffat-lto-objects to the compiler's flags, or put its source into a cc_library",
            ),
            UnreadableObject::UnknownFormat => {
                ("it is no ELF or Mach-O object, and no plain archive of them".to_owned(), as_built)
            }
            UnreadableObject::Damaged(error) => (error.to_string(), as_built),
        };
        Finding::error(Code::BadLibrary, format!("cannot choose exports from {}: {reason}", path.display()))
            .fix(fix)
            .invalid()
    })
}

fn members(bytes: &[u8]) -> Result<Vec<Object>, UnreadableObject> {
    let mut objects = Vec::new();
    for (_, member, indexed) in Archive::parse(bytes)?.summarize() {
        let contents = bytes.get(member.offset as usize..).and_then(|rest| rest.get(..member.size()));
        match object(contents.unwrap_or_default()) {
            Ok(object) => objects.push(object),
            Err(UnreadableObject::NeedsLto) if !indexed.contains(&GCC_LTO_MARK) => objects.push(of_index(&indexed)),
            // An archive may hold other files too, which no linker looks at.
            Err(UnreadableObject::UnknownFormat) if indexed.is_empty() => {}
            Err(unreadable) => return Err(unreadable),
        }
    }
    Ok(objects)
}

/// The index tells only names, so each is taken to be visible.
fn of_index(names: &[&str]) -> Object {
    let definition =
        |name: &&str| DefinedSymbol { name: name.to_string(), is_visible: true, is_copy: false, is_sole: false };
    Object { defined: names.iter().map(definition).collect(), ..Object::default() }
}

fn object(bytes: &[u8]) -> Result<Object, UnreadableObject> {
    let object = match bytes {
        [0x7f, b'E', b'L', b'F', ..] => elf_object(&Elf::parse(bytes)?),
        [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] => macho_object(&MachO::parse(bytes, 0)?)?,
        // LLVM's bitcode, bare and wrapped.
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => return Err(UnreadableObject::NeedsLto),
        // COFF has no magic number, and starts with its machine.
        [low, high, ..] if [COFF_MACHINE_X86_64, COFF_MACHINE_ARM64].contains(&u16::from_le_bytes([*low, *high])) => {
            coff_object(&Coff::parse(bytes)?)
        }
        _ => return Err(UnreadableObject::UnknownFormat),
    };
    if object.defined.iter().any(|definition| definition.name == GCC_LTO_MARK) {
        return Err(UnreadableObject::NeedsLto);
    }
    Ok(object)
}

fn elf_object(elf: &Elf<'_>) -> Object {
    let used = sections_in_use(elf);
    let mut object = Object { format: Some(BinaryFormat::Elf), ..Object::default() };
    for symbol in elf.syms.iter().filter(|symbol| symbol.st_bind() != sym::STB_LOCAL) {
        let name = elf.strtab.get_at(symbol.st_name).unwrap_or_default().to_owned();
        if symbol.st_shndx != SHN_UNDEF as usize {
            let is_visible = matches!(symbol.st_visibility(), sym::STV_DEFAULT | sym::STV_PROTECTED);
            let is_merged = has_flag(elf, symbol.st_shndx, SHF_GROUP);
            let is_copy = is_merged && used.contains(&symbol.st_shndx);
            let is_sole = symbol.st_bind() == sym::STB_GLOBAL && symbol.st_shndx != SHN_COMMON as usize && !is_merged;
            object.defined.push(DefinedSymbol { name, is_visible, is_copy, is_sole });
        } else if symbol.st_bind() != sym::STB_WEAK {
            object.needed.push(name);
        }
    }
    object
}

/// The sections whose global symbols some other section of code or data refers to.
fn sections_in_use(elf: &Elf<'_>) -> FxHashSet<usize> {
    let mut used = FxHashSet::default();
    for (index, relocations) in &elf.shdr_relocs {
        let user = elf.section_headers[*index].sh_info as usize;
        if !has_flag(elf, user, SHF_ALLOC) {
            continue;
        }
        let symbols = relocations.iter().filter_map(|relocation| elf.syms.get(relocation.r_sym));
        let globals = symbols.filter(|symbol| symbol.st_bind() != sym::STB_LOCAL);
        used.extend(globals.map(|symbol| symbol.st_shndx).filter(|section| *section != user));
    }
    used
}

fn has_flag(elf: &Elf<'_>, section: usize, flag: u32) -> bool {
    elf.section_headers.get(section).is_some_and(|header| header.sh_flags & u64::from(flag) != 0)
}

fn macho_object(macho: &MachO<'_>) -> Result<Object, UnreadableObject> {
    /// On a definition, both together mean that the linker may hide it.
    const MAY_BE_HIDDEN: u16 = symbols::N_WEAK_DEF | symbols::N_WEAK_REF;
    let mut object = Object { format: Some(BinaryFormat::MachO), ..Object::default() };
    let used = symbols_in_use(macho)?;
    for (index, entry) in macho.symbols().enumerate() {
        let (name, symbol) = entry?;
        if symbol.is_stab() || !symbol.is_global() {
            continue;
        }
        // A common symbol is undefined, and has its size as its value.
        if !symbol.is_undefined() || symbol.n_value != 0 {
            let is_visible = symbol.n_type & symbols::N_PEXT == 0 && symbol.n_desc & MAY_BE_HIDDEN != MAY_BE_HIDDEN;
            let is_sole = symbol.get_type() == symbols::N_SECT && symbol.n_desc & symbols::N_WEAK_DEF == 0;
            let is_copy = symbol.n_desc & symbols::N_WEAK_DEF != 0 && used.contains(&index);
            object.defined.push(DefinedSymbol { name: name.to_owned(), is_visible, is_copy, is_sole });
        } else if symbol.n_desc & symbols::N_WEAK_REF == 0 {
            object.needed.push(name.to_owned());
        }
    }
    Ok(object)
}

/// The indexes of the symbols that the object's code or data refers to. Tables for unwinding and debugging name all.
fn symbols_in_use(macho: &MachO<'_>) -> Result<FxHashSet<usize>, UnreadableObject> {
    let mut used = FxHashSet::default();
    for (_, relocations, section) in macho.relocations()? {
        if section.flags & S_ATTR_DEBUG != 0 || section.name()? == "__eh_frame" {
            continue;
        }
        for relocation in relocations {
            let relocation = relocation?;
            used.extend(relocation.is_extern().then(|| relocation.r_symbolnum()));
        }
    }
    Ok(used)
}

fn coff_object(coff: &Coff<'_>) -> Object {
    let mut object = Object { format: Some(BinaryFormat::Pe), ..Object::default() };
    let (Some(symbols), Some(strings)) = (&coff.symbols, &coff.strings) else { return object };
    for (_, short_name, symbol) in symbols.iter().filter(|(.., it)| it.storage_class == IMAGE_SYM_CLASS_EXTERNAL) {
        let Some(name) = short_name.or_else(|| symbol.name(strings).ok()).map(str::to_owned) else { continue };
        match usize::try_from(symbol.section_number - 1).ok().and_then(|index| coff.sections.get(index)) {
            Some(section) => {
                // `.weak.` marks the body of a weak function.
                let is_sole = section.characteristics & IMAGE_SCN_LNK_COMDAT == 0 && !name.starts_with('.');
                object.defined.push(DefinedSymbol { name, is_visible: true, is_copy: false, is_sole });
            }
            None => object.needed.push(name),
        }
    }
    object
}
