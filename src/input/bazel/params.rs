//! Reads what the `sdkpack` rule wrote for its action.

use std::path::Path;

use serde::Deserialize;

use super::compile::source_of;
use super::info::{Answers, BazelFolders};
use super::{BuildToolchain, Link, TargetInfo, ToolchainSource};
use crate::base::error::{Error, IoContext, Result};

#[derive(Deserialize)]
struct Params {
    #[serde(flatten)]
    answers: Answers,
    link: Option<Link>,
    toolchain: Option<BuildToolchain>,
    /// The folder with copies of other repositories' licences.
    copies: Option<String>,
}

/// The target, and the link that the rule has declared for it. The action runs in the execroot, which is `root`.
pub(crate) fn read_params(path: &Path, root: &Path) -> Result<(TargetInfo, Option<Link>)> {
    let bytes = std::fs::read(path).context("read", path)?;
    let params: Params = serde_json::from_slice(&bytes).map_err(|error| {
        Error::usage(
            format!("{} is not what the sdkpack rule writes: {error}", path.display()),
            "use a rule and a command of the same version",
        )
    })?;
    let folders = BazelFolders {
        workspace: root.to_owned(),
        execroot: root.to_owned(),
        external: root.join(if has_sibling_layout(&params.answers) { ".." } else { "external" }),
        copies: params.copies.map(|folder| root.join(folder)),
    };
    let mut info = TargetInfo::new(params.answers, &folders);
    info.in_action = true;
    info.toolchain = params.toolchain.map(|toolchain| ToolchainSource::told(toolchain, root));
    Ok((info, params.link))
}

/// Whether other repositories lie beside the execroot, as with `--experimental_sibling_repository_layout`.
fn has_sibling_layout(answers: &Answers) -> bool {
    let headers = answers.contexts.iter().flat_map(|context| &context.headers);
    let sources = answers.commands.iter().filter_map(|command| source_of(command));
    headers.chain(sources).any(|path| path.starts_with("../"))
}
