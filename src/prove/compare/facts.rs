//! The single values in which two archives differ: target, floors, ABI, name and flags.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::format::{Abi, CxxLibrary, FloorKind, Metadata, StringAbi, TargetName, year_of_standard};
use crate::prove::inspect::{Inspection, describe_runtime};

#[derive(Serialize)]
pub(crate) struct Fact {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
    pub breaks: bool,
    /// Whether it breaks programs that are already built too.
    pub breaks_binaries: bool,
}

impl Fact {
    fn new(name: &str, old: Option<&str>, new: Option<&str>) -> Self {
        let [old, new] = [old, new].map(|value| value.map(str::to_owned));
        Self { name: name.to_owned(), old, new, breaks: false, breaks_binaries: false }
    }

    fn of_text(name: &str, old: &str, new: &str) -> Self {
        Self::new(name, Some(old), Some(new))
    }

    /// A list whose order does not count, and in which each new item asks more of a consumer's build.
    fn of_growing_set(name: &str, old: &[String], new: &[String]) -> Self {
        let has_new_item = new.iter().any(|item| !old.contains(item));
        Self::new(name, sorted_words(old).as_deref(), sorted_words(new).as_deref()).breaks_sources_if(has_new_item)
    }

    fn breaks_if(self, breaks: bool) -> Self {
        Self { breaks, breaks_binaries: breaks, ..self }
    }

    fn breaks_sources_if(self, breaks: bool) -> Self {
        Self { breaks, ..self }
    }

    fn breaks_if_both_known(self) -> Self {
        let both_are_known = self.old.is_some() && self.new.is_some();
        self.breaks_if(both_are_known)
    }
}

pub(super) fn compare(old: &Inspection, new: &Inspection) -> Vec<Fact> {
    let mut facts = vec![target(&old.metadata.package.target, &new.metadata.package.target)];
    facts.extend(floors(old, new));
    facts.extend(abi(old.metadata.abi, new.metadata.abi));
    facts.push(c_runtime(&old.metadata, &new.metadata));
    if old.made_by_sdkpack && new.made_by_sdkpack {
        facts.extend(recorded(&old.metadata, &new.metadata));
    }
    facts.retain(|fact| fact.old != fact.new);
    facts
}

fn target(old: &TargetName, new: &TargetName) -> Fact {
    Fact::of_text("target", old.as_str(), new.as_str()).breaks_if(!new.serves(old))
}

/// Both sides' floors were measured just now, so one that an earlier sdkpack did not record compares as any other.
/// Only what Bazel's compile flags imply cannot be measured later, and it counts if both sides have it on record.
fn floors(old: &Inspection, new: &Inspection) -> Vec<Fact> {
    let comparable = if old.records_cpu_flags { &new.metadata.floors } else { &new.floors_without_cpu_flags };
    let kinds: BTreeSet<&FloorKind> = old.metadata.floors.keys().chain(new.metadata.floors.keys()).collect();
    let mut facts = Vec::new();
    for kind in kinds {
        let before = old.metadata.floors.get(kind).map(|floor| floor.version.as_str());
        let after = new.metadata.floors.get(kind).map(|floor| floor.version.as_str());
        let rank_before = before.and_then(|version| kind.rank(version));
        let rank_after = comparable.get(kind).and_then(|floor| kind.rank(&floor.version));
        facts.push(Fact::new(&kind.to_string(), before, after).breaks_if(rank_after > rank_before));
    }
    facts
}

fn abi(old: Abi, new: Abi) -> [Fact; 2] {
    let library =
        Fact::new("C++ library", old.cxx_library.map(CxxLibrary::name), new.cxx_library.map(CxxLibrary::name));
    let strings = Fact::new("string ABI", old.string_abi.map(StringAbi::name), new.string_abi.map(StringAbi::name));
    [library, strings].map(Fact::breaks_if_both_known)
}

/// On Windows, memory and files of one C runtime cannot be handed to another.
fn c_runtime(old: &Metadata<TargetName>, new: &Metadata<TargetName>) -> Fact {
    let runtime = |metadata: &Metadata<TargetName>| metadata.libraries.first()?.dll.as_ref().and_then(describe_runtime);
    Fact::new("C runtime", runtime(old).as_deref(), runtime(new).as_deref()).breaks_if_both_known()
}

/// What only `sdkpack.json` tells.
fn recorded(old: &Metadata<TargetName>, new: &Metadata<TargetName>) -> Vec<Fact> {
    let is_newer_standard = year_of_standard(&new.flags.std) > year_of_standard(&old.flags.std);
    let kind = |it: &Metadata<TargetName>| if it.flags.static_link.is_some() { "static" } else { "shared" };
    let options = |it: &Metadata<TargetName>| it.flags.static_link.clone().unwrap_or_default().options;
    let became_cxx = old.flags.is_c() && !new.flags.is_c();
    vec![
        Fact::of_text("name", &old.package.name, &new.package.name).breaks_sources_if(true),
        Fact::of_text("version", &old.package.version, &new.package.version),
        Fact::of_text("standard", &old.flags.std, &new.flags.std).breaks_sources_if(is_newer_standard || became_cxx),
        // A consumer with its flags written out would lack the new ones.
        Fact::of_growing_set("defines", &old.flags.defines, &new.flags.defines),
        Fact::of_growing_set("flags", &old.flags.cflags, &new.flags.cflags),
        Fact::of_text("link name", &old.flags.link_name, &new.flags.link_name).breaks_sources_if(true),
        Fact::of_text("kind", kind(old), kind(new)).breaks_if(true),
        Fact::of_growing_set("link options", &options(old), &options(new)),
        Fact::of_growing_set("system headers", &old.system.headers, &new.system.headers),
    ]
}

fn sorted_words(words: &[String]) -> Option<String> {
    let sorted: BTreeSet<&str> = words.iter().map(String::as_str).collect();
    (!words.is_empty()).then(|| Vec::from_iter(sorted).join(" "))
}
