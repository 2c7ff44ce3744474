//! The kinds of cursors and types that sdkpack tells apart.
#![allow(non_upper_case_globals, reason = "libclang's constants appear in patterns")]

use clang_sys::*;

/// What a cursor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Namespace,
    /// `extern "C" { ... }`, and other declarations that libclang has no name for. Look inside.
    LinkageBlock,
    /// A `struct` or a `class`.
    Class,
    Union,
    Enum,
    EnumConstant,
    Field,
    /// A base of a class. Its type is the base.
    Base,
    /// A `typedef` or a `using` alias.
    Typedef,
    /// Another way to give a name: `using a::b`, `using namespace`, an alias of a namespace or a template, a concept.
    Alias,
    Function,
    /// With conversion functions.
    Method,
    Constructor,
    Destructor,
    Parameter,
    TemplateParameter,
    /// With static data members.
    Variable,
    FunctionTemplate,
    /// With partial specializations.
    ClassTemplate,
    Friend,
    /// The keyword `final`.
    Final,
    /// A call of a function, a constructor or an operator.
    Call,
    /// An expression that names a function or a variable.
    Name,
    /// `object.member`, also where the object is an unwritten `this`.
    Member,
    /// The field that a constructor's initializer is for.
    InitializedField,
    /// The candidates for a call that depends on a template's parameters.
    Overloads,
    /// `sizeof`, `alignof`, `noexcept` or `requires`, whose operand does not run.
    Unevaluated,
    New,
    Delete,
    Throw,
    DynamicCast,
    TypeId,
    /// `a ? b : c`.
    Conditional,
    OtherExpression,
    /// `{ ... }`, or a `try` with its handlers.
    Block,
    If,
    While,
    /// `for (item : range)`.
    RangeFor,
    Catch,
    OtherStatement,
    Other,
}

impl Kind {
    pub(super) fn of_raw(raw: CXCursorKind) -> Self {
        match raw {
            CXCursor_Namespace => Self::Namespace,
            CXCursor_LinkageSpec | CXCursor_UnexposedDecl => Self::LinkageBlock,
            CXCursor_StructDecl | CXCursor_ClassDecl => Self::Class,
            CXCursor_UnionDecl => Self::Union,
            CXCursor_EnumDecl => Self::Enum,
            CXCursor_EnumConstantDecl => Self::EnumConstant,
            CXCursor_FieldDecl => Self::Field,
            CXCursor_CXXBaseSpecifier => Self::Base,
            CXCursor_TypedefDecl | CXCursor_TypeAliasDecl => Self::Typedef,
            CXCursor_UsingDeclaration
            | CXCursor_UsingDirective
            | CXCursor_NamespaceAlias
            | CXCursor_TypeAliasTemplateDecl
            | CXCursor_ConceptDecl => Self::Alias,
            CXCursor_FunctionDecl => Self::Function,
            CXCursor_CXXMethod | CXCursor_ConversionFunction => Self::Method,
            CXCursor_Constructor => Self::Constructor,
            CXCursor_Destructor => Self::Destructor,
            CXCursor_ParmDecl => Self::Parameter,
            CXCursor_TemplateTypeParameter | CXCursor_NonTypeTemplateParameter | CXCursor_TemplateTemplateParameter => {
                Self::TemplateParameter
            }
            CXCursor_VarDecl => Self::Variable,
            CXCursor_FunctionTemplate => Self::FunctionTemplate,
            CXCursor_ClassTemplate | CXCursor_ClassTemplatePartialSpecialization => Self::ClassTemplate,
            CXCursor_FriendDecl => Self::Friend,
            CXCursor_CXXFinalAttr => Self::Final,
            CXCursor_CallExpr => Self::Call,
            CXCursor_DeclRefExpr => Self::Name,
            CXCursor_MemberRefExpr => Self::Member,
            CXCursor_MemberRef => Self::InitializedField,
            CXCursor_OverloadedDeclRef => Self::Overloads,
            CXCursor_UnaryExpr | CXCursor_RequiresExpr | CXCursor_ConceptSpecializationExpr => Self::Unevaluated,
            CXCursor_CXXNewExpr => Self::New,
            CXCursor_CXXDeleteExpr => Self::Delete,
            CXCursor_ConditionalOperator => Self::Conditional,
            CXCursor_CompoundStmt | CXCursor_CXXTryStmt => Self::Block,
            CXCursor_CXXThrowExpr => Self::Throw,
            CXCursor_CXXDynamicCastExpr => Self::DynamicCast,
            CXCursor_CXXTypeidExpr => Self::TypeId,
            CXCursor_CXXForRangeStmt => Self::RangeFor,
            CXCursor_CXXCatchStmt => Self::Catch,
            CXCursor_IfStmt => Self::If,
            CXCursor_WhileStmt => Self::While,
            _ if unsafe { clang_isExpression(raw) } != 0 => Self::OtherExpression,
            _ if unsafe { clang_isStatement(raw) } != 0 => Self::OtherStatement,
            _ => Self::Other,
        }
    }

    /// A function of any sort that is no template.
    pub(crate) fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::Method | Self::Constructor | Self::Destructor)
    }

    pub(crate) fn is_record(self) -> bool {
        matches!(self, Self::Class | Self::Union)
    }
}

/// Who may use a member. What is no member is public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Public,
    Protected,
    Private,
}

impl Access {
    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Protected => "protected",
            Self::Private => "private",
        }
    }

    pub(super) fn of_raw(raw: CX_CXXAccessSpecifier) -> Self {
        match raw {
            CX_CXXPrivate => Self::Private,
            CX_CXXProtected => Self::Protected,
            _ => Self::Public,
        }
    }
}

/// What a canonical type is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TypeKind {
    Record,
    Enum,
    Pointer,
    Reference,
    Array,
    Function,
    /// `void`, `bool`, a character or a number.
    Builtin,
    Other,
}

impl TypeKind {
    pub(super) fn of_raw(raw: CXTypeKind) -> Self {
        match raw {
            CXType_Record => Self::Record,
            CXType_Enum => Self::Enum,
            CXType_Pointer | CXType_MemberPointer => Self::Pointer,
            CXType_LValueReference | CXType_RValueReference => Self::Reference,
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray => Self::Array,
            CXType_FunctionProto | CXType_FunctionNoProto => Self::Function,
            CXType_Void..=CXType_NullPtr => Self::Builtin,
            _ => Self::Other,
        }
    }
}
