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

/// An object, with the file that it is from.
struct Member<'a> {
    object: Object,
    code: &'a LinkInput,
}

impl Selection {
    /// `code` is in the linker's order.
    pub(crate) fn of(code: &[LinkInput], reach: &Reach) -> Result<Self> {
        let members = read(code)?;
        let format = members.iter().find_map(|member| member.object.format);
        let candidates: FxHashSet<&str> = members.iter().flat_map(Member::visible_names).collect();
        let claims: FxHashMap<&str, Claim> =
            candidates.par_iter().map(|name| (*name, reach.claim(plain_name(name, format)))).collect();

        let mut required = required(&members, &claims);
        let defined: FxHashSet<&str> =
            linked(&members, &required).into_iter().flat_map(Member::visible_names).collect();
        required.extend(candidates.iter().filter(|name| claims[*name] == Claim::AnyCopy && !defined.contains(*name)));
        // A name with `@` has its version from `.symver`, and no list decides on it.
        let names = linked(&members, &required).into_iter().flat_map(Member::visible_names);
        let names = names.filter(|name| !name.contains('@')).map(str::to_owned);
        let (hidden, exports) = names.partition(|name| claims[name.as_str()] == Claim::None);
        let in_source: Vec<&str> = candidates.iter().map(|name| plain_name(name, format)).collect();
        Ok(Self {
            format,
            exports,
            hidden,
            required: required.into_iter().map(str::to_owned).collect(),
            candidates: candidates.len(),
            idle_patterns: reach.idle_patterns(&in_source),
        })
    }
}

impl Member<'_> {
    fn visible_names(&self) -> impl Iterator<Item = &str> {
        let visible = self.object.defined.iter().filter(|definition| definition.is_visible);
        visible.map(|definition| definition.name.as_str())
    }
}

fn read(code: &[LinkInput]) -> Result<Vec<Member<'_>>> {
    let files: Vec<Vec<Object>> = code.par_iter().map(|code| objects::read(&code.path)).collect::<Result<_>>()?;
    let mut members = Vec::new();
    for (code, objects) in code.iter().zip(files) {
        members.extend(objects.into_iter().map(|object| Member { object, code }));
    }
    Ok(members)
}

/// The symbols for whose sake an object is taken from an archive.
fn required<'a>(members: &'a [Member<'_>], claims: &FxHashMap<&str, Claim>) -> BTreeSet<&'a str> {
    let mut required = BTreeSet::new();
    for member in members.iter().filter(|member| !member.code.is_whole) {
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
fn linked<'a>(members: &'a [Member<'a>], required: &BTreeSet<&'a str>) -> Vec<&'a Member<'a>> {
    let mut first_definers: FxHashMap<&str, &Member<'_>> = FxHashMap::default();
    for member in members {
        for definition in &member.object.defined {
            first_definers.entry(&definition.name).or_insert(member);
        }
    }
    let mut link =
        Resolution { linked: Vec::new(), defined: FxHashSet::default(), needed: required.iter().copied().collect() };
    for member in members.iter().filter(|member| member.code.is_whole) {
        link.take(member);
    }
    while let Some(name) = link.needed.pop() {
        if let Some(definer) = first_definers.get(name).filter(|_| !link.defined.contains(name)) {
            link.take(definer);
        }
    }
    link.linked
}

/// A linker's state while it resolves symbols.
struct Resolution<'a> {
    linked: Vec<&'a Member<'a>>,
    defined: FxHashSet<&'a str>,
    needed: Vec<&'a str>,
}

impl<'a> Resolution<'a> {
    fn take(&mut self, member: &'a Member<'a>) {
        self.linked.push(member);
        self.defined.extend(member.object.defined.iter().map(|definition| definition.name.as_str()));
        self.needed.extend(member.object.needed.iter().map(String::as_str));
    }
}
