//! Reads which global symbols each object of a link defines and needs, from object files and static archives.

use std::path::Path;

use goblin::archive::{self, Archive};
use goblin::elf::section_header::{SHF_ALLOC, SHF_GROUP, SHN_UNDEF};
use goblin::elf::{Elf, sym};
use goblin::mach::{MachO, symbols};
use rustc_hash::FxHashSet;

use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::format::BinaryFormat;

/// GCC defines this, and nothing else, in an object that holds no machine code.
const GCC_LTO_MARK: &str = "__gnu_lto_slim";

/// Names are as the object has them, so with a leading underscore in Mach-O.
#[derive(Default)]
pub(super) struct Object {
    /// `None` for one that is left to link-time optimisation.
    pub format: Option<BinaryFormat>,
    pub defined: Vec<Definition>,
    /// Without the weak references, for which a linker takes nothing from an archive.
    pub needed: Vec<String>,
}

pub(super) struct Definition {
    pub name: String,
    /// Its visibility lets a library export it.
    pub is_visible: bool,
    /// It is the object's copy of inline or template code that the object itself uses. A consumer makes its own.
    pub is_copy: bool,
}

/// Why a file's symbols cannot be read.
enum Unreadable {
    NeedsLto,
    UnknownFormat,
    Damaged(goblin::error::Error),
}

impl From<goblin::error::Error> for Unreadable {
    fn from(error: goblin::error::Error) -> Self {
        Self::Damaged(error)
    }
}

/// The one object at `path`, or all of an archive's.
pub(super) fn read(path: &Path) -> Result<Vec<Object>> {
    let bytes = std::fs::read(path).context("read", path)?;
    let objects =
        if bytes.starts_with(archive::MAGIC) { members(&bytes) } else { object(&bytes).map(|only| vec![only]) };
    objects.map_err(|unreadable| {
        let as_built = "set `library.exports` to \"as-built\", with a cc_binary or a cc_shared_library as the target";
        let (reason, fix) = match unreadable {
            Unreadable::NeedsLto => (
                "it is compiled for link-time optimisation, and no archive's index lists its symbols".to_owned(),
                "add -ffat-lto-objects to the compiler's flags, or put its source into a cc_library",
            ),
            Unreadable::UnknownFormat => {
                ("it is no ELF or Mach-O object, and no plain archive of them".to_owned(), as_built)
            }
            Unreadable::Damaged(error) => (error.to_string(), as_built),
        };
        Finding::error(Code::BadLibrary, format!("cannot choose exports from {}: {reason}", path.display()))
            .fix(fix)
            .invalid()
    })
}

fn members(bytes: &[u8]) -> Result<Vec<Object>, Unreadable> {
    let mut objects = Vec::new();
    for (_, member, indexed) in Archive::parse(bytes)?.summarize() {
        let contents = bytes.get(member.offset as usize..).and_then(|rest| rest.get(..member.size()));
        match object(contents.unwrap_or_default()) {
            Ok(object) => objects.push(object),
            Err(Unreadable::NeedsLto) if !indexed.contains(&GCC_LTO_MARK) => objects.push(of_index(&indexed)),
            // An archive may hold other files too, which no linker looks at.
            Err(Unreadable::UnknownFormat) if indexed.is_empty() => {}
            Err(unreadable) => return Err(unreadable),
        }
    }
    Ok(objects)
}

/// The index tells only names, so each is taken to be visible.
fn of_index(names: &[&str]) -> Object {
    let definition = |name: &&str| Definition { name: name.to_string(), is_visible: true, is_copy: false };
    Object { defined: names.iter().map(definition).collect(), ..Object::default() }
}

fn object(bytes: &[u8]) -> Result<Object, Unreadable> {
    let object = match bytes {
        [0x7f, b'E', b'L', b'F', ..] => elf_object(&Elf::parse(bytes)?),
        [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] => macho_object(&MachO::parse(bytes, 0)?)?,
        // LLVM's bitcode, bare and wrapped.
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => return Err(Unreadable::NeedsLto),
        _ => return Err(Unreadable::UnknownFormat),
    };
    if object.defined.iter().any(|definition| definition.name == GCC_LTO_MARK) {
        return Err(Unreadable::NeedsLto);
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
            let is_copy = has_flag(elf, symbol.st_shndx, SHF_GROUP) && used.contains(&symbol.st_shndx);
            object.defined.push(Definition { name, is_visible, is_copy });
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

fn macho_object(macho: &MachO<'_>) -> Result<Object, Unreadable> {
    /// On a definition, both together mean that the linker may hide it.
    const MAY_BE_HIDDEN: u16 = symbols::N_WEAK_DEF | symbols::N_WEAK_REF;
    let mut object = Object { format: Some(BinaryFormat::MachO), ..Object::default() };
    for entry in macho.symbols() {
        let (name, symbol) = entry?;
        if symbol.is_stab() || !symbol.is_global() {
            continue;
        }
        // A common symbol is undefined, and has its size as its value.
        if !symbol.is_undefined() || symbol.n_value != 0 {
            let is_visible = symbol.n_type & symbols::N_PEXT == 0 && symbol.n_desc & MAY_BE_HIDDEN != MAY_BE_HIDDEN;
            object.defined.push(Definition { name: name.to_owned(), is_visible, is_copy: false });
        } else if symbol.n_desc & symbols::N_WEAK_REF == 0 {
            object.needed.push(name.to_owned());
        }
    }
    Ok(object)
}
