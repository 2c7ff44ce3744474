//! Opens the libraries that the manifest names, and has `library` gather what they need.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::fitting::ShippedInterface;
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, file_name};
use crate::format::{BinaryFormat, Role, StaticLink, is_shared_library_name};
use crate::input::bazel::TargetInfo;
use crate::input::glob::{Pattern, is_glob};
use crate::input::manifest::{Manifest, PathEntry, Paths};
use crate::input::tree::excluded;
use crate::library::{Bundle, Library, Root, Rules, is_declared, link_name_of};

/// The libraries that the manifest names, once the main one exists.
#[derive(Default)]
pub(super) struct NamedLibraries {
    /// The main library, then those of `library.link-also`, then the plug-ins.
    pub roots: Vec<Root>,
    /// How many symbols the objects have that a library could export. `None` if this run chose no exports.
    pub candidates: Option<usize>,
    /// Set if the one library is static.
    pub static_link: Option<StaticLink>,
    /// The objects and archives that a static library was made from.
    pub static_inputs: Vec<PathBuf>,
}

/// The files of `library.path` and `library.link-also`, of which there is at least one.
pub(super) fn static_archives(paths: &Paths, root: &Path, bazel: Option<&TargetInfo>) -> Result<Vec<PathBuf>> {
    let opener = Opener { exclude: &paths.exclude, root, bazel };
    let mut archives: IndexMap<PathBuf, PathBuf> = IndexMap::new();
    for entry in paths.library.iter().chain(&paths.link_also) {
        let mut files: Vec<PathBuf> = opener.files_of(entry)?.into_iter().map(|(_, path)| path).collect();
        files.retain(|file| Library::is_static_archive(file));
        if files.is_empty() {
            let message = format!("`library.kind` is \"static\", but \"{}\" names no static archive", entry.text);
            let fix = "name the .a files that the build makes, each for one processor";
            return Err(Error::usage(message, fix).at(entry.place.clone()));
        }
        for file in files {
            archives.entry(file.canonicalize().context("find", &file)?).or_insert(with_real_folder(&file));
        }
    }
    Ok(archives.into_values().collect())
}

pub(super) fn open(paths: &Paths, root: &Path, bazel: Option<&TargetInfo>) -> Result<NamedLibraries> {
    let opener = Opener { exclude: &paths.exclude, root, bazel };
    let main = match &paths.library {
        Some(entry) => opener.open_main(entry)?,
        None => opener.open_built(bazel.map_or("", |bazel| &bazel.library), Role::Main)?,
    };
    let mut roots = vec![main];
    let of_target = bazel.filter(|_| paths.library.is_none()).into_iter().flat_map(|bazel| &bazel.other_libraries);
    for library in of_target.filter(|library| !is_declared(&paths.system_libraries, file_name(library))) {
        roots.push(opener.open_built(library, Role::Needed)?);
    }
    for entry in &paths.link_also {
        roots.extend(opener.open_entry(entry, Role::Needed)?);
    }
    for entry in &paths.plugins {
        roots.extend(opener.open_entry(entry, Role::Plugin)?);
    }
    Ok(NamedLibraries { roots, ..NamedLibraries::default() })
}

/// What the manifest calls the main library, if that is not its `built_name`.
pub(super) fn chosen_name(
    manifest: &Manifest,
    bazel: Option<&TargetInfo>,
    built_name: &str,
    format: BinaryFormat,
) -> Result<Option<String>> {
    let is_linked_for_us = super::fitting::is_linked_for_us(manifest, bazel);
    // Several targets have no name of their own.
    let is_unnamed = is_linked_for_us && manifest.has_several_targets();
    let default_name = link_name_of(if is_unnamed { &manifest.package.name } else { built_name });
    let name = manifest.library.link_name.as_deref().unwrap_or(default_name);
    let version = match &manifest.library.soversion {
        Some(version) => format!(".{version}"),
        None if is_linked_for_us && name != link_name_of(built_name) => String::new(),
        None => return Ok(None),
    };
    match format {
        BinaryFormat::Elf => Ok(Some(format!("lib{name}.so{version}"))),
        BinaryFormat::MachO => Ok(Some(format!("lib{name}{version}.dylib"))),
        BinaryFormat::Pe if version.is_empty() => Ok(None),
        BinaryFormat::Pe => Err(Error::usage("a DLL has no SONAME", "remove `library.soversion` for this target")
            .at(manifest.source.place("library.soversion"))),
    }
}

/// `findings` gets what is wrong with the choice of libraries. Only the tree can tell this, so the audit cannot.
pub(super) fn gather(
    mut roots: Vec<Root>,
    interface: &ShippedInterface<'_>,
    findings: &mut Vec<Finding>,
) -> Result<Bundle> {
    let ShippedInterface { manifest, bazel, tree, .. } = *interface;
    if manifest.is_static() {
        return Ok(Bundle::of_static(roots.remove(0)));
    }
    let Library { name, facts, .. } = &roots[0].library;
    let main_name = chosen_name(manifest, bazel, file_name(name), facts.os.binary_format())?;
    let bundle = Bundle::new(roots, Rules { main_name: main_name.as_deref(), ..rules(manifest) }, tree)?;
    findings.extend(bundle.excluded_needs(rules(manifest), tree));
    findings.extend(bundle.unshipped_plugins(rules(manifest), tree)?);
    Ok(bundle)
}

fn rules(manifest: &Manifest) -> Rules<'_> {
    let Paths { system_libraries: system, exclude, .. } = &manifest.paths;
    Rules { link_name: manifest.library.link_name.as_deref(), system, exclude, ..Rules::default() }
}

struct Opener<'a> {
    exclude: &'a [Pattern],
    root: &'a Path,
    bazel: Option<&'a TargetInfo>,
}

impl Opener<'_> {
    fn real_path(&self, spelled: &str) -> PathBuf {
        self.bazel.map_or_else(|| self.root.join(spelled), |bazel| bazel.real_path(spelled))
    }

    /// The library of a Bazel target.
    fn open_built(&self, spelled: &str, role: Role) -> Result<Root> {
        let path = self.real_path(spelled);
        if !path.exists() {
            return Err(Error::usage(format!("Bazel has not built {spelled}"), "run this without --no-build"));
        }
        open_file(spelled, &path, role)
    }

    /// A glob may match several names of the main library, but no other library.
    fn open_main(&self, entry: &PathEntry) -> Result<Root> {
        let mut matches = self.open_entry(entry, Role::Main)?;
        let main = matches.remove(0);
        for other in &matches {
            if other.library.content.digest()? != main.library.content.digest()? {
                let message = format!("`library.path` is \"{}\", which matches libraries that differ", entry.text);
                let finding = Finding::error(Code::BadManifest, message)
                    .at(entry.place.clone())
                    .some_notes([&main, other].map(|root| root.library.name.clone()))
                    .fix("name one of them, and put the others into `library.link-also`");
                return Err(finding.invalid());
            }
        }
        Ok(main)
    }

    /// The libraries of one path or glob, of which there is at least one.
    fn open_entry(&self, entry: &PathEntry, role: Role) -> Result<Vec<Root>> {
        let mut roots = Vec::new();
        for (spelled, path) in self.files_of(entry)? {
            match open_file(&spelled, &path, role).map_err(|error| error.at(entry.place.clone())) {
                Ok(root) => roots.push(root),
                Err(of_named_file) if spelled == entry.text => return Err(of_named_file),
                Err(damaged) if is_shared_library_name(&spelled) && Library::has_known_format(&path) => {
                    return Err(damaged);
                }
                // Beside a library lie its linker script, its debug file and Bazel's .params.
                Err(_) => log::debug!("{spelled} matches {}, but is no shared library", entry.text),
            }
        }
        if roots.is_empty() {
            return Err(entry.error("matches no shared library"));
        }
        // Of several names for one library, the first one ships. A plug-in is opened by the shortest, which sorts first.
        if role != Role::Plugin {
            roots.sort_by_key(|root| !is_called_by_its_soname(root));
        }
        Ok(roots)
    }

    /// The file that `entry` names, or those that it matches: as spelled from the root, and as real paths.
    fn files_of(&self, entry: &PathEntry) -> Result<Vec<(String, PathBuf)>> {
        let path = self.real_path(&entry.text);
        if path.is_file() {
            return Ok(vec![(entry.text.clone(), path)]);
        }
        if !is_glob(&entry.text) {
            return Err(missing(entry, &path));
        }
        let pattern = Pattern::new(&entry.text);
        let folder = pattern.fixed_folder();
        let below_folder = pattern.below_fixed_folder();
        let mut files = Vec::new();
        for (rest, path) in below_folder.files_in(&self.real_path(&logical::concat(folder, ".")))? {
            let spelled = logical::concat(folder, &rest);
            if excluded(self.exclude, &[&spelled]).is_none() {
                files.push((spelled, path));
            }
        }
        Ok(files)
    }
}

fn open_file(spelled: &str, path: &Path, role: Role) -> Result<Root> {
    Ok(Root { library: Library::open(path, spelled)?, path: with_real_folder(path), role })
}

/// bazel-bin moves on with the next build, and what `link` makes must not.
fn with_real_folder(path: &Path) -> PathBuf {
    let real_folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    real_folder.zip(path.file_name()).map_or(path.to_owned(), |(folder, name)| folder.join(name))
}

fn missing(entry: &PathEntry, path: &Path) -> Error {
    entry.error(if path.exists() {
        "is not a file"
    } else if path.is_symlink() {
        "is a link to nothing"
    } else {
        "does not exist"
    })
}

fn is_called_by_its_soname(Root { library, .. }: &Root) -> bool {
    library.facts.soname.as_ref().is_some_and(|soname| file_name(soname) == file_name(&library.name))
}
