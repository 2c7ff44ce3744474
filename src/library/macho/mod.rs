//! 64-bit Mach-O, thin or universal.

mod edit;
mod sign;
pub(super) mod tools;

use goblin::mach::constants::cputype::{CPU_TYPE_ARM64, CPU_TYPE_X86_64};
use goblin::mach::header::{Header64, MH_BUNDLE, MH_DYLIB, MH_EXECUTE, MH_MAGIC_64, MH_OBJECT};
use goblin::mach::load_command::*;
use goblin::mach::symbols::{N_EXT, N_OSO, N_PEXT, N_STAB, N_TYPE, N_UNDF, N_WEAK_DEF, N_WEAK_REF, Nlist64};

pub(super) use self::edit::edit;
use super::bytes::{Fault, Parsed, Strings, decode, part, read, record, records, until_nul};
use super::{Facts, Symbol};
use crate::content::Content;
use crate::format::Arch;

const HEADER_SIZE: u64 = 32;
const FAT_MAGIC: u32 = 0xcafe_babe;
const FAT_MAGIC_64: u32 = 0xcafe_babf;
/// In the order of their ordinals.
const LOADS_DYLIB: [u32; 5] =
    [LC_LOAD_DYLIB, LC_LOAD_WEAK_DYLIB, LC_REEXPORT_DYLIB, LC_LOAD_UPWARD_DYLIB, LC_LAZY_LOAD_DYLIB];

/// One architecture's part of a file.
pub(super) struct Slice {
    content: Content,
    header: Header64,
    commands: Vec<Command>,
    /// The power of two that it is aligned to, in a universal file.
    fat_alignment: Option<u32>,
}

#[derive(Clone)]
struct Command {
    kind: u32,
    /// All of it, from `cmd` on.
    bytes: Vec<u8>,
}

impl Command {
    /// The path in a dylib or rpath command.
    fn path(&self) -> Parsed<String> {
        let start: u32 = decode(&self.bytes, 8, "load command")?;
        Ok(until_nul(self.bytes.get(start as usize..).filter(|_| start >= 12).ok_or(Fault::Damaged("load command"))?)
            .into_owned())
    }
}

pub(super) fn slices(content: &Content) -> Parsed<Vec<Slice>> {
    let big_endian = |bytes: &[u8]| bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    let start = read(content, 0, 8, "Mach-O header")?;
    let (width, entry_size) = match big_endian(&start[..4]) as u32 {
        FAT_MAGIC => (4, 20),
        FAT_MAGIC_64 => (8, 32),
        _ => return Ok(vec![Slice::parse(content.clone(), None)?]),
    };
    let count = Some(big_endian(&start[4..]))
        .filter(|count| (1..=8).contains(count))
        .ok_or(Fault::Damaged("universal header"))?;
    let slice = |entry: &[u8]| {
        let (offset, size) = (big_endian(&entry[8..][..width]), big_endian(&entry[8 + width..][..width]));
        let alignment = Some(big_endian(&entry[8 + 2 * width..][..4]) as u32).filter(|power| *power <= 16);
        Slice::parse(
            part(content, offset, size, "slice, which reaches past the end of the file")?,
            Some(alignment.ok_or(Fault::Damaged("universal header"))?),
        )
    };
    read(content, 8, count * entry_size, "universal header")?.chunks_exact(entry_size as usize).map(slice).collect()
}

impl Slice {
    fn parse(content: Content, fat_alignment: Option<u32>) -> Parsed<Self> {
        if read(&content, 0, 8, "Mach-O header")? == b"!<arch>\n" {
            return Err(Fault::NotALibrary("a static archive"));
        }
        let header: Header64 = record(&content, 0, "Mach-O header")?;
        match (header.magic, header.filetype) {
            (MH_MAGIC_64, MH_DYLIB | MH_BUNDLE) => {}
            (MH_MAGIC_64, MH_EXECUTE) => return Err(Fault::NotALibrary("an executable")),
            (MH_MAGIC_64, MH_OBJECT) => return Err(Fault::NotALibrary("an object file")),
            (MH_MAGIC_64, _) => return Err(Fault::NotALibrary("a Mach-O file of another kind")),
            _ => return Err(Fault::NotALibrary("a 32-bit or big-endian Mach-O file")),
        }
        let bytes = read(&content, HEADER_SIZE, header.sizeofcmds.into(), "load commands")?;
        let (mut commands, mut rest) = (Vec::new(), &bytes[..]);
        for _ in 0..header.ncmds {
            let (kind, size): (u32, u32) = (decode(rest, 0, "load command")?, decode(rest, 4, "load command")?);
            let (command, after) =
                rest.split_at_checked(size as usize).filter(|_| size >= 8).ok_or(Fault::Damaged("load command"))?;
            commands.push(Command { kind, bytes: command.to_vec() });
            rest = after;
        }
        let slice = Self { content, header, commands, fat_alignment };
        for (segment, _) in slice.segments()? {
            part(&slice.content, segment.fileoff, segment.filesize, "segment, which reaches past the end of the file")?;
        }
        Ok(slice)
    }

    fn all(&self, kinds: &[u32]) -> impl Iterator<Item = &Command> {
        self.commands.iter().filter(|command| kinds.contains(&command.kind))
    }

    fn paths(&self, kinds: &[u32]) -> Parsed<Vec<String>> {
        self.all(kinds).map(Command::path).collect()
    }

    fn segments(&self) -> Parsed<Vec<(SegmentCommand64, Vec<Section64>)>> {
        let segment = |command: &Command| {
            let segment: SegmentCommand64 = decode(&command.bytes, 0, "segment")?;
            let sections = (0..segment.nsects as usize).map(|index| decode(&command.bytes, 72 + 80 * index, "section"));
            Ok((segment, sections.collect::<Parsed<_>>()?))
        };
        self.all(&[LC_SEGMENT_64]).map(segment).collect()
    }

    /// The symbols, and their string table.
    fn symbols(&self) -> Parsed<(Vec<Nlist64>, Content)> {
        let Some(command) = self.all(&[LC_SYMTAB]).next() else { return Ok(Default::default()) };
        let table: SymtabCommand = decode(&command.bytes, 0, "symbol table")?;
        let names = part(&self.content, table.stroff.into(), table.strsize.into(), "string table")?;
        Ok((records(&self.content, table.symoff.into(), table.nsyms.into(), "symbol table")?, names))
    }

    fn oldest_macos(&self) -> Parsed<Option<u32>> {
        let Some(command) = self.all(&[LC_BUILD_VERSION, LC_VERSION_MIN_MACOSX]).next() else { return Ok(None) };
        if command.kind == LC_BUILD_VERSION && decode::<u32>(&command.bytes, 8, "build version")? != PLATFORM_MACOS {
            return Err(Fault::NotALibrary("a Mach-O file for a system other than macOS"));
        }
        decode(&command.bytes, if command.kind == LC_BUILD_VERSION { 12 } else { 8 }, "build version").map(Some)
    }
}

/// What all slices say together.
pub(super) fn facts(content: &Content) -> Parsed<Facts> {
    let mut facts = Facts { is_macho: true, ..Facts::default() };
    let mut oldest = None;
    for (index, slice) in slices(content)?.iter().enumerate() {
        facts.archs.push(match slice.header.cputype {
            CPU_TYPE_ARM64 => Arch::Aarch64,
            CPU_TYPE_X86_64 => Arch::X86_64,
            _ => return Err(Fault::NotALibrary("a Mach-O file for an unknown processor")),
        });
        let (soname, runpath) = (slice.paths(&[LC_ID_DYLIB])?.pop(), slice.paths(&[LC_RPATH])?);
        let unsigned = slice.header.cputype == CPU_TYPE_ARM64 && slice.all(&[LC_CODE_SIGNATURE]).next().is_none();
        facts.outdated |= unsigned || (index > 0 && (soname != facts.soname || runpath != facts.runpath));
        (facts.soname, facts.runpath, facts.is_bundle) = (soname, runpath, slice.header.filetype == MH_BUNDLE);
        for needed in slice.paths(&LOADS_DYLIB)? {
            if !facts.needed.contains(&needed) {
                facts.needed.push(needed);
            }
        }
        oldest = oldest.max(slice.oldest_macos()?);
        let (symbols, _) = slice.symbols()?;
        facts.symbol_table |= symbols.iter().any(|symbol| symbol.n_type & (N_EXT | N_STAB) == 0);
        facts.debug_map |= symbols.iter().any(|symbol| symbol.n_type == N_OSO);
        facts.debug_info |= slice.segments()?.iter().any(|(segment, _)| until_nul(&segment.segname) == "__DWARF");
    }
    facts.macos = oldest.map(|packed| match packed & 0xff {
        0 => format!("{}.{}", packed >> 16, packed >> 8 & 0xff),
        patch => format!("{}.{}.{patch}", packed >> 16, packed >> 8 & 0xff),
    });
    Ok(facts)
}

/// A universal file gives each symbol once per slice.
pub(super) fn each_symbol(content: &Content, imports_only: bool, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()> {
    for (index, slice) in slices(content)?.iter().enumerate() {
        let dylibs = slice.paths(&LOADS_DYLIB)?;
        let (mut symbols, names) = slice.symbols()?;
        symbols.retain(|symbol| symbol.n_type & (N_STAB | N_PEXT | N_EXT) == N_EXT);
        symbols.retain(|symbol| !imports_only || symbol.n_type & N_TYPE == N_UNDF);
        symbols.sort_by_key(|symbol| symbol.n_strx);
        let mut strings = Strings::new(&names);
        for symbol in symbols {
            let name = strings.get(symbol.n_strx.into())?;
            let defined = symbol.n_type & N_TYPE != N_UNDF;
            let ordinal = usize::from(symbol.n_desc >> 8).checked_sub(1).filter(|_| !defined);
            // C names start with an underscore. Those without, such as `dyld_stub_binder`, are the linker's own.
            if let Some(name) = name.strip_prefix('_') {
                let weak = symbol.n_desc & if defined { N_WEAK_DEF } else { N_WEAK_REF } != 0;
                visit(Symbol {
                    name,
                    defined,
                    weak,
                    from: ordinal.and_then(|ordinal| dylibs.get(ordinal)).map(String::as_str),
                    version: None,
                    slice: index,
                });
            }
        }
    }
    Ok(())
}
