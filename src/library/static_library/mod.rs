//! The one archive of a static SDK. `write` makes it from a link's objects, and this file reads it as a [`Library`].
//!
//! Its exports are the global symbols that have kept their names, whatever their visibility, since a static link
//! reaches hidden ones too. Its hidden symbols are those with a [`private_suffix`].

mod ar;
mod hazards;
mod write;

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

pub(crate) use self::write::{ChosenObject, StaticArchive, anchor_of, private_suffix};
use self::write::{is_mark, without_private_suffix};
use super::bytes::{Fault, Parsed, part};
use super::format::{Format, LinkFiles};
use super::objects::{self, ObjectFile, archive};
use super::repair::{RepairJob, ShippedLibrary};
use super::{Bundled, DebugInfo, Facts, Library, NameKey, Symbol, SymbolSet, elf, macho, name_key};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::content::Content;
use crate::format::{BinaryFormat, Floor, FloorKind, Target};
use crate::input::tree::Tree;

/// The newest symbol version in the libstdc++ of each release of GCC, from GCC 5 on.
const GLIBCXX_OF_GCC: [u8; 11] = [21, 22, 24, 25, 28, 28, 29, 30, 32, 33, 34];
const FIRST_KNOWN_GCC: usize = 5;

#[derive(Debug)]
struct StaticFormat {
    objects: BinaryFormat,
    /// The format of the system's libraries.
    shared: &'static dyn Format,
}

impl Library {
    /// Objects do not name the libraries that they need, so `needed` does.
    pub(crate) fn read_static(content: Content, name: &str, needed: Vec<String>) -> Result<Self> {
        let facts = Facts { needed, ..facts(&content).map_err(|fault| fault.about(name))? };
        let format = match facts.os.binary_format() {
            BinaryFormat::MachO => &StaticFormat { objects: BinaryFormat::MachO, shared: &macho::MachO },
            BinaryFormat::Elf | BinaryFormat::Pe => &StaticFormat { objects: BinaryFormat::Elf, shared: &elf::Elf },
        };
        Ok(Self { name: name.to_owned(), content, format, facts })
    }
}

/// Visits each member, with its name.
pub(super) fn each_object(content: &Content, mut visit: impl FnMut(&str, &dyn ObjectFile) -> Parsed<()>) -> Parsed<()> {
    const MEMBER: &str = "archive member";
    for member in archive::members(content)?.ok_or(Fault::Damaged("archive header"))? {
        let range = member.range.ok_or(Fault::Damaged(MEMBER))?;
        let bytes = part(content, range.start, range.end - range.start, MEMBER)?;
        let object = objects::parse(objects::in_memory_if_small(bytes)?)?.ok_or(Fault::Damaged(MEMBER))?;
        visit(&member.name, &*object)?;
    }
    Ok(())
}

fn facts(content: &Content) -> Parsed<Facts> {
    let mut all: Option<Facts> = None;
    let mut compilers = BTreeSet::new();
    each_object(content, |_, object| {
        let own = object.facts()?;
        let all = all.get_or_insert_with(|| own.clone());
        if all.target() != own.target() {
            let why = format!("it has objects for both {} and {}", all.target(), own.target());
            return Err(Fault::CannotEdit(why, "name the archives of one target"));
        }
        if own.debug_info != DebugInfo::None && all.debug_info != DebugInfo::Skeleton {
            all.debug_info = own.debug_info;
        }
        compilers.extend(own.compilers);
        Ok(())
    })?;
    Ok(Facts { compilers: Vec::from_iter(compilers), ..all.ok_or(Fault::Damaged("archive, which is empty"))? })
}

impl Format for StaticFormat {
    fn recognizes(&self, start: &[u8]) -> bool {
        archive::is_archive(start)
    }

    fn is_static(&self) -> bool {
        true
    }

    fn facts(&self, content: &Content) -> Parsed<Facts> {
        facts(content)
    }

    /// Each symbol comes once, though many objects may define or need it.
    fn each_symbol(&self, content: &Content, set: SymbolSet, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()> {
        let mut defined: FxHashSet<NameKey> = FxHashSet::default();
        // Each name that was not defined when an object needed it, and whether that need is weak.
        let mut needed: BTreeSet<(String, bool)> = BTreeSet::new();
        each_object(content, |_, object| {
            object.each_global(&mut |symbol, _| {
                let name = objects::plain_name(symbol.name, Some(self.objects));
                if !symbol.defined {
                    if set != SymbolSet::Hidden && !defined.contains(&name_key(name)) {
                        needed.insert((name.to_owned(), symbol.weak));
                    }
                } else if defined.insert(name_key(name)) && !is_mark(name) {
                    match (set, without_private_suffix(name)) {
                        (SymbolSet::Dynamic, None) => visit(Symbol { name, ..symbol }),
                        (SymbolSet::Hidden, Some(name)) => visit(Symbol { name, ..symbol }),
                        _ => {}
                    }
                }
            });
            Ok(())
        })?;
        // A strong need sorts before a weak one of the same name.
        for (name, weak) in needed.iter().filter(|(name, _)| defined.insert(name_key(name.as_str()))) {
            visit(Symbol::plain(name, false, *weak));
        }
        Ok(())
    }

    fn constants(&self, _: &Content) -> Parsed<Vec<Content>> {
        Ok(Vec::new())
    }

    fn hazards(&self, library: &Library) -> Parsed<Vec<Finding>> {
        hazards::find(library)
    }

    /// Objects name no symbol versions. But GCC's code may use all that its own libstdc++ has.
    fn floors(&self, library: &Library) -> Parsed<Vec<(FloorKind, Floor)>> {
        let mut floors = Vec::new();
        each_object(&library.content, |_, object| {
            floors.extend(object.floors()?);
            floors.dedup();
            Ok(())
        })?;
        if library.facts.needed.iter().any(|needed| needed == "libstdc++.so.6") {
            floors.extend(library.facts.compilers.iter().filter_map(|compiler| libstdcxx_of(compiler)));
        }
        Ok(floors)
    }

    fn is_base_system(&self, needed: &str) -> bool {
        self.shared.is_base_system(needed)
    }

    fn c_library(&self, target: Target) -> &'static str {
        self.shared.c_library(target)
    }

    fn origin(&self) -> Option<&'static str> {
        None
    }

    fn link_files(&self, _: &[Bundled], _: &str, _: &Tree) -> Result<LinkFiles> {
        Ok(LinkFiles::default())
    }

    /// It was written as it ships.
    fn repair(&self, job: &RepairJob<'_>) -> Result<ShippedLibrary> {
        let is_skeleton = job.library.facts.debug_info == DebugInfo::Skeleton;
        Ok(ShippedLibrary { lost_debug_info: is_skeleton.then_some(elf::IN_DWO_FILES), ..job.library.clone().into() })
    }
}

/// From what GCC writes into each object, such as `GCC: (Debian 12.2.0-14) 12.2.0`.
fn libstdcxx_of(compiler: &str) -> Option<(FloorKind, Floor)> {
    let (_, version) = compiler.strip_prefix("GCC: (")?.split_once(") ")?;
    let major: usize = version.split('.').next()?.parse().ok()?;
    let newest = GLIBCXX_OF_GCC.get(major.checked_sub(FIRST_KNOWN_GCC)?)?;
    Some((FloorKind::Glibcxx, Floor::because(&format!("3.4.{newest}"), &format!("objects from GCC {major}"))))
}
