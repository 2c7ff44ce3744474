//! One node of a unit's syntax tree: a declaration, a statement or an expression.

use std::ffi::CStr;
use std::hash::{Hash, Hasher};
use std::iter::successors;
use std::marker::PhantomData;
use std::ptr::null_mut;

use clang_sys::*;

use super::{Access, Kind, Location, Type, Unit, copy_string, into_string};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'u> {
    pub(super) raw: CXCursor,
    unit: PhantomData<&'u Unit>,
}

/// Where [`Cursor::walk`] goes after a cursor.
pub(crate) enum Next {
    Children,
    Sibling,
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        unsafe { clang_equalCursors(self.raw, other.raw) != 0 }
    }
}

impl Eq for Cursor<'_> {}

impl Hash for Cursor<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(unsafe { clang_hashCursor(self.raw) });
    }
}

/// Moving through the tree.
impl<'u> Cursor<'u> {
    pub(super) fn of_raw(raw: CXCursor) -> Self {
        Self { raw, unit: PhantomData }
    }

    pub(super) fn new(raw: CXCursor) -> Option<Self> {
        (unsafe { clang_isInvalid(raw.kind) } == 0).then_some(Self::of_raw(raw))
    }

    /// Visits what is below this cursor, in the order of the source. What the compiler wrote itself is left out, such
    /// as an implicit constructor and the members of a class template's instance.
    pub(crate) fn walk(self, mut visit: impl FnMut(Self) -> Next) {
        type Visit<'v, 'u> = &'v mut dyn FnMut(Cursor<'u>) -> Next;
        extern "C" fn step(raw: CXCursor, _parent: CXCursor, data: CXClientData) -> CXChildVisitResult {
            let visit = unsafe { &mut *data.cast::<Visit<'_, '_>>() };
            match visit(Cursor::of_raw(raw)) {
                Next::Children => CXChildVisit_Recurse,
                Next::Sibling => CXChildVisit_Continue,
            }
        }
        let mut visit: Visit<'_, 'u> = &mut visit;
        unsafe { clang_visitChildren(self.raw, step, (&raw mut visit).cast()) };
    }

    pub(crate) fn children(self) -> Vec<Self> {
        let mut children = Vec::new();
        self.walk(|child| {
            children.push(child);
            Next::Sibling
        });
        children
    }

    /// The class, namespace or function that a declaration belongs to, wherever it is written.
    pub(crate) fn parent(self) -> Option<Self> {
        Self::new(unsafe { clang_getCursorSemanticParent(self.raw) })
    }

    /// The first declaration of the same thing, which stands for all of them.
    pub(crate) fn canonical(self) -> Self {
        Self::of_raw(unsafe { clang_getCanonicalCursor(self.raw) })
    }

    pub(crate) fn definition(self) -> Option<Self> {
        Self::new(unsafe { clang_getCursorDefinition(self.raw) })
    }

    /// The declaration that an expression names or calls.
    pub(crate) fn referenced(self) -> Option<Self> {
        Self::new(unsafe { clang_getCursorReferenced(self.raw) })
    }

    /// The template, or the member of a template, that this was made from or specializes.
    pub(crate) fn template(self) -> Option<Self> {
        Self::new(unsafe { clang_getSpecializedCursorTemplate(self.raw) })
    }

    /// The candidates of a [`Kind::Overloads`].
    pub(crate) fn overloads(self) -> Vec<Self> {
        let count = unsafe { clang_getNumOverloadedDecls(self.raw) };
        (0..count).filter_map(|index| Self::new(unsafe { clang_getOverloadedDecl(self.raw, index) })).collect()
    }

    /// The methods of bases that this one overrides directly.
    pub(crate) fn overridden(self) -> Vec<Self> {
        let mut list = null_mut();
        let mut count = 0;
        unsafe { clang_getOverriddenCursors(self.raw, &mut list, &mut count) };
        if list.is_null() {
            return Vec::new();
        }
        let raw_methods = unsafe { std::slice::from_raw_parts(list, count as usize) };
        let methods = raw_methods.iter().copied().map(Self::of_raw).collect();
        unsafe { clang_disposeOverriddenCursors(list) };
        methods
    }
}

/// What and where it is.
impl<'u> Cursor<'u> {
    pub(crate) fn kind(self) -> Kind {
        Kind::of_raw(self.raw.kind)
    }

    pub(crate) fn is_expression(self) -> bool {
        unsafe { clang_isExpression(self.raw.kind) != 0 }
    }

    pub(crate) fn name(self) -> String {
        into_string(unsafe { clang_getCursorSpelling(self.raw) })
    }

    /// The name with a function's parameter types or a template's arguments.
    pub(crate) fn display_name(self) -> String {
        into_string(unsafe { clang_getCursorDisplayName(self.raw) })
    }

    /// [`Self::display_name`] after its namespaces and classes, such as `re2::RE2::Set::Add(int)`.
    pub(crate) fn qualified_name(self) -> String {
        let mut name = self.display_name();
        for scope in successors(self.parent(), |scope| scope.parent()) {
            if matches!(scope.kind(), Kind::Namespace | Kind::Class | Kind::Union | Kind::ClassTemplate | Kind::Enum) {
                name = format!("{}::{name}", scope.display_name());
            }
        }
        name
    }

    pub(crate) fn location(self) -> Option<Location<'u>> {
        Location::of_raw(unsafe { clang_getCursorLocation(self.raw) })
    }

    /// The token that a declaration starts with, such as `extern`.
    pub(crate) fn first_token(self) -> String {
        let unit = unsafe { clang_Cursor_getTranslationUnit(self.raw) };
        let start = unsafe { clang_getRangeStart(clang_getCursorExtent(self.raw)) };
        let (mut tokens, mut count) = (null_mut(), 0);
        unsafe { clang_tokenize(unit, clang_getRange(start, start), &mut tokens, &mut count) };
        let first = (count > 0).then(|| into_string(unsafe { clang_getTokenSpelling(unit, *tokens) }));
        unsafe { clang_disposeTokens(unit, tokens, count) };
        first.unwrap_or_default()
    }

    pub(crate) fn is_written_where(self, other: Self) -> bool {
        unsafe { clang_equalLocations(clang_getCursorLocation(self.raw), clang_getCursorLocation(other.raw)) != 0 }
    }

    /// The names of a function or a variable in an object file, with Mach-O's leading underscore. A constructor or a
    /// destructor has several. What is in a template, or has an error, has none.
    pub(crate) fn manglings(self) -> Vec<String> {
        let kind = self.kind();
        // libclang crashes if it is asked for a name that cannot exist.
        if !(kind.is_function() || kind == Kind::Variable) || self.is_invalid() || self.is_in_template() {
            return Vec::new();
        }
        if !matches!(kind, Kind::Constructor | Kind::Destructor) {
            return vec![into_string(unsafe { clang_Cursor_getMangling(self.raw) })];
        }
        let set = unsafe { clang_Cursor_getCXXManglings(self.raw) };
        if set.is_null() {
            return Vec::new();
        }
        let count = unsafe { (*set).Count } as usize;
        let names = (0..count).map(|index| copy_string(unsafe { *(*set).Strings.add(index) })).collect();
        unsafe { clang_disposeStringSet(set) };
        names
    }

    /// Whether it belongs to a template itself, and not to one of the template's instances.
    pub(crate) fn is_in_template(self) -> bool {
        let written_in = |cursor: &Self| Self::new(unsafe { clang_getCursorLexicalParent(cursor.raw) });
        let is_template = |scope: Self| matches!(scope.kind(), Kind::ClassTemplate | Kind::FunctionTemplate);
        successors(self.parent(), |scope| scope.parent()).any(is_template)
            || successors(written_in(&self), written_in).any(is_template)
    }
}

/// What a declaration says.
impl Cursor<'_> {
    pub(crate) fn access(self) -> Access {
        Access::of_raw(unsafe { clang_getCXXAccessSpecifier(self.raw) })
    }

    /// Whether it has `__attribute__((name))` or `[[gnu::name]]`, even through a macro.
    pub(crate) fn has_attribute(self, name: &str) -> bool {
        self.printed_from_attribute(name).is_some()
    }

    /// The declaration from that attribute on, so with its arguments.
    pub(crate) fn printed_from_attribute(self, name: &str) -> Option<String> {
        // Most attributes have no cursor of their own kind, but they show in the printed declaration.
        let printed = self.has_attributes().then(|| self.printed())?;
        let openings = ["__attribute__((", "[[", "[[gnu::", "[[clang::"];
        let start = openings.iter().find_map(|opening| printed.find(&format!("{opening}{name}")))?;
        Some(printed[start..].to_owned())
    }

    /// The declaration as Clang would write it, with its macros expanded and without a body.
    pub(crate) fn printed(self) -> String {
        let policy = unsafe { clang_getCursorPrintingPolicy(self.raw) };
        unsafe { clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1) };
        let printed = into_string(unsafe { clang_getCursorPrettyPrinted(self.raw, policy) });
        unsafe { clang_PrintingPolicy_dispose(policy) };
        printed
    }
}

/// Types and values.
impl<'u> Cursor<'u> {
    pub(crate) fn ty(self) -> Option<Type<'u>> {
        Type::new(unsafe { clang_getCursorType(self.raw) })
    }

    /// The expression that a variable starts with, or a parameter's default.
    pub(crate) fn initializer(self) -> Option<Self> {
        Self::new(unsafe { clang_Cursor_getVarDeclInitializer(self.raw) })
    }

    /// The value of an expression, or of a variable's initializer, if it is a number or a string that the compiler knows.
    pub(crate) fn constant_value(self) -> Option<String> {
        let result = unsafe { clang_Cursor_Evaluate(self.raw) };
        if result.is_null() {
            return None;
        }
        let kind = unsafe { clang_EvalResult_getKind(result) };
        let value = if kind == CXEval_Int {
            Some(unsafe { clang_EvalResult_getAsLongLong(result) }.to_string())
        } else if kind == CXEval_Float {
            Some(unsafe { clang_EvalResult_getAsDouble(result) }.to_string())
        } else if kind == CXEval_StrLiteral {
            Some(format!("{:?}", unsafe { CStr::from_ptr(clang_EvalResult_getAsStr(result)) }))
        } else {
            None
        };
        unsafe { clang_EvalResult_dispose(result) };
        value
    }

    /// What follows a method's parameters, such as ` const &`.
    pub(crate) fn method_qualifiers(self) -> String {
        let reference = self.ty().map(|ty| unsafe { clang_Type_getCXXRefQualifier(ty.raw) });
        let marks = [(CXRefQualifier_LValue, " &"), (CXRefQualifier_RValue, " &&")];
        let mark = marks.iter().find(|(kind, _)| Some(*kind) == reference).map_or("", |(_, mark)| mark);
        format!("{}{mark}", if self.is_const_method() { " const" } else { "" })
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
