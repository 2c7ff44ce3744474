//! Makes libclang list the members of an `extern template` class, which the library has to supply.
//!
//! libclang shows no members of a template's instance, but it does show what a `using` declaration brings in. So a
//! second, small parse reads the header and then a subclass that names each member:
//!
//! ```text
//! struct sdkpack_probe_0 : Box<int> { typedef Box<int> base; using base::base; using base::get; };
//! ```

use std::collections::BTreeSet;

use crate::api::class::{Class, is_constructor};
use crate::tools::libclang::{Access, Cursor, Kind};

const NAME: &str = "sdkpack_probe_";

#[derive(Default)]
pub(crate) struct Probe {
    /// Those that name an instance.
    pub headers: Vec<String>,
    /// To follow their includes.
    pub text: String,
    /// Some instance is not `extern`, so the headers define those of its members that have a body.
    pub needs_bodies: bool,
}

impl Probe {
    /// Adds `declaration`, if it is the explicit instantiation of a class with members that are not inline.
    pub(super) fn add(&mut self, declaration: Cursor<'_>, header: &str) {
        let Some(template) = declaration.template().and_then(Cursor::definition) else { return };
        let Some(instance) = declaration.ty().filter(|_| declaration.kind() == Kind::Class) else { return };
        let is_specialization = declaration.children().iter().any(|member| member.kind().is_function());
        let members = Class::as_written(template).members;
        let names: BTreeSet<String> =
            members.into_iter().filter(|member| is_compiled_once(*member)).map(name_in_probe).collect();
        if is_specialization || names.is_empty() {
            return;
        }
        let base = instance.canonical().spelling();
        let usings: String = names.iter().map(|name| format!("using base::{name}; ")).collect();
        let number = self.text.lines().count();
        self.text += &format!("struct {NAME}{number} : {base} {{ typedef {base} base; {usings}}};\n");
        // It may have no include guard.
        if !self.headers.iter().any(|known| known == header) {
            self.headers.push(header.to_owned());
        }
        self.needs_bodies |= declaration.first_token() != "extern";
    }
}

/// The members that `class` brings in, if it is a probe.
pub(super) fn members_named_by(class: Cursor<'_>) -> Vec<Cursor<'_>> {
    if !class.name().starts_with(NAME) {
        return Vec::new();
    }
    let named = class.children().into_iter().filter_map(Cursor::referenced).flat_map(Cursor::overloads);
    named.filter(|member| is_compiled_once(*member)).collect()
}

fn is_compiled_once(member: Cursor<'_>) -> bool {
    let can_be_named = matches!(member.kind(), Kind::Method | Kind::Constructor | Kind::Variable);
    can_be_named && member.access() == Access::Public && !member.definition().unwrap_or(member).is_inline()
}

fn name_in_probe(member: Cursor<'_>) -> String {
    if is_constructor(member) { "base".to_owned() } else { member.name() }
}
