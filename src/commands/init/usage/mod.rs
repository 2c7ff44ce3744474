//! What an installed project tells its consumers, through its pkg-config and CMake files.
//!
//! The files are read and not run, since the tree is seldom at the prefix that they name.

mod cmake;
mod pkg_config;

use std::collections::BTreeSet;

use super::bare_name;
use super::draft::Draft;
use crate::base::logical::{self, file_name};
use crate::format::{is_plain_name, is_shared_library_name};
use crate::input::tree::Tree;
use crate::library::link_name_of;
use crate::tools::process::Process;

/// A `.pc` file, or an imported target of CMake.
#[derive(Default)]
struct UsageModule {
    name: String,
    version: Option<String>,
    /// The link names of its own libraries.
    libraries: Vec<String>,
    /// Folders of the tree.
    include_dirs: Vec<String>,
    /// For the compiler, one argument each.
    flags: Vec<String>,
    /// The names of the modules that its consumers need too.
    requires: Vec<String>,
}

/// All that the consumers of one library are told, with what the modules that it requires add.
#[derive(Default)]
pub(super) struct UsageInfo {
    /// The modules that describe the library itself.
    pub names: Vec<String>,
    pub versions: Vec<String>,
    /// The link names that those modules list.
    pub own_libraries: Vec<String>,
    /// Those of the required modules.
    pub required_libraries: Vec<String>,
    /// The required modules that the tree lacks.
    absent: Vec<String>,
    pub include_dirs: Vec<String>,
    pub defines: Vec<String>,
    pub std: Option<String>,
    pub flags: Vec<String>,
}

impl UsageInfo {
    /// `link_names` are all by which each library can be linked.
    pub(super) fn of(tree: &Tree, libraries: &[BTreeSet<String>]) -> Self {
        let mut info = Self::default();
        for modules in [pkg_config::modules(tree), cmake::modules(tree)] {
            for link_names in libraries {
                if let Some(module) = describing(&modules, link_names) {
                    info.names.push(module.name.clone());
                    info.versions.extend(module.version.clone());
                    info.own_libraries.extend(module.libraries.iter().cloned());
                    info.add_with_requirements(module, &modules);
                }
            }
        }
        info
    }

    fn add_with_requirements(&mut self, first: &UsageModule, modules: &[UsageModule]) {
        let mut needed = vec![first];
        let mut next = 0;
        while let Some(&module) = needed.get(next) {
            next += 1;
            for required in module.requires.iter().filter_map(|name| modules.iter().find(|it| it.name == *name)) {
                if needed.iter().all(|known| known.name != required.name) {
                    self.required_libraries.extend(required.libraries.iter().cloned());
                    needed.push(required);
                }
            }
            self.absent
                .extend(module.requires.iter().filter(|name| modules.iter().all(|it| it.name != **name)).cloned());
            self.include_dirs.extend(module.include_dirs.iter().cloned());
            module.flags.iter().for_each(|flag| self.add_flag(flag));
        }
    }

    /// Leaves to consumers the required packages that the tree lacks and this host's pkg-config knows.
    pub(super) fn add_host_packages(&self, draft: &mut Draft) {
        let is_package = |name: &&String| name.starts_with(char::is_alphabetic) && is_plain_name(name);
        for name in self.absent.iter().filter(is_package) {
            if let Some(flags) = Process::new(["pkg-config", "--cflags-only-I", name]).output() {
                draft.add("consumer.pkg-config", [name]);
                draft.add("check.flags", shlex::split(&flags).unwrap_or_default());
            }
        }
    }

    /// Warnings, optimisation and paths are the consumer's own business.
    fn add_flag(&mut self, flag: &str) {
        if let Some(define) = flag.strip_prefix("-D").filter(|define| !define.is_empty()) {
            let name = |define: &str| define.split('=').next().unwrap_or_default().to_owned();
            if self.defines.iter().all(|known| name(known) != name(define)) {
                self.defines.push(define.to_owned());
            }
        } else if let Some(std) = flag.strip_prefix("-std=") {
            self.std.get_or_insert(std.to_owned());
        } else if flag == "-pthread"
            || (["-f", "-m"].iter().any(|start| flag.starts_with(start)) && !flag.contains('/'))
        {
            self.flags.push(flag.to_owned());
        }
    }
}

/// Of the modules that list the library, the one that is named after it, or else the one that lists it first.
fn describing<'a>(modules: &'a [UsageModule], link_names: &BTreeSet<String>) -> Option<&'a UsageModule> {
    let ranked = modules.iter().filter_map(|module| {
        let position = module.libraries.iter().position(|name| link_names.contains(name))?;
        let own_name = bare_name(module.name.rsplit("::").next()?);
        let is_namesake = link_names.iter().any(|name| bare_name(name) == own_name);
        // A module of another library lists what that one needs after its own.
        (is_namesake || position == 0).then_some(((!is_namesake, module.libraries.len(), module.name.len()), module))
    });
    Some(ranked.min_by_key(|(rank, _)| *rank)?.1)
}

/// The folder of the tree that `told` stands for in the file at `near`: the longest end of it that is found around there.
fn relocated(tree: &Tree, told: &str, near: &str) -> Option<String> {
    let parts: Vec<&str> = told.split('/').filter(|part| !["", "."].contains(part)).collect();
    let mut ends = (0..parts.len()).map(|start| parts[start..].join("/"));
    ends.find_map(|end| {
        let mut folders = logical::ancestors(near).chain([""]).filter_map(|base| logical::join(base, &end));
        folders.find(|folder| !tree.files_below(folder).is_empty())
    })
}

/// The link name in `-lfoo`, in `-l:libfoo.so.1` or in a shared library's path.
fn linked_by(argument: &str) -> Option<String> {
    let file = match argument.strip_prefix("-l") {
        Some(name) if !name.starts_with(':') => return Some(name.to_owned()),
        Some(file) => &file[1..],
        None => file_name(argument),
    };
    is_shared_library_name(file).then(|| link_name_of(file).to_owned())
}
