//! What an ELF library says of itself.

use goblin::elf::header::{EM_AARCH64, EM_PPC64, EM_RISCV, EM_X86_64};
use goblin::elf::reloc::R_AARCH64_TLS_TPREL;
use goblin::elf64::dynamic::*;
use goblin::elf64::program_header::{PF_X, PT_GNU_STACK};
use goblin::elf64::section_header::{SHF_COMPRESSED, SHT_SYMTAB, SectionHeader};
use goblin::elf64::sym::{STB_LOCAL, STB_WEAK, Sym};
use rustc_hash::FxHashMap;

use super::{DT_RELR, Elf, extent, has_bytes};
use crate::format::{Arch, Libc};
use crate::library::bytes::{Fault, Parsed, Strings, part, records, until_nul};
use crate::library::{Facts, Symbol};

impl Elf<'_> {
    pub(in crate::library) fn facts(&self) -> Parsed<Facts> {
        let arch = match self.header.e_machine {
            EM_X86_64 => Arch::X86_64,
            EM_AARCH64 => Arch::Aarch64,
            EM_RISCV => Arch::Riscv64,
            EM_PPC64 => Arch::Powerpc64le,
            _ => return Err(Fault::NotALibrary("an ELF file for an unknown processor")),
        };
        let mut strings = Strings::new(&self.strings);
        let mut texts = |kind: u64| -> Parsed<Vec<String>> {
            self.tags
                .iter()
                .filter(|tag| tag.d_tag == kind)
                .map(|tag| Ok(strings.get(tag.d_val)?.into_owned()))
                .collect()
        };
        let (needed, soname, old_runpath) = (texts(DT_NEEDED)?, texts(DT_SONAME)?.pop(), texts(DT_RPATH)?);
        let runpath = texts(DT_RUNPATH)?.pop().or(old_runpath.last().cloned());
        let mut versions = Vec::new();
        for version in self.version_needs()?.iter().flat_map(|need| &need.versions).filter(|version| !version.weak) {
            versions.push(strings.get(version.name.into())?.into_owned());
        }
        let is_musl = needed
            .iter()
            .any(|name| name == "libc.so" || name.starts_with("libc.musl-") || name.starts_with("ld-musl-"));
        let is_glibc = needed.iter().any(|name| name == "libc.so.6" || name == "libm.so.6")
            || versions.iter().any(|v| v.starts_with("GLIBC"));
        // lld leaves this need out unless it is told to add it, and an older glibc then crashes.
        if !is_musl && self.tag(DT_RELR).is_some() {
            versions.push("GLIBC_ABI_DT_RELR".to_owned());
        }

        let names = self.section_names()?;
        let named = |name: &str| {
            self.sections.iter().zip(&names).find(|(section, own)| *own == name && has_bytes(section)).map(|(s, _)| s)
        };
        let comment = named(".comment")
            .map(|comment| self.content.slice(extent(comment)).read(0..4096))
            .transpose()?
            .unwrap_or_default();
        let flags = self.tag(DT_FLAGS).unwrap_or(0);
        let stack = self.segments.iter().find(|segment| segment.p_type == PT_GNU_STACK);
        Ok(Facts {
            archs: vec![arch],
            libc: if is_musl { Some(Libc::Musl) } else { is_glibc.then_some(Libc::Gnu) },
            soname,
            needed,
            runpath: runpath.iter().flat_map(|list| list.split(':')).map(str::to_owned).collect(),
            outdated: !old_runpath.is_empty(),
            versions,
            executable_stack: stack.map_or(arch == Arch::X86_64, |stack| stack.p_flags & PF_X != 0),
            text_relocations: flags & DF_TEXTREL != 0 || self.tag(DT_TEXTREL).is_some(),
            static_tls: flags & DF_STATIC_TLS != 0
                || (arch == Arch::Aarch64 && self.has_relocation(R_AARCH64_TLS_TPREL)?),
            split_dwarf: named(".debug_info")
                .map_or(Ok(false), |units| self.has_skeleton(units, named(".debug_addr").is_some()))?,
            alignment: self.loads().map(|segment| segment.p_align).min(),
            symbol_table: self.sections.iter().any(|section| section.sh_type == SHT_SYMTAB),
            debug_info: [".debug_info", ".zdebug_info", ".debug_line"].into_iter().any(|name| named(name).is_some()),
            compilers: comment
                .split(|byte| *byte == 0)
                .filter(|text| !text.is_empty())
                .map(|text| until_nul(text).into_owned())
                .collect(),
            ..Facts::default()
        })
    }

    /// GNU ld marks static TLS on x86-64 only, so elsewhere the relocations must tell.
    fn has_relocation(&self, kind: u32) -> Parsed<bool> {
        const ENTRY: u64 = 24;
        let Some(start) = self.table(DT_RELA)? else { return Ok(false) };
        let table = part(self.content, start, self.tag(DT_RELASZ).unwrap_or(0), "relocation table")?;
        for at in (0..table.len()).step_by((ENTRY << 14) as usize) {
            if table
                .read(at..at + (ENTRY << 14))?
                .chunks_exact(ENTRY as usize)
                .any(|entry| entry[8..12] == kind.to_le_bytes())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether one of the first units is a skeleton. Before DWARF 5, only those come with `.debug_addr`.
    fn has_skeleton(&self, units: &SectionHeader, has_addresses: bool) -> Parsed<bool> {
        const SKELETON: u8 = 4;
        let (units, is_compressed) =
            (self.content.slice(extent(units)), units.sh_flags & u64::from(SHF_COMPRESSED) != 0);
        let (mut at, mut all_before_5) = (0, true);
        for _ in (0..256).take_while(|_| !is_compressed) {
            let [a, b, c, d, version, _, kind] = units.read(at..at + 7)?[..] else { break };
            if version == 5 && kind == SKELETON {
                return Ok(true);
            }
            (at, all_before_5) = (at + 4 + u64::from(u32::from_le_bytes([a, b, c, d])), all_before_5 && version < 5);
        }
        Ok(has_addresses && all_before_5 && at >= units.len())
    }

    pub(in crate::library) fn each_symbol(&self, imports_only: bool, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()> {
        let mut strings = Strings::new(&self.strings);
        // By index: a version's name, and the library that it is needed from.
        let mut versions: FxHashMap<u16, (String, Option<String>)> = FxHashMap::default();
        for need in self.version_needs()? {
            for version in need.versions {
                let (name, from) =
                    (strings.get(version.name.into())?.into_owned(), strings.get(need.file.into())?.into_owned());
                versions.insert(version.index, (name, Some(from)));
            }
        }
        // Index 1 is the library's own name, which stands for no version.
        for (index, names) in
            self.defined_versions()?.into_iter().filter(|(index, names)| *index > 1 && !names.is_empty())
        {
            versions.insert(index, (strings.get(names[0].into())?.into_owned(), None));
        }
        let symbols = self.symbols()?;
        let version_indexes: Vec<u16> = match self.table(DT_VERSYM)? {
            Some(offset) => records(self.content, offset, symbols.len() as u64, "version table")?,
            None => Vec::new(),
        };
        let is_wanted = |symbol: &Sym| {
            symbol.st_info >> 4 != STB_LOCAL && symbol.st_name != 0 && (symbol.st_shndx == 0 || !imports_only)
        };
        let mut by_name: Vec<(u32, u32)> = (0..symbols.len())
            .filter(|index| is_wanted(&symbols[*index]))
            .map(|index| (symbols[index].st_name, index as u32))
            .collect();
        by_name.sort_unstable();
        for (name, index) in by_name {
            let symbol = &symbols[index as usize];
            let version = version_indexes.get(index as usize).and_then(|version| versions.get(&(version & 0x7fff)));
            visit(Symbol {
                name: &strings.get(name.into())?,
                defined: symbol.st_shndx != 0,
                weak: symbol.st_info >> 4 == STB_WEAK,
                from: version.and_then(|(_, from)| from.as_deref()),
                version: version.map(|(name, _)| name.as_str()),
                slice: 0,
            });
        }
        Ok(())
    }
}
