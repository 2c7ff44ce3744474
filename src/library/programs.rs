//! Programs and libraries among the files of `[data]`. Like the SDK's own, they must find their needs in the SDK.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::repair::{LibraryNames, RepairJob};
use super::{Bundle, Bundled, Library, Repaired, from_origin, is_declared};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, concat, file_name, parent};
use crate::base::text::toml_string;
use crate::format::Role;
use crate::input::glob::Pattern;
use crate::input::manifest::Symbols;

#[derive(Default)]
pub(crate) struct RelocatedData {
    /// Those that had to be edited. Each has its path in the SDK for a name.
    pub edited: Vec<Repaired>,
    pub findings: Vec<Finding>,
}

/// `data` has the real file of each path in the SDK, and `system` and `runpath` are those keys of `[library]`.
pub(crate) fn relocate_data(
    data: &BTreeMap<String, PathBuf>,
    bundle: &Bundle,
    system: &[Pattern],
    runpath: &[String],
) -> Result<RelocatedData> {
    let target = bundle.members[0].library.facts.target();
    let mut relocated = RelocatedData::default();
    for (place, path) in data {
        let Some(binary) = Library::open_if_binary(path, place)?.filter(|it| it.facts.runs_on(target)) else {
            continue;
        };
        let Some(origin) = binary.format.origin() else {
            relocated.findings.extend(absent_dlls(&binary, data, bundle, system).map(|needed| unmet(place, needed)));
            continue;
        };
        let mut needs = DataNeeds { binary: &binary, origin, names: LibraryNames::default() };
        needs.keep_folders_of(data);
        for needed in binary.facts.needed.iter().filter(|needed| !binary.format.is_base_system(needed)) {
            if is_declared(system, needed) {
                needs.add_folders_of_libraries(runpath);
            } else if !needs.meet(needed, data, bundle) {
                relocated.findings.push(unmet(place, needed));
            }
        }
        if needs.calls_for_edit() {
            let names = LibraryNames { soname: binary.facts.soname.clone().unwrap_or_default(), ..needs.names };
            let job = RepairJob { library: &binary, path, build_folder: Path::new("."), names, symbols: Symbols::Keep };
            let mut repaired = job.run(Role::Plugin)?;
            repaired.findings.retain(|finding| finding.code != Code::AlreadyStripped.as_str());
            relocated.edited.push(repaired);
        }
    }
    Ok(relocated)
}

/// Windows has no run path to mend, so it only matters whether each DLL ships.
fn absent_dlls<'a>(
    binary: &'a Library,
    data: &'a BTreeMap<String, PathBuf>,
    bundle: &'a Bundle,
    system: &'a [Pattern],
) -> impl Iterator<Item = &'a String> {
    binary.facts.needed.iter().filter(|needed| {
        let mut shipped = data.keys().chain(bundle.members.iter().map(|member| &member.file));
        let ships = shipped.any(|path| binary.format.is_same_name(file_name(path), needed));
        !ships && !binary.format.is_base_system(needed) && !is_declared(system, needed)
    })
}

/// The run path and the needed names that one binary should have.
struct DataNeeds<'a> {
    binary: &'a Library,
    origin: &'a str,
    names: LibraryNames,
}

impl DataNeeds<'_> {
    fn own_folder(&self) -> &str {
        parent(&self.binary.name)
    }

    /// The folder of the SDK that an entry of the run path leads to.
    fn folder_of(&self, entry: &str) -> Option<String> {
        logical::join(self.own_folder(), from_origin(entry).or(logical::below(entry, "@executable_path"))?)
    }

    /// It may open libraries from a folder of its run path that the SDK has too.
    fn keep_folders_of(&mut self, data: &BTreeMap<String, PathBuf>) {
        let is_in_sdk = |folder: String| folder == "lib" || data.keys().any(|place| parent(place) == folder);
        let kept = self.binary.facts.runpath.iter().filter(|entry| self.folder_of(entry).is_some_and(is_in_sdk));
        self.names.runpath = kept.cloned().collect();
    }

    /// Says whether the SDK has what is `needed`.
    fn meet(&mut self, needed: &str, data: &BTreeMap<String, PathBuf>, bundle: &Bundle) -> bool {
        let name = file_name(needed);
        let mut on_runpath = self.names.runpath.iter().filter_map(|entry| self.folder_of(entry));
        let searched = format!("{}{name}", self.binary.format.search_prefix());
        let (folder, new_name) =
            if let Some(folder) = on_runpath.find(|folder| data.contains_key(&concat(folder, name))) {
                (folder, searched)
            } else if let Some(member) = supplier_in(bundle, needed) {
                ("lib".to_owned(), member.soname())
            } else if let Some(place) = data.keys().find(|place| file_name(place) == name) {
                (parent(place).to_owned(), searched)
            } else {
                return false;
            };
        if self.names.runpath.iter().all(|entry| self.folder_of(entry).as_ref() != Some(&folder)) {
            self.add_entry(concat(self.origin, &logical::relative(self.own_folder(), &folder)));
        }
        if new_name != needed {
            self.names.renames.insert(needed.to_owned(), new_name);
        }
        true
    }

    /// The entries of `library.runpath` start at the SDK's lib/.
    fn add_folders_of_libraries(&mut self, runpath: &[String]) {
        let to_lib = concat(self.origin, &logical::relative(self.own_folder(), "lib"));
        for entry in self.binary.runpath_with(runpath).iter().skip(1) {
            self.add_entry(from_origin(entry).map_or_else(|| entry.clone(), |rest| concat(&to_lib, rest)));
        }
    }

    fn add_entry(&mut self, entry: String) {
        self.names.needs_runpath = true;
        if !self.names.runpath.contains(&entry) {
            self.names.runpath.push(entry);
        }
    }

    /// An entry that starts at its own folder and leads nowhere does no harm, so a signed program may stay as it is.
    fn calls_for_edit(&self) -> bool {
        let (old, new) = (&self.binary.facts.runpath, &self.names.runpath);
        let is_of_the_build =
            |entry: &String| from_origin(entry).is_none() && !entry.starts_with('@') && !new.contains(entry);
        !self.names.renames.is_empty()
            || new.iter().any(|entry| !old.contains(entry))
            || old.iter().any(is_of_the_build)
    }
}

/// The member that the build knew by this name.
fn supplier_in<'a>(bundle: &'a Bundle, needed: &str) -> Option<&'a Bundled> {
    let name = file_name(needed);
    let is_it = |member: &&Bundled| {
        member.library.facts.soname.as_deref() == Some(needed)
            || member.names().any(|own| own == name)
            || member.path.ends_with(name)
    };
    let of_sibling = || bundle.members.iter().find_map(|member| bundle.members.get(*member.needs.get(needed)?));
    bundle.members.iter().find(is_it).or_else(of_sibling)
}

fn unmet(place: &str, needed: &str) -> Finding {
    let fix = format!(
        "add that library to `library.also`; if the consumer supplies it, add under [library]: system = [{}]",
        toml_string(file_name(needed))
    );
    Finding::error(Code::MissingLibrary, format!("{place} of [data] needs {needed}, which does not ship")).fix(fix)
}
