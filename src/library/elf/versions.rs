//! Symbol versions, such as `GLIBC_2.27`: those that a library needs of others, and those that it defines.
//!
//! Both tables are linked lists whose entries have lists of their own. Names are offsets into `.dynstr`.

use goblin::elf64::dynamic::{DT_VERDEF, DT_VERDEFNUM, DT_VERNEED, DT_VERNEEDNUM};

use super::file::ElfFile;
use crate::library::bytes::{Fault, Parsed, Strings, record};

/// The loader does without a needed version that has this flag.
const VER_FLG_WEAK: u16 = 2;
/// A longer list comes from damage.
const MAX_ENTRIES: usize = 1 << 10;

/// An entry of `.gnu.version_r`: one library, and the versions wanted of it.
pub(super) struct VersionNeed {
    pub library: u32,
    /// The file offset of the field that holds `library`.
    pub library_field: u64,
    pub versions: Vec<NeededVersion>,
}

pub(super) struct NeededVersion {
    /// The number by which symbols refer to it.
    pub index: u16,
    pub name: u32,
    pub flags: u16,
}

/// An entry of `.gnu.version_d`.
pub(super) struct DefinedVersion {
    pub index: u16,
    pub flags: u16,
    /// Its own name, and then those of its parents.
    pub names: Vec<u32>,
}

impl ElfFile<'_> {
    pub(super) fn version_needs(&self) -> Parsed<Vec<VersionNeed>> {
        let Some(first) = self.table(DT_VERNEED)? else { return Ok(Vec::new()) };
        let mut needs = Vec::new();
        // Elf64_Verneed: version u16, count u16, library u32, first u32, next u32.
        for need in self.linked_list(first, self.tag(DT_VERNEEDNUM).unwrap_or(0), 12)? {
            let first = need + u64::from(self.u32_at(need + 8)?);
            let mut versions = Vec::new();
            // Elf64_Vernaux: hash u32, flags u16, index u16, name u32, next u32.
            for version in self.linked_list(first, self.u16_at(need + 2)?.into(), 12)? {
                versions.push(NeededVersion {
                    flags: self.u16_at(version + 4)?,
                    index: self.u16_at(version + 6)?,
                    name: self.u32_at(version + 8)?,
                });
            }
            needs.push(VersionNeed { library: self.u32_at(need + 4)?, library_field: need + 4, versions });
        }
        Ok(needs)
    }

    /// The names of the versions without which the loader refuses the library.
    pub(super) fn required_versions(&self) -> Parsed<Vec<String>> {
        let mut strings = Strings::new(&self.strings);
        let versions = self.version_needs()?.into_iter().flat_map(|need| need.versions);
        let required = versions.filter(|version| version.flags & VER_FLG_WEAK == 0);
        required.map(|version| Ok(strings.get(version.name.into())?.into_owned())).collect()
    }

    pub(super) fn defined_versions(&self) -> Parsed<Vec<DefinedVersion>> {
        let Some(first) = self.table(DT_VERDEF)? else { return Ok(Vec::new()) };
        let mut versions = Vec::new();
        // Elf64_Verdef: version u16, flags u16, index u16, count u16, hash u32, first u32, next u32.
        for version in self.linked_list(first, self.tag(DT_VERDEFNUM).unwrap_or(0), 16)? {
            let first = version + u64::from(self.u32_at(version + 12)?);
            // Elf64_Verdaux: name u32, next u32.
            let entries = self.linked_list(first, self.u16_at(version + 6)?.into(), 4)?;
            let names = entries.into_iter().map(|entry| self.u32_at(entry)).collect::<Parsed<_>>()?;
            versions.push(DefinedVersion { flags: self.u16_at(version + 2)?, index: self.u16_at(version + 4)?, names });
        }
        Ok(versions)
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
