//! Writes a static archive with its index: in GNU's form for ELF, and in BSD's for Mach-O.
//!
//! The members go to a temporary file one by one. ar_archive_writer would need all of them in memory.

use rustc_hash::FxHashSet;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::content::{Content, Spool};
use crate::format::BinaryFormat;
use crate::library::bytes::add_string;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: usize = 60;
/// Apple's linker reads members in place, so they must be aligned so. GNU's form needs only 2.
const ALIGNMENT: usize = 8;

pub(super) struct ArWriter {
    is_bsd: bool,
    members: Spool,
    length: u64,
    taken_names: FxHashSet<String>,
    /// GNU's table of the members' names.
    member_names: Vec<u8>,
    symbol_names: Vec<u8>,
    /// For each symbol: where its name is, and where its member is among the members.
    symbols: Vec<(u32, u64)>,
}

impl ArWriter {
    pub(super) fn new(format: BinaryFormat) -> Self {
        Self {
            is_bsd: format == BinaryFormat::MachO,
            members: Spool::default(),
            length: 0,
            taken_names: FxHashSet::default(),
            member_names: Vec::new(),
            symbol_names: Vec::new(),
            symbols: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, name: &str, object: &Content, defined: &[String]) -> Result<()> {
        for symbol in defined {
            self.symbols.push((add_string(&mut self.symbol_names, symbol), self.length));
        }
        let name = self.unique(name);
        let size = object.len().next_multiple_of(ALIGNMENT as u64);
        let head = if self.is_bsd {
            bsd_header(&name, size)
        } else {
            let head = header(&format!("/{}", self.member_names.len()), size);
            self.member_names.extend(format!("{name}/\n").bytes());
            head
        };
        self.members.write(&head)?;
        object.each_chunk(|chunk| self.members.write(chunk).map(drop))?;
        self.members.write(&[0; ALIGNMENT][..(size - object.len()) as usize])?;
        self.length += head.len() as u64 + size;
        Ok(())
    }

    /// Debuggers and `ar x` tell members apart by name, on file systems that may ignore case.
    fn unique(&mut self, name: &str) -> String {
        let plain = file_name(name).replace(|c: char| c.is_control() || c == '\\', "_");
        let mut name = plain.clone();
        let mut number = self.taken_names.len();
        while !self.taken_names.insert(name.to_lowercase()) {
            name = format!("{number}-{plain}");
            number += 1;
        }
        name
    }

    pub(super) fn finish(mut self) -> Result<Content> {
        self.symbol_names.resize(self.symbol_names.len().next_multiple_of(ALIGNMENT), 0);
        self.member_names.resize(self.member_names.len().next_multiple_of(2), b'\n');
        // The tables' size does not depend on the offsets in them.
        let first_member = self.tables(0).len() as u64;
        if first_member + self.length > u64::from(u32::MAX) {
            let fix = "set `library.symbols` to \"strip\", or build with less debug info";
            return Err(Finding::error(Code::Limit, "the static library would be over 4 GiB").fix(fix).rejected());
        }
        let mut content = Content::from(self.tables(first_member));
        content.append(self.members.finish()?, 1);
        Ok(content)
    }

    /// All that stands before the members.
    fn tables(&self, first_member: u64) -> Vec<u8> {
        let symbols = self.symbols.iter().map(|(name, member)| (*name, (first_member + member) as u32));
        let count = self.symbols.len() as u32;
        if self.is_bsd {
            let entries = symbols.flat_map(|(name, member)| [name, member]);
            let words = [count * 8].into_iter().chain(entries).chain([self.symbol_names.len() as u32]);
            let index: Vec<u8> = words.flat_map(u32::to_le_bytes).chain(self.symbol_names.iter().copied()).collect();
            return [MAGIC, &bsd_header("__.SYMDEF", index.len() as u64), &index].concat();
        }
        let words = [count].into_iter().chain(symbols.map(|(_, member)| member));
        let index: Vec<u8> = words.flat_map(u32::to_be_bytes).chain(self.symbol_names.iter().copied()).collect();
        let names = &self.member_names;
        [MAGIC, &header("/", index.len() as u64), &index, &header("//", names.len() as u64), names].concat()
    }
}

/// The time, the owner and the mode are always the same.
fn header(name: &str, size: u64) -> Vec<u8> {
    format!("{name:16}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n", 0, 0, 0, 644).into_bytes()
}

/// The name follows the header, and is padded so that the member is aligned.
fn bsd_header(name: &str, size: u64) -> Vec<u8> {
    let room = (HEADER_SIZE + name.len() + 1).next_multiple_of(ALIGNMENT) - HEADER_SIZE;
    let mut bytes = header(&format!("#1/{room}"), room as u64 + size);
    bytes.extend(name.bytes());
    bytes.resize(HEADER_SIZE + room, 0);
    bytes
}
