//! Has Bazel link a library with exports of our choosing, with nothing written to the workspace.
//!
//! The link is an action of an aspect, whose package lies in Bazel's output base and is found through
//! `--package_path`. One build makes the objects, and says which they are. The caller reads them, and chooses the
//! exports. A second build then links. The `sdkpack` rule has the same three steps as actions.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::build::HEADERS_GROUP;
use super::{Bazel, TargetInfo, output_of};
use crate::base::error::{Error, IoContext, Result};
use crate::base::logical::{concat, file_name};
use crate::base::scratch;
use crate::base::text::printable;
use crate::tools::process::Process;

/// The aspect's package.
const PACKAGE: &str = "_sdkpack";

const BUILD_IT: &str = "run this without --no-build";

const BUILT_IN_CC: &str = "CC = struct(cc_common = cc_common, CcInfo = CcInfo)\n";
const LOAD_CC: &str = "load('@rules_cc//cc/common:cc_common.bzl', 'cc_common')\n\
    load('@rules_cc//cc/common:cc_info.bzl', 'CcInfo')\n";

/// A link, as bazel/link.bzl describes it. All paths are spelled from the execroot.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Link {
    /// The result.
    pub library: String,
    /// Where the link reads our arguments and our list of exports.
    pub arguments: String,
    pub exports: String,
    /// Objects and archives that are linked in any case.
    pub whole: Vec<String>,
    /// Archives whose objects are linked where something needs them, in the linker's order.
    pub lazy: Vec<String>,
    /// The archives of the target itself, as opposed to its dependencies.
    pub own: Vec<String>,
    /// The shared libraries that it needs.
    pub shared: Vec<String>,
    /// Whether the target has a version script of its own, which this link leaves out.
    pub replaces_list: bool,
}

/// The two files that steer a link.
#[derive(Default)]
pub(crate) struct LinkSteering {
    pub arguments: String,
    pub exports: String,
}

/// The folder on Bazel's package path.
pub(super) struct PackageRoot {
    folder: PathBuf,
    /// Another run in the same workspace would write its own list here.
    _lock: File,
}

impl Link {
    /// Writes the files below `root`, at the paths where the link reads them.
    pub(crate) fn write(&self, files: &LinkSteering, root: &Path) -> Result<()> {
        write_if_changed(&root.join(&self.arguments), &files.arguments)?;
        write_if_changed(&root.join(&self.exports), &files.exports)
    }

    /// The last link that Bazel has described for the target.
    pub(crate) fn last_of(info: &TargetInfo) -> Result<Self> {
        let path = output_of_aspect(info, "link.json");
        if !path.exists() {
            return Err(Error::usage(format!("Bazel has not built {} to fit its headers", info.label), BUILD_IT));
        }
        let bytes = fs::read(&path).context("read", &path)?;
        serde_json::from_slice(&bytes).map_err(std::io::Error::other).context("read", &path)
    }

    /// Fails unless the library that is on disk was linked with these files.
    pub(crate) fn require_last_was(&self, files: &LinkSteering, info: &TargetInfo) -> Result<()> {
        let is_same = |path: &str, text: &str| {
            fs::read(output_of_aspect(info, file_name(path))).is_ok_and(|copy| copy == text.as_bytes())
        };
        if is_same(&self.arguments, &files.arguments) && is_same(&self.exports, &files.exports) {
            return Ok(());
        }
        let message =
            format!("{} was last linked with other exports than its headers and manifest ask for", info.label);
        Err(Error::usage(message, BUILD_IT))
    }
}

/// A file in `NAME.sdkpack/`, among the outputs of the target's package.
fn output_of_aspect(info: &TargetInfo, file: &str) -> PathBuf {
    let (_, target) = info.label.split_once("//").unwrap_or_default();
    let (package, name) = target.split_once(':').unwrap_or((target, file_name(target)));
    let (configuration, below) = info.library.split_once("/bin/").unwrap_or_default();
    let repository = match below.strip_prefix("external/").and_then(|rest| rest.split_once('/')) {
        Some((repository, _)) => concat("external", repository),
        None => String::new(),
    };
    let target = concat(&repository, &concat(package, name));
    info.layout.real(&format!("{configuration}/bin/{target}.sdkpack/{file}"))
}

impl Bazel<'_> {
    /// Puts our folder on the package path of all later commands. Bazel analyses anew whenever that path changes,
    /// so this should come before the first question.
    pub(crate) fn extend_package_path(&mut self) -> Result<()> {
        if self.package_root.is_some() {
            return Ok(());
        }
        // No build flag moves the output base.
        let info = Process::new(&self.program).in_folder(&self.root).args(["info", "output_base"]);
        let output_base = output_of(info.run()?, "tell its output base")?;
        let folder = Path::new(String::from_utf8_lossy(&output_base).trim_end()).join("sdkpack");
        fs::create_dir_all(&folder).context("create", &folder)?;
        let given = self.flags.iter().rev().find_map(|flag| flag.strip_prefix("--package_path="));
        self.flags.push(format!("--package_path={}:{}", given.unwrap_or("%workspace%"), folder.display()));
        self.package_root = Some(PackageRoot { _lock: scratch::lock_folder(&folder)?, folder });
        Ok(())
    }

    /// Builds all that the link takes, the headers, and those of `named_files` that are outputs of some rule.
    pub(crate) fn build_objects(&mut self, info: &TargetInfo, named_files: &[&str]) -> Result<Link> {
        self.extend_package_path()?;
        self.write_package(info)?;
        self.progress.hand_over(&format!("Building {}", info.label));
        self.build_aspect(info, &format!("sdkpack_objects,{HEADERS_GROUP}"))?;
        self.build_headers_of_deps(info)?;
        let outputs = self.outputs_among(info, named_files);
        if !outputs.is_empty() {
            self.run_build(info, &[], &outputs)?;
        }
        Link::last_of(info)
    }

    pub(crate) fn link(&self, info: &TargetInfo, link: &Link, files: &LinkSteering) -> Result<()> {
        link.write(files, self.package_folder())?;
        self.progress.hand_over(&format!("Linking {}", printable(file_name(&link.library))));
        if link.replaces_list {
            self.progress.note("The target's own version script or list of exports is left out of this link");
        }
        self.build_aspect(info, "sdkpack_library")
    }

    fn package_folder(&self) -> &Path {
        &self.package_root.as_ref().expect("the objects are built before the link").folder
    }

    fn write_package(&self, info: &TargetInfo) -> Result<()> {
        let loads = if info.major_version.is_some_and(|version| version <= 8) { "" } else { LOAD_CC };
        let files = [
            ("BUILD", "exports_files(['link.args', 'exports.list'])\n"),
            ("cc.bzl", &format!("{loads}{BUILT_IN_CC}")),
            ("link.bzl", include_str!("../../../bazel/link.bzl")),
            ("aspect.bzl", include_str!("aspect.bzl")),
        ];
        for (name, text) in files {
            write_if_changed(&self.package_folder().join(PACKAGE).join(name), text)?;
        }
        Ok(())
    }

    fn build_aspect(&self, info: &TargetInfo, output_groups: &str) -> Result<()> {
        let options = [
            format!("--aspects=//{PACKAGE}:aspect.bzl%sdkpack_link"),
            format!("--output_groups={output_groups}"),
            // Bazel would list every object.
            "--show_result=0".to_owned(),
        ];
        self.run_build(info, &options, std::slice::from_ref(&info.label))
    }
}

/// A file that is written again makes Bazel load its package again.
fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    scratch::write(path, text)
}
