//! What a program needs of an SDK at run time, and copies of that for a program that is handed to others.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use super::Sdk;
use super::copies::{self, RuntimePart};
use crate::base::error::{IoContext, Result};
use crate::base::files::name_of;
use crate::base::logical::file_name;
use crate::format::{
    BinaryFormat, DEBUG_METADATA_FILE, LibraryRecord, METADATA_FILE, Role, SBOM_FILE, is_shared_library_name,
};

/// The parts of an SDK that only a build reads.
const FOR_BUILDS: [&str; 13] = [
    METADATA_FILE,
    DEBUG_METADATA_FILE,
    ".bazelignore",
    ".sdkpack-link.json",
    "BUILD.bazel",
    "CMakeLists.txt",
    "MODULE.bazel",
    "WORKSPACE",
    "include",
    "lib/cmake",
    "lib/pkgconfig",
    "share/check",
    SBOM_FILE,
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
pub(super) fn library_folder(sdk: &Sdk) -> &'static str {
    sdk.binary_format().map_or("lib", BinaryFormat::library_folder)
}

/// The main library comes first, where the SDK says which that is.
pub(super) fn shared_libraries(sdk: &Sdk) -> Result<Vec<SharedLibrary>> {
    if sdk.metadata().flags.static_link.is_some() {
        return Ok(Vec::new());
    }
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
        // A bundled library has a private SONAME, and code may still open it by the one that it was built with.
        Ok(real) if record.role != Role::Main => names_of(&real, found),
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
        let name = name_of(&path);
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
    let listed = fs::read_dir(folder).and_then(|children| children.map(|child| Ok(child?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.context("read", folder)?;
    paths.sort();
    Ok(paths)
}

/// Each library under each of its names.
pub(super) fn libraries(sdk: &Sdk) -> Result<Vec<RuntimePart>> {
    let mut parts = Vec::new();
    for library in shared_libraries(sdk)? {
        let name = name_of(&library.path);
        let part = |name: &str, alias_of: Option<String>| RuntimePart {
            place: Path::new(library_folder(sdk)).join(name),
            source: library.path.clone(),
            alias_of,
        };
        parts.push(part(&name, None));
        let aliases = library.aliases.iter().filter(|alias| **alias != name);
        parts.extend(aliases.map(|alias| part(alias, Some(name.clone()))));
    }
    Ok(parts)
}

/// All but the libraries, and what only a build reads.
pub(super) fn data_and_licenses(sdk: &Sdk) -> Result<Vec<RuntimePart>> {
    let stays_inside = |place: &PathBuf| place.components().all(|part| matches!(part, Component::Normal(_)));
    let mut places: BTreeSet<PathBuf> = sdk.metadata().data.iter().map(PathBuf::from).filter(stays_inside).collect();
    let mut unvisited = children(sdk.dir())?;
    while let Some(path) = unvisited.pop() {
        let place = path.strip_prefix(sdk.dir()).unwrap_or(&path);
        if !may_hold_data(place, &path) || leads_back_up(&path) {
            continue;
        }
        if path.is_dir() {
            unvisited.extend(children(&path)?);
        } else {
            places.insert(place.to_owned());
        }
    }
    for library in libraries(sdk)? {
        places.remove(&library.place);
    }
    let part = |place: PathBuf| RuntimePart { source: sdk.dir().join(&place), place, alias_of: None };
    Ok(places.into_iter().map(part).collect())
}

/// Whether `path` is a link to a folder that the way to it has passed. Following it would never end.
fn leads_back_up(path: &Path) -> bool {
    let Ok(target) = path.canonicalize() else { return false };
    let mut passed = path.ancestors().skip(1).filter_map(|folder| folder.canonicalize().ok());
    passed.any(|folder| folder.starts_with(&target))
}

/// For what `sdkpack.json` does not list as data: licences, and the data of an archive that has no such list.
fn may_hold_data(place: &Path, path: &Path) -> bool {
    let name = name_of(place);
    let folder = place.parent().unwrap_or(place);
    let is_for_builds = FOR_BUILDS.iter().any(|part| place == Path::new(part));
    let is_link_name =
        || is_shared_library_name(&name) && (path.is_symlink() || is_linker_script(path).unwrap_or(false));
    let is_for_tools = [".lib", ".a", ".debug", ".pdb", ".dSYM"].iter().any(|end| name.ends_with(end));
    let is_in_library_folder = folder == Path::new("lib") || folder == Path::new("bin");
    !(is_for_builds || (is_in_library_folder && (is_for_tools || is_link_name())))
}

/// Puts the libraries into `folder` itself.
pub(super) fn copy_libraries(sdk: &Sdk, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = libraries(sdk)?;
    for part in &mut parts {
        part.place = part.place.file_name().unwrap_or_default().into();
    }
    copies::install(sdk, &parts, folder)
}

/// The libraries, the data and the licences, each at its place in the SDK.
pub(super) fn copy_all(sdk: &Sdk, prefix: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = libraries(sdk)?;
    parts.extend(data_and_licenses(sdk)?);
    copies::install(sdk, &parts, prefix)
}
