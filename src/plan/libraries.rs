//! Opens the libraries that the manifest names, and has `library` gather what they need.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, file_name};
use crate::format::{BinaryFormat, Role, StaticLink, StringAbi, Target, is_shared_library_name};
use crate::input::bazel::TargetInfo;
use crate::input::glob::{Pattern, is_glob};
use crate::input::manifest::{Manifest, PathEntry, Paths};
use crate::input::tree::{Tree, excluded};
use crate::library::{Bundle, Library, Root, Rules, StringAbiEvidence, is_declared, link_name_of};

/// The main library, then those of `library.link-also`, then the plug-ins.
pub(super) struct NamedLibraries {
    roots: Vec<Root>,
    /// Set if the one library is static.
    pub static_link: Option<StaticLink>,
}

impl NamedLibraries {
    pub(super) fn of_static(library: Library, path: PathBuf, link: StaticLink) -> Self {
        Self { roots: vec![Root { path, library, role: Role::Main }], static_link: Some(link) }
    }

    pub(super) fn main_path(&self) -> &Path {
        &self.roots[0].path
    }

    pub(super) fn target(&self) -> Target {
        self.roots[0].library.facts.target()
    }
}

/// The files of `library.path` and `library.link-also`, of which there is at least one.
pub(super) fn static_archives(paths: &Paths, root: &Path, bazel: Option<&TargetInfo>) -> Result<Vec<PathBuf>> {
    let opener = Opener { exclude: &paths.exclude, root, bazel };
    let mut archives: IndexMap<PathBuf, PathBuf> = IndexMap::new();
    for entry in paths.library.iter().chain(&paths.link_also) {
        let path = opener.real_path(&entry.text);
        let mut files = match (path.is_file(), is_glob(&entry.text)) {
            (true, _) => vec![path],
            (false, true) => opener.files_matching(&entry.text)?.into_iter().map(|(_, path)| path).collect(),
            (false, false) => return Err(missing(entry, &path)),
        };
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
    Ok(NamedLibraries { roots, static_link: None })
}

/// What the manifest calls the main library, if that is not its `built_name`.
pub(super) fn chosen_name(
    manifest: &Manifest,
    bazel: Option<&TargetInfo>,
    built_name: &str,
    format: BinaryFormat,
) -> Result<Option<String>> {
    let is_linked_for_us = super::fitting::wanted(manifest, bazel).is_some();
    // Several targets have no name of their own.
    let has_several = manifest.bazel.target.as_ref().is_some_and(|labels| labels.as_slice().len() > 1);
    let package = &manifest.package.name;
    let default_name = if is_linked_for_us && has_several { link_name_of(package) } else { link_name_of(built_name) };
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

pub(super) fn gather(
    mut named: NamedLibraries,
    manifest: &Manifest,
    bazel: Option<&TargetInfo>,
    tree: &Tree,
) -> Result<(Bundle, Option<StringAbi>)> {
    let bundle = if named.static_link.is_some() {
        Bundle::of_static(named.roots.remove(0))
    } else {
        let built_name = file_name(&named.roots[0].library.name);
        let main_name = chosen_name(manifest, bazel, built_name, named.target().binary_format())?;
        Bundle::new(named.roots, Rules { main_name: main_name.as_deref(), ..rules(manifest) }, tree)?
    };
    let string_abi = string_abi(&bundle)?;
    Ok((bundle, string_abi))
}

/// What is wrong with the choice of libraries. Only the tree can tell this, so the audit cannot.
pub(super) fn findings(bundle: &Bundle, manifest: &Manifest, tree: &Tree) -> Result<Vec<Finding>> {
    if manifest.is_static() {
        return Ok(Vec::new());
    }
    Ok([bundle.excluded_needs(rules(manifest), tree), bundle.unshipped_plugins(rules(manifest), tree)?].concat())
}

fn rules(manifest: &Manifest) -> Rules<'_> {
    let Paths { system_libraries: system, exclude, .. } = &manifest.paths;
    Rules { link_name: manifest.library.link_name.as_deref(), system, exclude, ..Rules::default() }
}

/// That of the first linked library that shows one.
fn string_abi(bundle: &Bundle) -> Result<Option<StringAbi>> {
    for member in bundle.members.iter().filter(|member| member.role != Role::Plugin) {
        if let Some(string_abi) = StringAbiEvidence::of(&member.library)? {
            return Ok(Some(string_abi));
        }
    }
    Ok(None)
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
        let open =
            |spelled: &str, path: &Path| open_file(spelled, path, role).map_err(|error| error.at(entry.place.clone()));
        let path = self.real_path(&entry.text);
        if path.is_file() {
            return Ok(vec![open(&entry.text, &path)?]);
        }
        if !is_glob(&entry.text) {
            return Err(missing(entry, &path));
        }
        let mut roots = Vec::new();
        for (spelled, path) in self.files_matching(&entry.text)? {
            match open(&spelled, &path) {
                Ok(root) => roots.push(root),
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

    /// As spelled from the root, and as real paths.
    fn files_matching(&self, glob: &str) -> Result<Vec<(String, PathBuf)>> {
        let pattern = Pattern::new(glob);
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
