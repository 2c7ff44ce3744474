//! The differences between two versions of one class.

use super::compare::{Aspect, Difference, storage};
use super::{ClassLayout, Field, Virtual};

/// A field with one of these in its name keeps room for later ones.
const SPARE_WORDS: [&str; 4] = ["padding", "reserved", "spare", "unused"];

pub(super) fn differences(old: &ClassLayout, new: &ClassLayout) -> Vec<Difference> {
    let mut differences = Vec::new();
    if let (Some(before), Some(after)) = (old.storage, new.storage) {
        differences.extend(storage(before, after));
    }
    differences.extend(bases(&old.bases, &new.bases, old.storage.is_some()));
    let fields = if old.storage.is_some() { placed_fields(old, new) } else { template_fields(old, new) };
    differences.extend(fields.into_iter().map(|text| Difference::breaking(Aspect::Layout, text)));
    differences.extend(virtuals(&old.virtuals, &new.virtuals));
    differences
}

/// The names of the fields that consumers can use now and could not before.
pub(super) fn added_fields<'r>(old: &'r ClassLayout, new: &'r ClassLayout) -> impl Iterator<Item = &'r str> {
    let is_usable = |field: &&Field| !field.is_private && !field.is_spare();
    new.fields
        .iter()
        .filter(is_usable)
        .map(|field| field.name.as_str())
        .filter(|name| named(&old.fields, name).is_none())
}

/// Where sizes are known, a further base is judged by them: an empty one changes nothing.
fn bases(old: &[String], new: &[String], has_size: bool) -> Option<Difference> {
    let kept: Vec<&String> = new.iter().filter(|base| !has_size || old.contains(base)).collect();
    if kept.into_iter().eq(old) {
        return None;
    }
    let text = format!("bases are now ({}), were ({})", new.join(", "), old.join(", "));
    Some(Difference::breaking(Aspect::Layout, text))
}

fn placed_fields(old: &ClassLayout, new: &ClassLayout) -> Vec<String> {
    let mut texts = Vec::new();
    let mut added: Vec<&Field> = new.fields.iter().filter(|field| named(&old.fields, &field.name).is_none()).collect();
    let mut spends_spare_room = false;
    for before in &old.fields {
        let after = named(&new.fields, &before.name);
        if before.is_spare() {
            spends_spare_room |= after.is_none_or(|after| after.ty != before.ty);
        } else if let Some(after) = after {
            texts.extend(changes_of_field(before, after));
        } else if let Some(index) = added.iter().position(|field| field.is_in_place_of(before)) {
            let renamed = added.remove(index);
            if !before.is_private {
                texts.push(format!("field {} is now called {}", before.name, renamed.name));
            }
        } else {
            texts.push(format!("field {} was removed", before.name));
        }
    }
    // Even in what was padding, a new field is one that old code does not set or copy.
    let fits_by_design =
        |field: &Field| old.storage == new.storage && (spends_spare_room || field.is_in_union || field.is_spare());
    let unforeseen = added.into_iter().filter(|field| !fits_by_design(field));
    let mut additions: Vec<String> = unforeseen.map(|field| format!("field {} was added", field.name)).collect();
    additions.append(&mut texts);
    additions
}

fn changes_of_field(old: &Field, new: &Field) -> Vec<String> {
    let name = &old.name;
    let mut texts = Vec::new();
    if old.ty != new.ty {
        texts.push(format!("field {name} is now {}, was {}", new.ty, old.ty));
    }
    if let (Some(before), Some(after)) = (old.bit_offset, new.bit_offset)
        && before != after
    {
        texts.push(format!("field {name} moved from {} to {}", position(before), position(after)));
    }
    if new.is_private && !old.is_private {
        texts.push(format!("field {name} is now private"));
    }
    texts
}

/// Without offsets, the order stands for them. A private field may change its name.
fn template_fields(old: &ClassLayout, new: &ClassLayout) -> Vec<String> {
    let is_same = |(before, after): (&Field, &Field)| {
        let is_renamed = before.is_private && named(&new.fields, &before.name).is_none();
        before.ty == after.ty && (before.name == after.name || is_renamed)
    };
    if old.fields.len() == new.fields.len() && old.fields.iter().zip(&new.fields).all(is_same) {
        return Vec::new();
    }
    vec![format!("fields are now ({}), were ({})", listed(&new.fields), listed(&old.fields))]
}

fn listed(fields: &[Field]) -> String {
    let declarations =
        fields.iter().map(|field| format!("{} {}", field.ty.replace("type-parameter-0-", "T"), field.name));
    declarations.collect::<Vec<_>>().join(", ")
}

fn named<'f>(fields: &'f [Field], name: &str) -> Option<&'f Field> {
    fields.iter().find(|field| field.name == name)
}

fn position(bits: u64) -> String {
    if bits.is_multiple_of(8) { format!("byte {}", bits / 8) } else { format!("bit {bits}") }
}

impl Field {
    fn is_spare(&self) -> bool {
        let name = self.name.to_lowercase();
        SPARE_WORDS.iter().any(|word| name.contains(word))
    }

    fn is_in_place_of(&self, other: &Self) -> bool {
        self.bit_offset == other.bit_offset && self.ty == other.ty
    }
}

/// What happens to an inherited virtual is told of the base.
fn virtuals(old: &[Virtual], new: &[Virtual]) -> Vec<Difference> {
    let place_in = |table: &[Virtual], signature: &str| table.iter().position(|slot| slot.signature == signature);
    let mut differences = Vec::new();
    for (before, Virtual { signature, is_pure, .. }) in old.iter().enumerate().filter(|(_, slot)| !slot.is_inherited) {
        let text = match place_in(new, signature) {
            None => format!("{signature} is no longer in the vtable"),
            Some(after) if after != before => {
                format!("virtual {signature} moved from place {} to {}", before + 1, after + 1)
            }
            Some(after) if new[after].is_pure && !is_pure => format!("virtual {signature} is now pure"),
            Some(_) => continue,
        };
        differences.push(Difference::breaking(Aspect::Virtuals, text));
    }
    let added = new.iter().filter(|slot| !slot.is_inherited && place_in(old, &slot.signature).is_none());
    for Virtual { signature, is_pure, .. } in added {
        differences.push(if *is_pure {
            Difference::breaking(Aspect::Virtuals, format!("pure virtual {signature} was added"))
        } else {
            let text =
                format!("virtual {signature} was added, so classes that consumers derive must be compiled again");
            Difference::harmless(Aspect::Virtuals, text)
        });
    }
    differences
}
