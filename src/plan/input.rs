//! Has the input built, and opens its tree and its libraries.

use std::path::{Path, PathBuf};

use super::static_library::StaticInputs;
use super::{Build, fitting, libraries, undeclared};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::input::bazel::{self, Bazel, Link, TargetInfo, ToolchainSource};
use crate::input::manifest::{Exports, Manifest, Paths};
use crate::input::tree::{Layout, Tree};
use crate::tools::process::Process;

pub(super) struct Input<'a> {
    /// Canonical.
    pub root: PathBuf,
    pub tree: Tree,
    pub bazel: Option<TargetInfo>,
    pub libraries: Libraries<'a>,
}

pub(super) enum Libraries<'a> {
    Open(libraries::NamedLibraries),
    /// The main one can be linked only when its headers are known.
    Unlinked(Box<PendingLink<'a>>),
    /// Nor can a static one be made earlier.
    Static(Box<StaticInputs>),
}

/// A link whose objects are built.
pub(super) struct PendingLink<'a> {
    /// `None` if nothing may be built, so that the last link must serve.
    pub bazel: Option<Bazel<'a>>,
    pub link: Link,
}

/// What came of asking Bazel, and of having it build.
struct BuiltTarget<'a> {
    info: TargetInfo,
    pending: Option<PendingLink<'a>>,
}

impl<'a> Input<'a> {
    pub(super) fn gather(
        manifest: &Manifest,
        build: &Build,
        progress: &'a dyn Progress,
        findings: &mut Vec<Finding>,
    ) -> Result<Self> {
        if matches!(build, Build::Run | Build::Debug { .. }) {
            prepare(manifest, progress)?;
        }
        let root = real_root(manifest)?;
        let target = match (build, &manifest.bazel.target) {
            (Build::Told(params), _) => told_target(manifest, params, &root),
            (_, Some(labels)) => build_target(manifest, labels.as_slice(), &root, build, progress),
            (_, None) => return Self::on_disk(manifest, root, progress),
        };
        let BuiltTarget { info, pending } = target.map_err(|error| error.at(manifest.source.place("bazel.target")))?;
        progress.step("Reading the tree", None);
        let libraries = match pending {
            Some(pending) if manifest.is_static() => {
                Libraries::Static(Box::new(StaticInputs::of_link(&pending.link, &info, manifest)?))
            }
            Some(pending) => Libraries::Unlinked(Box::new(pending)),
            None if manifest.is_static() => {
                Libraries::Static(Box::new(StaticInputs::of_archives(manifest, &root, Some(&info))?))
            }
            None => Libraries::Open(libraries::open(&manifest.paths, &root, Some(&info))?),
        };
        let tree = tree_of_target(manifest, &info, findings)?;
        Ok(Self { root, tree, bazel: Some(info), libraries })
    }

    fn on_disk(manifest: &Manifest, root: PathBuf, progress: &dyn Progress) -> Result<Self> {
        progress.step("Reading the tree", None);
        let (main_path, libraries) = if manifest.is_static() {
            let inputs = StaticInputs::of_archives(manifest, &root, None)?;
            (inputs.place.clone(), Libraries::Static(Box::new(inputs)))
        } else {
            let libraries = libraries::open(&manifest.paths, &root, None)?;
            (libraries.roots[0].path.clone(), Libraries::Open(libraries))
        };
        let tree = tree_on_disk(&manifest.paths, &root, &main_path)?;
        Ok(Self { root, tree, bazel: None, libraries })
    }
}

/// Runs `input.prepare`.
fn prepare(manifest: &Manifest, progress: &dyn Progress) -> Result<()> {
    let Some((program, arguments)) = manifest.input.prepare.split_first() else { return Ok(()) };
    let process = Process::of_manifest(program, &manifest.folder).args(arguments);
    let shown = process.shown();
    let place = manifest.source.place("input.prepare");
    progress.hand_over(&format!("Running {shown}"));
    let outcome = process.run().map_err(|error| error.at(place.clone()))?;
    if outcome.succeeded() {
        return Ok(());
    }
    Err(Finding::error(Code::ToolFailed, format!("`{shown}` failed: {}", outcome.ending()))
        .at(place)
        .fix("correct what it reports above, or skip it with --no-build")
        .invalid())
}

pub(super) fn real_root(manifest: &Manifest) -> Result<PathBuf> {
    real_folder(&manifest.root).ok_or_else(|| {
        Finding::error(Code::BadManifest, format!("the root {} is not a folder", manifest.root.display()))
            .at(manifest.source.place("input.root"))
            .fix("correct `input.root`, which is relative to the manifest, or pass --root")
            .invalid()
    })
}

fn real_folder(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|real| real.is_dir())
}

/// In the rule's action, everything is built and linked already. Only a static library is yet to be made.
fn told_target<'a>(manifest: &Manifest, params: &Path, root: &Path) -> Result<BuiltTarget<'a>> {
    let (mut info, link) = bazel::read_params(params, root)?;
    if !fitting::is_linked_for_us(manifest, Some(&info)) {
        return Ok(BuiltTarget { info, pending: None });
    }
    let link = link.ok_or_else(|| {
        Error::usage(
            format!("the rule cannot link {} again", info.label),
            "give it a cc_library, a cc_binary or a cc_shared_library, or remove `library.exports`",
        )
    })?;
    info.take_from(&link);
    Ok(BuiltTarget { info, pending: manifest.is_static().then_some(PendingLink { bazel: None, link }) })
}

fn build_target<'a>(
    manifest: &Manifest,
    labels: &[String],
    root: &Path,
    build: &Build,
    progress: &'a dyn Progress,
) -> Result<BuiltTarget<'a>> {
    let mut bazel = Bazel::find(root, &manifest.bazel.flags, progress)?;
    if manifest.library.exports == Some(Exports::Headers) || manifest.is_static() {
        bazel.extend_package_path()?;
    }
    let mut info = bazel.describe(labels)?;
    info.toolchain = Some(ToolchainSource::to_ask(&bazel, &info));
    if let Build::Debug { sources, max_actions } = build {
        bazel.debug(&info, sources, *max_actions)?;
    }
    let pending = match (build, fitting::is_linked_for_us(manifest, Some(&info))) {
        (Build::Skip, false) => None,
        (Build::Skip, true) => Some(PendingLink { bazel: None, link: Link::last_of(&info)? }),
        (_, false) => {
            bazel.build(&info, &named_files(&manifest.paths))?;
            None
        }
        (_, true) => {
            let link = bazel.build_objects(&info, &named_files(&manifest.paths))?;
            Some(PendingLink { bazel: Some(bazel), link })
        }
    };
    if let Some(pending) = &pending {
        info.take_from(&pending.link);
    }
    Ok(BuiltTarget { info, pending })
}

/// The files besides the library that the manifest names, and that Bazel may have to build.
fn named_files(paths: &Paths) -> Vec<&str> {
    paths.other_libraries().chain(paths.data.iter().map(|(entry, _)| entry)).map(|entry| entry.text.as_str()).collect()
}

/// The headers that Bazel lists, with findings for the public ones that it does not.
pub(super) fn tree_of_target(manifest: &Manifest, info: &TargetInfo, findings: &mut Vec<Finding>) -> Result<Tree> {
    let mut tree = Tree::of_exec_paths(info.layout.clone(), &info.headers, &manifest.paths.exclude)?;
    for folder in overlays(&manifest.paths)? {
        tree.add_overlay(&folder)?;
    }
    findings.extend(undeclared::add_undeclared(&mut tree, info, manifest)?);
    Ok(tree)
}

/// Everything under the root. The library's path tells which configuration's outputs belong to it.
fn tree_on_disk(paths: &Paths, root: &Path, library: &Path) -> Result<Tree> {
    let overlays = overlays(paths)?;
    let mut tree = Tree::walk(Layout::discover(root, library)?, &paths.exclude, &overlays)?;
    for folder in &overlays {
        tree.add_overlay(folder)?;
    }
    Ok(tree)
}

fn overlays(paths: &Paths) -> Result<Vec<PathBuf>> {
    paths
        .overlays
        .iter()
        .map(|entry| real_folder(&entry.path()).ok_or_else(|| entry.error("is not a folder")))
        .collect()
}
