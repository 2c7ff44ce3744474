//! The main library, the plug-ins, and all that they need from the tree, each with its name in lib/.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::host::shadows_base_system;
use super::{Edit, Library, is_base_system, is_declared};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, file_name};
use crate::format::{Role, is_plain_name};
use crate::input::glob::{Pattern, any_matches};
use crate::input::tree::Tree;

pub(crate) struct Bundled {
    pub library: Library,
    /// Where it was found, with links unresolved.
    pub path: PathBuf,
    pub role: Role,
    /// Its name in lib/.
    pub file: String,
    /// The name that the loader looks for.
    pub load_name: String,
    /// The members that it needs, by the name that it has for them.
    pub needs: BTreeMap<String, usize>,
    /// New names for the system libraries that it names by their paths in the build.
    system_renames: BTreeMap<String, String>,
}

/// Another name in lib/.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Alias {
    Symlink(String),
    LinkerScript(String),
}

/// The main library is the first member.
pub(crate) struct Bundle {
    pub members: Vec<Bundled>,
    pub link_name: String,
    pub link_also: Vec<String>,
    pub aliases: BTreeMap<String, Alias>,
}

/// `foo` for `libfoo.so.1` and `libfoo.1.dylib`.
pub(crate) fn link_name_of(file: &str) -> &str {
    let stem = match file.strip_suffix(".dylib") {
        Some(stem) => stem
            .split_once('.')
            .filter(|(_, version)| version.starts_with(|c: char| c.is_ascii_digit()))
            .map_or(stem, |(stem, _)| stem),
        None => file.strip_suffix(".so").or(file.split_once(".so.").map(|(stem, _)| stem)).unwrap_or(file),
    };
    stem.strip_prefix("lib").filter(|name| !name.is_empty()).unwrap_or(stem)
}

/// Undoes Bazel's mangling: `libexternal_Sfoo_Slibfoo.so` gives `external/foo/libfoo.so`.
fn unmangle(name: &str) -> Option<String> {
    let mut parts = name.strip_prefix("lib")?.split('_');
    let mut path = parts.next()?.to_owned();
    for part in parts {
        let (escape, rest) = part.split_at_checked(1)?;
        path.extend([["_", "/", "\\", ":", "@"]["USBCA".find(escape)?], rest]);
    }
    (path.contains('/') && file_name(&path).starts_with("lib")).then_some(path)
}

/// What to call a library that was linked by its path, so that the loader searches for the consumer's copy.
/// On macOS, an absolute path is the usual way to name one.
fn searched_name(needed: &str, is_macho: bool) -> Option<String> {
    let is_build_path = needed.contains('/') && !(is_macho && needed.starts_with(['/', '@']));
    is_build_path.then(|| format!("{}{}", if is_macho { "@rpath/" } else { "" }, file_name(needed)))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Bundled {
    fn new(library: Library, path: PathBuf, role: Role, file: String) -> Self {
        let own = library
            .facts
            .soname
            .as_deref()
            .and_then(|name| if library.facts.is_macho { name.strip_prefix("@rpath/") } else { Some(name) });
        let load_name = own
            .filter(|name| is_plain_name(name) && unmangle(name).is_none())
            .map_or_else(|| file.clone(), str::to_owned);
        Self { library, path, role, file, load_name, needs: BTreeMap::new(), system_renames: BTreeMap::new() }
    }

    pub(crate) fn soname(&self) -> String {
        format!("{}{}", if self.library.facts.is_macho { "@rpath/" } else { "" }, self.load_name)
    }

    /// The folders of its run path that start at its own, relative to that.
    pub(crate) fn relative_runpath(&self) -> impl Iterator<Item = &str> {
        self.library.facts.runpath.iter().filter_map(|entry| from_origin(entry))
    }
}

fn from_origin(entry: &str) -> Option<&str> {
    ["$ORIGIN", "${ORIGIN}", "@loader_path"].iter().find_map(|origin| logical::below(entry, origin))
}

impl Bundle {
    /// `roots` are the main library and then the plug-ins, already read.
    pub(crate) fn gather(
        roots: Vec<(PathBuf, Library)>,
        link_name: Option<&str>,
        system: &[Pattern],
        tree: &Tree,
    ) -> Result<Self> {
        let mut bundle =
            Self { members: Vec::new(), link_name: String::new(), link_also: Vec::new(), aliases: BTreeMap::new() };
        for (path, library) in roots {
            let mut next = bundle.members.len();
            if bundle.member_at(&path).is_none() {
                let (role, file) = (if next == 0 { Role::Main } else { Role::Plugin }, name_of(&path));
                bundle.members.push(Bundled::new(library, path, role, file));
            }
            while next < bundle.members.len() {
                bundle.add_needs_of(next, system, tree)?;
                next += 1;
            }
        }
        bundle.link_name = link_name.unwrap_or(link_name_of(&bundle.members[0].file)).to_owned();
        bundle.add_aliases()?;
        Ok(bundle)
    }

    fn member_at(&self, path: &Path) -> Option<usize> {
        let real = path.canonicalize().ok()?;
        self.members.iter().position(|member| member.path.canonicalize().is_ok_and(|own| own == real))
    }

    fn add_needs_of(&mut self, index: usize, system: &[Pattern], tree: &Tree) -> Result<()> {
        let role = if self.members[index].role == Role::Plugin { Role::Plugin } else { Role::Needed };
        for needed in self.members[index].library.facts.needed.clone() {
            if is_base_system(&needed) || is_declared(system, &needed) {
                let member = &mut self.members[index];
                let plain =
                    searched_name(&needed, member.library.facts.is_macho).filter(|_| !any_matches(system, &needed));
                member.system_renames.extend(plain.map(|plain| (needed, plain)));
                continue;
            }
            // As in the loader, a library that is there already answers to its SONAME and to the name it was found by.
            let by_soname =
                self.members.iter().position(|member| member.library.facts.soname.as_ref() == Some(&needed));
            let mut found =
                by_soname.or_else(|| self.members.iter().find_map(|member| member.needs.get(&needed).copied()));
            // What is not in the tree is left for the audit to report.
            if found.is_none()
                && let Some(path) = self.locate(&self.members[index], &needed, tree)?
            {
                found = self.member_at(&path);
                if found.is_none() {
                    found = Some(self.members.len());
                    self.members.push(self.needed_member(path, &needed, role)?);
                }
            }
            self.members[index].needs.extend(found.map(|found| (needed, found)));
        }
        Ok(())
    }

    fn needed_member(&self, path: PathBuf, needed: &str, role: Role) -> Result<Bundled> {
        let library = Library::open(&path, file_name(needed))?;
        let is_free = |name: &str| {
            !shadows_base_system(name)
                && self.members.iter().all(|member| member.file != name && member.load_name != name)
        };
        let plain = match unmangle(file_name(needed)) {
            Some(original) if is_free(file_name(&original)) => file_name(&original).to_owned(),
            // Two packages may each have a libutil.so. The repository's folder differs between Bazel versions.
            Some(original) => {
                let folders = logical::parent(&original)
                    .split('/')
                    .filter(|part| *part != "external")
                    .map(crate::input::tree::plain_repo_name);
                format!("lib{}-{}", folders.collect::<Vec<_>>().join("-"), &file_name(&original)[3..])
            }
            None => file_name(needed).to_owned(),
        };
        let mut member = Bundled::new(library, path, role, plain);
        let real_name = member.path.canonicalize().map(|real| name_of(&real)).unwrap_or_default();
        if real_name.starts_with(&format!("{}.", member.file)) {
            member.file = real_name;
        }
        Ok(member)
    }

    /// Looks where the loader would, then anywhere in the tree. Nothing of the host's counts.
    fn locate(&self, needer: &Bundled, needed: &str, tree: &Tree) -> Result<Option<PathBuf>> {
        let name = needed.strip_prefix("@rpath/").or(from_origin(needed)).unwrap_or(needed);
        let mut places: Vec<PathBuf> = Vec::new();
        for member in [needer, &self.members[0]] {
            let origins = [Some(member.path.clone()), member.path.canonicalize().ok()];
            for origin in origins.iter().flatten().filter_map(|path| path.parent()) {
                places.extend(member.relative_runpath().chain([""]).map(|folder| origin.join(folder).join(name)));
            }
            places.extend(
                member
                    .library
                    .facts
                    .runpath
                    .iter()
                    .filter(|entry| entry.starts_with('/'))
                    .map(|entry| Path::new(entry).join(name)),
            );
        }
        places.extend(name.contains('/').then(|| tree.layout.real(name)));
        let beside_main = |path: &Path| path.parent() == self.members[0].path.parent();
        if let Some(found) =
            places.into_iter().find(|path| path.is_file() && (tree.layout.holds(path) || beside_main(path)))
        {
            return Ok(Some(found));
        }
        let original = unmangle(file_name(name)).and_then(|path| tree.find(&path));
        let candidates = original
            .as_ref()
            .map_or(tree.named(file_name(name)), std::slice::from_ref)
            .iter()
            .map(|file| &tree.files()[*file]);
        let mut distinct = Vec::new();
        for file in candidates {
            let library = Library::open(&file.real, name)
                .ok()
                .filter(|library| library.facts.runs_on(needer.library.facts.target()));
            if let Some(digest) = library.map(|library| library.content.digest()).transpose()?
                && distinct.iter().all(|(other, _)| *other != digest)
            {
                distinct.push((digest, file));
            }
        }
        if distinct.len() > 1 {
            return Err(Finding::error(
                Code::PathConflict,
                format!("{} needs {needed}, and the tree has several that differ", needer.file),
            )
            .some_notes(distinct.iter().map(|(_, file)| format!("candidate: {}", file.path)))
            .fix("leave the wrong ones out with `input.exclude`")
            .rejected());
        }
        Ok(distinct.pop().map(|(_, file)| file.real.clone()))
    }

    fn add_aliases(&mut self) -> Result<()> {
        let mut owners: BTreeMap<String, &Bundled> = BTreeMap::new();
        for member in &self.members {
            for name in [&member.file, &member.load_name] {
                if !is_plain_name(name) {
                    return Err(Error::usage(
                        format!("the library name \"{name}\" cannot be linked"),
                        "rename it, with letters, digits and . _ + - only",
                    ));
                }
                if let Some(other) =
                    owners.insert(name.to_lowercase(), member).filter(|other| other.path != member.path)
                {
                    return Err(Finding::error(
                        Code::PathConflict,
                        format!("lib/{name} would be two different libraries"),
                    )
                    .some_notes([other, member].map(|member| member.path.display().to_string()))
                    .fix("rename one of them")
                    .rejected());
                }
            }
            self.aliases.extend(
                (member.load_name != member.file)
                    .then(|| (member.load_name.clone(), Alias::Symlink(member.file.clone()))),
            );
        }
        let main = &self.members[0];
        let link_file = format!("lib{}.{}", self.link_name, if main.library.facts.is_macho { "dylib" } else { "so" });
        self.link_also = self
            .members
            .iter()
            .filter(|member| member.role == Role::Needed)
            .map(|member| member.file.clone())
            .collect();
        match owners.get(&link_file.to_lowercase()) {
            Some(owner) if owner.role == Role::Main => {}
            Some(_) => {
                return Err(Error::usage(
                    format!("lib/{link_file} is taken by a needed library"),
                    "choose another `library.link-name`",
                ));
            }
            None if self.link_also.is_empty() || main.library.facts.is_macho => {
                _ = self.aliases.insert(link_file, Alias::Symlink(main.file.clone()))
            }
            // A linker does not resolve symbols through NEEDED, so a script names them all.
            None => {
                let script = format!("INPUT({} {})\n", main.file, std::mem::take(&mut self.link_also).join(" "));
                self.aliases.insert(link_file, Alias::LinkerScript(script));
            }
        }
        Ok(())
    }

    /// What must change in a member, if anything. `allowed` are the absolute folders of its run path.
    pub(crate) fn edit_for(&self, member: &Bundled, allowed: &[String]) -> (Edit, bool) {
        let facts = &member.library.facts;
        let new_names = member.needs.iter().map(|(old, needed)| (old.clone(), self.members[*needed].soname()));
        let edit = Edit {
            soname: member.soname(),
            runpath: std::iter::once(facts.origin().to_owned()).chain(allowed.iter().cloned()).collect(),
            renames: new_names.filter(|(old, new)| old != new).chain(member.system_renames.clone()).collect(),
        };
        let opens_plugins = member.role == Role::Main && self.members.iter().any(|other| other.role == Role::Plugin);
        let needs_no_runpath =
            facts.runpath.is_empty() && member.needs.is_empty() && allowed.is_empty() && !opens_plugins;
        let named_right = facts.is_bundle || facts.soname.as_ref() == Some(&edit.soname);
        let is_right = named_right
            && !facts.outdated
            && edit.renames.is_empty()
            && (needs_no_runpath || facts.runpath == edit.runpath);
        (edit, !is_right)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_plain() {
        assert_eq!(unmangle("libexternal_Sfoo_Slibfoo_Ubar.so").as_deref(), Some("external/foo/libfoo_bar.so"));
        assert_eq!(unmangle("libmy_Solver.so"), None);
        assert_eq!(unmangle("libtensorflow_cc.so.2"), None);
        assert_eq!(
            ["libfoo.so.1.2", "libfoo.1.dylib", "foo.so", "libfoo.socket.so"].map(link_name_of),
            ["foo", "foo", "foo", "foo.socket"]
        );
    }
}
