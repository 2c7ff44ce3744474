//! Chooses what a link must take from its archives, and what the library then exports.
//!
//! A linker takes an object from an archive only if something needs one of its symbols. So each symbol that the headers
//! reach is asked for by name. Linking whole archives would also run the static initialisers of objects that the
//! library's author left out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Claim, Reach};
use crate::base::error::Result;
use crate::format::BinaryFormat;
use crate::library::objects::{self, Object, plain_name};

/// An object file or a static archive of a link.
pub(crate) struct LinkInput {
    pub path: PathBuf,
    /// All of it is linked in any case, as with `alwayslink`.
    pub is_whole: bool,
}

/// Names are as the objects have them.
pub(crate) struct Selection {
    /// `None` if no object tells.
    pub format: Option<BinaryFormat>,
    /// What the linker must look for in the archives.
    pub required: BTreeSet<String>,
    pub exports: BTreeSet<String>,
    /// The other symbols of the linked objects that a library could export.
    pub hidden: BTreeSet<String>,
    /// How many symbols the objects have that a library could export.
    pub candidates: usize,
    /// The manifest's patterns that match none of those.
    pub idle_patterns: Vec<String>,
}

/// An object of a link.
pub(super) struct Member {
    pub object: Object,
    pub is_whole: bool,
}

/// Which members a link takes for the headers' sake.
pub(super) struct Choice<'a> {
    pub format: Option<BinaryFormat>,
    /// Of each symbol that a library could export.
    pub claims: FxHashMap<&'a str, Claim>,
    required: BTreeSet<&'a str>,
    /// Places among the members, in rising order.
    pub linked: Vec<usize>,
}

impl Selection {
    /// `code` is in the linker's order.
    pub(crate) fn of(code: &[LinkInput], reach: &Reach) -> Result<Self> {
        let members = read(code)?;
        let choice = Choice::of(&members, reach);
        // A name with `@` has its version from `.symver`, and no list decides on it.
        let names = choice.linked.iter().flat_map(|index| members[*index].visible_names());
        let names = names.filter(|name| !name.contains('@')).map(str::to_owned);
        let (hidden, exports) = names.partition(|name| choice.claims[name.as_str()] == Claim::None);
        Ok(Self {
            format: choice.format,
            exports,
            hidden,
            required: choice.required.iter().map(|name| (*name).to_owned()).collect(),
            candidates: choice.claims.len(),
            idle_patterns: choice.idle_patterns(reach),
        })
    }
}

impl<'a> Choice<'a> {
    pub(super) fn of(members: &'a [Member], reach: &Reach) -> Self {
        let format = members.iter().find_map(|member| member.object.format);
        let candidates: FxHashSet<&str> = members.iter().flat_map(Member::visible_names).collect();
        let claims: FxHashMap<&str, Claim> =
            candidates.par_iter().map(|name| (*name, reach.claim(plain_name(name, format)))).collect();

        let mut required = required(members, &claims);
        let defined: FxHashSet<&str> =
            linked(members, &required).into_iter().flat_map(|index| members[index].visible_names()).collect();
        required.extend(candidates.iter().filter(|name| claims[*name] == Claim::AnyCopy && !defined.contains(*name)));
        Self { format, linked: linked(members, &required), claims, required }
    }

    pub(super) fn idle_patterns(&self, reach: &Reach) -> Vec<String> {
        reach.idle_patterns(&Vec::from_iter(self.claims.keys().map(|name| plain_name(name, self.format))))
    }
}

impl Member {
    fn visible_names(&self) -> impl Iterator<Item = &str> {
        let visible = self.object.defined.iter().filter(|definition| definition.is_visible);
        visible.map(|definition| definition.name.as_str())
    }
}

pub(super) fn read(code: &[LinkInput]) -> Result<Vec<Member>> {
    let files: Vec<Vec<Object>> = code.par_iter().map(|code| objects::read(&code.path)).collect::<Result<_>>()?;
    let mut members = Vec::new();
    for (code, objects) in code.iter().zip(files) {
        members.extend(objects.into_iter().map(|object| Member { object, is_whole: code.is_whole }));
    }
    Ok(members)
}

/// The symbols for whose sake an object is taken from an archive.
fn required<'a>(members: &'a [Member], claims: &FxHashMap<&str, Claim>) -> BTreeSet<&'a str> {
    let mut required = BTreeSet::new();
    for member in members.iter().filter(|member| !member.is_whole) {
        for definition in &member.object.defined {
            let claim = if definition.is_visible { claims[definition.name.as_str()] } else { Claim::None };
            let is_required = match claim {
                Claim::Always => true,
                Claim::UnlessCopy | Claim::AnyCopy => !definition.is_copy,
                Claim::IfLinked | Claim::None => false,
            };
            if is_required {
                required.insert(definition.name.as_str());
            }
        }
    }
    required
}

/// The objects that the linker will take. The list of exports may name only theirs, or lld refuses it.
fn linked<'a>(members: &'a [Member], required: &BTreeSet<&'a str>) -> Vec<usize> {
    let mut first_definers: FxHashMap<&str, usize> = FxHashMap::default();
    for (index, member) in members.iter().enumerate() {
        for definition in &member.object.defined {
            first_definers.entry(&definition.name).or_insert(index);
        }
    }
    let mut linked = Vec::new();
    let mut defined: FxHashSet<&str> = FxHashSet::default();
    let mut needed: Vec<&str> = required.iter().copied().collect();
    let mut whole = (0..members.len()).filter(|index| members[*index].is_whole);
    loop {
        let mut undefined = std::iter::from_fn(|| needed.pop()).filter(|name| !defined.contains(name));
        let next = whole.next().or_else(|| undefined.find_map(|name| first_definers.get(name).copied()));
        let Some(index) = next else { break };
        linked.push(index);
        defined.extend(members[index].object.defined.iter().map(|definition| definition.name.as_str()));
        needed.extend(members[index].object.needed.iter().map(String::as_str));
    }
    linked.sort_unstable();
    linked
}
