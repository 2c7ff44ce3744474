//! The differences between two versions of the overloads of one name.

use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::{Aspect, Comparer, Difference, other_symbol};
use super::{Api, Arity, Declared, Function};
use crate::tools::libclang::Access;

impl Comparer<'_> {
    pub(super) fn functions(&mut self) {
        for (name, overloads) in &self.old.functions {
            self.overloads(name, overloads, self.new.look_up(name).unwrap_or_default());
        }
        for (name, overloads) in &self.new.functions {
            let known = self.old.functions.get(name).map_or(0, Vec::len);
            if overloads.len() > known && overloads.iter().any(Declared::is_offered) {
                self.found.added.push(format!("{name}()"));
            }
        }
    }

    /// Compares each old overload with its successor. One that has none is paired with the next new overload, if any.
    fn overloads(&mut self, name: &str, old: &[Declared<Function>], new: &[Declared<Function>]) {
        // Each new overload, under each list of arguments that may reach it.
        let mut by_arguments: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        let mut argument_counts = FxHashSet::default();
        for (index, Declared { what: function, .. }) in new.iter().enumerate() {
            for count in function.required..=function.parameters.len() {
                by_arguments.entry(without_const(&function.parameters[..count])).or_default().push(index);
                argument_counts.insert(count);
            }
        }
        let successor = |before: &Function| {
            let candidates = by_arguments.get(&without_const(&before.parameters))?.iter().copied();
            let able = candidates.filter(|index| new[*index].what.takes_calls_of(before));
            able.min_by_key(|index| (new[*index].what.call() != before.call(), new[*index].access))
        };
        let successors: Vec<Option<usize>> = old.iter().map(|before| successor(&before.what)).collect();
        let taken: FxHashSet<usize> = successors.iter().flatten().copied().collect();
        let mut unmatched = (0..new.len()).filter(|index| !taken.contains(index)).map(|index| &new[index]);

        for (before, successor) in old.iter().zip(&successors) {
            if let Some(after) = successor.map(|index| &new[index]) {
                let mut shorter_calls = before.what.required..before.what.parameters.len();
                let loses_a_default =
                    before.is_offered() && !shorter_calls.all(|count| argument_counts.contains(&count));
                let default = loses_a_default.then(|| Difference::for_sources(Aspect::Type, "lost a default argument"));
                for difference in same_call(before, after).into_iter().chain(default) {
                    self.add(name, after, difference);
                }
            } else if let Some(after) = unmatched.next() {
                let text = format!("now takes {}, was {}", after.what.call(), before.what.call());
                self.add(name, after, of_signature(before, text));
            } else if before.is_offered() && !self.new_names.contains(name) {
                self.add(&format!("{name}{}", before.what.call()), before, Difference::removal());
            }
        }
    }
}

impl Api {
    /// The overloads of `name`. A class that has none inherits those of a public base.
    fn look_up(&self, name: &str) -> Option<&[Declared<Function>]> {
        self.functions.get(name).map(Vec::as_slice).or_else(|| {
            let (class, method) = name.rsplit_once("::")?;
            let bases = self.classes.get(class)?.what.bases.iter();
            let mut public_bases = bases.filter(|base| base.access == Access::Public && base.name != class);
            public_bases
                .find_map(|base| self.look_up(&format!("{}::{method}", base.name.trim_start_matches("virtual "))))
        })
    }
}

/// `after` takes the arguments of `before`.
fn same_call(before: &Declared<Function>, after: &Declared<Function>) -> Vec<Difference> {
    let (old, new) = (&before.what, &after.what);
    let mut differences = Vec::from_iter(Difference::of_access("", before.access, after.access));
    if new.result != old.result {
        differences.push(of_signature(before, format!("now returns {}, was {}", new.result, old.result)));
    } else if new.is_static != old.is_static {
        differences.push(of_signature(before, "became static, or is static no longer".to_owned()));
    } else if new.calling_convention != old.calling_convention && old.symbol.is_some() {
        differences.push(Difference::for_binaries(Aspect::Type, "has another calling convention"));
    } else if let Some((old, new)) = old.symbol.as_ref().zip(new.symbol.as_ref()) {
        differences.extend(other_symbol(old, new));
    }
    if new.is_explicit && !old.is_explicit && before.is_offered() {
        differences.push(Difference::for_sources(Aspect::Access, "is now explicit"));
    }
    if old.is_constexpr && !new.is_constexpr && after.is_offered() {
        differences.push(Difference::for_sources(Aspect::Access, "is no longer constexpr"));
    }
    differences.extend(match (old.override_may_throw, new.override_may_throw) {
        (Some(_), None) => Some(Difference::for_sources(Aspect::Access, "can no longer be overridden")),
        (Some(true), Some(false)) => Some(Difference::for_sources(Aspect::Access, "needs overrides to be noexcept")),
        _ => None,
    });
    differences
}

/// A program holds its own copy of an inline function, and no source can call a private one.
fn of_signature(before: &Declared<Function>, text: String) -> Difference {
    let difference = Difference::harmless(Aspect::Type, text);
    difference.for_binaries_if(before.what.symbol.is_some()).for_sources_if(before.is_offered())
}

impl Function {
    /// Whether the calls of `old` still mean the same: a pointer may have gained `const`, and a default may follow.
    fn takes_calls_of(&self, old: &Self) -> bool {
        let accepts = |(new, old): (&String, &String)| new == old || *new == with_const_target(old);
        let accepts_object =
            self.qualifiers == old.qualifiers || (old.qualifiers.is_empty() && self.qualifiers == " const");
        // A C symbol stays the same with a further parameter, which old programs do not pass.
        let has_room =
            self.parameters.len() == old.parameters.len() || old.symbol.is_none() || old.symbol != self.symbol;
        has_room && accepts_object && self.parameters.iter().zip(&old.parameters).all(accepts)
    }

    pub(super) fn arity(&self) -> Arity {
        Arity { required: self.required, most: Some(self.parameters.len()) }
    }

    /// Such as `(int, char *) const`.
    fn call(&self) -> String {
        format!("({}){}", self.parameters.join(", "), self.qualifiers)
    }
}

fn without_const(parameters: &[String]) -> String {
    parameters.join(",").replace("const", "").replace(' ', "")
}

/// The type of a pointer or a reference once what it refers to is `const`. Only that level may gain the word: `char **`
/// converts to `char *const *`, but not to `const char **`.
fn with_const_target(ty: &str) -> String {
    match ty.strip_suffix(['*', '&']) {
        Some(target) if target.ends_with('*') => format!("{target}const {}", &ty[target.len()..]),
        Some(target) if !target.contains('*') => format!("const {ty}"),
        _ => ty.to_owned(),
    }
}
