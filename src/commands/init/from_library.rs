//! A draft for libraries that are built already: in a prefix, a wheel, an unpacked package or any folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::draft::{self, Draft};
use super::package::InstalledPackage;
use super::relative;
use super::usage::UsageInfo;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::format::{Role, is_shared_library_name};
use crate::headers::version;
use crate::input::origin::Origin;
use crate::input::tree::{Layout, Tree};
use crate::library::{
    Bundle, DebugInfo, HostLibraries, Library, Root, Rules, TreeLibrary, is_base_system, link_name_of,
};

/// All that is known of the libraries before their headers are chosen.
pub(super) struct Prebuilt {
    pub tree: Tree,
    pub bundle: Bundle,
    /// The tree's libraries that are not in the bundle.
    pub others: Vec<TreeLibrary>,
    pub usage: UsageInfo,
    pub package: InstalledPackage,
}

/// The first of `paths` is the main library, and consumers link the others too.
pub(super) fn draft(paths: &[String], root: &Path) -> Result<Draft> {
    let mut paths: Vec<PathBuf> = paths.iter().map(|path| located(Path::new(path), root)).collect::<Result<_>>()?;
    if paths.is_empty() {
        paths.push(main_library(root)?);
    }
    let prebuilt = Prebuilt::read(&paths, root)?;
    let Prebuilt { tree, bundle, usage, package, .. } = &prebuilt;
    let name = draft::package_name(&bundle.members[0].file);
    let mut draft = Draft::new(root, &name);
    let headers = prebuilt.add_headers(&name, &mut draft);

    let real_headers: Vec<PathBuf> = headers.iter().map(|file| tree.files()[*file].real.clone()).collect();
    let stated = package.version.iter().chain(&usage.versions).chain(&package.wheel_version).cloned();
    let in_macros = std::iter::once_with(|| version::stated_in(&name, &real_headers)).flatten();
    draft.set_version(stated.chain(Origin::of_bazel_module(root).map(|module| module.version)).chain(in_macros));

    draft.set("library.path", &relative(root, &paths[0]));
    draft.add("library.link-also", paths[1..].iter().map(|path| relative(root, path)));
    // The project has its consumers link these, and they would not ship otherwise.
    let told = [&usage.own_libraries[..], &usage.required_libraries].concat();
    let siblings = prebuilt.others.iter().filter(|other| prebuilt.is_listed(&other.path, &told));
    draft.add("library.link-also", siblings.map(|sibling| sibling.spelled(tree)));
    draft.add("library.system", system_libraries(bundle));
    if bundle.members.iter().all(|member| is_stripped(&member.library)) {
        draft.set("library.symbols", "strip");
    }
    draft.runtime_folder = prebuilt.newer_runtime_folder()?;

    draft.add("consumer.defines", &usage.defines);
    draft.add("consumer.flags", &usage.flags);
    usage.add_host_packages(&mut draft);
    Ok(draft)
}

/// Absolute, and through no linked folder if it then lies in the root. `bazel-bin` does not, and stays as it is.
fn located(path: &Path, root: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).context("find", path)?;
    let folder = absolute.parent().and_then(|folder| folder.canonicalize().ok()).filter(|it| it.starts_with(root));
    Ok(folder.zip(absolute.file_name()).map_or(absolute.clone(), |(folder, name)| folder.join(name)))
}

impl Prebuilt {
    fn read(paths: &[PathBuf], root: &Path) -> Result<Self> {
        let mut roots = Vec::new();
        for path in paths {
            let role = if roots.is_empty() { Role::Main } else { Role::Needed };
            roots.push(Root { path: path.clone(), library: Library::open(path, &path.display().to_string())?, role });
        }
        let tree = Tree::walk(Layout::discover(root, &paths[0])?, &[], &[])?;
        let bundle = Bundle::new(roots, Rules::default(), &tree)?;
        let called = bundle.members.iter().filter(|member| member.is_called);
        let usage = UsageInfo::of(&tree, &called.map(|member| link_names(&member.path, &tree)).collect::<Vec<_>>());
        let mut package = InstalledPackage::with(&paths[0], root);
        package.files.extend(paths[1..].iter().flat_map(|path| InstalledPackage::with(path, root).files));
        Ok(Self { others: bundle.others_in(&tree)?, tree, bundle, usage, package })
    }

    pub(super) fn is_listed(&self, library: &Path, names: &[String]) -> bool {
        !names.is_empty() && link_names(library, &self.tree).iter().any(|name| names.contains(name))
    }

    /// The folder of the tree's own C++ runtime, if this host's is too old for the libraries.
    fn newer_runtime_folder(&self) -> Result<Option<PathBuf>> {
        let libraries: Vec<&Library> = self.bundle.members.iter().map(|member| &member.library).collect();
        let host = HostLibraries::new(libraries[0].facts.target(), &[], &[], &[]);
        let outdated = host.missing_versions(&libraries)?;
        // Another C library works only with its own loader.
        let runtimes = outdated.keys().filter(|needed| needed.contains("c++") || needed.contains("gcc"));
        let mut files = runtimes.flat_map(|needed| self.tree.named(needed));
        Ok(files.find_map(|file| Some(self.tree.files()[*file].real.parent()?.to_owned())))
    }
}

/// The names by which `-l` finds a library, through the links beside it too.
fn link_names(library: &Path, tree: &Tree) -> BTreeSet<String> {
    let real = library.canonicalize().unwrap_or_default();
    let is_alias = |path: &Path| path.is_symlink() && path.canonicalize().is_ok_and(|target| target == real);
    let links = tree.files().iter().filter(|file| is_shared_library_name(&file.path) && is_alias(&file.real));
    let paths = links.map(|file| file.real.as_path()).chain([library, &real]);
    paths.filter_map(|path| Some(link_name_of(path.file_name()?.to_str()?).to_owned())).collect()
}

/// What the bundle needs that neither the tree nor every system has.
fn system_libraries(bundle: &Bundle) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for member in &bundle.members {
        for needed in &member.library.facts.needed {
            if !member.needs.contains_key(needed) && !is_base_system(needed) {
                names.insert(file_name(needed));
            }
        }
    }
    names
}

/// The library that its wheel is named after, or else the only one that no other needs.
fn main_library(root: &Path) -> Result<PathBuf> {
    let tree = Tree::walk(Layout::discover(root, root)?, &[], &[])?;
    let libraries = TreeLibrary::all_in(&tree);
    let needed: BTreeSet<&str> =
        libraries.iter().flat_map(|it| &it.library.facts.needed).map(|it| file_name(it)).collect();
    let is_needed =
        |it: &TreeLibrary| it.path.file_name().and_then(|name| name.to_str()).is_some_and(|name| needed.contains(name));
    let namesakes: Vec<&TreeLibrary> = libraries.iter().filter(|library| is_wheels_namesake(library)).collect();
    let outermost: Vec<&TreeLibrary> = libraries.iter().filter(|library| !is_needed(library)).collect();
    let ((&[main], _) | (_, &[main])) = (&namesakes[..], &outermost[..]) else {
        let message = format!("{} has {} shared libraries", root.display(), libraries.len());
        let finding = Finding::error(Code::Usage, message).some_notes(libraries.iter().map(|it| it.spelled(&tree)));
        return Err(finding.fix("name one, or a Bazel label such as //lib:libfoo.so").invalid());
    };
    Ok(root.join(main.spelled(&tree)))
}

/// `libarrow.so` is the namesake of `pyarrow`, and `libtvm_ffi.so` of `apache-tvm-ffi`.
fn is_wheels_namesake(library: &TreeLibrary) -> bool {
    let name = link_name_of(&library.library.name).to_lowercase().replace('_', "-");
    Origin::of_wheel_with(&library.path).is_some_and(|wheel| wheel.name.ends_with(&name))
}

fn is_stripped(library: &Library) -> bool {
    library.facts.debug_info == DebugInfo::None && library.format.is_stripped(library).unwrap_or(false)
}
