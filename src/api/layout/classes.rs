//! What libclang does not tell of a class by itself: its vtable, and how it is passed to a function.

use rustc_hash::FxHashSet;

use super::{Passing, Virtual, names, offsets};
use crate::api::class::{Class, class_of};
use crate::tools::libclang::{Cursor, Kind, Type, TypeKind};

/// No calling convention puts a larger value into registers.
const MAX_BYTES_IN_REGISTERS: u64 = 64;

/// The virtuals of the first base that has any, and then the class's own in the order of their declaration.
pub(super) fn vtable(class: &Class<'_>) -> Vec<Virtual> {
    let bases: Vec<Cursor<'_>> = class.members_of_kind(Kind::Base).collect();
    let shareable = bases.iter().filter(|base| !base.is_virtual_base()).filter_map(|base| class_of(base.ty()?));
    let mut slots = shareable.map(|base| vtable(&Class::of(base))).find(|table| !table.is_empty()).unwrap_or_default();
    for slot in &mut slots {
        slot.is_inherited = true;
    }
    let mut taken: FxHashSet<String> = slots.iter().map(|slot| slot.signature.clone()).collect();
    for method in class.members.iter().filter(|member| member.is_virtual()) {
        let mut signature = signature(*method);
        let result = |method: Cursor<'_>| method.ty().and_then(Type::result).map(names::of_type);
        // An override with another result may have to adjust the pointer, and then takes a place of its own.
        let is_covariant = method.overridden().into_iter().any(|overridden| result(overridden) != result(*method));
        if is_covariant {
            signature += &format!(" -> {}", result(*method).unwrap_or_default());
        }
        let overrides_only_base = bases.len() == 1 && !method.overridden().is_empty() && !is_covariant;
        if !overrides_only_base && taken.insert(signature.clone()) {
            slots.push(Virtual { signature, is_inherited: false, is_pure: method.is_pure_virtual() });
        }
    }
    slots
}

fn signature(method: Cursor<'_>) -> String {
    if method.kind() == Kind::Destructor {
        return "the destructor".to_owned();
    }
    let parameters = method.ty().map(|ty| ty.canonical().parameters()).unwrap_or_default();
    let parameters: Vec<String> = parameters.into_iter().map(names::of_type).collect();
    format!("{}({}){}", method.name(), parameters.join(", "), method.method_qualifiers())
}

/// `None` for a class that is not laid out.
pub(super) fn passing(class: Type<'_>) -> Option<Passing> {
    let size = class.size()?;
    if !is_copied_bitwise(class) {
        return Some(Passing::ByAddress);
    }
    let integer_words = if size <= MAX_BYTES_IN_REGISTERS { integer_words(class, 0) } else { 0 };
    Some(Passing::Bitwise { integer_words })
}

fn is_copied_bitwise(ty: Type<'_>) -> bool {
    let Some(class) = class_of(ty).map(Class::of) else { return true };
    let is_special = |member: &&Cursor<'_>| member.kind() == Kind::Destructor || member.is_copy_or_move_constructor();
    let is_hand_written = |member: &Cursor<'_>| !member.is_defaulted() && !member.is_deleted();
    if class.cursor.has_attribute("trivial_abi") {
        return true;
    }
    let mut copiers = class.members.iter().filter(|member| member.is_copy_or_move_constructor()).peekable();
    let cannot_be_copied = copiers.peek().is_some() && copiers.all(|copier| copier.is_deleted());
    let has_vtable = class.members.iter().any(|member| member.is_virtual() || member.is_virtual_base());
    if cannot_be_copied || has_vtable || class.members.iter().filter(is_special).any(is_hand_written) {
        return false;
    }
    let fields = class.cursor.ty().map(Type::fields).unwrap_or_default();
    class.bases().chain(fields).filter_map(Cursor::ty).all(is_copied_bitwise)
}

/// A bit for each eight bytes in which a value at `start` has anything but floating-point numbers.
fn integer_words(ty: Type<'_>, start: u64) -> u8 {
    let size = ty.size().unwrap_or(0);
    match (ty.kind(), ty.element()) {
        (_, Some(element)) => {
            let step = element.size().unwrap_or(1).max(1);
            (0..size / step).fold(0, |words, index| words | integer_words(element, start + index * step))
        }
        (TypeKind::Record, _) => offsets::of_fields(ty)
            .into_iter()
            .fold(0, |words, (field, bits)| words | field.ty().map_or(0, |ty| integer_words(ty, start + bits / 8))),
        _ if ty.is_floating() => 0,
        _ => (start / 8..(start + size).div_ceil(8).min(8)).fold(0, |words, word| words | 1 << word),
    }
}
