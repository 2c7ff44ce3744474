//! Writes a link's objects as one archive, in which the private symbols have names that no other code has.
//!
//! A linker takes only the members that something needs. So each object that must be linked in any case gets a symbol,
//! its mark. The first one's is the anchor: every other object needs it, and it needs all the other marks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ar::ArWriter;
use crate::base::error::Result;
use crate::content::Content;
use crate::format::BinaryFormat;
use crate::library::bytes::{Fault, Parsed};
use crate::library::objects::{self, NewName, ObjectEdits, ObjectPlace};

const SUFFIX_START: &str = ".sdk.";
const MARK_START: &str = "sdkpack_object_";

/// Names are as the objects have them.
pub(crate) struct StaticArchive {
    pub format: BinaryFormat,
    /// In the linker's order.
    pub objects: Vec<ChosenObject>,
    pub private_symbols: FxHashSet<String>,
    pub private_linker_sets: FxHashSet<String>,
}

pub(crate) struct ChosenObject {
    pub place: ObjectPlace,
    /// It is linked whenever any other is.
    pub is_whole: bool,
    /// Its symbols that stand for others, as a version or `--wrap` makes them.
    pub aliases: FxHashMap<String, String>,
}

/// What a package's private symbols end in. Demanglers read it as they read GCC's marks on copies of a function.
pub(crate) fn private_suffix(package: &str) -> String {
    let digest = blake3::hash(package.as_bytes());
    let [a, b, c, d, ..] = *digest.as_bytes();
    format!("{SUFFIX_START}{}", u32::from_le_bytes([a, b, c, d]))
}

pub(super) fn without_private_suffix(name: &str) -> Option<&str> {
    let (plain, number) = name.rsplit_once(SUFFIX_START)?;
    number.parse::<u32>().is_ok().then_some(plain)
}

pub(super) fn is_mark(name: &str) -> bool {
    name.starts_with(MARK_START) && without_private_suffix(name).is_some()
}

fn mark(number: usize, format: BinaryFormat, suffix: &str) -> String {
    format!("{}{MARK_START}{number}{suffix}", if format == BinaryFormat::MachO { "_" } else { "" })
}

/// The symbol for whose sake a linker takes all the objects that must be linked.
pub(crate) fn anchor_of(format: BinaryFormat, suffix: &str) -> String {
    mark(0, format, suffix)
}

impl StaticArchive {
    pub(crate) fn has_anchor(&self) -> bool {
        self.objects.iter().any(|object| object.is_whole)
    }

    pub(crate) fn write(&self, suffix: &str, strips_debug_info: bool) -> Result<Content> {
        let whole = self.objects.iter().filter(|object| object.is_whole).count();
        let marks: Vec<String> = (0..whole).map(|number| mark(number, self.format, suffix)).collect();
        let (anchor, other_marks) = marks.split_at(whole.min(1));
        let mut unused_marks = marks.iter();
        let mut writer = ArWriter::new(self.format);
        for object in &self.objects {
            let mark = if object.is_whole { unused_marks.next() } else { None };
            let edits = ObjectEdits {
                symbol: &|name| self.new_name(object, name, suffix),
                linker_set: &|name| self.new_set_name(name, suffix),
                suffix,
                mark: mark.map(String::as_str),
                pulls: if mark == anchor.first() { other_marks } else { anchor },
                strips_debug_info,
            };
            add(&mut writer, &object.place, &edits).map_err(|fault| fault.about(&object.place.shown()))?;
        }
        writer.finish()
    }

    fn new_name(&self, object: &ChosenObject, old: &str, suffix: &str) -> Option<NewName> {
        let name = object.aliases.get(old).map_or(old, String::as_str);
        if self.private_symbols.contains(name) {
            // A linker would take what follows `@` for a version.
            return Some(NewName { name: format!("{}{suffix}", name.replace('@', ".")), is_private: true });
        }
        let of_set = |end: &&str| Some(format!("{end}{}", self.new_set_name(name.strip_prefix(*end)?, suffix)?));
        match ["__start_", "__stop_"].iter().find_map(of_set) {
            Some(name) => Some(NewName { name, is_private: true }),
            None => (name != old).then(|| NewName { name: name.to_owned(), is_private: false }),
        }
    }

    /// It must stay an identifier.
    fn new_set_name(&self, name: &str, suffix: &str) -> Option<String> {
        self.private_linker_sets.contains(name).then(|| format!("{name}{}", suffix.replace('.', "_")))
    }
}

fn add(writer: &mut ArWriter, place: &ObjectPlace, edits: &ObjectEdits<'_>) -> Parsed<()> {
    let parse = |content| objects::parse(content)?.ok_or(Fault::Damaged("object"));
    let edited = parse(place.open()?)?.edited(edits)?;
    let mut defined = Vec::new();
    parse(edited.clone())?.each_global(&mut |symbol, _| defined.extend(symbol.defined.then(|| symbol.name.to_owned())));
    Ok(writer.add(&place.name, &edited, &defined)?)
}
