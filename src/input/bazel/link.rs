//! Has Bazel link a library with exports of our choosing, with nothing written to the workspace.
//!
//! The link is an action of an aspect in sdkpack's own `package`. One build makes the objects, and says which they
//! are. The caller reads them, and chooses the exports. A second build then links. The `sdkpack` rule has the same
//! three steps as actions.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::build::HEADERS_GROUP;
use super::package::{PACKAGE, write_if_changed};
use super::{Bazel, TargetInfo};
use crate::base::error::{Error, IoContext, Result};
use crate::base::logical::{concat, file_name};
use crate::base::text::printable;

const BUILD_IT: &str = "run this without --no-build";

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
    /// The shared libraries that it needs.
    pub shared: Vec<String>,
    /// Whether the target has a version script of its own, which this link leaves out.
    pub replaces_list: bool,
    /// Those version scripts, as the link's flags spell them. They are on disk once the objects are.
    pub version_scripts: Vec<String>,
    /// The linkopts of its libraries, which all that link those get.
    pub options: Vec<String>,
    /// The linkopts of the target's own shared library, and those of the command line.
    pub own_options: Vec<String>,
    /// The files that those may name.
    pub named: Vec<String>,
}

/// The two files that steer a link.
#[derive(Default)]
pub(crate) struct LinkSteering {
    pub arguments: String,
    pub exports: String,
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

impl TargetInfo {
    /// Makes the result of `link` the target's library.
    pub(crate) fn take_from(&mut self, link: &Link) {
        self.library = link.library.clone();
        self.linked_from = [link.whole.as_slice(), &link.lazy].concat();
        // Such is the archive of a `cc_import`. The flags of its dependencies say nothing of it.
        let is_prebuilt = !link.whole.is_empty() && !link.whole.iter().any(|path| path.starts_with("bazel-out/"));
        self.compiled_with.is_known &= !is_prebuilt;
    }
}

/// A file in `NAME.sdkpack/`, among the outputs of the target's package.
fn output_of_aspect(info: &TargetInfo, file: &str) -> PathBuf {
    info.layout.real(&concat(&info.link_folder, file))
}

impl Bazel<'_> {
    /// Builds all that the link takes, the headers, and those of `named_files` that are outputs of some rule.
    pub(crate) fn build_objects(&mut self, info: &TargetInfo, named_files: &[&str]) -> Result<Link> {
        self.write_package(info.major_version)?;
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
            self.progress
                .note("The list of exports takes the place of the target's own, and keeps its symbol versions");
        }
        self.build_aspect(info, "sdkpack_library")
    }

    fn build_aspect(&self, info: &TargetInfo, output_groups: &str) -> Result<()> {
        let options = [
            format!("--aspects=//{PACKAGE}:aspect.bzl%sdkpack_link"),
            format!("--output_groups={output_groups}"),
            // Bazel would list every object.
            "--show_result=0".to_owned(),
        ];
        self.run_build(info, &options, std::slice::from_ref(&info.label_to_build))
    }
}
