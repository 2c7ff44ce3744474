//! Builds the input, and opens its tree and its libraries.

use std::path::{Path, PathBuf};

use super::{Build, libraries};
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
        let root = manifest.root.canonicalize().ok().filter(|root| root.is_dir()).ok_or_else(|| {
            Finding::error(Code::BadManifest, format!("the root {} is not a folder", manifest.root.display()))
                .at(manifest.source.place("input.root"))
                .fix("correct `input.root`, which is relative to the manifest, or pass --root")
                .invalid()
        })?;
        let bazel = ask_bazel(manifest, &root, build, progress)
            .map_err(|error| error.at(manifest.source.place("bazel.target")))?;
        progress.step("Reading the tree", None);

        let libraries = libraries::open(manifest, &root, bazel.as_ref())?;
        let plain = |text: &String| logical::normalize(text).unwrap_or_else(|| text.clone());
        let exclude: Vec<Pattern> = manifest.input.exclude.iter().map(|text| Pattern::new(&plain(text))).collect();
        let overlay = |spelled: &String| {
            let folder = manifest.folder.join(spelled).canonicalize().ok().filter(|folder| folder.is_dir());
            folder.ok_or_else(|| manifest.bad_path("headers.overlay", spelled, "is not a folder", &manifest.folder))
        };
        let overlays: Vec<PathBuf> = manifest.headers.overlay.iter().map(overlay).collect::<Result<_>>()?;
        let mut tree = match &bazel {
            Some(bazel) => Tree::of_exec_paths(bazel.layout.clone(), &bazel.headers, &exclude),
            None => Tree::walk(Layout::discover(&root, libraries.main_path())?, &exclude, &overlays)?,
        };
        overlays.iter().try_for_each(|folder| tree.add_overlay(folder))?;
        let findings = bazel
            .as_ref()
            .map(|bazel| super::undeclared::add_undeclared(&mut tree, bazel, manifest, &exclude))
            .unwrap_or_default();
        Ok(Self { tree, bazel, libraries, findings })
    }
}

fn prepare(manifest: &Manifest, progress: &dyn Progress) -> Result<()> {
    let Some((program, arguments)) = manifest.input.prepare.split_first() else { return Ok(()) };
    let program = if program.contains('/') { manifest.folder.join(program) } else { program.into() };
    let process = Process::new([program]).args(arguments).in_folder(&manifest.folder).show_all();
    let (shown, place) = (process.shown(), manifest.source.place("input.prepare"));
    progress.hand_over(&format!("Running {shown}"));
    let outcome = process.run().map_err(|error| error.at(place.clone()))?;
    if outcome.succeeded() {
        return Ok(());
    }
    let finding = Finding::error(Code::ToolFailed, format!("`{shown}` failed: {}", outcome.ending()));
    Err(finding.at(place).fix("mend what it reports above, or skip it with --no-build").invalid())
}

fn ask_bazel(manifest: &Manifest, root: &Path, build: &Build, progress: &dyn Progress) -> Result<Option<TargetInfo>> {
    if let Build::Told(params) = build {
        return bazel::read_params(params, root).map(Some);
    }
    let Some(target) = &manifest.bazel.target else { return Ok(None) };
    let bazel = Bazel::find(root, &manifest.bazel.flags, progress)?;
    let info = bazel.describe(target)?;
    match build {
        Build::Run => bazel.build(&info, &manifest.library.also)?,
        Build::Debug { sources, max_actions } => {
            bazel.build_for_debugging(&info, &manifest.library.also, sources, *max_actions)?
        }
        Build::Skip | Build::Told(_) => {}
    }
    Ok(Some(info))
}
