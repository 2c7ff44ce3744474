//! Symbol versions, such as `GLIBC_2.27`: those that a library needs of others, and those that it defines.
//!
//! Both tables are linked lists whose entries have lists of their own.

use goblin::elf64::dynamic::{DT_VERDEF, DT_VERDEFNUM, DT_VERNEED, DT_VERNEEDNUM};

use super::file::ElfFile;
use crate::library::bytes::{Fault, Parsed, Strings, record};

/// The loader does without a needed version that has this flag.
const VER_FLG_WEAK: u16 = 2;
/// A longer list comes from damage.
const MAX_ENTRIES: usize = 1 << 10;

#[derive(Default)]
pub(super) struct ElfVersions {
    /// The entries of `.gnu.version_d`.
    pub defined: Vec<SymbolVersion>,
    pub needed: Vec<VersionNeed>,
    /// Where the names of all of these versions are in `.dynstr`.
    pub name_offsets: Vec<u64>,
}

/// An entry of `.gnu.version_r`: one library, and the versions wanted of it.
#[derive(Default)]
pub(super) struct VersionNeed {
    pub library: String,
    /// Where that name is in `.dynstr`.
    pub library_offset: u64,
    /// The file offset of the field that holds `library_offset`.
    pub library_field: u64,
    pub versions: Vec<SymbolVersion>,
}

#[derive(Default)]
pub(super) struct SymbolVersion {
    /// The number by which symbols refer to it.
    pub index: u16,
    pub flags: u16,
    pub name: String,
    pub parents: Vec<String>,
}

impl ElfFile<'_> {
    pub(super) fn versions(&self) -> Parsed<ElfVersions> {
        let mut found = ElfVersions::default();
        let mut strings = Strings::new(&self.strings);
        let mut name_at = |field: u64| -> Parsed<String> {
            let offset = self.u32_at(field)?.into();
            found.name_offsets.push(offset);
            Ok(strings.get(offset)?.into_owned())
        };
        // Elf64_Verdef: version u16, flags u16, index u16, count u16, hash u32, first u32, next u32.
        for version in self.table_entries(DT_VERDEF, DT_VERDEFNUM, 16)? {
            let first = version + u64::from(self.u32_at(version + 12)?);
            // Elf64_Verdaux: name u32, next u32. Its own name comes before those of its parents.
            let mut names = self.linked_list(first, self.u16_at(version + 6)?.into(), 4)?.into_iter().map(&mut name_at);
            let name = names.next().ok_or(Fault::Damaged("version table"))??;
            let (flags, index) = (self.u16_at(version + 2)?, self.u16_at(version + 4)?);
            found.defined.push(SymbolVersion { index, flags, name, parents: names.collect::<Parsed<_>>()? });
        }
        // Elf64_Verneed: version u16, count u16, library u32, first u32, next u32.
        for need in self.table_entries(DT_VERNEED, DT_VERNEEDNUM, 12)? {
            let first = need + u64::from(self.u32_at(need + 8)?);
            let mut versions = Vec::new();
            // Elf64_Vernaux: hash u32, flags u16, index u16, name u32, next u32.
            for version in self.linked_list(first, self.u16_at(need + 2)?.into(), 12)? {
                let (flags, index) = (self.u16_at(version + 4)?, self.u16_at(version + 6)?);
                versions.push(SymbolVersion { index, flags, name: name_at(version + 8)?, parents: Vec::new() });
            }
            let library_offset = self.u32_at(need + 4)?.into();
            let library = Strings::new(&self.strings).get(library_offset)?.into_owned();
            found.needed.push(VersionNeed { library, library_offset, library_field: need + 4, versions });
        }
        Ok(found)
    }

    /// The names of the versions without which the loader refuses the library.
    pub(super) fn required_versions(&self) -> Parsed<Vec<String>> {
        let versions = self.versions()?.needed.into_iter().flat_map(|need| need.versions);
        Ok(versions.filter(|version| version.flags & VER_FLG_WEAK == 0).map(|version| version.name).collect())
    }

    fn table_entries(&self, tag: u64, count_tag: u64, next_field: u64) -> Parsed<Vec<u64>> {
        let Some(first) = self.table(tag)? else { return Ok(Vec::new()) };
        self.linked_list(first, self.tag(count_tag).unwrap_or(0), next_field)
    }

    /// The offsets of at most `count` entries, where each holds the distance to the next at `next_field`.
    fn linked_list(&self, first: u64, count: u64, next_field: u64) -> Parsed<Vec<u64>> {
        let mut offsets = Vec::new();
        let mut offset = first;
        for _ in 0..count {
            if offsets.len() > MAX_ENTRIES {
                return Err(Fault::Damaged("version table"));
            }
            offsets.push(offset);
            match self.u32_at(offset + next_field)? {
                0 => break,
                distance => offset += u64::from(distance),
            }
        }
        Ok(offsets)
    }

    fn u16_at(&self, offset: u64) -> Parsed<u16> {
        record(self.content, offset, "version table")
    }

    fn u32_at(&self, offset: u64) -> Parsed<u32> {
        record(self.content, offset, "version table")
    }
}
