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

    /// In bytes. `None` if the type is incomplete or depends on a template's parameters.
    pub(crate) fn size(self) -> Option<u64> {
        self.room_of_reference().or_else(|| u64::try_from(unsafe { clang_Type_getSizeOf(self.raw) }).ok())
    }

    /// In bytes.
    pub(crate) fn alignment(self) -> Option<u64> {
        self.room_of_reference().or_else(|| u64::try_from(unsafe { clang_Type_getAlignOf(self.raw) }).ok())
    }

    /// Like `sizeof`, libclang measures what a reference refers to. It is stored as a pointer, and each target has 64 bits.
    fn room_of_reference(self) -> Option<u64> {
        (self.kind() == TypeKind::Reference).then_some(8)
    }

    /// With an array of constants.
    pub(crate) fn is_const(self) -> bool {
        let canonical = self.canonical();
        let is_marked = unsafe { clang_isConstQualifiedType(canonical.raw) != 0 };
        is_marked || self.element().is_some_and(Self::is_const)
    }

    /// Whether it travels in the registers for floating-point numbers and vectors.
    pub(crate) fn is_floating(self) -> bool {
        [CXType_Float, CXType_Double, CXType_LongDouble, CXType_Complex, CXType_Vector]
            .contains(&self.canonical().raw.kind)
    }

    /// A number that only tells one from another.
    pub(crate) fn calling_convention(self) -> i32 {
        unsafe { clang_getFunctionTypeCallingConv(self.raw) }
    }

    /// What a function returns.
    pub(crate) fn result(self) -> Option<Self> {
        Self::new(unsafe { clang_getResultType(self.raw) })
    }

    /// Whether a function's parameters end in `...`. C's `f()` has no list, and does not count.
    pub(crate) fn is_variadic(self) -> bool {
        self.raw.kind == CXType_FunctionProto && unsafe { clang_isFunctionTypeVariadic(self.raw) != 0 }
    }

    /// What a function takes.
    pub(crate) fn parameters(self) -> Vec<Self> {
        let count = c_uint::try_from(unsafe { clang_getNumArgTypes(self.raw) }).unwrap_or(0);
        (0..count).filter_map(|index| Self::new(unsafe { clang_getArgType(self.raw, index) })).collect()
    }
}
