//! The differences between two versions of one class.

use rustc_hash::FxHashMap;

use super::compare::{Aspect, Difference, storage};
use super::{BaseClass, ClassLayout, Field, Virtual};
use crate::tools::libclang::Access;

pub(super) fn differences(old: &ClassLayout, new: &ClassLayout) -> Vec<Difference> {
    let mut differences = Vec::new();
    if let (Some(before), Some(after)) = (old.storage, new.storage) {
        differences.extend(storage(before, after));
        differences.extend(placed_fields(old, new));
    } else {
        differences.extend(template_fields(old, new));
    }
    differences.extend(bases(&old.bases, &new.bases, old.storage.is_some()));
    differences.extend(virtuals(old, new));
    let lost = old.abilities.iter().filter(|ability| !new.abilities.contains(ability));
    differences
        .extend(lost.map(|ability| Difference::for_sources(Aspect::Access, format!("can no longer be {ability}"))));
    differences
}

/// The names of the fields that consumers can use now and could not before.
pub(super) fn added_fields<'c>(old: &ClassLayout, new: &'c ClassLayout) -> Vec<&'c str> {
    let known = by_name(&old.fields);
    let usable = new.fields.iter().filter(|field| field.access != Access::Private).map(|field| field.name.as_str());
    usable.filter(|name| !known.contains_key(name)).collect()
}

fn by_name(fields: &[Field]) -> FxHashMap<&str, &Field> {
    fields.iter().map(|field| (field.name.as_str(), field)).collect()
}

/// Where sizes are known, a further base is judged by them: an empty one changes nothing.
fn bases(old: &[BaseClass], new: &[BaseClass], has_size: bool) -> Vec<Difference> {
    let [before, after] = [old, new].map(|bases| Vec::from_iter(bases.iter().map(|base| base.name.as_str())));
    if !after.iter().filter(|base| !has_size || before.contains(base)).eq(&before) {
        let aspect = if !has_size && old.len() == new.len() { Aspect::Template } else { Aspect::Layout };
        let text = format!("bases are now ({}), were ({})", after.join(", "), before.join(", "));
        return vec![Difference::for_both(aspect, text)];
    }
    let narrowed = |base: &BaseClass| {
        let now = new.iter().find(|now| now.name == base.name)?;
        Difference::of_access(&format!("base {} ", base.name), base.access, now.access)
    };
    old.iter().filter_map(narrowed).collect()
}

fn placed_fields(old: &ClassLayout, new: &ClassLayout) -> Vec<Difference> {
    let (old_fields, new_fields) = (by_name(&old.fields), by_name(&new.fields));
    let newcomers = || new.fields.iter().filter(|field| !old_fields.contains_key(field.name.as_str()));
    let mut added: FxHashMap<_, &Field> = newcomers().map(|field| (field.room(), field)).collect();
    let mut differences = Vec::new();
    for before in &old.fields {
        let (name, is_usable) = (&before.name, before.access != Access::Private);
        if let Some(after) = new_fields.get(name.as_str()) {
            differences.extend(changes_of_field(before, after));
        } else if let Some(renamed) = added.remove(&before.room()) {
            let text = format!("field {name} is now called {}", renamed.name);
            differences.extend(is_usable.then(|| Difference::for_sources(Aspect::Layout, text)));
        } else {
            let removal = Difference::for_binaries(Aspect::Layout, format!("field {name} was removed"));
            differences.push(removal.for_sources_if(is_usable));
        }
    }
    // Even in what was padding, a new field is one that old code does not set or copy.
    let is_in_unions_room = |field: &Field| field.is_in_union && old.storage == new.storage;
    let additions = newcomers().filter(|field| added.contains_key(&field.room()) && !is_in_unions_room(field));
    let addition = |field: &Field| Difference::for_binaries(Aspect::Layout, format!("field {} was added", field.name));
    additions.map(addition).chain(differences).collect()
}

fn changes_of_field(old: &Field, new: &Field) -> Vec<Difference> {
    let name = &old.name;
    let mut differences = Vec::new();
    if old.ty != new.ty {
        let text = format!("field {name} is now {}, was {}", new.ty, old.ty);
        differences.push(Difference::for_binaries(Aspect::Layout, text).for_sources_if(old.access != Access::Private));
    }
    if let (Some(before), Some(after)) = (old.bit_offset, new.bit_offset)
        && before != after
    {
        // An initializer such as `{1, 2}` may now fill other fields.
        let text = format!("field {name} moved from {} to {}", position(before), position(after));
        differences.push(Difference::for_binaries(Aspect::Layout, text).for_sources_if(old.access == Access::Public));
    }
    differences.extend(Difference::of_access(&format!("field {name} "), old.access, new.access));
    differences
}

/// Without offsets, the order stands for them. A private field may change its name.
fn template_fields(old: &ClassLayout, new: &ClassLayout) -> Vec<Difference> {
    let new_fields = by_name(&new.fields);
    let pairs = || old.fields.iter().zip(&new.fields);
    let is_same_field = |before: &Field, after: &Field| {
        before.name == after.name
            || (before.access == Access::Private && !new_fields.contains_key(before.name.as_str()))
    };
    let has_same_fields = old.fields.len() == new.fields.len() && pairs().all(|(old, new)| is_same_field(old, new));
    let retyped = || pairs().filter(|(before, after)| before.ty != after.ty);
    if has_same_fields && retyped().next().is_none() {
        let narrowed = |(old, new): (&Field, &Field)| {
            Difference::of_access(&format!("field {} ", old.name), old.access, new.access)
        };
        return pairs().filter_map(narrowed).collect();
    }
    let is_only_respelled = has_same_fields && retyped().all(|(old, new)| old.is_dependent && new.is_dependent);
    let aspect = if is_only_respelled { Aspect::Template } else { Aspect::Layout };
    let text = format!("fields are now ({}), were ({})", listed(&new.fields), listed(&old.fields));
    let has_usable_field = old.fields.iter().any(|field| field.access != Access::Private);
    vec![Difference::for_binaries(aspect, text).for_sources_if(has_usable_field)]
}

fn listed(fields: &[Field]) -> String {
    let declarations =
        fields.iter().map(|field| format!("{} {}", field.ty.replace("type-parameter-0-", "T"), field.name));
    declarations.collect::<Vec<_>>().join(", ")
}

fn position(bits: u64) -> String {
    if bits.is_multiple_of(8) { format!("byte {}", bits / 8) } else { format!("bit {bits}") }
}

impl Field {
    fn room(&self) -> (Option<u64>, &str) {
        (self.bit_offset, &self.ty)
    }
}

/// What happens to an inherited virtual is told of the base.
fn virtuals(old: &ClassLayout, new: &ClassLayout) -> Vec<Difference> {
    let [old_places, new_places] = [old, new].map(|class| -> FxHashMap<&str, usize> {
        class.virtuals.iter().enumerate().map(|(place, slot)| (slot.signature.as_str(), place)).collect()
    });
    let mut differences = Vec::new();
    for (before, Virtual { signature, is_pure, .. }) in
        old.virtuals.iter().enumerate().filter(|(_, it)| !it.is_inherited)
    {
        differences.push(match new_places.get(signature.as_str()) {
            None => Difference::for_both(Aspect::Virtuals, format!("{signature} is no longer in the vtable")),
            Some(&after) if after != before => {
                let text = format!("virtual {signature} moved from place {} to {}", before + 1, after + 1);
                Difference::for_binaries(Aspect::Virtuals, text)
            }
            Some(&after) if new.virtuals[after].is_pure && !is_pure => {
                Difference::for_both(Aspect::Virtuals, format!("virtual {signature} is now pure"))
            }
            Some(_) => continue,
        });
    }
    let added =
        new.virtuals.iter().filter(|slot| !slot.is_inherited && !old_places.contains_key(slot.signature.as_str()));
    for Virtual { signature, is_pure, .. } in added {
        // The library may call a slot that the vtable of an old consumer's subclass lacks.
        let text = format!("{}virtual {signature} was added", if *is_pure { "pure " } else { "" });
        let difference = Difference::harmless(Aspect::Virtuals, text).for_binaries_if(old.is_extensible);
        differences.push(difference.for_sources_if(old.is_extensible && *is_pure));
    }
    differences
}
