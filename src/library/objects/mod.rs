//! Object files, loose or in static archives: which global symbols each defines and needs.
//!
//! One object is read at a time, so memory does not grow with an archive's size. `elf/object` and `macho/object`
//! implement [`ObjectFile`]. COFF objects are only listed, since nothing edits them.

pub(super) mod archive;
mod coff;

use std::ops::Range;
use std::path::{Path, PathBuf};

use goblin::pe::header::{COFF_MACHINE_ARM64, COFF_MACHINE_X86_64};

use super::bytes::{Fault, Parsed, part};
use super::elf::ElfObject;
use super::macho::MachOObject;
use super::{Facts, Symbol};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::content::Content;
use crate::format::{BinaryFormat, Floor, FloorKind};

/// GCC defines this, and nothing else, in an object that holds no machine code.
const GCC_LTO_MARK: &str = "__gnu_lto_slim";
/// An object up to this size is read in one go, since it may have thousands of small sections.
const READ_AT_ONCE: u64 = 4 << 20;

/// What a linker needs to know of an object. Names are as the object has them, so with a leading underscore in Mach-O.
#[derive(Default)]
pub(crate) struct Object {
    pub place: ObjectPlace,
    /// `None` for one that is left to link-time optimisation.
    pub format: Option<BinaryFormat>,
    pub defined: Vec<DefinedSymbol>,
    /// Without the weak references, for which a linker takes nothing from an archive.
    pub needed: Vec<String>,
    /// Whether linking it has an effect though nothing calls it: it has an initialiser, or adds to a linker set.
    pub registers_itself: bool,
    /// Its sections whose names are C identifiers. A linker gathers each, and marks it with `__start_` and `__stop_`.
    pub linker_sets: Vec<String>,
}

#[derive(Default)]
pub(crate) struct DefinedSymbol {
    pub name: String,
    /// Its visibility lets a library export it.
    pub is_visible: bool,
    /// It is the object's copy of inline or template code that the object itself uses. A consumer makes its own.
    pub is_copy: bool,
    /// No other object of the same program may define it.
    pub is_sole: bool,
    /// The COMDAT group that it is in, which a linker keeps or drops as a whole.
    pub group: Option<u32>,
}

/// Where an object's bytes are. The file is not held open, since a link may have thousands.
#[derive(Clone, Default)]
pub(crate) struct ObjectPlace {
    pub path: PathBuf,
    range: Range<u64>,
    /// Its own file name.
    pub name: String,
}

/// A parsed object of a format that sdkpack can edit.
pub(super) trait ObjectFile {
    /// All but its place.
    fn outline(&self) -> Parsed<Object>;

    /// Visits each global symbol under its name in the object, and says whether its visibility lets it be exported.
    fn each_global(&self, visit: &mut dyn FnMut(Symbol<'_>, bool));

    fn facts(&self) -> Parsed<Facts>;

    fn floors(&self) -> Parsed<Vec<(FloorKind, Floor)>>;

    /// `is_hidden` tells the global symbols that nothing outside the final link can replace.
    fn hazards(&self, _is_hidden: &dyn Fn(&str) -> bool) -> Parsed<Vec<ObjectHazard>> {
        Ok(Vec::new())
    }

    fn edited(&self, edits: &ObjectEdits<'_>) -> Parsed<Content>;
}

/// What an object does to the link that takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ObjectHazard {
    /// It suits only a program that is loaded at a fixed address.
    FixedAddress,
    /// It suits any program, but no shared library.
    ProgramsOnly,
    ExecutableStack,
}

pub(super) struct ObjectEdits<'a> {
    /// The new name of a global symbol or a linker set, if it gets one.
    pub symbol: &'a dyn Fn(&str) -> Option<NewName>,
    pub linker_set: &'a dyn Fn(&str) -> Option<String>,
    /// What the name of a COMDAT group gains when its symbols become private.
    pub suffix: &'a str,
    /// A symbol to define, by which others can have the linker take this object.
    pub mark: Option<&'a str>,
    /// The marks of the objects that the linker must take along with it.
    pub pulls: &'a [String],
    pub strips_debug_info: bool,
}

pub(super) struct NewName {
    pub name: String,
    pub is_private: bool,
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

impl ObjectPlace {
    pub(super) fn open(&self) -> Parsed<Content> {
        let Range { start, end } = self.range;
        in_memory_if_small(part(&Content::open(&self.path)?, start, end - start, "archive member")?)
    }

    /// Such as `libz.a(crc32.o)`.
    pub(crate) fn shown(&self) -> String {
        if self.range.start == 0 {
            self.path.display().to_string()
        } else {
            format!("{}({})", self.path.display(), self.name)
        }
    }

    fn of_file(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { path: path.to_owned(), range: 0..Content::open(path)?.len(), name })
    }
}

pub(super) fn in_memory_if_small(content: Content) -> Parsed<Content> {
    Ok(if content.len() <= READ_AT_ONCE { content.read(0..READ_AT_ONCE)?.into() } else { content })
}

/// `None` for a file of another format.
pub(super) fn parse(content: Content) -> Parsed<Option<Box<dyn ObjectFile>>> {
    Ok(match content.read(0..4)?[..] {
        [0x7f, b'E', b'L', b'F'] => Some(Box::new(ElfObject::parse(content)?)),
        [0xcf | 0xce, 0xfa, 0xed, 0xfe] => Some(Box::new(MachOObject::parse(content)?)),
        _ => None,
    })
}

/// What a file of a link holds.
enum LinkFile {
    Code(Object),
    /// Only a compiler can tell its symbols.
    Bitcode,
    Other,
}

/// The one object at `path`, or all of an archive's.
pub(crate) fn read(path: &Path) -> Result<Vec<Object>> {
    let whole = ObjectPlace::of_file(path)?;
    let content = Content::open(path)?;
    let Some(members) = archive::members(&content).map_err(|fault| fault.about(&whole.shown()))? else {
        return match link_file(&whole)? {
            LinkFile::Code(object) => Ok(vec![object]),
            LinkFile::Bitcode => Err(needs_lto(&whole)),
            LinkFile::Other => Err(is_no_object(&whole)),
        };
    };
    let mut objects = Vec::new();
    let mut index = None;
    let mut indexed = |position: usize| -> Result<Vec<String>> {
        let index = match &mut index {
            Some(read) => read,
            unread => unread.insert(archive::index(&content).map_err(|fault| fault.about(&whole.shown()))?),
        };
        Ok(std::mem::take(&mut index[position]))
    };
    for (position, member) in members.into_iter().enumerate() {
        let place = match member.range {
            Some(range) => ObjectPlace { path: path.to_owned(), range, name: member.name },
            None => ObjectPlace::of_file(&path.parent().unwrap_or(path).join(&member.name))?,
        };
        match link_file(&place)? {
            LinkFile::Code(object) => objects.push(object),
            LinkFile::Bitcode => objects.push(of_index(place, indexed(position)?)?),
            // An archive may hold other files too, which no linker looks at.
            LinkFile::Other if indexed(position)?.is_empty() => {}
            LinkFile::Other => return Err(is_no_object(&place)),
        }
    }
    Ok(objects)
}

fn link_file(place: &ObjectPlace) -> Result<LinkFile> {
    let classify = || {
        let content = place.open()?;
        let object = match (parse(content.clone())?, &content.read(0..4)?[..]) {
            (Some(file), _) => file.outline()?,
            // LLVM's bitcode, bare and wrapped.
            (None, [b'B', b'C', 0xc0, 0xde] | [0xde, 0xc0, 0x17, 0x0b]) => return Ok(LinkFile::Bitcode),
            // COFF has no magic number, and starts with its machine.
            (None, [low, high, ..])
                if [COFF_MACHINE_X86_64, COFF_MACHINE_ARM64].contains(&u16::from_le_bytes([*low, *high])) =>
            {
                coff::outline(&content)?
            }
            (None, _) => return Ok(LinkFile::Other),
        };
        if object.defined.iter().any(|definition| definition.name == GCC_LTO_MARK) {
            return Ok(LinkFile::Bitcode);
        }
        Ok(LinkFile::Code(Object { place: place.clone(), ..object }))
    };
    classify().map_err(|fault| match fault {
        Fault::NotALibrary(kind) => {
            unreadable(place, &format!("it is {kind}"), "name only 64-bit objects and their archives")
        }
        fault => fault.about(&place.shown()),
    })
}

/// The index tells only names, so each is taken to be visible.
fn of_index(place: ObjectPlace, names: Vec<String>) -> Result<Object> {
    if names.iter().any(|name| name == GCC_LTO_MARK) {
        return Err(needs_lto(&place));
    }
    let definition = |name: String| DefinedSymbol { name, is_visible: true, ..DefinedSymbol::default() };
    Ok(Object { place, defined: names.into_iter().map(definition).collect(), ..Object::default() })
}

fn needs_lto(place: &ObjectPlace) -> Error {
    let reason = "it is compiled for link-time optimisation, and no archive's index lists its symbols";
    unreadable(place, reason, "add -ffat-lto-objects to the compiler's flags, or put its source into a cc_library")
}

fn is_no_object(place: &ObjectPlace) -> Error {
    let fix = "set `library.exports` to \"as-built\", with a cc_binary or a cc_shared_library as the target";
    unreadable(place, "it is no ELF or Mach-O object, and no plain archive of them", fix)
}

fn unreadable(place: &ObjectPlace, reason: &str, fix: &str) -> Error {
    Finding::error(Code::BadLibrary, format!("cannot read the symbols of {}: {reason}", place.shown()))
        .fix(fix)
        .invalid()
}
