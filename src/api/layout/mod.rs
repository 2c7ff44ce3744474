//! The types and signatures that the headers fix, so that two releases can be compared without debug info.
//!
//! `read` turns one parse by libclang into an [`Api`], which is plain data. `compare` holds two against each other, and
//! `prove::compare` makes that a part of `diff`.
//!
//! An API has all that a consumer can name, and every type that these lead to. Every type is spelled with its typedefs
//! resolved, so a changed typedef shows wherever it is used, and a new name for the same type shows nowhere.

mod classes;
mod compare;
mod compare_records;
mod names;
mod read;

use std::collections::BTreeMap;

pub(crate) use self::compare::{Aspect, Change, Comparison, compare};
use crate::base::finding::Place;

/// Each map is by qualified name.
#[derive(Default)]
pub(crate) struct Api {
    records: BTreeMap<String, Declared<ClassLayout>>,
    /// The integer type that holds each enum.
    enums: BTreeMap<String, Declared<Storage>>,
    enumerators: BTreeMap<String, Declared<Enumerator>>,
    /// The overloads of each name.
    functions: BTreeMap<String, Vec<Declared<Function>>>,
    /// The type of each variable that the library defines, and what each typedef stands for.
    typed_names: BTreeMap<String, Declared<String>>,
    /// Templates and constants, of which only the names are compared.
    other_names: BTreeMap<String, Declared<()>>,
    /// For each class that some function takes or returns by value: whether it may be copied bit by bit.
    passed_trivially: BTreeMap<String, bool>,
}

struct Declared<T> {
    what: T,
    place: Place,
    /// Whether consumers may name it. Otherwise it is private or internal, and may go away.
    is_offered: bool,
}

/// A class, a union, or a template of one.
struct ClassLayout {
    /// `None` for a template.
    storage: Option<Storage>,
    bases: Vec<String>,
    fields: Vec<Field>,
    /// In the order of the vtable.
    virtuals: Vec<Virtual>,
}

/// In bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Storage {
    size: u64,
    alignment: u64,
}

struct Field {
    name: String,
    /// With the width, for a bit-field.
    ty: String,
    /// `None` in a template.
    bit_offset: Option<u64>,
    is_private: bool,
    is_in_union: bool,
}

struct Virtual {
    /// The name and the parameters, which an override shares.
    signature: String,
    is_inherited: bool,
    is_pure: bool,
}

struct Enumerator {
    value: i64,
    is_last: bool,
}

struct Function {
    result: String,
    /// `...` is one too.
    parameters: Vec<String>,
    /// How many parameters have no default.
    required: usize,
    receiver: Receiver,
    is_inline: bool,
}

/// The object that a function is called on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Receiver {
    Nothing,
    Mutable,
    Const,
}
