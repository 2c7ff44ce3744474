//! Hides and versions the symbols of a library that is linked already. No code or data moves.
//!
//! `dynsym` writes the symbols anew, `versions` and `hash` the tables that go with them, and `layout` finds each table
//! a place. The relocations are renumbered where they are. `proof` then compares the result with the input.

mod dynsym;
mod hash;
mod layout;
mod proof;
mod versions;

use goblin::elf64::dynamic::*;
use goblin::elf64::reloc::{Rela, SIZEOF_RELA, r_info, r_sym, r_type};

use self::dynsym::NewSymbols;
use self::layout::NewTable;
use self::versions::VersionTables;
use super::edit::STRING_TAGS;
use super::file::ElfFile;
use super::symbols;
use crate::base::error::Result;
use crate::content::{Content, Spool};
use crate::library::Library;
use crate::library::bytes::{Fault, Parsed, Strings, encode, records};
use crate::library::fitting::SymbolEdits;

/// Tables that refer to symbols by their index, and that are not renumbered: relocations without addends, Android's two
/// packed kinds, LLVM's compact kind, and Solaris's symbol info.
const OTHER_USERS_OF_INDEXES: [u64; 5] = [DT_REL, 0x6000_000f, 0x6000_0011, 0x4000_0026, DT_SYMINFO];
/// How many relocations are in memory at a time.
const RELOCATIONS_AT_ONCE: u64 = 1 << 14;

/// `soname` is the name that the library will ship with.
pub(super) fn edit_symbols(library: &Library, soname: &str, edits: &SymbolEdits<'_>) -> Result<Library> {
    let edited = library.or_error(ElfFile::parse(&library.content).and_then(|elf| rewrite(&elf, soname, edits)))?;
    match Library::read(edited, &library.name) {
        Ok(new) if proof::is_as_intended(library, &new, edits).unwrap_or(false) => Ok(new),
        _ => {
            library.content.ensure_unchanged()?;
            Err(refuse("the edited copy does not read back as intended").about(&library.name))
        }
    }
}

/// Visits the name of each symbol that the loader looks up for the library, be it an import or one of its own.
pub(super) fn each_reference(elf: &ElfFile<'_>, visit: &mut dyn FnMut(&str)) -> Parsed<()> {
    let mut is_referred_to = referred_to(elf)?.into_iter();
    let mut offsets = Vec::new();
    symbols::each_dynamic(elf, |symbol| {
        if is_referred_to.next() == Some(true) || !symbols::is_defined(&symbol) {
            offsets.push(symbol.st_name);
        }
    })?;
    offsets.sort_unstable();
    let mut names = Strings::new(&elf.strings);
    for offset in offsets {
        visit(&names.get(offset.into())?);
    }
    Ok(())
}

fn rewrite(elf: &ElfFile<'_>, soname: &str, edits: &SymbolEdits<'_>) -> Parsed<Content> {
    if elf.sections.is_empty() {
        return Err(refuse("it has no section headers, which tell how much room its tables have"));
    }
    if OTHER_USERS_OF_INDEXES.iter().any(|kind| elf.tag(*kind).is_some()) {
        return Err(refuse("its relocations are in a form that sdkpack cannot renumber"));
    }
    let mut names = NewStrings::new()?;
    let mut versions = VersionTables::read(elf, soname)?;
    let symbols = NewSymbols::of(elf, edits, &mut versions, &mut names)?;

    let mut tags = elf.tags.clone();
    let mut old_names = Strings::new(&elf.strings);
    for tag in tags.iter_mut().filter(|tag| STRING_TAGS.contains(&tag.d_tag)) {
        tag.d_val = names.add(old_names.bytes(tag.d_val)?)?.into();
    }
    let mut tables = versions.tables(symbols.versions(), &mut names)?;
    tables.extend(symbols.tables(elf)?);
    tables.push(NewTable::new(&layout::STRINGS, names.0.finish()?));

    let mut output = elf.content.clone();
    for (offset, count) in elf.relocation_tables()? {
        output.patch(offset, renumbered(elf, offset, count, &symbols.new_indexes)?);
    }
    layout::write(&output, tags, tables)
}

fn refuse(why: &str) -> Fault {
    Fault::CannotFit(why.to_owned())
}

/// For each dynamic symbol, whether a relocation names it.
fn referred_to(elf: &ElfFile<'_>) -> Parsed<Vec<bool>> {
    let mut is_referred_to = Vec::new();
    symbols::each_dynamic(elf, |_| is_referred_to.push(false))?;
    let mut all_exist = true;
    elf.each_relocation(|relocation| match is_referred_to.get_mut(r_sym(relocation.r_info) as usize) {
        Some(entry) => *entry = true,
        None => all_exist = false,
    })?;
    if all_exist { Ok(is_referred_to) } else { Err(Fault::Damaged("relocation table")) }
}

fn renumbered(elf: &ElfFile<'_>, offset: u64, count: u64, new_indexes: &[u32]) -> Parsed<Content> {
    let mut table = Spool::default();
    for first in (0..count).step_by(RELOCATIONS_AT_ONCE as usize) {
        let start = offset + first * SIZEOF_RELA as u64;
        let mut part: Vec<Rela> =
            records(elf.content, start, RELOCATIONS_AT_ONCE.min(count - first), "relocation table")?;
        for relocation in &mut part {
            let index = new_indexes.get(r_sym(relocation.r_info) as usize).ok_or(Fault::Damaged("relocation table"))?;
            relocation.r_info = r_info((*index).into(), r_type(relocation.r_info).into());
        }
        table.write(&encode(&part))?;
    }
    Ok(table.finish()?)
}

/// The new `.dynstr`.
struct NewStrings(Spool);

impl NewStrings {
    fn new() -> Parsed<Self> {
        let mut table = Spool::default();
        table.write(&[0])?;
        Ok(Self(table))
    }

    fn add(&mut self, text: &[u8]) -> Parsed<u32> {
        if text.is_empty() {
            return Ok(0);
        }
        let offset = self.0.write(text)?;
        self.0.write(&[0])?;
        u32::try_from(offset).map_err(|_| Fault::Damaged("string table"))
    }
}
