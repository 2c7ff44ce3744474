//! The compiler that Bazel builds with. It is asked for only when the host's compiler cannot check the SDK.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::package::PACKAGE;
use super::{Bazel, TargetInfo, output_of};
use crate::base::error::{IoContext, Result};

/// A toolchain, as bazel/toolchain.bzl describes it. Its relative paths start at the execroot.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct BuildToolchain {
    pub c: ToolCommand,
    pub cxx: ToolCommand,
    pub link: ToolCommand,
    /// The archives of the C++ library, where Bazel itself adds them to a link.
    pub runtimes: Vec<String>,
    /// The folders of the execroot that hold its files.
    pub top_folders: Vec<String>,
}

/// An action's command, without inputs and outputs.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct ToolCommand {
    pub tool: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

/// How to learn a target's toolchain.
#[derive(Clone, Debug)]
pub(crate) struct ToolchainSource {
    pub execroot: PathBuf,
    answer: ToolchainAnswer,
}

#[derive(Clone, Debug)]
enum ToolchainAnswer {
    /// By the `sdkpack` rule.
    Told(Box<BuildToolchain>),
    ToAsk {
        workspace: PathBuf,
        flags: Vec<String>,
        label: String,
        major_version: Option<u32>,
        output: PathBuf,
    },
}

impl ToolchainSource {
    pub(super) fn told(toolchain: BuildToolchain, execroot: &Path) -> Self {
        Self { execroot: execroot.to_owned(), answer: ToolchainAnswer::Told(Box::new(toolchain)) }
    }

    pub(crate) fn to_ask(bazel: &Bazel<'_>, info: &TargetInfo) -> Self {
        let execroot = &info.execroot;
        let answer = ToolchainAnswer::ToAsk {
            workspace: bazel.root.clone(),
            flags: bazel.flags.clone(),
            label: info.label_to_build.clone(),
            major_version: info.major_version,
            output: execroot.join(&info.link_folder).join("toolchain.json"),
        };
        Self { execroot: execroot.clone(), answer }
    }

    /// This also has Bazel put the toolchain's files into the execroot.
    pub(crate) fn toolchain(&self) -> Result<BuildToolchain> {
        match &self.answer {
            ToolchainAnswer::Told(toolchain) => Ok((**toolchain).clone()),
            ToolchainAnswer::ToAsk { workspace, flags, label, major_version, output } => {
                let mut bazel = Bazel::find(workspace, flags, &())?;
                bazel.write_package(*major_version)?;
                let aspect = format!("--aspects=//{PACKAGE}:aspect.bzl%sdkpack_toolchain");
                let options = [&aspect, "--output_groups=sdkpack_toolchain", "--remote_download_outputs=toplevel"];
                output_of(bazel.command("build").args(options).args(["--", label]).run()?, "describe its compiler")?;
                let bytes = std::fs::read(output).context("read", output)?;
                serde_json::from_slice(&bytes).map_err(std::io::Error::other).context("read", output)
            }
        }
    }
}
