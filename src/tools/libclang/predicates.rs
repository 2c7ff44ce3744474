//! The yes-or-no questions about a cursor that libclang answers in one call.

use clang_sys::*;

use super::Cursor;

/// Makes a method of each line: its name, the function of libclang, and the result that means yes.
macro_rules! predicates {
    ($($(#[$doc:meta])* $name:ident: $function:ident $comparison:tt $value:expr;)*) => {
        impl Cursor<'_> {
            $($(#[$doc])* pub(crate) fn $name(self) -> bool {
                unsafe { $function(self.raw) $comparison $value }
            })*
        }
    };
}

predicates! {
    is_definition: clang_isCursorDefinition != 0;
    /// Whether the declaration has an error.
    is_invalid: clang_isInvalidDeclaration != 0;
    /// Whether other object files can name it.
    has_external_linkage: clang_getCursorLinkage == CXLinkage_External;
    /// Whether it is written with `extern`.
    is_extern: clang_Cursor_getStorageClass == CX_SC_Extern;
    /// Whether a function is inline, by the keyword or because its body is in its class.
    is_inline: clang_Cursor_isFunctionInlined != 0;
    /// `= delete`, or marked as unavailable.
    is_deleted: clang_getCursorAvailability == CXAvailability_NotAvailable;
    /// `= default`, or written by the compiler.
    is_defaulted: clang_CXXMethod_isDefaulted != 0;
    is_inline_namespace: clang_Cursor_isInlineNamespace != 0;
    /// Whether it is written with `static`.
    is_static: clang_Cursor_getStorageClass == CX_SC_Static;
    has_hidden_visibility: clang_getCursorVisibility == CXVisibility_Hidden;
    is_thread_local: clang_getCursorTLSKind != CXTLS_None;
    /// C++'s `thread_local`, which is reached through a wrapper that may construct it. `__thread` is not.
    has_thread_wrapper: clang_getCursorTLSKind == CXTLS_Dynamic;
    /// With those that the compiler adds, as for `#pragma pack`.
    has_attributes: clang_Cursor_hasAttrs != 0;
    is_default_constructor: clang_CXXConstructor_isDefaultConstructor != 0;
    /// Whether an expression calls a method through the virtual table.
    is_dynamic_call: clang_Cursor_isDynamicCall != 0;
    is_virtual: clang_CXXMethod_isVirtual != 0;
    is_pure_virtual: clang_CXXMethod_isPureVirtual != 0;
    /// Whether a record or an enum has no name, not even through a typedef.
    is_unnamed: clang_Cursor_isAnonymous != 0;
    is_static_method: clang_CXXMethod_isStatic != 0;
    is_const_method: clang_CXXMethod_isConst != 0;
    /// Whether it is an `enum class`.
    is_scoped_enum: clang_EnumDecl_isScoped != 0;
    is_copy_constructor: clang_CXXConstructor_isCopyConstructor != 0;
    is_virtual_base: clang_isVirtualBase != 0;
}
