//! Has the input built, and opens its tree and its libraries.

use std::path::{Path, PathBuf};

use super::{Build, libraries, undeclared};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical;
use crate::base::progress::Progress;
use crate::input::bazel::{self, Bazel, TargetInfo};
use crate::input::glob::Pattern;
use crate::input::manifest::Manifest;
use crate::input::tree::{Layout, Tree};
use crate::tools::process::Process;

pub(super) struct Input {
    pub tree: Tree,
    pub bazel: Option<TargetInfo>,
    pub libraries: libraries::Named,
    pub findings: Vec<Finding>,
}

impl Input {
    pub(super) fn gather(manifest: &Manifest, build: &Build, progress: &dyn Progress) -> Result<Self> {
        if matches!(build, Build::Run | Build::Debug { .. }) {
            prepare(manifest, progress)?;
        }
        let root = real_root(manifest)?;
        let bazel = ask_bazel(manifest, &root, build, progress)
            .map_err(|error| error.at(manifest.source.place("bazel.target")))?;
        progress.step("Reading the tree", None);
        let libraries = libraries::open(manifest, &root, bazel.as_ref())?;
        let (tree, findings) = match &bazel {
            Some(info) => tree_of_target(manifest, info)?,
            None => (tree_on_disk(manifest, &root, libraries.main_path())?, Vec::new()),
        };
        Ok(Self { tree, bazel, libraries, findings })
    }
}

/// Runs `input.prepare`.
fn prepare(manifest: &Manifest, progress: &dyn Progress) -> Result<()> {
    let Some((program, arguments)) = manifest.input.prepare.split_first() else { return Ok(()) };
    let program = if program.contains('/') { manifest.folder.join(program) } else { program.into() };
    let process = Process::new([program]).args(arguments).in_folder(&manifest.folder).show_all();
    let shown = process.shown();
    let place = manifest.source.place("input.prepare");
    progress.hand_over(&format!("Running {shown}"));
    let outcome = process.run().map_err(|error| error.at(place.clone()))?;
    if outcome.succeeded() {
        return Ok(());
    }
    Err(Finding::error(Code::ToolFailed, format!("`{shown}` failed: {}", outcome.ending()))
        .at(place)
        .fix("mend what it reports above, or skip it with --no-build")
        .invalid())
}

fn real_root(manifest: &Manifest) -> Result<PathBuf> {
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

fn ask_bazel(manifest: &Manifest, root: &Path, build: &Build, progress: &dyn Progress) -> Result<Option<TargetInfo>> {
    if let Build::Told(params) = build {
        return bazel::read_params(params, root).map(Some);
    }
    let Some(target) = &manifest.bazel.target else { return Ok(None) };
    let mut bazel = Bazel::find(root, &manifest.bazel.flags, progress)?;
    let info = bazel.describe(target)?;
    if let Build::Debug { sources, max_actions } = build {
        bazel.debug(&info, sources, *max_actions)?;
    }
    if !matches!(build, Build::Skip) {
        bazel.build(&info, &named_files(manifest))?;
    }
    Ok(Some(info))
}

/// The files besides the library that the manifest names, and that Bazel may have to build.
fn named_files(manifest: &Manifest) -> Vec<&str> {
    let libraries = manifest.library.also.iter().chain(&manifest.library.link_also);
    libraries.chain(manifest.data.values().flatten()).map(String::as_str).collect()
}

/// The headers that Bazel lists, with findings for the public ones that it does not.
fn tree_of_target(manifest: &Manifest, info: &TargetInfo) -> Result<(Tree, Vec<Finding>)> {
    let exclude = exclusions(manifest);
    let mut tree = Tree::of_exec_paths(info.layout.clone(), &info.headers, &exclude);
    for folder in overlays(manifest)? {
        tree.add_overlay(&folder)?;
    }
    let findings = undeclared::add_undeclared(&mut tree, info, manifest, &exclude);
    Ok((tree, findings))
}

/// Everything under the root. The library's path tells which configuration's outputs belong to it.
fn tree_on_disk(manifest: &Manifest, root: &Path, library: &Path) -> Result<Tree> {
    let overlays = overlays(manifest)?;
    let mut tree = Tree::walk(Layout::discover(root, library)?, &exclusions(manifest), &overlays)?;
    for folder in &overlays {
        tree.add_overlay(folder)?;
    }
    Ok(tree)
}

pub(super) fn exclusions(manifest: &Manifest) -> Vec<Pattern> {
    let pattern = |text: &String| Pattern::new(logical::normalize(text).as_ref().unwrap_or(text));
    manifest.input.exclude.iter().map(pattern).collect()
}

fn overlays(manifest: &Manifest) -> Result<Vec<PathBuf>> {
    let find = |spelled: &String| {
        real_folder(&manifest.folder.join(spelled))
            .ok_or_else(|| manifest.bad_path("headers.overlay", spelled, "is not a folder", &manifest.folder))
    };
    manifest.headers.overlay.iter().map(find).collect()
}
