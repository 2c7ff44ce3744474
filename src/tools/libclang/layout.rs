//! What comparing two versions of an API asks of cursors and types: sizes, offsets, values and signatures.

use std::ffi::c_uint;

use clang_sys::*;

use super::{Cursor, Type};

impl Cursor<'_> {
    /// Whether a record or an enum has no name, not even through a typedef.
    pub(crate) fn is_unnamed(self) -> bool {
        unsafe { clang_Cursor_isAnonymous(self.raw) != 0 }
    }

    pub(crate) fn is_static_method(self) -> bool {
        unsafe { clang_CXXMethod_isStatic(self.raw) != 0 }
    }

    pub(crate) fn is_const_method(self) -> bool {
        unsafe { clang_CXXMethod_isConst(self.raw) != 0 }
    }

    /// What follows a method's parameters, such as ` const &`.
    pub(crate) fn method_qualifiers(self) -> String {
        let reference = self.ty().map(|ty| unsafe { clang_Type_getCXXRefQualifier(ty.raw) });
        let marks = [(CXRefQualifier_LValue, " &"), (CXRefQualifier_RValue, " &&")];
        let mark = marks.iter().find(|(kind, _)| Some(*kind) == reference).map_or("", |(_, mark)| mark);
        format!("{}{mark}", if self.is_const_method() { " const" } else { "" })
    }

    /// Whether it is an `enum class`.
    pub(crate) fn is_scoped_enum(self) -> bool {
        unsafe { clang_EnumDecl_isScoped(self.raw) != 0 }
    }

    pub(crate) fn is_copy_constructor(self) -> bool {
        unsafe { clang_CXXConstructor_isCopyConstructor(self.raw) != 0 }
    }

    pub(crate) fn is_virtual_base(self) -> bool {
        unsafe { clang_isVirtualBase(self.raw) != 0 }
    }

    pub(crate) fn is_copy_or_move_constructor(self) -> bool {
        self.is_copy_constructor() || unsafe { clang_CXXConstructor_isMoveConstructor(self.raw) != 0 }
    }

    pub(crate) fn enum_value(self) -> i64 {
        unsafe { clang_getEnumConstantDeclValue(self.raw) }
    }

    /// Where a field begins in its record, in bits.
    pub(crate) fn bit_offset(self) -> Option<u64> {
        u64::try_from(unsafe { clang_Cursor_getOffsetOfField(self.raw) }).ok()
    }

    /// `None` unless it is a bit-field. Do not ask this of a template's field.
    pub(crate) fn bit_width(self) -> Option<u32> {
        u32::try_from(unsafe { clang_getFieldDeclBitWidth(self.raw) }).ok()
    }
}

impl Type<'_> {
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
        (self.kind() == super::TypeKind::Reference).then_some(8)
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
