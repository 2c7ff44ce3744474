//! The differences between two APIs, each in a sentence, and whether it breaks a consumer.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Api, Declared, Enumerator, Function, Receiver, Storage, compare_records};

/// The last enumerator with one of these in its name counts the others, and so grows with each addition.
const COUNTING_WORDS: [&str; 6] = ["COUNT", "END", "LAST", "MAX", "NUM", "SENTINEL"];

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Aspect {
    /// A size, an alignment, a field or a base.
    Layout,
    Virtuals,
    /// The value of an enumerator.
    Value,
    /// The type of a function, a variable or a typedef.
    Type,
    Removal,
}

#[derive(Serialize)]
pub(crate) struct Change {
    pub kind: Aspect,
    /// The type, function or other declaration.
    pub name: String,
    /// What became of it.
    pub change: String,
    /// Where it is in the new headers or, if it was removed, where it was in the old ones.
    pub header: String,
    pub line: usize,
    pub breaks: bool,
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
    breaks: bool,
}

impl Difference {
    pub(super) fn breaking(aspect: Aspect, text: String) -> Self {
        Self { aspect, text, breaks: true }
    }

    pub(super) fn harmless(aspect: Aspect, text: String) -> Self {
        Self { aspect, text, breaks: false }
    }
}

pub(crate) fn compare(old: &Api, new: &Api) -> Comparison {
    let mut comparison = Comparison::default();
    let apis = Apis { old, new };
    comparison.by_name(
        apis,
        |api| &api.records,
        |name, before, after| {
            let mut differences = compare_records::differences(before, after);
            differences.extend(passing(old.passed_trivially.get(name), new.passed_trivially.get(name)));
            differences
        },
    );
    comparison.by_name(apis, |api| &api.enums, |_, before, after| storage(*before, *after));
    comparison.by_name(apis, |api| &api.enumerators, enumerator);
    comparison.by_name(apis, |api| &api.typed_names, |_, before, after| type_of_name(before, after));
    comparison.by_name(apis, |api| &api.other_names, |_, (), ()| Vec::new());
    for (name, overloads) in &old.functions {
        comparison.overloads(name, overloads, new);
    }
    for (name, overloads) in &new.functions {
        let known = old.functions.get(name).map_or(0, Vec::len);
        if overloads.len() > known && overloads.iter().any(|overload| overload.is_offered) {
            comparison.added.push(format!("{name}()"));
        }
    }
    for (name, after) in new.records.iter().filter(|(_, after)| after.is_offered) {
        let Some(before) = old.records.get(name) else { continue };
        let fields = compare_records::added_fields(&before.what, &after.what);
        comparison.added.extend(fields.map(|field| format!("{name}::{field}")));
    }
    comparison.changes.sort_by_key(|change| (!change.breaks, change.kind, change.name.contains('<')));
    comparison.added.sort();
    comparison.added.dedup();
    comparison
}

#[derive(Clone, Copy)]
struct Apis<'a> {
    old: &'a Api,
    new: &'a Api,
}

impl Api {
    /// Whether consumers may use this name, as whatever it is now. A class may have become a typedef.
    fn offers(&self, name: &str) -> bool {
        fn is_in<T>(map: &BTreeMap<String, Declared<T>>, name: &str) -> bool {
            map.get(name).is_some_and(|declared| declared.is_offered)
        }
        is_in(&self.records, name)
            || is_in(&self.enums, name)
            || is_in(&self.enumerators, name)
            || is_in(&self.typed_names, name)
            || is_in(&self.other_names, name)
    }
}

impl Comparison {
    /// Compares the declarations of one kind that have the same name.
    fn by_name<T>(
        &mut self,
        Apis { old, new }: Apis<'_>,
        declarations: fn(&Api) -> &BTreeMap<String, Declared<T>>,
        differences: impl Fn(&str, &T, &T) -> Vec<Difference>,
    ) {
        for (name, before) in declarations(old) {
            if let Some(after) = declarations(new).get(name) {
                for difference in differences(name, &before.what, &after.what) {
                    self.add(name, after, difference);
                }
            }
            if before.is_offered && !new.offers(name) {
                self.add(name, before, removal());
            }
        }
        let added = declarations(new).iter().filter(|(name, after)| after.is_offered && !old.offers(name));
        self.added.extend(added.map(|(name, _)| name.clone()));
    }

    /// Compares each old overload with its successor. One that has none is paired with the next new overload, if any.
    fn overloads(&mut self, name: &str, old: &[Declared<Function>], new_api: &Api) {
        let new = new_api.functions.get(name).map_or(&[][..], Vec::as_slice);
        let has_predecessor = |after: &Function| old.iter().any(|before| after.may_succeed(&before.what));
        let mut unmatched = new.iter().filter(|after| !has_predecessor(&after.what));
        for before in old {
            if let Some(after) = successor(&before.what, new) {
                self.same_call(name, before, after);
                if before.is_offered && after.is_offered && loses_a_default(&before.what, new) {
                    self.add(name, after, Difference::breaking(Aspect::Type, "lost a default argument".to_owned()));
                }
                continue;
            }
            // Consumers may not call it, and its parameters are in its C++ symbol, so the exports show the change.
            let exports_will_tell = !before.is_offered && name.contains("::");
            if exports_will_tell {
                continue;
            }
            match unmatched.next() {
                Some(after) => self.add(name, after, other_call(&before.what, &after.what)),
                None if before.is_offered && !new_api.offers(name) => {
                    self.add(&format!("{name}{}", before.what.call()), before, removal());
                }
                None => {}
            }
        }
    }

    /// `after` takes the parameters of `before`.
    fn same_call(&mut self, name: &str, before: &Declared<Function>, after: &Declared<Function>) {
        if before.is_offered && !after.is_offered {
            self.add(name, before, removal());
        } else if after.what.result != before.what.result {
            let text = format!("now returns {}, was {}", after.what.result, before.what.result);
            self.add(name, after, Difference::breaking(Aspect::Type, text));
        }
    }

    fn add<T>(&mut self, name: &str, at: &Declared<T>, difference: Difference) {
        self.changes.push(Change {
            kind: difference.aspect,
            name: name.to_owned(),
            change: difference.text,
            header: at.place.file.clone(),
            line: at.place.line,
            breaks: difference.breaks,
        });
    }
}

impl Function {
    fn is_same_overload(&self, other: &Self) -> bool {
        self.parameters == other.parameters && self.receiver == other.receiver
    }

    fn may_succeed(&self, old: &Self) -> bool {
        self.is_same_overload(old) || self.takes_calls_of(old)
    }

    /// Whether the calls of `old` still mean the same: a pointer may have gained `const`, and inline code a default.
    fn takes_calls_of(&self, old: &Self) -> bool {
        let count = old.parameters.len();
        let has_room = if old.is_inline {
            (self.required..=self.parameters.len()).contains(&count)
        } else {
            self.parameters.len() == count
        };
        let accepts = |(new, old): (&String, &String)| new == old || *new == with_const_target(old);
        let accepts_receiver = self.receiver == old.receiver
            || (old.is_inline && old.receiver == Receiver::Mutable && self.receiver == Receiver::Const);
        has_room && accepts_receiver && self.parameters.iter().zip(&old.parameters).all(accepts)
    }

    /// Such as `(int, char *) const`.
    fn call(&self) -> String {
        let constness = if self.receiver == Receiver::Const { " const" } else { "" };
        format!("({}){constness}", self.parameters.join(", "))
    }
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

/// The overload that takes the calls of `old`. Of two that differ only in `&` or `&&`, the result tells which.
fn successor<'a>(old: &Function, overloads: &'a [Declared<Function>]) -> Option<&'a Declared<Function>> {
    let candidates = overloads.iter().filter(|new| new.what.may_succeed(old));
    candidates.min_by_key(|new| (!new.what.is_same_overload(old), new.what.result != old.result, !new.is_offered))
}

/// Whether a call of `old` that leaves out arguments finds none of `overloads` that takes so few.
fn loses_a_default(old: &Function, overloads: &[Declared<Function>]) -> bool {
    let is_taken =
        |count: usize| overloads.iter().any(|new| (new.what.required..=new.what.parameters.len()).contains(&count));
    !(old.required..old.parameters.len()).all(is_taken)
}

fn other_call(old: &Function, new: &Function) -> Difference {
    let text = if new.call() == old.call() {
        "became static, or is static no longer".to_owned()
    } else {
        format!("now takes {}, was {}", new.call(), old.call())
    };
    Difference::breaking(Aspect::Type, text)
}

fn removal() -> Difference {
    Difference::breaking(Aspect::Removal, "removed".to_owned())
}

pub(super) fn storage(old: Storage, new: Storage) -> Vec<Difference> {
    let mut differences = Vec::new();
    if old.size != new.size {
        let text = format!("size is now {} bytes, was {}", new.size, old.size);
        differences.push(Difference::breaking(Aspect::Layout, text));
    }
    if old.alignment != new.alignment {
        let text = format!("alignment is now {} bytes, was {}", new.alignment, old.alignment);
        differences.push(Difference::breaking(Aspect::Layout, text));
    }
    differences
}

fn passing(was_trivial: Option<&bool>, is_trivial: Option<&bool>) -> Option<Difference> {
    let verb = match (was_trivial?, is_trivial?) {
        (true, false) => "gained",
        (false, true) => "lost",
        _ => return None,
    };
    let text = format!("{verb} a destructor or a copy constructor, so it is passed to functions in another way");
    Some(Difference::breaking(Aspect::Layout, text))
}

fn enumerator(name: &str, old: &Enumerator, new: &Enumerator) -> Vec<Difference> {
    if old.value == new.value {
        return Vec::new();
    }
    let text = format!("value is now {}, was {}", new.value, old.value);
    let words = words_of(name.rsplit("::").next().unwrap_or_default());
    let is_count = old.is_last && new.is_last && words.iter().any(|word| COUNTING_WORDS.contains(&word.as_str()));
    let breaks = !(is_count && new.value > old.value);
    vec![Difference { aspect: Aspect::Value, text, breaks }]
}

/// `NUM` and `COLORS`, for `kNumColors` or `NUM_COLORS`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push('_');
        }
        spaced.push(character);
    }
    spaced.split('_').map(str::to_uppercase).collect()
}

fn type_of_name(old: &str, new: &str) -> Vec<Difference> {
    if old == new {
        return Vec::new();
    }
    vec![Difference::breaking(Aspect::Type, format!("type is now {new}, was {old}"))]
}
