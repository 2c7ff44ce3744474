//! Chooses the objects of a static library, and which of their symbols become private.
//!
//! The objects are those that a fitted link would take. Visibility does not count, since a static link ignores it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::selection::{Choice, LinkInput, Member, read};
use super::{Claim, Reach};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::BinaryFormat;
use crate::library::mangling::{demangle, is_type_info, mentions_libcxx};
use crate::library::objects::{Object, plain_name};
use crate::library::{ChosenObject, StaticArchive};

pub(crate) struct ArchiveRules<'a> {
    /// Whether what the headers cannot reach becomes private.
    pub hides: bool,
    /// The build does not say which objects are `alwayslink`, so those that register themselves count as such.
    pub finds_registrars: bool,
    /// The symbols of the link's `-u`.
    pub required: &'a [String],
    /// The symbols of the link's `--wrap`.
    pub wrapped: &'a [String],
}

pub(crate) struct ArchiveSelection {
    pub archive: StaticArchive,
    /// How many global symbols the link's objects have.
    pub candidates: usize,
    /// The manifest's patterns that match none of those.
    pub idle_patterns: Vec<String>,
}

impl ArchiveSelection {
    /// `code` is in the linker's order.
    pub(crate) fn of(code: &[LinkInput], reach: &Reach, rules: &ArchiveRules<'_>) -> Result<Self> {
        let mut members = read(code)?;
        // An empty source gives an object that may not even have a symbol table.
        members.retain(|Member { object, .. }| {
            object.format.is_none() || !object.defined.is_empty() || object.registers_itself
        });
        let format = format_of(&members)?;
        let mut aliases: Vec<_> = members.iter_mut().map(|it| resolve_aliases(&mut it.object, rules.wrapped)).collect();
        for definition in members.iter_mut().flat_map(|member| &mut member.object.defined) {
            definition.is_visible = true;
        }
        link_unasked(&mut members, rules);

        let choice = Choice::of(&members, reach);
        let linked: Vec<&Object> = choice.linked.iter().map(|index| &members[*index].object).collect();
        if linked.is_empty() {
            let problem = "the public headers reach no object of the static library";
            return Err(Error::usage(problem, "correct `headers.public`, or list symbols in `library.keep-exports`"));
        }
        refuse_duplicates(&linked)?;
        let private_symbols = private_symbols(&choice, &linked, rules.hides);
        let private_linker_sets = if rules.hides { private_linker_sets(&linked, reach) } else { Default::default() };
        let chosen = |index: &usize| ChosenObject {
            place: members[*index].object.place.clone(),
            is_whole: members[*index].is_whole,
            aliases: std::mem::take(&mut aliases[*index]),
        };
        let objects = choice.linked.iter().map(chosen).collect();
        Ok(Self {
            archive: StaticArchive { format, objects, private_symbols, private_linker_sets },
            candidates: choice.claims.len(),
            idle_patterns: choice.idle_patterns(reach),
        })
    }
}

fn format_of(members: &[Member]) -> Result<BinaryFormat> {
    let refusal = |object: &Object, reason: &str, fix: &str| {
        let message = format!("cannot make a static library of {}: {reason}", object.place.shown());
        Finding::error(Code::BadLibrary, message).fix(fix).invalid()
    };
    let format = members.first().and_then(|member| member.object.format);
    for Member { object, .. } in members {
        let (reason, fix) = match object.format {
            None => (
                "it holds only bitcode for link-time optimisation, whose symbols cannot be renamed",
                "compile without -flto, or add -ffat-lto-objects",
            ),
            Some(BinaryFormat::Pe) => {
                ("it is for Windows, where only DLLs are supported", "remove `library.kind` for this target")
            }
            Some(_) if object.format != format => ("the other objects are for another system", "name those of one"),
            Some(_) => continue,
        };
        return Err(refusal(object, reason, fix));
    }
    format.ok_or_else(|| Error::usage("the static library would hold no object", "name archives that hold its code"))
}

/// Gives an object's symbols the names by which a static link knows them, and says which it changed.
fn resolve_aliases(object: &mut Object, wrapped: &[String]) -> FxHashMap<String, String> {
    let mut aliases = FxHashMap::default();
    // `name@@version` is what a new program gets for `name`. With its version, no shared library could link it.
    for (versioned, name) in object.defined.iter().filter_map(|it| Some((&it.name, it.name.split_once("@@")?.0))) {
        if object.defined.iter().all(|other| other.name != name) {
            aliases.insert(versioned.clone(), name.to_owned());
        }
    }
    for name in &object.needed {
        if wrapped.contains(name) {
            aliases.insert(name.clone(), format!("__wrap_{name}"));
        } else if let Some(real) = name.strip_prefix("__real_").filter(|real| wrapped.iter().any(|it| it == real)) {
            aliases.insert(name.clone(), real.to_owned());
        }
    }
    for name in object.defined.iter_mut().map(|definition| &mut definition.name).chain(&mut object.needed) {
        if let Some(alias) = aliases.get(name) {
            name.clone_from(alias);
        }
    }
    aliases
}

/// Marks the further objects that are linked though no consumer needs them.
fn link_unasked(members: &mut [Member], rules: &ArchiveRules<'_>) {
    let required: FxHashSet<&String> = rules.required.iter().collect();
    let mut defined: FxHashSet<&str> = FxHashSet::default();
    for Member { object, is_whole } in members {
        let is_program = sole_names(object).any(|name| object.plain_name(name) == "main");
        // Two archives may hold the same source, as protobuf's and protobuf-lite's do.
        let is_repeat = sole_names(object).next().is_some() && sole_names(object).all(|name| defined.contains(name));
        let is_required = object.defined.iter().any(|definition| required.contains(&definition.name));
        *is_whole |= !is_repeat && (is_required || (rules.finds_registrars && object.registers_itself && !is_program));
        defined.extend(sole_names(object).filter(|_| *is_whole));
    }
}

fn sole_names(object: &Object) -> impl Iterator<Item = &str> {
    object.defined.iter().filter(|definition| definition.is_sole).map(|definition| definition.name.as_str())
}

/// A program that needs both objects could not be linked, and Rust's programs take all.
fn refuse_duplicates(linked: &[&Object]) -> Result<()> {
    let mut definers: FxHashMap<&str, &Object> = FxHashMap::default();
    let mut duplicates = Vec::new();
    for object in linked {
        for name in sole_names(object) {
            if let Some(first) = definers.insert(name, object) {
                let name = demangle(object.plain_name(name));
                duplicates.push(format!("{name}: {} and {}", first.place.shown(), object.place.shown()));
            }
        }
    }
    if duplicates.is_empty() {
        return Ok(());
    }
    let message = format!("the static library would define {} twice", count(duplicates.len(), "symbol"));
    let fix = "name only one of the libraries that define each, or leave one of the sources out of the build";
    Err(Finding::error(Code::BadLibrary, message).some_notes(duplicates).fix(fix).rejected())
}

fn private_symbols(choice: &Choice<'_>, linked: &[&Object], hides: bool) -> FxHashSet<String> {
    // libstdc++ compares type info by its name, so a private copy does no harm. libc++ compares addresses.
    let uses_libcxx = choice.format == Some(BinaryFormat::MachO) || choice.claims.keys().any(|it| mentions_libcxx(it));
    let is_unreached = |name: &str, claim: Claim| match claim {
        // `DW.ref.` points to type info, for the object's own `catch`.
        _ if name.starts_with("DW.ref.") => true,
        Claim::None => true,
        Claim::IfLinked => is_type_info(name) && !uses_libcxx,
        Claim::UnlessCopy | Claim::AnyCopy | Claim::Always => false,
    };
    // A name with an old version is there for programs that were linked to a shared library.
    let is_never_linked_to = |name: &str| name.contains('@') || plain_name(name, choice.format) == "main";
    let is_private = |name: &str, claim: Claim| is_never_linked_to(name) || (hides && is_unreached(name, claim));
    let mut private: FxHashSet<&str> =
        choice.claims.iter().filter(|(name, claim)| is_private(name, **claim)).map(|(name, _)| *name).collect();

    // A linker may drop a group for the consumer's copy, and that has no private names.
    let mut groups: FxHashMap<(usize, u32), Vec<&str>> = FxHashMap::default();
    for (index, object) in linked.iter().enumerate() {
        for (group, name) in object.defined.iter().filter_map(|it| Some((it.group?, it.name.as_str()))) {
            groups.entry((index, group)).or_default().push(name);
        }
    }
    let mut groups: Vec<Vec<&str>> = groups.into_values().filter(|names| names.len() > 1).collect();
    loop {
        let is_shared = |names: &mut Vec<&str>| names.iter().any(|name| !private.contains(name));
        let shared: Vec<&str> = groups.extract_if(.., is_shared).flatten().collect();
        if shared.is_empty() {
            break;
        }
        for name in shared {
            private.remove(name);
        }
    }

    // A thread-local's wrapper calls its initialiser if some object has one, and another copy's must not serve.
    let initialisers = private.iter().filter_map(|name| Some(format!("_ZTH{}", name.strip_prefix("_ZTW")?)));
    let undefined: Vec<String> = initialisers.filter(|name| !choice.claims.contains_key(name.as_str())).collect();
    private.into_iter().map(str::to_owned).chain(undefined).collect()
}

/// The sets that the library goes through, and that no header lets consumers add to.
fn private_linker_sets(linked: &[&Object], reach: &Reach) -> FxHashSet<String> {
    let needed = linked.iter().flat_map(|object| &object.needed);
    let read: FxHashSet<&str> = needed.filter_map(|name| name.strip_prefix("__start_")).collect();
    let sets = linked.iter().flat_map(|object| &object.linker_sets).filter(|set| read.contains(set.as_str()));
    sets.filter(|set| !reach.keeps(set) && !reach.keeps(&format!("__start_{set}"))).cloned().collect()
}
