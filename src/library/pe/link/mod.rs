//! Import libraries: the archives that a linker reads in place of a DLL.
//!
//! The build's own is taken where there is one, since only it knows the names of exports that the DLL lists by
//! number. Otherwise one is made from the exports. Each is called `<name>.lib`, which MSVC's linker takes as it is and
//! MinGW's finds for `-l<name>`.

mod anchor;
pub(super) mod built;
pub(super) mod make;

use std::path::{Path, PathBuf};

use super::exports::{self, DllExport};
use super::image::Image;
use super::runtime::is_runtime_or_copy;
use crate::base::error::{IoContext, Result};
use crate::base::logical::file_name;
use crate::content::Item;
use crate::format::{Role, dll_stem};
use crate::input::tree::Tree;
use crate::library::format::LinkFiles;
use crate::library::{Bundled, Library, link_name_of};

/// A larger file is a static library of the same name, and is not worth reading.
const MAX_IMPORT_LIBRARY: u64 = 256 << 20;

/// What the system calls in a DLL. In an import library they would stand in for the consumer's own.
const ENTRY_POINTS: [&str; 7] = [
    "DllMain",
    "DllCanUnloadNow",
    "DllGetClassObject",
    "DllGetVersion",
    "DllInstall",
    "DllRegisterServer",
    "DllUnregisterServer",
];

/// What an import library must say of a DLL.
pub(super) struct Dll<'a> {
    file: &'a str,
    machine: u16,
    exports: Vec<DllExport>,
}

impl<'a> Dll<'a> {
    pub(super) fn of(library: &Library, file: &'a str) -> Result<Self> {
        let image = library.or_error(Image::parse(&library.content))?;
        Ok(Self { file, machine: image.coff.machine, exports: library.or_error(exports::read(&image))? })
    }

    fn stem(&self) -> &str {
        dll_stem(self.file).unwrap_or(self.file)
    }
}

/// The name by which consumers link an export, if they can.
fn linkable_name(export: &DllExport) -> Option<&str> {
    export.name.as_deref().filter(|name| !name.is_empty() && !ENTRY_POINTS.contains(name))
}

pub(super) fn import_libraries(members: &[Bundled], link_name: &str, tree: &Tree) -> Result<LinkFiles> {
    let mut link = LinkFiles::default();
    let linked: Vec<&Bundled> = members.iter().filter(|member| is_linked(member)).collect();
    let dlls: Vec<Dll<'_>> =
        linked.iter().map(|member| Dll::of(&member.library, &member.file)).collect::<Result<_>>()?;
    let mut anchored = Vec::new();
    for (member, dll) in linked.into_iter().zip(&dlls) {
        let name = if member.role == Role::Main { format!("{link_name}.lib") } else { free_name(member, &link) };
        let bytes = import_library(dll, &member.path, tree)?;
        if member.role != Role::Main {
            link.link_also.push(name.clone());
            anchored.extend(member.is_called.then(|| anchor::import_of(dll, &bytes, &dlls)).flatten());
        }
        link.import_libraries.insert(member.file.clone(), name.clone());
        link.files.insert(name, Item::Binary { content: bytes.into(), executable: false });
    }
    if !anchored.is_empty() {
        let name = format!("{link_name}-anchor.obj");
        let content = anchor::object(dlls[0].machine, &anchored).into();
        link.files.insert(name.clone(), Item::Binary { content, executable: false });
        // GNU ld takes from an import library only what the files before it need.
        link.link_also.insert(0, name.clone());
        link.anchor = Some(name);
    }
    Ok(link)
}

/// A needed DLL is linked too, since inline code in the headers may call it. But a private copy of a runtime must not
/// take the place of the consumer's own.
fn is_linked(member: &Bundled) -> bool {
    member.is_called || (member.role == Role::Needed && !is_runtime_or_copy(&member.file))
}

/// `dep.lib` for `libdep.dll`, or `libdep.dll.lib` if that is taken.
fn free_name(member: &Bundled, link: &LinkFiles) -> String {
    let usual = format!("{}.lib", link_name_of(&member.file));
    let is_taken = link.files.keys().any(|taken| taken.eq_ignore_ascii_case(&usual));
    if is_taken { format!("{}.lib", member.file) } else { usual }
}

fn import_library(dll: &Dll<'_>, dll_path: &Path, tree: &Tree) -> Result<Vec<u8>> {
    for path in candidates(dll, dll_path, tree) {
        if path.metadata().context("read", &path)?.len() > MAX_IMPORT_LIBRARY {
            continue;
        }
        let bytes = std::fs::read(&path).context("read", &path)?;
        match built::mismatch(&bytes, dll) {
            Some(reason) => log::debug!("{} is not the import library of {}: {reason}", path.display(), dll.file),
            None => {
                log::debug!("{} is the import library of {}", path.display(), dll.file);
                return Ok(bytes);
            }
        }
    }
    log::debug!("making an import library from the exports of {}", dll.file);
    make::import_library(dll).context("make an import library for", dll_path)
}

/// The files that are named as MSVC, MinGW, CMake or Bazel would name the import library. Those beside it come first.
fn candidates(dll: &Dll<'_>, dll_path: &Path, tree: &Tree) -> Vec<PathBuf> {
    let link_name = link_name_of(dll.file);
    let mut names = Vec::new();
    for stem in [dll.file, dll.stem(), link_name, &format!("lib{link_name}")] {
        names.extend([".lib", ".if.lib", ".dll.a", ".if.a", ".a"].map(|extension| format!("{stem}{extension}")));
    }
    let is_candidate = |name: &str| names.iter().any(|candidate| candidate.eq_ignore_ascii_case(name));

    let mut paths = files_in_folder_of(dll_path);
    paths.retain(|path| path.file_name().is_some_and(|name| is_candidate(&name.to_string_lossy())));
    let in_tree = tree.files().iter().filter(|file| is_candidate(file_name(&file.path)) && file.real.is_file());
    paths.extend(in_tree.map(|file| file.real.clone()));
    paths
}

/// The files beside `path`, and beside what it is a link to, in the same order on every host.
pub(super) fn files_in_folder_of(path: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for place in [Some(path.to_owned()), path.canonicalize().ok()].into_iter().flatten() {
        let Some(Ok(entries)) = place.parent().map(Path::read_dir) else { continue };
        let mut found: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        found.retain(|file| file.is_file() && !files.contains(file));
        found.sort();
        files.extend(found);
    }
    files
}
