//! The differences between two APIs, each in a sentence, and whom each one breaks.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Api, Constant, ConstantKind, Declared, DeclaredVariable, Passing, Storage, arity, compare_classes};
use crate::tools::libclang::Access;

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Aspect {
    /// A size, an alignment, a field or a base.
    Layout,
    Virtuals,
    /// The value of an enumerator.
    Value,
    /// The type of a function or a variable.
    Type,
    /// The name that the linker knows it by.
    Symbol,
    /// The value of a constant or a macro.
    Constant,
    /// How a template spells a type that depends on its parameters. Its instances may be the same.
    Template,
    /// What a typedef stands for.
    Alias,
    /// What consumers may do with it.
    Access,
    Removal,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    pub kind: Aspect,
    /// The type, function or other declaration.
    pub name: String,
    /// What became of it.
    pub change: String,
    /// Where it is in the new headers or, if it was removed, where it was in the old ones.
    pub header: String,
    pub line: usize,
    /// Either of the next two.
    pub breaks: bool,
    /// Programs that are already built.
    pub breaks_binaries: bool,
    /// Sources that are compiled again.
    pub breaks_sources: bool,
    /// The old and the new value of a constant.
    #[serde(skip)]
    pub values: Option<[String; 2]>,
}

#[derive(Default)]
pub(crate) struct Comparison {
    /// The gravest first.
    pub changes: Vec<Change>,
    /// The names that consumers can use now and could not before.
    pub added: Vec<String>,
}

/// A change, apart from what it happened to.
pub(super) struct Difference {
    aspect: Aspect,
    text: String,
    breaks_binaries: bool,
    breaks_sources: bool,
}

impl Difference {
    pub(super) fn harmless(aspect: Aspect, text: impl Into<String>) -> Self {
        Self { aspect, text: text.into(), breaks_binaries: false, breaks_sources: false }
    }

    pub(super) fn for_binaries(aspect: Aspect, text: impl Into<String>) -> Self {
        Self::harmless(aspect, text).for_binaries_if(true)
    }

    pub(super) fn for_sources(aspect: Aspect, text: impl Into<String>) -> Self {
        Self::harmless(aspect, text).for_sources_if(true)
    }

    pub(super) fn for_both(aspect: Aspect, text: impl Into<String>) -> Self {
        Self::for_binaries(aspect, text).for_sources_if(true)
    }

    pub(super) fn for_binaries_if(self, breaks_binaries: bool) -> Self {
        Self { breaks_binaries, ..self }
    }

    pub(super) fn for_sources_if(self, breaks_sources: bool) -> Self {
        Self { breaks_sources, ..self }
    }

    /// A program that is built already needs only the symbol, and the exports tell of that.
    pub(super) fn removal() -> Self {
        Self::for_sources(Aspect::Removal, "removed")
    }

    /// `subject` ends in a space, or is empty for the declaration itself.
    pub(super) fn of_access(subject: &str, old: Access, new: Access) -> Option<Self> {
        (new > old).then(|| Self::for_sources(Aspect::Access, format!("{subject}is now {}", new.keyword())))
    }
}

pub(crate) fn compare(old: &Api, new: &Api) -> Comparison {
    let mut comparer = Comparer { old, new, new_names: new.names(), old_names: old.names(), found: Default::default() };
    comparer.by_name(
        |api| &api.classes,
        |name, before, after| {
            let mut differences = compare_classes::differences(before, after);
            differences.extend(passing(old.passing.get(name), new.passing.get(name)));
            differences
        },
    );
    comparer.by_name(|api| &api.enums, |_, before, after| storage(*before, *after));
    comparer.by_name(|api| &api.variables, |_, before, after| Vec::from_iter(variable(before, after)));
    comparer.by_name(|api| &api.typedefs, |_, before, after| Vec::from_iter(other_type(Aspect::Alias, before, after)));
    comparer.by_name(|api| &api.other_names, |_, (), ()| Vec::new());
    comparer.arities();
    comparer.constants();
    comparer.functions();
    comparer.classes_as_wholes();

    let Comparison { mut changes, mut added } = comparer.found;
    changes.sort_by_key(|change| (!change.breaks, change.kind, change.name.contains('<')));
    added.sort();
    added.dedup();
    Comparison { changes, added }
}

impl Api {
    /// All that consumers may name, as whatever it is. A class may become a typedef, and a function a macro.
    fn names(&self) -> FxHashSet<&str> {
        fn offered<T>(map: &BTreeMap<String, Declared<T>>) -> impl Iterator<Item = &str> {
            map.iter().filter(|(_, declared)| declared.is_offered()).map(|(name, _)| name.as_str())
        }
        let types = offered(&self.classes).chain(offered(&self.enums)).chain(offered(&self.typedefs));
        let values = offered(&self.constants).chain(offered(&self.variables));
        types.chain(values).chain(offered(&self.other_names)).collect()
    }
}

impl<T> Declared<T> {
    pub(super) fn is_offered(&self) -> bool {
        self.access != Access::Private
    }
}

pub(super) struct Comparer<'a> {
    pub old: &'a Api,
    pub new: &'a Api,
    old_names: FxHashSet<&'a str>,
    /// Without the functions.
    pub new_names: FxHashSet<&'a str>,
    pub found: Comparison,
}

impl Comparer<'_> {
    /// Compares the declarations of one kind that have the same name.
    fn by_name<T>(
        &mut self,
        declarations: fn(&Api) -> &BTreeMap<String, Declared<T>>,
        differences: impl Fn(&str, &T, &T) -> Vec<Difference>,
    ) {
        for (name, before) in declarations(self.old) {
            let Some(after) = declarations(self.new).get(name) else {
                self.note_if_removed(name, name, before);
                continue;
            };
            let access = Difference::of_access("", before.access, after.access);
            for difference in differences(name, &before.what, &after.what).into_iter().chain(access) {
                self.add(name, after, difference);
            }
        }
        let is_added =
            |(name, after): &(&String, &Declared<T>)| after.is_offered() && !self.old_names.contains(&name[..]);
        self.found.added.extend(declarations(self.new).iter().filter(is_added).map(|(name, _)| name.clone()));
    }

    fn note_if_removed<T>(&mut self, name: &str, shown: &str, before: &Declared<T>) {
        if before.is_offered() && !self.new_names.contains(name) && !self.new.functions.contains_key(name) {
            self.add(shown, before, Difference::removal());
        }
    }

    fn arities(&mut self) {
        for (name, before) in &self.old.arities {
            // A plain function may have taken over some of a template's calls.
            let functions = self.new.functions.get(name).into_iter().flatten().map(|function| function.what.arity());
            if let Some(after) = self.new.arities.get(name)
                && let forms = Vec::from_iter(after.what.iter().copied().chain(functions))
                && let Some(difference) = arity::difference(&before.what, &forms)
            {
                self.add(name, after, difference);
            }
        }
    }

    fn constants(&mut self) {
        // `Color::RED` is still valid once an `enum class` has become a plain enum.
        let by_full_name: FxHashMap<&str, &Declared<Constant>> =
            self.new.constants.values().map(|constant| (constant.what.full_name.as_str(), constant)).collect();
        for (name, before) in &self.old.constants {
            let shown = &before.what.full_name;
            let Some(after) = self.new.constants.get(name).or(by_full_name.get(name.as_str()).copied()) else {
                self.note_if_removed(name, shown, before);
                continue;
            };
            if let Some(difference) = Difference::of_access("", before.access, after.access) {
                self.add(shown, after, difference);
            }
            let aspect = if before.what.kind == ConstantKind::Enumerator { Aspect::Value } else { Aspect::Constant };
            match (&before.what.value, &after.what.value) {
                (Some(old), Some(new)) if old != new => {
                    let difference = Difference::for_binaries(aspect, format!("value is now {new}, was {old}"));
                    self.add(shown, after, difference).values = Some([old.clone(), new.clone()]);
                }
                (Some(old), None) => {
                    self.add(
                        shown,
                        after,
                        Difference::for_both(aspect, format!("is no longer a constant, and was {old}")),
                    );
                }
                _ => {}
            }
        }
        let added =
            self.new.constants.iter().filter(|(name, it)| it.is_offered() && !self.old_names.contains(&name[..]));
        self.found.added.extend(added.map(|(_, constant)| constant.what.full_name.clone()));
    }

    fn classes_as_wholes(&mut self) {
        for (name, before) in self.old.classes.iter().filter(|(_, before)| before.is_offered()) {
            match self.new.classes.get(name) {
                Some(after) => {
                    let fields = compare_classes::added_fields(&before.what, &after.what);
                    self.found.added.extend(fields.into_iter().map(|field| format!("{name}::{field}")));
                }
                // C's `typedef struct S S` keeps the name, and old programs may still look inside.
                None if self.new.typedefs.get(name).is_some_and(|alias| alias.what == *name) => {
                    self.add(name, before, Difference::for_both(Aspect::Removal, "is now opaque"));
                }
                None => {}
            }
        }
    }

    pub(super) fn add<T>(&mut self, name: &str, at: &Declared<T>, difference: Difference) -> &mut Change {
        let Difference { aspect, text, breaks_binaries, breaks_sources } = difference;
        self.found.changes.push(Change {
            kind: aspect,
            name: name.to_owned(),
            change: text,
            header: at.place.file.clone(),
            line: at.place.line,
            breaks: breaks_binaries || breaks_sources,
            breaks_binaries,
            breaks_sources,
            values: None,
        });
        self.found.changes.last_mut().expect("one was just added")
    }
}

pub(super) fn storage(old: Storage, new: Storage) -> Vec<Difference> {
    let measures = [("size", old.size, new.size), ("alignment", old.alignment, new.alignment)];
    let changed = measures.into_iter().filter(|(_, old, new)| old != new);
    let describe = |(what, old, new)| format!("{what} is now {new} bytes, was {old}");
    changed.map(|measure| Difference::for_binaries(Aspect::Layout, describe(measure))).collect()
}

fn passing(old: Option<&Passing>, new: Option<&Passing>) -> Option<Difference> {
    let cause = match (old?, new?) {
        (old, new) if old == new => return None,
        (_, Passing::ByAddress) => "gained a destructor or a copy constructor",
        (Passing::ByAddress, _) => "lost a destructor or a copy constructor",
        _ => "holds integers and floating-point numbers in other places",
    };
    Some(Difference::for_binaries(Aspect::Layout, format!("{cause}, so it is passed to functions in another way")))
}

fn variable(old: &DeclaredVariable, new: &DeclaredVariable) -> Option<Difference> {
    if old.is_thread_local != new.is_thread_local {
        let text = if new.is_thread_local { "is now thread-local" } else { "is no longer thread-local" };
        return Some(Difference::for_binaries(Aspect::Type, text));
    }
    other_type(Aspect::Type, &old.ty, &new.ty).or_else(|| other_symbol(old.symbol.as_ref()?, new.symbol.as_ref()?))
}

fn other_type(aspect: Aspect, old: &str, new: &str) -> Option<Difference> {
    (old != new).then(|| Difference::for_both(aspect, format!("type is now {new}, was {old}")))
}

pub(super) fn other_symbol(old: &str, new: &str) -> Option<Difference> {
    (old != new).then(|| Difference::for_binaries(Aspect::Symbol, format!("symbol is now {new}, was {old}")))
}
