//! The headers of a Mach-O library. A file is one slice or, if it is universal, one for each architecture.
//! A slice is a header, a list of load commands, and the segments that those describe.

use goblin::mach::constants::cputype::CPU_TYPE_ARM64;
use goblin::mach::header::{Header64, MH_BUNDLE, MH_DYLIB, MH_EXECUTE, MH_MAGIC_64, MH_OBJECT};
use goblin::mach::load_command::*;

use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, decode, part, read, record, until_nul};

pub(super) const HEADER_SIZE: u64 = 32;
pub(super) const FAT_MAGIC: u32 = 0xcafe_babe;
pub(super) const FAT_MAGIC_64: u32 = 0xcafe_babf;
/// The commands that name a needed library. Imports refer to them by their position among these, from 1.
pub(super) const LOADS_DYLIB: [u32; 5] =
    [LC_LOAD_DYLIB, LC_LOAD_WEAK_DYLIB, LC_REEXPORT_DYLIB, LC_LOAD_UPWARD_DYLIB, LC_LAZY_LOAD_DYLIB];
const MAX_SLICES: u64 = 8;
const MAX_ALIGNMENT_BITS: u64 = 16;

/// One architecture's part of a file.
pub(super) struct MachOSlice {
    pub content: Content,
    pub header: Header64,
    pub commands: Vec<LoadCommand>,
    pub segments: Vec<Segment>,
    pub install_name: Option<String>,
    pub needed: Vec<String>,
    pub runpath: Vec<String>,
    /// In a universal file, it starts at a multiple of two to this power.
    pub alignment_bits: Option<u32>,
}

pub(super) struct Segment {
    pub header: SegmentCommand64,
    pub sections: Vec<Section64>,
}

#[derive(Clone)]
pub(super) struct LoadCommand {
    pub kind: u32,
    /// All of it, with the kind and the size that it starts with.
    pub bytes: Vec<u8>,
}

pub(super) fn slices(content: &Content) -> Parsed<Vec<MachOSlice>> {
    let start = read(content, 0, 8, "Mach-O header")?;
    // An entry is the processor in 8 bytes, then offset and size of this width, then the alignment.
    let (width, entry_size) = match big_endian(&start[..4]) as u32 {
        FAT_MAGIC => (4, 20),
        FAT_MAGIC_64 => (8, 32),
        _ => return Ok(vec![MachOSlice::parse(content.clone(), None)?]),
    };
    let count = big_endian(&start[4..]);
    if !(1..=MAX_SLICES).contains(&count) {
        return Err(Fault::Damaged("universal header"));
    }
    let mut slices = Vec::new();
    for entry in read(content, 8, count * entry_size, "universal header")?.chunks_exact(entry_size as usize) {
        let offset = big_endian(&entry[8..][..width]);
        let size = big_endian(&entry[8 + width..][..width]);
        let alignment_bits = big_endian(&entry[8 + 2 * width..][..4]);
        if alignment_bits > MAX_ALIGNMENT_BITS {
            return Err(Fault::Damaged("universal header"));
        }
        let bytes = part(content, offset, size, "slice, which reaches past the end of the file")?;
        slices.push(MachOSlice::parse(bytes, Some(alignment_bits as u32))?);
    }
    Ok(slices)
}

pub(super) fn any_slice(content: &Content, test: impl Fn(&MachOSlice) -> Parsed<bool>) -> Parsed<bool> {
    slices(content)?.iter().try_fold(false, |found, slice| Ok(found || test(slice)?))
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

impl MachOSlice {
    fn parse(content: Content, alignment_bits: Option<u32>) -> Parsed<Self> {
        Self::with_header(read_header(&content)?, content, alignment_bits)
    }

    pub(super) fn of_object(content: Content) -> Parsed<Self> {
        match record::<Header64>(&content, 0, "Mach-O header")? {
            header if (header.magic, header.filetype) == (MH_MAGIC_64, MH_OBJECT) => {
                Self::with_header(header, content, None)
            }
            _ => Err(Fault::Damaged("header for a 64-bit Mach-O object")),
        }
    }

    fn with_header(header: Header64, content: Content, alignment_bits: Option<u32>) -> Parsed<Self> {
        let commands = read_commands(&content, &header)?;
        let of_kinds = |kinds: &'static [u32]| commands.iter().filter(|command| kinds.contains(&command.kind));
        let paths = |kinds| of_kinds(kinds).map(LoadCommand::path).collect::<Parsed<Vec<String>>>();
        let segments = of_kinds(&[LC_SEGMENT_64]).map(|command| Segment::parse(command, &content));
        Ok(Self {
            segments: segments.collect::<Parsed<_>>()?,
            install_name: paths(&[LC_ID_DYLIB])?.pop(),
            needed: paths(&LOADS_DYLIB)?,
            runpath: paths(&[LC_RPATH])?,
            content,
            header,
            commands,
            alignment_bits,
        })
    }

    pub(super) fn command(&self, kind: u32) -> Option<&LoadCommand> {
        self.commands.iter().find(|command| command.kind == kind)
    }

    pub(super) fn segment(&self, name: &str) -> Option<&SegmentCommand64> {
        self.segments.iter().map(|segment| &segment.header).find(|header| until_nul(&header.segname) == name)
    }

    /// Symbols refer to sections by their position among these, from 1.
    pub(super) fn sections(&self) -> impl Iterator<Item = &Section64> {
        self.segments.iter().flat_map(|segment| &segment.sections)
    }

    /// Apple calls this a bundle. It has no install name, and cannot be linked.
    pub(super) fn is_plugin(&self) -> bool {
        self.header.filetype == MH_BUNDLE
    }

    pub(super) fn is_program(&self) -> bool {
        self.header.filetype == MH_EXECUTE
    }

    /// Where the signature is.
    pub(super) fn signature(&self) -> Parsed<Option<LinkeditDataCommand>> {
        self.command(LC_CODE_SIGNATURE).map(|command| decode(&command.bytes, 0, "code signature")).transpose()
    }

    /// Only arm64 insists on a signature.
    pub(super) fn lacks_signature(&self) -> bool {
        self.header.cputype == CPU_TYPE_ARM64 && self.command(LC_CODE_SIGNATURE).is_none()
    }
}

fn read_header(content: &Content) -> Parsed<Header64> {
    if read(content, 0, 8, "Mach-O header")? == b"!<arch>\n" {
        return Err(Fault::NotALibrary("a static archive"));
    }
    let header: Header64 = record(content, 0, "Mach-O header")?;
    match (header.magic, header.filetype) {
        (MH_MAGIC_64, MH_DYLIB | MH_BUNDLE | MH_EXECUTE) => Ok(header),
        (MH_MAGIC_64, MH_OBJECT) => Err(Fault::NotALibrary("an object file")),
        (MH_MAGIC_64, _) => Err(Fault::NotALibrary("a Mach-O file of another kind")),
        _ => Err(Fault::NotALibrary("a 32-bit or big-endian Mach-O file")),
    }
}

fn read_commands(content: &Content, header: &Header64) -> Parsed<Vec<LoadCommand>> {
    let bytes = read(content, HEADER_SIZE, header.sizeofcmds.into(), "load commands")?;
    let mut commands = Vec::new();
    let mut rest = &bytes[..];
    for _ in 0..header.ncmds {
        let LoadCommandHeader { cmd, cmdsize } = decode(rest, 0, "load command")?;
        let size = cmdsize as usize;
        if !(8..=rest.len()).contains(&size) {
            return Err(Fault::Damaged("load command"));
        }
        commands.push(LoadCommand { kind: cmd, bytes: rest[..size].to_vec() });
        rest = &rest[size..];
    }
    Ok(commands)
}

impl Segment {
    fn parse(command: &LoadCommand, content: &Content) -> Parsed<Self> {
        let header: SegmentCommand64 = decode(&command.bytes, 0, "segment")?;
        part(content, header.fileoff, header.filesize, "segment, which reaches past the end of the file")?;
        let section = |index| decode(&command.bytes, SIZEOF_SEGMENT_COMMAND_64 + SIZEOF_SECTION_64 * index, "section");
        let sections = (0..header.nsects as usize).map(section).collect::<Parsed<_>>()?;
        Ok(Self { header, sections })
    }
}

impl LoadCommand {
    /// Where the path starts in a dylib or rpath command. The first field says so, and the path follows all fields.
    pub(super) fn path_start(&self) -> Parsed<usize> {
        let start = decode::<u32>(&self.bytes, 8, "load command")? as usize;
        if (12..=self.bytes.len()).contains(&start) { Ok(start) } else { Err(Fault::Damaged("load command")) }
    }

    pub(super) fn path(&self) -> Parsed<String> {
        Ok(until_nul(&self.bytes[self.path_start()?..]).into_owned())
    }
}
