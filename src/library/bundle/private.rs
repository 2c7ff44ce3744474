//! Gives bundled libraries names that only their package has.
//!
//! The loader opens each SONAME once. So a libcrypto.so.3 that the process holds already would stand in for the SDK's,
//! and the SDK's for one that the process asks for later.

use std::collections::BTreeSet;

use super::{Bundle, Bundled, names};
use crate::base::error::Result;
use crate::content::Item;
use crate::format::Role;
use crate::input::glob::{Pattern, any_matches};
use crate::library::runtimes::must_be_loaded_once;

impl Bundle {
    /// `keep` is `library.keep-names`. Each old name stays in lib/, so that it still links and opens.
    pub(crate) fn make_names_private(&mut self, package: &str, keep: &[Pattern]) -> Result<()> {
        let needed: BTreeSet<usize> = self.members.iter().flat_map(|member| member.needs.values().copied()).collect();
        for (index, member) in self.members.iter_mut().enumerate().skip(1) {
            // Where links become copies, as in a wheel, a library that is asked for by two names would be loaded twice.
            let would_have_two_names =
                member.is_opened_by_name && (member.role != Role::Plugin || needed.contains(&index));
            if would_have_two_names || member.names().any(|name| must_be_loaded_once(name) || any_matches(keep, name)) {
                continue;
            }
            let private_name = private_name(&member.load_name, package);
            if private_name != member.file {
                self.link.files.insert(private_name.clone(), Item::Symlink(member.file.clone()));
            }
            member.former_name = Some(std::mem::replace(&mut member.load_name, private_name));
        }
        names::ensure_usable(&self.members)
    }
}

impl Bundled {
    /// The name that the loader looked for before it became private.
    pub(crate) fn built_name(&self) -> &str {
        self.former_name.as_deref().unwrap_or(&self.load_name)
    }

    /// The name that it is opened by at run time.
    pub(crate) fn opened_name(&self) -> &str {
        if self.role == Role::Plugin && self.is_opened_by_name { &self.file } else { &self.load_name }
    }

    /// Whether no other code in a process can get this library in place of its own copy, or the other way round.
    pub(in crate::library) fn is_the_sdks_alone(&self) -> bool {
        self.role == Role::Main || self.former_name.is_some()
    }
}

/// `libz-in-demo.so.1` for `libz.so.1`. It holds no version of the package, so programs run with any release.
fn private_name(name: &str, package: &str) -> String {
    let extension_start = name.strip_suffix(".so").map(str::len).or(name.find(".so.")).unwrap_or(name.len());
    let (stem, extension) = name.split_at(extension_start);
    let mark = format!("-in-{package}");
    format!("{}{mark}{extension}", stem.strip_suffix(&mark).unwrap_or(stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_package_goes_before_the_extension_once() {
        assert_eq!(
            ["libz.so.1", "liba.socket.so", "plugin", "libz-in-demo.so.1"].map(|name| private_name(name, "demo")),
            ["libz-in-demo.so.1", "liba.socket-in-demo.so", "plugin-in-demo", "libz-in-demo.so.1"]
        );
    }
}
