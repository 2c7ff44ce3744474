//! Makes each member of a bundle relocatable, applies `library.symbols`, and reads the result back.

use std::path::Path;

use rayon::prelude::*;

use super::bytes::Fault;
use super::{Bundle, Bundled, Edit, Library, elf, macho};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::scratch::Scratch;
use crate::content::Content;
use crate::format::Role;
use crate::input::glob::Pattern;
use crate::input::manifest::Symbols;

/// A library as it ships. Its name is the one in lib/.
pub(crate) struct Repaired {
    pub library: Library,
    pub role: Role,
    /// Whether the build gave all of it, whatever `library.symbols` then did.
    pub had_debug_info: bool,
    /// For the debug archive, by path in lib/.
    pub debug_files: Vec<(String, Content)>,
    pub findings: Vec<Finding>,
    /// Holds what an outside tool wrote.
    _scratch: Option<Scratch>,
}

/// `build_folder` is where the linker ran.
pub(crate) fn repair(
    bundle: &Bundle,
    allowed_runpath: &[String],
    symbols: Symbols,
    build_folder: &Path,
) -> Result<Vec<Repaired>> {
    let repair_one = |member: &Bundled| {
        let (edit, mut must_edit) = bundle.edit_for(member, allowed_runpath);
        let mut library = Library { name: member.file.clone(), ..member.library.clone() };
        let facts = &member.library.facts;
        let (mut debug_files, mut scratch, mut is_complete) = (Vec::new(), None, !facts.split_dwarf);
        if facts.is_macho && symbols != Symbols::Keep {
            let folder = scratch.insert(Scratch::new()?).path();
            if symbols == Symbols::Split {
                let name = format!("{}.dSYM", member.file);
                is_complete = macho::tools::write_debug_bundle(&member.path, build_folder, &folder.join(&name))?;
                for (inside, path) in Pattern::new("**").files_in(&folder.join(&name)) {
                    debug_files.push((format!("{name}/{inside}"), Content::open(&path)?));
                }
            }
            library = Library::read(macho::tools::strip(&member.path, &folder.join(&member.file))?, &member.file)?;
            must_edit = true;
        }
        if must_edit {
            library = library.edited(&edit)?;
        }
        if !facts.is_macho && symbols != Symbols::Keep {
            let debug;
            (library, debug) = library.without_elf_symbols(symbols == Symbols::Split)?;
            debug_files.extend(debug);
        }
        let incomplete = (!is_complete && symbols != Symbols::Strip).then(|| incomplete_debug_info(member));
        let findings = missing_symbols(member, symbols).into_iter().chain(incomplete).collect();
        let had_debug_info = is_complete && (facts.debug_info || facts.debug_map);
        Ok(Repaired { library, role: member.role, had_debug_info, debug_files, findings, _scratch: scratch })
    };
    bundle.members.par_iter().map(repair_one).collect()
}

fn missing_symbols(member: &Bundled, symbols: Symbols) -> Option<Finding> {
    let facts = &member.library.facts;
    let lacks = match symbols {
        Symbols::Keep | Symbols::Split if !facts.symbol_table && !facts.debug_info && !facts.debug_map => {
            "is already stripped, so a crash in it will show few names"
        }
        Symbols::Split if !facts.debug_info && !facts.debug_map => {
            "has no debug info, so its debug file gives names but no source lines"
        }
        _ => return None,
    };
    let fix = "build with --strip=never and without -s in linkopts; add --copt=-g for source lines";
    Some(Finding::warning(Code::AlreadyStripped, format!("{} {lacks}", member.file)).fix(fix))
}

fn incomplete_debug_info(member: &Bundled) -> Finding {
    let (place, fix) = if member.library.facts.is_macho {
        ("object files that are gone", "build again so that they are on disk, as with --remote_download_outputs=all")
    } else {
        (".dwo files, which do not ship", "build with --fission=no, or without -gsplit-dwarf")
    };
    Finding::warning(Code::IncompleteDebugInfo, format!("{} has debug info in {place}", member.file)).fix(fix)
}

impl Library {
    pub(super) fn edited(&self, edit: &Edit) -> Result<Self> {
        let content =
            if self.facts.is_macho { macho::edit(&self.content, edit) } else { elf::edit(&self.content, edit) };
        let needed: Vec<String> =
            self.facts.needed.iter().map(|old| edit.renames.get(old).unwrap_or(old).clone()).collect();
        self.read_back(content.map_err(|fault| fault.about(&self.name))?, |new| {
            let named = new.facts.is_bundle || new.facts.soname.as_ref() == Some(&edit.soname);
            let same_needs = needed.iter().all(|name| new.facts.needed.contains(name))
                && new.facts.needed.iter().all(|name| needed.contains(name));
            named && same_needs && new.facts.runpath == edit.runpath && !new.facts.outdated
        })
    }

    /// The stripped library, and with `split` its debug file.
    pub(super) fn without_elf_symbols(&self, split: bool) -> Result<(Self, Option<(String, Content)>)> {
        let fault = |fault: Fault| fault.about(&self.name);
        let has_any = self.facts.symbol_table || self.facts.debug_info;
        let debug = (split && has_any).then(|| elf::debug_file(&self.content)).transpose().map_err(fault)?;
        let debug = debug.map(|content| (format!("{}.debug", self.name), content));
        let content =
            elf::strip(&self.content, debug.as_ref().map(|(name, content)| (name.as_str(), content))).map_err(fault)?;
        let is_right =
            |new: &Self| !new.facts.symbol_table && !new.facts.debug_info && new.facts.needed == self.facts.needed;
        Ok((self.read_back(content, is_right)?, debug))
    }

    /// An edit ships only if it reads back as meant, with every symbol as it was.
    fn read_back(&self, content: Content, is_right: impl Fn(&Self) -> bool) -> Result<Self> {
        if let Ok(new) = Self::read(content, &self.name) {
            let (before, after) = rayon::join(|| self.symbols_digest(), || new.symbols_digest());
            if is_right(&new) && Some(before?) == after.ok() {
                return Ok(new);
            }
        }
        self.content.ensure_unchanged()?;
        let fix =
            "check the input with readelf or otool; if it is sound, this is a fault in sdkpack, so please report it";
        Err(Fault::CannotEdit("the edited copy does not read back as intended".to_owned(), fix).about(&self.name))
    }

    /// The same for any order of the same symbols.
    fn symbols_digest(&self) -> Result<u64> {
        use std::hash::BuildHasher;
        let mut sum = 0u64;
        self.each_symbol(|s| {
            sum = sum.wrapping_add(rustc_hash::FxBuildHasher.hash_one((s.name, s.defined, s.weak, s.version)))
        })?;
        Ok(sum)
    }
}
