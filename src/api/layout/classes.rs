//! What libclang does not tell of a class by itself: its vtable, and how it is passed to a function.

use super::{Virtual, names};
use crate::tools::libclang::{Cursor, Kind, Type, TypeKind};

/// Bases and fields are followed no deeper. A template may be its own base.
const MAX_DEPTH: usize = 32;

/// A class's bases, fields and methods. libclang shows none for an instance of a template, so the template's stand in.
pub(super) fn members(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    let is_member = |child: &Cursor<'_>| child.kind().is_function() || matches!(child.kind(), Kind::Base | Kind::Field);
    let own: Vec<Cursor<'_>> = class.children().into_iter().filter(is_member).collect();
    match class.template().and_then(Cursor::definition) {
        Some(template) if own.is_empty() => template.children().into_iter().filter(is_member).collect(),
        _ => own,
    }
}

pub(super) fn bases(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    members(class).into_iter().filter(|member| member.kind() == Kind::Base).collect()
}

fn definition(ty: Type<'_>) -> Option<Cursor<'_>> {
    ty.declaration()?.definition()
}

/// The virtuals of the first base that has any, and then the class's own in the order of their declaration.
pub(super) fn vtable(class: Cursor<'_>) -> Vec<Virtual> {
    vtable_within(class, MAX_DEPTH)
}

fn vtable_within(class: Cursor<'_>, depth: usize) -> Vec<Virtual> {
    let bases = bases(class);
    let shareable = bases.iter().filter(|base| depth > 0 && !base.is_virtual_base());
    let base_classes = shareable.filter_map(|base| definition(base.ty()?)).filter(|base| base.kind().is_record());
    let mut tables = base_classes.map(|base| vtable_within(base, depth - 1));
    let mut slots = tables.find(|table| !table.is_empty()).unwrap_or_default();
    for slot in &mut slots {
        slot.is_inherited = true;
    }
    for method in members(class).into_iter().filter(|member| member.is_virtual()) {
        let signature = signature(method);
        let overrides_only_base = bases.len() == 1 && !method.overridden().is_empty();
        if !overrides_only_base && slots.iter().all(|slot| slot.signature != signature) {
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
    let constness = if method.is_const_method() { " const" } else { "" };
    format!("{}({}){constness}", method.name(), parameters.join(", "))
}

/// Whether a value of this type may travel in registers. A destructor or a copy constructor ends that.
pub(super) fn is_passed_trivially(ty: Type<'_>) -> bool {
    is_trivial_within(ty, MAX_DEPTH)
}

fn is_trivial_within(ty: Type<'_>, depth: usize) -> bool {
    if let Some(element) = ty.element() {
        return is_trivial_within(element, depth);
    }
    let Some(class) = definition(ty).filter(|_| ty.kind() == TypeKind::Record && depth > 0) else { return true };
    let is_hand_written = |member: &Cursor<'_>| {
        let is_special = member.kind() == Kind::Destructor || member.is_copy_or_move_constructor();
        is_special && !member.is_defaulted() && !member.is_deleted()
    };
    if members(class).iter().any(|member| member.is_virtual() || is_hand_written(member)) {
        return false;
    }
    let parts = bases(class).into_iter().chain(ty.fields());
    parts.filter_map(Cursor::ty).all(|part| is_trivial_within(part, depth - 1))
}
