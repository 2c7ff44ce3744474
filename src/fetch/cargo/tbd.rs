//! Writes a text stub (`.tbd`, version 4) for a Mach-O library, whose install name is the library's path.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::store::fields::{Fields, malformed, read_range};

const FAT_MAGIC: u32 = 0xcafe_babe;
const MH_MAGIC_64: u32 = 0xfeed_facf;
const HEADER_SIZE: u64 = 32;
const FAT_ENTRY_SIZE: usize = 20;

const CPU_TYPE_X86_64: u32 = 0x0100_0007;
const CPU_TYPE_ARM64: u32 = 0x0100_000c;
const CPU_SUBTYPE_X86_64_H: u32 = 8;
const CPU_SUBTYPE_ARM64E: u32 = 2;

const LC_ID_DYLIB: u32 = 0xd;
const LC_DYLD_INFO: u32 = 0x22;
const LC_DYLD_INFO_ONLY: u32 = 0x8000_0022;
const LC_DYLD_EXPORTS_TRIE: u32 = 0x8000_0033;

const EXPORT_KIND_BITS: u64 = 3;
const EXPORT_KIND_THREAD_LOCAL: u64 = 1;
const EXPORT_WEAK_DEFINITION: u64 = 4;

/// The library for one architecture.
struct StubSlice {
    /// Such as `arm64-macos`.
    target: &'static str,
    versions: Versions,
    exports: StubExports,
}

/// The loader refuses a library that is older than the one which the program was linked against.
#[derive(Clone, Copy, Default)]
struct Versions {
    current: u32,
    compatibility: u32,
}

#[derive(Default)]
struct StubExports {
    plain: Vec<String>,
    weak: Vec<String>,
    thread_local: Vec<String>,
}

pub(super) fn write(install_name: &Path) -> io::Result<Vec<u8>> {
    let library = &File::open(install_name)?;
    let mut slices = Vec::new();
    for offset in slice_offsets(library)? {
        slices.extend(StubSlice::read(library, offset)?);
    }
    let versions = slices.first().ok_or_else(|| malformed("it is no Mach-O file for x86_64 or arm64"))?.versions;
    let targets: Vec<&str> = slices.iter().map(|slice| slice.target).collect();

    let mut lines = vec![
        "--- !tapi-tbd".to_owned(),
        "tbd-version: 4".to_owned(),
        format!("targets: [ {} ]", targets.join(", ")),
        format!("install-name: {}", quoted(&install_name.to_string_lossy())),
        format!("current-version: {}", dotted(versions.current)),
        format!("compatibility-version: {}", dotted(versions.compatibility)),
        "exports:".to_owned(),
    ];
    for StubSlice { target, exports, .. } in &slices {
        lines.push(format!("  - targets: [ {target} ]"));
        lines.push(format!("    symbols: {}", list(&exports.plain)));
        lines.push(format!("    weak-symbols: {}", list(&exports.weak)));
        lines.push(format!("    thread-local-symbols: {}", list(&exports.thread_local)));
    }
    lines.push("...\n".to_owned());
    Ok(lines.join("\n").into_bytes())
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn list(names: &[String]) -> String {
    let items: Vec<String> = names.iter().map(|name| quoted(name)).collect();
    format!("[ {} ]", items.join(",\n      "))
}

fn dotted(version: u32) -> String {
    format!("{}.{}.{}", version >> 16, (version >> 8) & 0xff, version & 0xff)
}

/// Where each architecture starts in a universal file. A plain file has one, at its start.
fn slice_offsets(library: &File) -> io::Result<Vec<u64>> {
    const OFFSET_AT: usize = 8;
    let start = read_range(library, 0, 8)?;
    let mut header = Fields(&start);
    if header.u32_big_endian()? != FAT_MAGIC {
        return Ok(vec![0]);
    }
    let table = read_range(library, 8, u64::from(header.u32_big_endian()?) * FAT_ENTRY_SIZE as u64)?;
    table
        .chunks_exact(FAT_ENTRY_SIZE)
        .map(|entry| Fields(&entry[OFFSET_AT..]).u32_big_endian().map(u64::from))
        .collect()
}

impl StubSlice {
    /// `None` for an architecture that Rust does not build for.
    fn read(library: &File, start: u64) -> io::Result<Option<Self>> {
        let header = read_range(library, start, HEADER_SIZE)?;
        let mut header = Fields(&header);
        let is_64_bit = header.u32()? == MH_MAGIC_64;
        let Some(target) = target_name(header.u32()?, header.u32()?).filter(|_| is_64_bit) else { return Ok(None) };
        let _file_type = header.u32()?;
        let command_count = header.u32()?;
        let commands = read_range(library, start + HEADER_SIZE, header.u32()?.into())?;

        let read_trie = |place: &mut Fields<'_>| {
            let offset = start + u64::from(place.u32()?);
            StubExports::of_trie(&read_range(library, offset, place.u32()?.into())?)
        };
        let mut commands = Fields(&commands);
        let mut versions = Versions::default();
        let mut exports = StubExports::default();
        for _ in 0..command_count {
            let kind = commands.u32()?;
            let size = commands.u32()? as usize;
            let mut body = Fields(commands.bytes(size.saturating_sub(8))?);
            match kind {
                LC_ID_DYLIB => {
                    let _name_and_time = body.bytes(8)?;
                    versions = Versions { current: body.u32()?, compatibility: body.u32()? };
                }
                LC_DYLD_INFO | LC_DYLD_INFO_ONLY => {
                    let _rebases_and_binds = body.bytes(32)?;
                    exports = read_trie(&mut body)?;
                }
                LC_DYLD_EXPORTS_TRIE => exports = read_trie(&mut body)?,
                _ => {}
            }
        }
        Ok(Some(Self { target, versions, exports }))
    }
}

fn target_name(cpu_type: u32, subtype_and_features: u32) -> Option<&'static str> {
    match (cpu_type, subtype_and_features & 0xff) {
        (CPU_TYPE_X86_64, CPU_SUBTYPE_X86_64_H) => Some("x86_64h-macos"),
        (CPU_TYPE_X86_64, _) => Some("x86_64-macos"),
        (CPU_TYPE_ARM64, CPU_SUBTYPE_ARM64E) => Some("arm64e-macos"),
        (CPU_TYPE_ARM64, _) => Some("arm64-macos"),
        _ => None,
    }
}

/// A node of the export trie, with the name that the edges down to it spell.
struct TrieNode {
    offset: usize,
    name: Vec<u8>,
}

impl StubExports {
    /// A node holds the export of its name, if there is one, and then its edges.
    fn of_trie(trie: &[u8]) -> io::Result<Self> {
        let mut exports = Self::default();
        if trie.is_empty() {
            return Ok(exports);
        }
        let mut is_visited = vec![false; trie.len()];
        let mut unvisited = vec![TrieNode { offset: 0, name: Vec::new() }];
        while let Some(TrieNode { offset, name }) = unvisited.pop() {
            if is_visited.get(offset) != Some(&false) {
                return Err(malformed("its export trie is no tree"));
            }
            is_visited[offset] = true;
            let mut node = Fields(&trie[offset..]);
            let export_size = node.uleb128()? as usize;
            if export_size > 0 {
                exports.add(&name, Fields(node.bytes(export_size)?).uleb128()?);
            }
            for _ in 0..node.u8()? {
                let child_name = [&name, node.c_string()?].concat();
                unvisited.push(TrieNode { offset: node.uleb128()? as usize, name: child_name });
            }
        }
        Ok(exports)
    }

    fn add(&mut self, name: &[u8], flags: u64) {
        let list = if flags & EXPORT_KIND_BITS == EXPORT_KIND_THREAD_LOCAL {
            &mut self.thread_local
        } else if flags & EXPORT_WEAK_DEFINITION != 0 {
            &mut self.weak
        } else {
            &mut self.plain
        };
        list.push(String::from_utf8_lossy(name).into_owned());
    }
}
