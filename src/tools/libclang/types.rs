//! The type of a declaration or an expression.

use std::ffi::c_uint;
use std::marker::PhantomData;

use clang_sys::*;

use super::{Cursor, TypeKind, Unit, into_string};

#[derive(Clone, Copy)]
pub(crate) struct Type<'u> {
    pub(super) raw: CXType,
    unit: PhantomData<&'u Unit>,
}

impl<'u> Type<'u> {
    pub(super) fn new(raw: CXType) -> Option<Self> {
        (raw.kind != CXType_Invalid).then_some(Self { raw, unit: PhantomData })
    }

    /// The same type with every typedef resolved.
    pub(crate) fn canonical(self) -> Self {
        Self { raw: unsafe { clang_getCanonicalType(self.raw) }, ..self }
    }

    pub(crate) fn kind(self) -> TypeKind {
        TypeKind::of_raw(self.canonical().raw.kind)
    }

    /// As C++ writes it. That of an unnamed type holds the path of its header.
    pub(crate) fn spelling(self) -> String {
        into_string(unsafe { clang_getTypeSpelling(self.raw) })
    }

    /// The class, union or enum that this is, behind any typedefs.
    pub(crate) fn declaration(self) -> Option<Cursor<'u>> {
        Cursor::new(unsafe { clang_getTypeDeclaration(self.canonical().raw) })
    }

    /// What a pointer or a reference leads to.
    pub(crate) fn pointee(self) -> Option<Self> {
        Self::new(unsafe { clang_getPointeeType(self.canonical().raw) })
    }

    /// What an array holds.
    pub(crate) fn element(self) -> Option<Self> {
        Self::new(unsafe { clang_getArrayElementType(self.canonical().raw) })
    }

    /// Those arguments of a template's instance that are types.
    pub(crate) fn template_arguments(self) -> Vec<Self> {
        let raw = self.canonical().raw;
        let count = c_uint::try_from(unsafe { clang_Type_getNumTemplateArguments(raw) }).unwrap_or(0);
        (0..count).filter_map(|index| Self::new(unsafe { clang_Type_getTemplateArgumentAsType(raw, index) })).collect()
    }

    /// A record's fields. Unlike a cursor's children, they include unnamed ones and those of a template's instance.
    pub(crate) fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn collect(field: CXCursor, data: CXClientData) -> CXVisitorResult {
            unsafe { &mut *data.cast::<Vec<Cursor<'_>>>() }.push(Cursor::of_raw(field));
            CXVisit_Continue
        }
        let mut fields: Vec<Cursor<'u>> = Vec::new();
        unsafe { clang_Type_visitFields(self.canonical().raw, collect, (&raw mut fields).cast()) };
        fields
    }
}
