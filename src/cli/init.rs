//! `init`.

use std::path::PathBuf;

use clap::Args;

use super::views::path_line;
use super::{CommandOutput, Console};
use crate::base::error::Result;
use crate::commands::init::Init;
use crate::input::manifest::MANIFEST_FILE;

#[derive(Args)]
pub(super) struct InitArgs {
    /// A Bazel label or a library's path [default: the tree's only shared library]
    #[arg(value_name = "TARGET or LIBRARY")]
    subject: Option<String>,
    /// The workspace or the tree
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
    /// The file to write. It must not exist
    #[arg(long, value_name = "FILE", default_value = MANIFEST_FILE)]
    manifest: PathBuf,
    /// A public header or a glob, as written in #include [default: a guess]
    #[arg(long, value_name = "HEADER")]
    public: Vec<String>,
}

pub(super) fn init(args: InitArgs, console: &Console) -> Result<CommandOutput> {
    let InitArgs { subject, root, manifest, public } = args;
    Init { subject, root, manifest: manifest.clone(), public }.run(&console.terminal)?;
    console.output(&serde_json::json!({"path": manifest.to_string_lossy()}), |_| path_line(&manifest), &[])
}
