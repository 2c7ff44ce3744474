//! The libraries of an SDK: those that the manifest names and all that they need from the tree, each with its name there.
//!
//! Needs are followed as the loader follows them. One that the tree cannot supply is left for the audit to report.

mod locate;
mod names;
mod plugins;
mod private;
mod siblings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::locate::LibrarySearch;
pub(crate) use self::names::link_name_of;
#[cfg(feature = "cli")]
pub(crate) use self::siblings::TreeLibrary;
use super::format::LinkFiles;
use super::{Library, from_origin, is_declared};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::format::Role;
use crate::input::glob::{Pattern, any_matches};
use crate::input::tree::{Reason, Tree};

/// A library that the manifest names. `Role::Needed` stands for `library.link-also`.
pub(crate) struct Root {
    pub path: PathBuf,
    pub library: Library,
    pub role: Role,
}

/// What the manifest says of a bundle, beside its roots.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rules<'a> {
    pub link_name: Option<&'a str>,
    /// A new file name and SONAME for the main library.
    pub main_name: Option<&'a str>,
    /// `library.system`: needed libraries that the consumer supplies.
    pub system: &'a [Pattern],
    /// `input.exclude`: parts of the tree that supply nothing.
    pub exclude: &'a [Pattern],
}

pub(crate) struct Bundle {
    /// The main library comes first, and the plug-ins last.
    pub members: Vec<Bundled>,
    pub link_name: String,
    pub link: LinkFiles,
}

/// One library of a bundle.
pub(crate) struct Bundled {
    pub library: Library,
    /// Where it was found, with links unresolved.
    pub path: PathBuf,
    pub role: Role,
    /// Whether consumers call it directly: it is the main library, or `library.link-also` names it.
    pub is_called: bool,
    /// Whether `library.also` names it.
    pub is_opened_by_name: bool,
    /// Its file's name in the SDK.
    pub file: String,
    /// The name that the loader looks for.
    pub load_name: String,
    /// What that was before it became private to the package.
    former_name: Option<String>,
    /// The indexes of the members that it needs, by the name that it has for them.
    pub needs: BTreeMap<String, usize>,
    /// New names for the system libraries that it names by their paths in the build.
    pub(super) system_renames: BTreeMap<String, String>,
    /// The index of the member whose need brought it in.
    loader: Option<usize>,
}

impl Bundled {
    /// It ships as `name`, and is loaded by that unless it can keep a name of its own.
    fn new(library: Library, path: PathBuf, role: Role, name: String) -> Self {
        Self {
            load_name: names::own_load_name(&library).unwrap_or(&name).to_owned(),
            file: name,
            library,
            path,
            role,
            is_called: false,
            is_opened_by_name: false,
            former_name: None,
            needs: BTreeMap::new(),
            system_renames: BTreeMap::new(),
            loader: None,
        }
    }

    /// The SONAME or install name that it ships with.
    pub(crate) fn soname(&self) -> String {
        format!("{}{}", self.library.format.search_prefix(), self.load_name)
    }

    /// The names that it takes up in the SDK.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        [&self.file, &self.load_name].into_iter().chain(&self.former_name)
    }

    /// The folders of its run path that start at its own, relative to that.
    pub(crate) fn relative_runpath(&self) -> impl Iterator<Item = &str> {
        self.library.facts.runpath.iter().filter_map(|entry| from_origin(entry))
    }
}

/// The member that the `library` at `path` is, under whatever name. Wheels hold copies in place of symlinks.
fn position_of(members: &[Bundled], path: &Path, library: &Library) -> Result<Option<usize>> {
    let (real, soname) = (path.canonicalize().ok(), &library.facts.soname);
    for (index, Bundled { library: own, path: own_path, .. }) in members.iter().enumerate() {
        let is_same_file = real.is_some() && own_path.canonicalize().ok() == real;
        let may_be_copy = soname.is_some() && own.facts.soname == *soname && own.content.len() == library.content.len();
        if is_same_file || (may_be_copy && own.content.digest()? == library.content.digest()?) {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

impl Bundle {
    /// The main library is the first of `roots`, and the plug-ins are the last.
    pub(crate) fn new(roots: Vec<Root>, rules: Rules<'_>, tree: &Tree) -> Result<Self> {
        let mut members = Gatherer { members: Vec::new(), rules, tree }.gather(roots)?;
        if let Some(name) = rules.main_name {
            (members[0].file, members[0].load_name) = (name.to_owned(), name.to_owned());
        }
        names::ensure_usable(&members)?;
        let main = &members[0];
        let link_name = rules.link_name.unwrap_or(link_name_of(&main.file)).to_owned();
        let link = main.library.format.link_files(&members, &link_name, tree)?;
        Ok(Self { members, link_name, link })
    }

    /// A static library holds all of the SDK's code, and is named `lib<link name>.a`.
    pub(crate) fn of_static(Root { path, library, role }: Root) -> Self {
        let file = library.name.clone();
        let link_name = link_name_of(&file).to_owned();
        let members = vec![Bundled { is_called: true, ..Bundled::new(library, path, role, file) }];
        Self { members, link_name, link: LinkFiles::default() }
    }

    /// Whether a member needs a library that is neither bundled nor part of the base system.
    pub(super) fn needs_outside_library(&self) -> bool {
        self.members.iter().any(|Bundled { library, needs, .. }| {
            library.facts.needed.iter().any(|name| !needs.contains_key(name) && !library.format.is_base_system(name))
        })
    }

    /// The needs that only a file under `input.exclude` could meet.
    pub(crate) fn excluded_needs(&self, rules: Rules<'_>, tree: &Tree) -> Vec<Finding> {
        let absent = std::cell::LazyCell::new(|| tree.absent_files());
        let mut findings = Vec::new();
        for Bundled { library, needs, file, .. } in &self.members {
            let format = library.format;
            let is_met = |name: &String| {
                needs.contains_key(name) || format.is_base_system(name) || is_declared(rules.system, name)
            };
            for needed in library.facts.needed.iter().filter(|name| !is_met(name)) {
                let hidden = absent.iter().find_map(|absent| match &absent.reason {
                    Reason::Excluded(pattern) if format.is_same_name(file_name(&absent.path), file_name(needed)) => {
                        Some(format!("{}, which \"{pattern}\" in `input.exclude` hides", absent.path))
                    }
                    _ => None,
                });
                let fix = "narrow that pattern so that the library ships, or name it in `library.system`";
                let finding = |hidden| Finding::error(Code::MissingLibrary, format!("{file} needs {hidden}")).fix(fix);
                findings.extend(hidden.map(finding));
            }
        }
        findings
    }

    pub(super) fn has_plugins(&self) -> bool {
        self.members.iter().any(|member| member.role == Role::Plugin)
    }
}

/// A bundle's members while they are being found.
struct Gatherer<'a> {
    members: Vec<Bundled>,
    rules: Rules<'a>,
    tree: &'a Tree,
}

impl Gatherer<'_> {
    fn gather(mut self, roots: Vec<Root>) -> Result<Vec<Bundled>> {
        for root in roots {
            let mut next = self.members.len();
            self.add_root(root)?;
            // Each member may add others behind it.
            while next < self.members.len() {
                self.add_needs_of(next)?;
                next += 1;
            }
        }
        Ok(self.members)
    }

    fn add_root(&mut self, Root { path, library, role }: Root) -> Result<()> {
        let index = position_of(&self.members, &path, &library)?.unwrap_or_else(|| {
            let file = names::file_name_of(&path);
            self.members.push(Bundled::new(library, path, role, file));
            self.members.len() - 1
        });
        self.members[index].is_called |= role != Role::Plugin;
        self.members[index].is_opened_by_name |= role == Role::Plugin;
        Ok(())
    }

    fn add_needs_of(&mut self, index: usize) -> Result<()> {
        let format = self.members[index].library.format;
        for needed in self.members[index].library.facts.needed.clone() {
            let is_always_the_systems = format.is_base_system(&needed) && !format.takes_own_copy(&needed);
            let is_left_to_system = is_always_the_systems || is_declared(self.rules.system, &needed);
            if !is_left_to_system {
                if let Some(supplier) = self.supplier_of(index, &needed)? {
                    self.members[index].needs.insert(needed, supplier);
                }
            } else if format.is_build_path(&needed) && !any_matches(self.rules.system, &needed) {
                // The loader is to search for the consumer's copy, unless the manifest declares this very path.
                let searched = format!("{}{}", format.search_prefix(), file_name(&needed));
                self.members[index].system_renames.insert(needed, searched);
            }
        }
        Ok(())
    }

    /// The member that supplies what the one at `needer` needs. It is added if it is new.
    fn supplier_of(&mut self, needer: usize, needed: &str) -> Result<Option<usize>> {
        if let Some(loaded) = self.already_loaded(needed) {
            return Ok(Some(loaded));
        }
        let search = LibrarySearch { members: &self.members, needer, tree: self.tree, exclude: self.rules.exclude };
        let Some(path) = search.find(needed)? else { return Ok(None) };
        let library = Library::open(&path, file_name(needed))?;
        if let Some(known) = position_of(&self.members, &path, &library)? {
            return Ok(Some(known));
        }
        let role = match self.members[needer].role {
            Role::Main | Role::Needed => Role::Needed,
            Role::Plugin => Role::Plugin,
        };
        let plain_name = names::plain_name(needed, &library, &self.members);
        let file = names::versioned_name(&path, &plain_name).unwrap_or_else(|| plain_name.clone());
        self.members.push(Bundled { file, loader: Some(needer), ..Bundled::new(library, path, role, plain_name) });
        Ok(Some(self.members.len() - 1))
    }

    /// As in the loader, a library that is there already answers to its SONAME and to the name it was found by.
    fn already_loaded(&self, needed: &str) -> Option<usize> {
        let format = self.members[0].library.format;
        let is_needed = |name: &String| format.is_same_name(name, needed);
        let by_own_name = self.members.iter().position(|member| {
            if format.can_rename() {
                member.library.facts.soname.as_ref().is_some_and(is_needed)
            } else {
                is_needed(&member.file)
            }
        });
        let mut known_needs = self.members.iter().flat_map(|member| &member.needs);
        by_own_name.or_else(|| known_needs.find(|(name, _)| is_needed(name)).map(|(_, supplier)| *supplier))
    }
}
