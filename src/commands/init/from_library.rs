//! A draft for a library that is built already, in a workspace, an unpacked wheel or any folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::draft::{self, Draft, LibrarySource};
use super::{guess, no_public_header, relative, trial};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::base::progress::Progress;
use crate::format::{Role, is_shared_library_name};
use crate::input::glob::Pattern;
use crate::input::origin::Origin;
use crate::input::tree::{Layout, Tree, TreeFile};
use crate::library::{Bundle, Library, Root, Rules, is_base_system, link_name_of};

/// Where a wheel keeps its licences, within its `.dist-info` folder. Older ones have them at its top.
const WHEEL_LICENSES: [&str; 3] = ["licenses/**", "license_files/**", "{LICEN[CS]E,COPYING,NOTICE}*"];

/// `named` holds the public headers, if the user gave them.
pub(super) fn draft(path: &Path, root: &Path, named: &[String], progress: &dyn Progress) -> Result<Draft> {
    let library = Library::open(path, &path.display().to_string())?;
    let needs_cpp_runtime = library.facts.needed.iter().any(|needed| needed.contains("c++"));
    let tree = Tree::walk(Layout::discover(root, path)?, &[], &[])?;
    let bundle = Bundle::new(vec![Root { path: path.to_owned(), library, role: Role::Main }], Rules::default(), &tree)?;
    let file = &bundle.members[0].file;

    let link_names: BTreeSet<&str> = shared_libraries(&tree).map(link_name).collect();
    let headers = guess::own_headers(&tree, link_name_of(file), &link_names);
    let public = if named.is_empty() { guess::outermost(&headers) } else { named.to_vec() };
    if public.is_empty() {
        return Err(no_public_header(file));
    }
    let is_c = !needs_cpp_runtime && headers.values().all(|header| !guess::looks_like_cpp(header));

    let name = draft::package_name(file);
    let wheel = Origin::of_wheel_with(path);
    let licenses = wheel.as_ref().map_or_else(Vec::new, |wheel| wheel_licenses(wheel, root));
    let origin = wheel.or_else(|| Origin::of_bazel_module(root));
    let real_headers: Vec<PathBuf> = headers.values().map(|header| header.real.clone()).collect();
    let guessed = Draft {
        version: draft::stated_version(origin.as_ref(), &name, &real_headers),
        name,
        licenses,
        library: LibrarySource::File { path: relative(root, path), system_libraries: system_libraries(&bundle) },
        public,
        left_out: Vec::new(),
        system_headers: Vec::new(),
        std: is_c.then_some("gnu11"),
    };
    let spares = if named.is_empty() { Some(&headers) } else { None };
    trial::improved(guessed, spares, root, progress)
}

/// What the bundle needs that neither the tree nor every system has.
fn system_libraries(bundle: &Bundle) -> Vec<String> {
    let mut names = BTreeSet::new();
    for member in &bundle.members {
        for needed in &member.library.facts.needed {
            if !member.needs.contains_key(needed) && !is_base_system(needed) {
                names.insert(file_name(needed).to_owned());
            }
        }
    }
    names.into_iter().collect()
}

/// As paths from `root`.
fn wheel_licenses(wheel: &Origin, root: &Path) -> Vec<String> {
    let Some(dist_info) = wheel.dist_info.as_ref().and_then(|folder| folder.canonicalize().ok()) else {
        return Vec::new();
    };
    let files = WHEEL_LICENSES.iter().flat_map(|pattern| Pattern::new(pattern).files_in(&dist_info));
    files.map(|(_, real)| relative(root, &real)).collect()
}

/// Each once, under its real name.
fn shared_libraries(tree: &Tree) -> impl Iterator<Item = &TreeFile> {
    let is_link = |file: &TreeFile| file.path.contains("_solib_") || file.real.is_symlink();
    tree.files().iter().filter(move |file| is_shared_library_name(&file.path) && !is_link(file))
}

fn link_name(library: &TreeFile) -> &str {
    link_name_of(file_name(&library.path))
}

/// The tree's only shared library, or else the one that its wheel is named after.
pub(super) fn main_library(root: &Path) -> Result<PathBuf> {
    let tree = Tree::walk(Layout::discover(root, root)?, &[], &[])?;
    let libraries: Vec<&TreeFile> = shared_libraries(&tree).collect();
    let likely: Vec<&TreeFile> =
        libraries.iter().copied().filter(|library| libraries.len() == 1 || is_wheels_namesake(library)).collect();
    let [main] = likely[..] else {
        let message = format!("{} has {} shared libraries", root.display(), libraries.len());
        let finding = Finding::error(Code::Usage, message).some_notes(libraries.iter().map(|file| file.path.clone()));
        return Err(finding.fix("name one, or a Bazel label such as //lib:libfoo.so").invalid());
    };
    let through_bazel_bin = root.join("bazel-bin").join(&main.path);
    Ok(if main.generated && through_bazel_bin.exists() { through_bazel_bin } else { main.real.clone() })
}

/// `libarrow.so` is the namesake of `pyarrow`, and `libtvm_ffi.so` of `apache-tvm-ffi`.
fn is_wheels_namesake(library: &TreeFile) -> bool {
    let name = link_name(library).to_lowercase().replace('_', "-");
    Origin::of_wheel_with(&library.real).is_some_and(|wheel| wheel.name.ends_with(&name))
}
