//! What the libraries' symbols tell of the flags that they were built with.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::statement::Kind;
use super::{Named, Survey};
use crate::base::error::Result;
use crate::library::Library;
use crate::library::mangling::{counted_name, demangle, mentions_libcxx};

/// The first call that each sanitizer's code makes, with the sanitizer's name.
const SANITIZERS: [(&str, &str); 4] =
    [("__asan_init", "address"), ("__hwasan_init", "hwaddress"), ("__msan_init", "memory"), ("__tsan_init", "thread")];

#[derive(Default)]
pub(crate) struct Evidence {
    /// The mangled names of the classes whose vtable is exported.
    vtables: BTreeSet<String>,
    /// And of those whose type info is.
    type_infos: FxHashSet<String>,
    pub uses_libcxx: bool,
    /// As `-fsanitize` names it.
    pub sanitizer: Option<&'static str>,
    /// Those of the names asked for that are part of no export.
    pub lacking_names: FxHashSet<String>,
}

impl Evidence {
    /// `names` are those of functions or variables, without their scope.
    pub(crate) fn gather(libraries: &[&Library], names: &[&str]) -> Result<Self> {
        let lacking_names = names.iter().copied().map(str::to_owned).collect();
        let mut evidence = Self { lacking_names, ..Self::default() };
        for library in libraries {
            library.each_symbol(|symbol| {
                evidence.uses_libcxx |= mentions_libcxx(symbol.name);
                if !symbol.defined {
                    return evidence.see_import(symbol.name);
                }
                evidence.see_export(symbol.name);
                if !evidence.lacking_names.is_empty() {
                    for name in names_in(symbol.name) {
                        evidence.lacking_names.remove(name);
                    }
                }
            })?;
        }
        Ok(evidence)
    }

    fn see_import(&mut self, name: &str) {
        if let Some((_, sanitizer)) = SANITIZERS.iter().find(|(first_call, _)| *first_call == name) {
            self.sanitizer = Some(sanitizer);
        }
    }

    fn see_export(&mut self, name: &str) {
        if let Some(class) = name.strip_prefix("_ZTV") {
            self.vtables.insert(class.to_owned());
        } else if let Some(class) = name.strip_prefix("_ZTI") {
            self.type_infos.insert(class.to_owned());
        }
    }

    /// The library's own classes that consumers can derive from only with `-fno-rtti`: the library has the vtable, and so would
    /// have the type info, but has none.
    pub(crate) fn classes_without_type_info(&self, survey: &Survey<'_>) -> Vec<Named> {
        let bare_vtables = self.vtables.iter().filter(|class| !self.type_infos.contains(*class));
        let lacking: FxHashSet<String> = bare_vtables.filter_map(|class| class_name(class)).collect();
        let mut classes = Vec::new();
        if lacking.is_empty() {
            return classes;
        }
        for (header, outline) in survey.headers.iter().zip(&survey.outlines).filter(|(header, _)| header.is_own) {
            // A class whose virtuals all have bodies gets its type info wherever it is used.
            let out_of_line = outline.declarations.iter().filter(|member| member.is_virtual_without_body());
            let has_key_function: FxHashSet<String> = out_of_line.map(|member| member.scope.join("::")).collect();
            for class in outline.declarations.iter().filter(|declaration| declaration.kind == Kind::Type) {
                let name = class.qualified_name();
                if lacking.contains(class.name) && has_key_function.contains(&name) && !class.words.contains(&"final") {
                    classes.push(Named { name, place: header.place(class.line) });
                }
            }
        }
        classes
    }
}

/// `Worker` for `N4demo6WorkerE`. Its namespace is left out, since a macro may open that in the header.
fn class_name(mangled: &str) -> Option<String> {
    let vtable = demangle(&format!("_ZTV{mangled}"));
    vtable.rsplit([' ', ':']).next().map(str::to_owned)
}

/// The identifiers in a symbol. GCC and Clang write each after its length, and MSVC ends each with `@`.
fn names_in(symbol: &str) -> Vec<&str> {
    let Some(mut rest) = symbol.strip_prefix("_Z") else { return symbol.split(['?', '@']).collect() };
    let mut names = Vec::new();
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let Some((name, after_name)) = counted_name(&rest[start..]) else { break };
        names.push(name);
        rest = after_name;
    }
    names
}
