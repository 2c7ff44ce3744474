//! An ELF object file. `edit` renames its symbols, and `position` tells which links its code suits.

mod edit;
mod position;

use std::borrow::Cow;

use goblin::elf::header::{EI_OSABI, ELFOSABI_GNU, ELFOSABI_NONE, EM_X86_64, ET_REL};
use goblin::elf64::header::Header;
use goblin::elf64::reloc::{Rela, SIZEOF_RELA, r_sym};
use goblin::elf64::section_header::*;
use goblin::elf64::sym::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{extent, has_bytes, is_loaded, read_any_header};
use super::symbols::{is_defined, kind_of};
use super::{facts, floors, notes, system};
use crate::content::Content;
use crate::format::{BinaryFormat, Floor, FloorKind, Libc, Os};
use crate::library::bytes::{Fault, Parsed, Record, each_record, read, record, records, until_nul};
use crate::library::objects::{DefinedSymbol, Object, ObjectEdits, ObjectFile, ObjectHazard};
use crate::library::{Facts, Symbol};

pub(in crate::library) struct ElfObject {
    content: Content,
    header: Header,
    sections: Vec<SectionHeader>,
    /// The index of the section that holds the sections' names, and its bytes.
    names_index: usize,
    section_names: Vec<u8>,
    /// The index of the symbol table, which is 0 if there is none.
    table_index: usize,
    symbols: Vec<Sym>,
    symbol_names: Vec<u8>,
    /// Each symbol's section, in an object with more sections than a symbol's own field can count.
    wide_indexes: Vec<u32>,
}

/// A COMDAT group.
struct SectionGroup {
    /// The section that describes it.
    index: usize,
    members: Vec<u32>,
}

impl ElfObject {
    pub(in crate::library) fn parse(content: Content) -> Parsed<Self> {
        const SECTIONS: &str = "section header table";
        let header = read_any_header(&content)?;
        if header.e_type != ET_REL {
            return Err(Fault::NotALibrary("an ELF file that is linked already"));
        }
        if usize::from(header.e_shentsize) != SIZEOF_SHDR {
            return Err(Fault::Damaged("ELF header"));
        }
        // Numbers that do not fit into the header are in the first section's.
        let first: SectionHeader = record(&content, header.e_shoff, SECTIONS)?;
        let count = if header.e_shnum == 0 { first.sh_size } else { header.e_shnum.into() };
        let names_index =
            if u32::from(header.e_shstrndx) == SHN_XINDEX { first.sh_link } else { header.e_shstrndx.into() };
        let sections: Vec<SectionHeader> = records(&content, header.e_shoff, count, SECTIONS)?;
        if sections.iter().any(|section| has_bytes(section) && extent(section).end > content.len()) {
            return Err(Fault::Damaged("section, which reaches past the end of the file"));
        }
        let strings = |index: u32| match sections.get(index as usize) {
            Some(table) if table.sh_type == SHT_STRTAB => {
                read(&content, table.sh_offset, table.sh_size, "string table")
            }
            _ => Err(Fault::Damaged("string table")),
        };
        let table_index = sections.iter().position(|section| section.sh_type == SHT_SYMTAB).unwrap_or(0);
        let (symbols, symbol_names) = match sections.get(table_index).filter(|_| table_index > 0) {
            Some(table) => (entries(&content, table, SIZEOF_SYM)?, strings(table.sh_link)?),
            None => Default::default(),
        };
        let wide_indexes = match sections.iter().find(|section| section.sh_type == SHT_SYMTAB_SHNDX) {
            Some(table) => entries(&content, table, size_of::<u32>())?,
            None => Vec::new(),
        };
        let (names_index, section_names) = (names_index as usize, strings(names_index)?);
        Ok(Self {
            content,
            header,
            sections,
            names_index,
            section_names,
            table_index,
            symbols,
            symbol_names,
            wide_indexes,
        })
    }

    fn name_of_section(&self, section: &SectionHeader) -> Cow<'_, str> {
        until_nul(self.section_names.get(section.sh_name as usize..).unwrap_or_default())
    }

    fn name_of(&self, symbol: &Sym) -> Cow<'_, str> {
        until_nul(self.symbol_names.get(symbol.st_name as usize..).unwrap_or_default())
    }

    fn section_called(&self, name: &str) -> Option<&SectionHeader> {
        self.sections.iter().find(|section| self.name_of_section(section) == name)
    }

    /// The section that the symbol at `index` is in. An absolute, a common and an undefined one are in none.
    fn home_of(&self, index: usize) -> Option<u32> {
        match u32::from(self.symbols.get(index)?.st_shndx) {
            SHN_XINDEX => self.wide_indexes.get(index).copied(),
            SHN_UNDEF | SHN_LORESERVE.. => None,
            section => Some(section),
        }
    }

    fn globals(&self) -> impl Iterator<Item = (usize, &Sym)> {
        self.symbols.iter().enumerate().filter(|(_, symbol)| is_global(symbol))
    }

    fn groups(&self) -> Parsed<Vec<SectionGroup>> {
        let mut groups = Vec::new();
        for (index, section) in self.sections.iter().enumerate().filter(|(_, it)| it.sh_type == SHT_GROUP) {
            let words: Vec<u32> = entries(&self.content, section, size_of::<u32>())?;
            // The first word holds flags.
            groups.push(SectionGroup { index, members: words.into_iter().skip(1).collect() });
        }
        Ok(groups)
    }

    /// Visits each relocation of code or data, with the index of the section that it applies to.
    fn each_relocation(&self, mut visit: impl FnMut(u32, Rela)) -> Parsed<()> {
        for table in self.sections.iter().filter(|section| section.sh_type == SHT_RELA) {
            if self.sections.get(table.sh_info as usize).is_some_and(is_loaded) {
                let count = table.sh_size / SIZEOF_RELA as u64;
                each_record(&self.content, table.sh_offset, count, "relocation table", |it| visit(table.sh_info, it))?;
            }
        }
        Ok(())
    }

    /// The sections whose global symbols some other section of code or data refers to.
    fn sections_in_use(&self) -> Parsed<FxHashSet<u32>> {
        let mut used = FxHashSet::default();
        self.each_relocation(|user, relocation| {
            let index = r_sym(relocation.r_info) as usize;
            if self.symbols.get(index).is_some_and(is_global) {
                used.extend(self.home_of(index).filter(|section| *section != user));
            }
        })?;
        Ok(used)
    }

    fn linker_set_of(&self, section: &SectionHeader) -> Option<Cow<'_, str>> {
        let is_identifier = |name: &Cow<'_, str>| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        is_loaded(section).then(|| self.name_of_section(section)).filter(is_identifier)
    }

    fn runs_at_start_or_exit(&self, section: &SectionHeader) -> bool {
        // Old compilers have the last two, which are told by name alone.
        matches!(section.sh_type, SHT_INIT_ARRAY | SHT_PREINIT_ARRAY | SHT_FINI_ARRAY)
            || [".ctors", ".dtors"].iter().any(|name| self.name_of_section(section).starts_with(name))
    }
}

fn entries<T: Record>(content: &Content, table: &SectionHeader, size: usize) -> Parsed<Vec<T>> {
    records(content, table.sh_offset, table.sh_size / size as u64, "table in an object")
}

fn is_global(symbol: &Sym) -> bool {
    st_bind(symbol.st_info) != STB_LOCAL
}

fn is_visible(symbol: &Sym) -> bool {
    matches!(st_visibility(symbol.st_other), STV_DEFAULT | STV_PROTECTED)
}

impl ObjectFile for ElfObject {
    fn outline(&self) -> Parsed<Object> {
        let used = self.sections_in_use()?;
        let mut group_of = FxHashMap::default();
        for group in self.groups()? {
            group_of.extend(group.members.iter().map(|member| (*member, group.index as u32)));
        }
        let mut object = Object { format: Some(BinaryFormat::Elf), ..Object::default() };
        for (index, symbol) in self.globals() {
            let name = self.name_of(symbol).into_owned();
            let binding = st_bind(symbol.st_info);
            if is_defined(symbol) {
                let home = self.home_of(index);
                let group = home.and_then(|section| group_of.get(&section)).copied();
                let is_copy = group.is_some() && home.is_some_and(|section| used.contains(&section));
                let is_sole = binding == STB_GLOBAL && u32::from(symbol.st_shndx) != SHN_COMMON && group.is_none();
                object.defined.push(DefinedSymbol { name, is_visible: is_visible(symbol), is_copy, is_sole, group });
            } else if binding != STB_WEAK {
                object.needed.push(name);
            }
        }
        object.linker_sets =
            self.sections.iter().filter_map(|it| self.linker_set_of(it)).map(Cow::into_owned).collect();
        object.registers_itself =
            !object.linker_sets.is_empty() || self.sections.iter().any(|it| self.runs_at_start_or_exit(it));
        Ok(object)
    }

    fn each_global(&self, visit: &mut dyn FnMut(Symbol<'_>, bool)) {
        for (_, symbol) in self.globals() {
            let weak = st_bind(symbol.st_info) != STB_GLOBAL;
            let name = &self.name_of(symbol);
            let described =
                Symbol { kind: kind_of(symbol), size: symbol.st_size, ..Symbol::plain(name, is_defined(symbol), weak) };
            visit(described, is_visible(symbol));
        }
    }

    fn facts(&self) -> Parsed<Facts> {
        if ![ELFOSABI_NONE, ELFOSABI_GNU].contains(&self.header.e_ident[EI_OSABI]) {
            return Err(Fault::OtherSystem(system::ANOTHER));
        }
        let with_bytes = |name: &str| self.section_called(name).filter(|section| has_bytes(section));
        Ok(Facts {
            debug_info: facts::debug_info(&self.content, &with_bytes)?,
            compilers: facts::compilers(&self.content, with_bytes(".comment"))?,
            ..Facts::of_object(facts::arch(&self.header)?, Os::Linux(Libc::Gnu))
        })
    }

    fn floors(&self) -> Parsed<Vec<(FloorKind, Floor)>> {
        let Some(section) = self.section_called(".note.gnu.property") else { return Ok(Vec::new()) };
        let level = notes::find_in(
            &self.content.slice(extent(section)),
            section.sh_addralign,
            notes::needed_level(self.header.e_machine),
        )?;
        Ok(Vec::from_iter(floors::of_level(level, "an object")))
    }

    fn hazards(&self, is_hidden: &dyn Fn(&str) -> bool) -> Parsed<Vec<ObjectHazard>> {
        let mut hazards = Vec::from_iter(position::dependence(self, is_hidden)?);
        let wants_executable_stack = match self.section_called(".note.GNU-stack") {
            Some(note) => note.sh_flags & u64::from(SHF_EXECINSTR) != 0,
            None => self.header.e_machine == EM_X86_64,
        };
        hazards.extend(wants_executable_stack.then_some(ObjectHazard::ExecutableStack));
        Ok(hazards)
    }

    fn edited(&self, edits: &ObjectEdits<'_>) -> Parsed<Content> {
        edit::edit(self, edits)
    }
}
