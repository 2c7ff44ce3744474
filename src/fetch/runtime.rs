//! What a program needs of an SDK at run time, and copies of that for a program that is handed to others.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Sdk;
use crate::base::error::{IoContext, Result};
use crate::base::logical::file_name;
use crate::base::scratch;
use crate::format::{BinaryFormat, LibraryRecord, METADATA_FILE, Role, is_shared_library_name};

/// The parts of an SDK that only a build reads.
const FOR_BUILDS: [&str; 9] = [
    METADATA_FILE,
    "BUILD.bazel",
    "MODULE.bazel",
    "WORKSPACE",
    "include",
    "lib/cmake",
    "lib/pkgconfig",
    "share/check",
    "share/sbom.cdx.json",
];

/// One of an SDK's shared libraries.
pub(super) struct SharedLibrary {
    /// In the SDK, even where that is a link into a build tree. The loader takes `$ORIGIN` from this.
    pub path: PathBuf,
    /// The other names by which the loader may ask for it.
    aliases: Vec<String>,
    /// A plug-in is opened at run time, and never linked.
    pub is_plugin: bool,
}

/// The folder of the files that the loader opens.
fn library_folder(sdk: &Sdk) -> &'static str {
    sdk.binary_format().map_or("lib", BinaryFormat::library_folder)
}

/// The main library comes first, where the SDK says which that is.
pub(super) fn shared_libraries(sdk: &Sdk) -> Result<Vec<SharedLibrary>> {
    let folder = sdk.dir().join(library_folder(sdk));
    let records = &sdk.metadata().libraries;
    let found = libraries_in(&folder)?;
    // An SDK that release 0.1 linked records none, and neither does an archive that sdkpack did not make.
    if records.is_empty() {
        return Ok(distinct(&found));
    }
    Ok(records.iter().map(|record| recorded(record, &folder, &found)).collect())
}

fn recorded(record: &LibraryRecord, folder: &Path, found: &[RuntimeFile]) -> SharedLibrary {
    let path = folder.join(&record.file);
    let aliases = match path.canonicalize() {
        // A linked SDK's libraries are not edited, so they ask for one another by the names that the build gave them.
        Ok(real) if path.is_symlink() => names_of(&real, found),
        _ => record.soname.iter().map(|soname| file_name(soname).to_owned()).collect(),
    };
    SharedLibrary { path, aliases, is_plugin: record.role == Role::Plugin }
}

/// A name in the libraries' folder.
struct RuntimeFile {
    name: String,
    path: PathBuf,
    real: PathBuf,
}

fn libraries_in(folder: &Path) -> Result<Vec<RuntimeFile>> {
    let mut found = Vec::new();
    for path in children(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if is_shared_library_name(&name) && path.is_file() && !is_linker_script(&path).context("read", &path)? {
            found.push(RuntimeFile { real: path.canonicalize().context("find", &path)?, name, path });
        }
    }
    Ok(found)
}

fn distinct(found: &[RuntimeFile]) -> Vec<SharedLibrary> {
    let mut libraries = Vec::new();
    for (index, library) in found.iter().enumerate() {
        if found[..index].iter().all(|earlier| earlier.real != library.real) {
            let aliases = names_of(&library.real, found);
            libraries.push(SharedLibrary { path: library.path.clone(), aliases, is_plugin: false });
        }
    }
    libraries
}

fn names_of(real: &Path, found: &[RuntimeFile]) -> Vec<String> {
    found.iter().filter(|library| library.real == real).map(|library| library.name.clone()).collect()
}

/// A script is text, and every binary format has a zero among its first bytes.
fn is_linker_script(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    fs::File::open(path)?.take(64).read_to_end(&mut start)?;
    Ok(!start.contains(&0))
}

/// Sorted. A folder that does not exist has none.
fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut paths = Vec::new();
    for child in fs::read_dir(folder).context("read", folder)? {
        paths.push(child.context("read", folder)?.path());
    }
    paths.sort();
    Ok(paths)
}

pub(super) fn copy_libraries(sdk: &Sdk, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).context("create", folder)?;
    for library in shared_libraries(sdk)? {
        let name = Path::new(library.path.file_name().unwrap_or_default());
        copy_file(&library.path, &folder.join(name))?;
        for alias in library.aliases.iter().map(Path::new).filter(|alias| *alias != name) {
            let link = folder.join(alias);
            if !is_same_file(&library.path, &link) {
                link_to(name, &link)?;
            }
        }
    }
    Ok(())
}

/// `target` is absolute, or relative to the link's folder.
#[cfg(unix)]
pub(super) fn link_to(target: &Path, link: &Path) -> Result<()> {
    scratch::replace(link, |draft| std::os::unix::fs::symlink(target, draft))
}

#[cfg(not(unix))]
pub(super) fn link_to(target: &Path, link: &Path) -> Result<()> {
    copy_file(&link.parent().unwrap_or(link).join(target), link)
}

/// The libraries and all else that a build alone does not read, each at its place in the SDK.
pub(super) fn copy_all(sdk: &Sdk, prefix: &Path) -> Result<()> {
    copy_libraries(sdk, &prefix.join(library_folder(sdk)))?;
    let mut unvisited = children(sdk.dir())?;
    while let Some(path) = unvisited.pop() {
        let place = path.strip_prefix(sdk.dir()).unwrap_or(&path);
        if !may_hold_data(place) || leads_back_up(&path) {
            continue;
        }
        if path.is_dir() {
            unvisited.extend(children(&path)?);
        } else {
            copy_file(&path, &prefix.join(place))?;
        }
    }
    Ok(())
}

/// Whether `path` is a link to a folder that the way to it has passed. Following it would never end.
fn leads_back_up(path: &Path) -> bool {
    let Ok(target) = path.canonicalize() else { return false };
    let mut passed = path.ancestors().skip(1).filter_map(|folder| folder.canonicalize().ok());
    passed.any(|folder| folder.starts_with(&target))
}

fn may_hold_data(place: &Path) -> bool {
    let name = place.file_name().unwrap_or_default().to_string_lossy();
    let folder = place.parent().unwrap_or(place);
    let is_for_builds = FOR_BUILDS.iter().any(|part| place == Path::new(part));
    // What `link` keeps for itself.
    let is_hidden_at_top = folder == Path::new("") && name.starts_with('.');
    let is_binary = is_shared_library_name(&name)
        || [".lib", ".a", ".debug", ".pdb", ".dSYM"].iter().any(|end| name.ends_with(end));
    let is_in_library_folder = folder == Path::new("lib") || folder == Path::new("bin");
    !(is_for_builds || is_hidden_at_top || (is_binary && is_in_library_folder))
}

fn copy_file(from: &Path, to: &Path) -> Result<()> {
    // The folder may be the SDK's own, or the build tree that a linked SDK points into.
    if is_same_file(from, to) {
        return Ok(());
    }
    scratch::replace(to, |draft| fs::copy(from, draft).map(drop))
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}
