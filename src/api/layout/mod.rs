//! The types, signatures and values that the headers fix, so that two readings can be compared without debug info.
//!
//! `read` turns one parse by libclang into an [`Api`], which is plain data, and `compare` lists the changes from one to
//! another. `diff` compares two releases so, and the check compares the same headers under two sets of flags.
//!
//! An API has all that a consumer can name, and every type that these lead to. Every type is spelled with its typedefs
//! resolved, so a changed typedef shows wherever it is used, and a new name for the same type shows nowhere.

mod arity;
mod classes;
mod compare;
mod compare_classes;
mod compare_functions;
#[cfg(feature = "cli")]
pub(crate) mod macros;
mod names;
mod offsets;
mod read;

use std::collections::BTreeMap;

use self::arity::Arity;
#[cfg(feature = "cli")]
pub(crate) use self::compare::Comparison;
pub(crate) use self::compare::{Aspect, Change, compare};
use crate::base::finding::Place;
use crate::tools::libclang::Access;

/// Each map is by the name that consumers write.
#[derive(Default)]
pub(crate) struct Api {
    classes: BTreeMap<String, Declared<ClassLayout>>,
    /// The integer type that holds each enum.
    enums: BTreeMap<String, Declared<Storage>>,
    /// Enumerators, constants and macros, any of which may become another.
    constants: BTreeMap<String, Declared<Constant>>,
    /// The overloads of each name.
    functions: BTreeMap<String, Vec<Declared<Function>>>,
    variables: BTreeMap<String, Declared<DeclaredVariable>>,
    /// What each typedef and alias template stands for.
    typedefs: BTreeMap<String, Declared<String>>,
    /// Templates, their members and other aliases, of which only the names are compared.
    other_names: BTreeMap<String, Declared<()>>,
    /// The forms of each template, method of one and macro that takes arguments.
    arities: BTreeMap<String, Declared<Vec<Arity>>>,
    /// For each class that some function takes or returns by value.
    passing: BTreeMap<String, Passing>,
}

struct Declared<T> {
    what: T,
    place: Place,
    /// With that of the classes around it. What consumers may not name at all is private.
    access: Access,
}

/// A class, a union, or a template of one.
struct ClassLayout {
    /// `None` for a template.
    storage: Option<Storage>,
    bases: Vec<BaseClass>,
    fields: Vec<Field>,
    /// In the order of the vtable.
    virtuals: Vec<Virtual>,
    /// Whether a consumer's own code may hold a vtable with these virtuals.
    is_extensible: bool,
    /// What consumers can do with it, each as it follows "can no longer be".
    abilities: Vec<&'static str>,
}

/// In bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Storage {
    size: u64,
    alignment: u64,
}

struct BaseClass {
    /// With `virtual` before it, if it is.
    name: String,
    access: Access,
}

struct Field {
    name: String,
    /// With the width, for a bit-field.
    ty: String,
    /// `None` in a template, or if it takes no room.
    bit_offset: Option<u64>,
    access: Access,
    is_in_union: bool,
    /// Its type depends on a template's parameters.
    is_dependent: bool,
}

struct Virtual {
    /// The name and the parameters, which an override shares.
    signature: String,
    is_inherited: bool,
    is_pure: bool,
}

/// How a value travels to a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    /// It has a destructor or a copy constructor that must run.
    ByAddress,
    /// Each of its first words has a bit here if it holds anything but floating-point numbers.
    Bitwise { integer_words: u8 },
}

struct Constant {
    /// For messages. That of an enumerator has its enum, which consumers may leave out.
    full_name: String,
    kind: ConstantKind,
    /// `None` for a macro that is neither a constant expression nor an initializer in braces.
    value: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ConstantKind {
    Enumerator,
    Variable,
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    Macro,
}

struct DeclaredVariable {
    ty: String,
    symbol: Option<String>,
    is_thread_local: bool,
}

struct Function {
    result: String,
    /// `...` is one too.
    parameters: Vec<String>,
    /// How many parameters have no default.
    required: usize,
    /// What follows the parameters, such as ` const &`.
    qualifiers: String,
    is_static: bool,
    is_explicit: bool,
    is_constexpr: bool,
    /// `None` unless a subclass may override it. Then it says whether the override may throw.
    override_may_throw: Option<bool>,
    calling_convention: i32,
    /// `None` if it is inline.
    symbol: Option<String>,
}
