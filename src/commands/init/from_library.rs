//! A draft for libraries that are built already: in a prefix, a wheel, an unpacked package or any folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::draft::{self, Draft, LeftOut};
use super::header_file::{HeaderFacts, has_private_name, is_header, is_in_private_folder};
use super::include_dirs::{IncludeDirs, standard_dir};
use super::ownership::{Kinship, Ownership};
use super::package::InstalledPackage;
use super::trial::{HeaderCandidate, HeaderGuess, USUAL_C};
use super::usage::UsageInfo;
use super::{bare_name, relative};
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, file_name};
use crate::format::{Role, is_shared_library_name};
use crate::headers::version;
use crate::input::origin::Origin;
use crate::input::tree::{FileId, Layout, Tree, repo_folder};
use crate::library::{
    Bundle, Bundled, DebugInfo, HostLibraries, Library, Root, Rules, TreeLibrary, is_base_system, link_name_of,
};

/// Libraries whose names start with this many letters in common are taken for parts of one project.
const FAMILY_PREFIX: usize = 4;

/// All that is known of the libraries before their headers are chosen.
struct Prebuilt {
    tree: Tree,
    bundle: Bundle,
    /// The tree's libraries that are not in the bundle.
    others: Vec<TreeLibrary>,
    usage: UsageInfo,
    package: InstalledPackage,
}

/// The first of `paths` is the main library, and consumers link the others too.
pub(super) fn draft(paths: &[String], root: &Path) -> Result<(Draft, HeaderGuess)> {
    let mut paths: Vec<PathBuf> = paths.iter().map(|path| located(Path::new(path), root)).collect::<Result<_>>()?;
    if paths.is_empty() {
        paths.push(main_library(root)?);
    }
    let prebuilt = Prebuilt::read(&paths, root)?;
    let Prebuilt { tree, bundle, usage, package, .. } = &prebuilt;
    let name = draft::package_name(&bundle.members[0].file);
    let headers = prebuilt.headers(&name);

    let real_headers: Vec<PathBuf> = headers.files.iter().map(|file| tree.files()[*file].real.clone()).collect();
    let stated = package.version.iter().chain(&usage.versions).chain(&package.wheel_version).cloned();
    let versions = stated
        .chain(Origin::of_bazel_module(root).map(|module| module.version))
        .chain(std::iter::once_with(|| version::stated_in(&name, &real_headers)).flatten());
    let mut draft = Draft::new(root, &name, versions);

    draft.set("library.path", &relative(root, &paths[0]));
    draft.add("library.link-also", paths[1..].iter().map(|path| relative(root, path)));
    draft.add("library.link-also", prebuilt.told_siblings().map(|sibling| sibling.spelled(tree)));
    draft.add("library.system", system_libraries(bundle));
    if bundle.members.iter().all(|member| is_stripped(&member.library)) {
        draft.set("library.symbols", "strip");
    }
    draft.runtime_folder = prebuilt.newer_runtime_folder()?;

    draft.add("consumer.defines", &usage.defines);
    draft.add("consumer.flags", &usage.flags);
    let told_std = usage.std.as_deref().filter(|std| std.contains("++") != headers.is_c);
    if let Some(std) = told_std.or(headers.is_c.then_some(USUAL_C)) {
        draft.set("consumer.std", std);
    }
    draft.add("headers.include-dirs", headers.include_dirs);
    draft.add("headers.keep", headers.kept);
    draft.left_out = headers.left_out;
    let guess = HeaderGuess::among(headers.candidates, &name, &mut draft);
    Ok((draft, guess))
}

/// Absolute, and through no linked folder if it then lies in the root. `bazel-bin` does not, and stays as it is.
fn located(path: &Path, root: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).context("find", path)?;
    let folder = absolute.parent().and_then(|folder| folder.canonicalize().ok()).filter(|it| it.starts_with(root));
    Ok(folder.zip(absolute.file_name()).map_or(absolute.clone(), |(folder, name)| folder.join(name)))
}

#[derive(Default)]
struct ChosenHeaders {
    files: Vec<FileId>,
    candidates: Vec<HeaderCandidate>,
    kept: Vec<String>,
    left_out: Vec<LeftOut>,
    /// Empty where `pack` infers them better.
    include_dirs: Vec<String>,
    is_c: bool,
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
        let package = InstalledPackage::with(&paths[0], root);
        Ok(Self { others: bundle.others_in(&tree)?, tree, bundle, usage, package })
    }

    fn is_listed(&self, library: &Path, names: &[String]) -> bool {
        !names.is_empty() && link_names(library, &self.tree).iter().any(|name| names.contains(name))
    }

    /// The libraries that the project has its consumers link, and that would not ship otherwise.
    fn told_siblings(&self) -> impl Iterator<Item = &TreeLibrary> {
        let names = [self.usage.own_libraries.clone(), self.usage.required_libraries.clone()].concat();
        self.others.iter().filter(move |other| self.is_listed(&other.path, &names))
    }

    fn kinships(&self) -> Vec<(&Library, Kinship)> {
        let main = bare_name(&self.bundle.link_name);
        let of_member = |member: &Bundled| {
            let name = bare_name(link_name_of(&member.file));
            let is_family = name.starts_with(main.get(..FAMILY_PREFIX).unwrap_or(&main)) && main.len() > 2;
            if member.is_called || is_family { Kinship::Own } else { Kinship::Needed }
        };
        let of_other = |other: &TreeLibrary| match &other.path {
            path if self.is_listed(path, &self.usage.own_libraries) => Kinship::Own,
            path if self.is_listed(path, &self.usage.required_libraries) => Kinship::Needed,
            _ => Kinship::Neighbour,
        };
        let members = self.bundle.members.iter().map(|member| (&member.library, of_member(member)));
        members.chain(self.others.iter().map(|other| (&other.library, of_other(other)))).collect()
    }

    /// The package's headers if its files are recorded, and only the installed ones if there are any.
    fn possible_headers(&self) -> BTreeMap<FileId, HeaderFacts> {
        let files = self.tree.files();
        let is_installed = |path: &str| {
            standard_dir(path).is_some()
                || self.usage.include_dirs.iter().any(|dir| logical::below(path, dir).is_some())
        };
        // As C++'s own headers do, those of Qt and Eigen have no extension.
        let is_bare =
            |path: &str| standard_dir(path).is_some() && !file_name(path).contains('.') && !logical::is_hidden(path);
        let mut possible: Vec<FileId> = (0..files.len()).collect();
        possible.retain(|file| {
            let path = &files[*file].path;
            (is_header(path) || is_bare(path)) && repo_folder(path).is_none()
        });
        let narrow = |possible: &mut Vec<FileId>, keep: &dyn Fn(&FileId) -> bool| {
            if possible.iter().any(keep) {
                possible.retain(keep);
            }
        };
        narrow(&mut possible, &|file| self.package.files.contains(&files[*file].real));
        narrow(&mut possible, &|file| {
            let path = &files[*file].path;
            is_installed(path) && !is_in_private_folder(&format!("{}/", standard_dir(path).unwrap_or_default()), "")
        });
        possible.into_par_iter().map(|file| (file, HeaderFacts::read(&files[file].real))).collect()
    }

    fn headers(&self, name: &str) -> ChosenHeaders {
        let tree = &self.tree;
        let texts = self.possible_headers();
        let dirs = IncludeDirs::find(tree, &self.usage.include_dirs, &texts);
        let kinships = self.kinships();
        let ownership = Ownership::new(tree, &kinships, &texts);
        let other_names = self.usage.names.iter().chain(&self.package.name).map(|name| bare_name(name));
        let own = ownership.own_headers(&texts, &dirs, &other_names.chain([bare_name(name)]).collect::<Vec<_>>());

        let weight = |file: &FileId| ownership.matches.get(file).map_or(0, |found| found.names);
        let mut chosen = ChosenHeaders { is_c: self.is_c(&own, &texts, &ownership), ..ChosenHeaders::default() };
        let mut seen = BTreeSet::new();
        for file in &own {
            let names = dirs.names(*file);
            let Some((&usual, others)) = names.split_first() else { continue };
            let is_installed = standard_dir(tree.path(*file)).is_some();
            let has_private_name = has_private_name(usual, name) && !(is_installed && weight(file) > 0);
            if is_in_private_folder(usual, name) || has_private_name || dirs.named(usual) != Some(*file) {
                continue;
            }
            let is_further_name = !seen.insert(tree.canonical(*file));
            if is_further_name || (chosen.is_c && texts[file].looks_like_cpp && weight(file) == 0) {
                chosen.kept.push(usual.to_owned());
            } else {
                let is_guarded = texts[file].is_guarded;
                chosen.candidates.push(HeaderCandidate { name: usual.to_owned(), weight: weight(file), is_guarded });
            }
            chosen.kept.extend(others.iter().filter(|it| dirs.named(it) == Some(*file)).map(|it| (*it).to_owned()));
        }

        let own_tops: BTreeSet<&str> = own.iter().filter_map(|file| ownership.top_folder(*file)).collect();
        let mut of_siblings: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for &file in texts.keys().filter(|file| own.binary_search(file).is_err()) {
            if let Some(sibling) = ownership.sibling_of(file, &own_tops) {
                of_siblings.entry(sibling).or_default().extend(dirs.names(file).first());
            }
        }
        for (sibling, headers) in of_siblings.into_iter().filter(|(_, headers)| !headers.is_empty()) {
            let more = if headers.len() > 1 { format!("and {} more, ", headers.len() - 1) } else { String::new() };
            let reason = format!("{more}of {sibling}; name that library too to have them");
            chosen.left_out.push(LeftOut { header: headers[0].to_owned(), reason });
        }

        let is_build_tree = tree.has_outputs() || tree.files().iter().any(|file| repo_folder(&file.path).is_some());
        let is_installed =
            !self.usage.include_dirs.is_empty() || own.iter().all(|it| standard_dir(tree.path(*it)).is_some());
        if is_installed && !is_build_tree {
            chosen.include_dirs = dirs.needed_by(&own);
        }
        ChosenHeaders { files: own, ..chosen }
    }

    /// A C library may come with a C++ wrapper in headers, and a C++ library may have only a C API.
    fn is_c(&self, own: &[FileId], texts: &BTreeMap<FileId, HeaderFacts>, ownership: &Ownership<'_>) -> bool {
        let declares_cpp = own.iter().filter_map(|file| ownership.matches.get(file)).any(|found| found.is_cpp);
        let needs_cpp_runtime = self.bundle.members[0].library.facts.needed.iter().any(|needed| needed.contains("c++"));
        let in_cpp = own.iter().filter(|file| texts[file].looks_like_cpp).count();
        !declares_cpp && (in_cpp == 0 || (!needs_cpp_runtime && in_cpp < own.len()))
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
