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

    pub(crate) fn is_virtual_base(self) -> bool {
        unsafe { clang_isVirtualBase(self.raw) != 0 }
    }

    pub(crate) fn is_copy_or_move_constructor(self) -> bool {
        let copies = unsafe { clang_CXXConstructor_isCopyConstructor(self.raw) != 0 };
        copies || unsafe { clang_CXXConstructor_isMoveConstructor(self.raw) != 0 }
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
        u64::try_from(unsafe { clang_Type_getSizeOf(self.raw) }).ok()
    }

    /// In bytes.
    pub(crate) fn alignment(self) -> Option<u64> {
        u64::try_from(unsafe { clang_Type_getAlignOf(self.raw) }).ok()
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
