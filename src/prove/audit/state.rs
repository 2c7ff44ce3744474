//! Variables that two of the SDK's libraries both hold, because one object file was linked into both.
//!
//! If both export one, there is one variable, which each of them constructs and destroys. If not, there are two, and
//! what one library stores the other never sees. A copy of another project that is hidden whole is left alone: it is
//! meant to have state of its own.

use std::collections::{BTreeMap, BTreeSet};

use super::copies::Copies;
use super::{Audit, Audited};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::Role;
use crate::library::mangling::{
    counted_name, demangle, is_itanium, is_local_static, is_of_standard_library, outermost,
};
use crate::library::{NameKey, SymbolSet, Variable, VariableScope, name_key};

const GUARD: &str = "_ZGV";

/// One library's definition of a variable.
struct Holder {
    /// An index into the audit's libraries.
    library: usize,
    is_exported: bool,
    /// The compiler has marked it as one of several copies, of which the loader is to take one.
    is_merged: bool,
}

/// The definitions of each variable that several libraries have, by its name and its identity.
type Duplicates = BTreeMap<(String, NameKey), Vec<Holder>>;

pub(super) fn check(audit: &Audit<'_>) -> Result<Vec<Finding>> {
    let duplicates = duplicates(audit)?;
    let guarded: BTreeSet<&str> = duplicates.keys().filter_map(|(name, _)| name.strip_prefix(GUARD)).collect();
    let mut own_code = None;
    let mut by_libraries: BTreeMap<Vec<usize>, BTreeMap<String, &str>> = BTreeMap::new();
    for ((name, _), holders) in duplicates.iter().filter(|((name, _), _)| !is_of_toolchain(name)) {
        // Plug-ins are often builds of one source, of which a process loads one.
        if holders.iter().all(|holder| audit.libraries[holder.library].role == Role::Plugin) {
            continue;
        }
        let effect = if holders.iter().all(|holder| holder.is_exported) {
            let is_set_up_once =
                is_local_static(name) || name.strip_prefix("_Z").is_some_and(|rest| guarded.contains(rest));
            if is_set_up_once || holders.iter().any(|holder| holder.is_merged) {
                continue;
            }
            "is one object, which each of them constructs and destroys"
        } else {
            let own_code = match &mut own_code {
                Some(known) => known,
                unread => unread.insert(OwnCode::of(audit)?),
            };
            if !own_code.has(name, holders) {
                continue;
            }
            "exists once in each, and none sees what another stores"
        };
        let libraries = holders.iter().map(|holder| holder.library).collect();
        by_libraries.entry(libraries).or_default().insert(demangle(name), effect);
    }
    Ok(by_libraries.iter().map(|(libraries, variables)| finding(audit, libraries, variables)).collect())
}

fn finding(audit: &Audit<'_>, libraries: &[usize], variables: &BTreeMap<String, &str>) -> Finding {
    let files: Vec<&str> = libraries.iter().map(|index| audit.libraries[*index].library.name.as_str()).collect();
    let message = format!("{} each hold the same {}", files.join(" and "), count(variables.len(), "variable"));
    let noted = || variables.iter().map(|(name, effect)| (name.clone(), format!("{name} {effect}")));
    let fix = "link the code that defines them into one library, which exports them and which the others need; \
               if the copies do no harm, run `sdkpack accept`";
    Finding::warning(Code::DuplicateState, message)
        .some_notes(noted().map(|(_, note)| note))
        .about_noted(noted())
        .fix(fix)
}

/// Only numbers are held for the variables that one library alone has, which are nearly all.
fn duplicates(audit: &Audit<'_>) -> Result<Duplicates> {
    let mut duplicates = Duplicates::new();
    if audit.libraries.len() < 2 {
        return Ok(duplicates);
    }
    let mut identities: Vec<(NameKey, usize)> = Vec::new();
    for (index, audited) in audit.libraries.iter().enumerate() {
        audited.library.each_variable(|variable| identities.extend(identity(&variable).map(|key| (key, index))))?;
    }
    identities.sort_unstable();
    identities.dedup();
    let repeats = identities.chunk_by(|one, next| one.0 == next.0).filter(|holders| holders.len() > 1);
    let mut unvisited: BTreeSet<(NameKey, usize)> = repeats.flatten().copied().collect();
    let holding: BTreeSet<usize> = unvisited.iter().map(|(_, library)| *library).collect();
    for library in holding {
        audit.libraries[library].library.each_variable(|variable| {
            if let Some(key) = identity(&variable).filter(|key| unvisited.remove(&(*key, library))) {
                let is_merged = variable.scope == VariableScope::Merged;
                let is_exported = is_merged || variable.scope == VariableScope::Exported;
                let holder = Holder { library, is_exported, is_merged };
                duplicates.entry((variable.name.to_owned(), key)).or_default().push(holder);
            }
        })?;
    }
    Ok(duplicates)
}

/// The same for two variables only if they come from one definition. Any file may have a `static int count`.
fn identity(variable: &Variable<'_>) -> Option<NameKey> {
    let file = match variable.scope {
        VariableScope::Exported | VariableScope::Merged | VariableScope::Hidden => "",
        VariableScope::File(file) => file,
        VariableScope::Unknown if scope_of(variable.name).is_some() => "",
        VariableScope::Unknown => return None,
    };
    Some(name_key((variable.name, variable.size, file)))
}

/// A name that the language reserves, or that the compiler made up.
fn is_of_toolchain(name: &str) -> bool {
    let plain = name.strip_prefix("_ZL").and_then(counted_name).map_or(name, |(plain, _)| plain);
    let is_reserved = !is_itanium(plain) && matches!(plain.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..]);
    is_reserved || name.contains('.') || name.starts_with("_ZG") || is_of_standard_library(name)
}

/// The outermost namespace or class that a name is in.
fn scope_of(name: &str) -> Option<&str> {
    let is_nested = is_itanium(name) && name["_Z".len()..].trim_start_matches('Z').starts_with('N');
    let (scope, _) = counted_name(outermost(name).filter(|_| is_nested)?)?;
    Some(scope).filter(|scope| !scope.starts_with("_GLOBAL__N"))
}

/// Tells the variables of the SDK's own code from those of the projects that it hides.
struct OwnCode {
    /// The one in which the main library exports most, and each that has most of another library's exports.
    scopes: BTreeSet<String>,
    /// For each library, whether it hides a copy of a well-known project.
    hides_a_copy: Vec<bool>,
}

impl OwnCode {
    fn of(audit: &Audit<'_>) -> Result<Self> {
        let mut own = Self { scopes: BTreeSet::new(), hides_a_copy: Vec::new() };
        for Audited { library, role, .. } in &audit.libraries {
            let mut exports: BTreeMap<String, usize> = BTreeMap::new();
            library.each_symbol(|symbol| {
                if let Some(scope) = scope_of(symbol.name).filter(|_| symbol.defined && !symbol.weak) {
                    *exports.entry(scope.to_owned()).or_default() += 1;
                }
            })?;
            // A version script often lets a part of a hidden project through.
            let total: usize = exports.values().sum();
            let largest = exports.into_iter().max_by_key(|(_, count)| *count);
            own.scopes
                .extend(largest.filter(|(_, count)| *role == Role::Main || count * 2 > total).map(|(scope, _)| scope));
            let mut hidden = Copies::default();
            library.each_symbol_in(SymbolSet::Hidden, |symbol| hidden.see(&symbol))?;
            own.hides_a_copy.push(!hidden.describe(&library.name).is_empty());
        }
        Ok(own)
    }

    /// A name outside any namespace does not say whose it is.
    fn has(&self, name: &str, holders: &[Holder]) -> bool {
        match scope_of(name) {
            Some(scope) => self.scopes.contains(scope),
            None => !holders.iter().any(|holder| !holder.is_exported && self.hides_a_copy[holder.library]),
        }
    }
}
