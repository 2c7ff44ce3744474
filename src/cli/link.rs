//! `link` and `debug`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::args::{ManifestArgs, OverrideArgs};
use super::views::path_line;
use super::{CommandOutput, Console};
use crate::base::error::{Error, Result};
use crate::commands::link;
use crate::input::manifest::{MANIFEST_FILE, Manifest};
use crate::plan::{Build, Plan};

#[derive(Args)]
pub(super) struct LinkArgs {
    #[command(flatten)]
    input: ManifestArgs,
    /// The SDK appears in DIR/NAME
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(Args)]
pub(super) struct DebugArgs {
    /// Sources of the target
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The manifest, or its folder
    #[arg(long, default_value = MANIFEST_FILE)]
    manifest: PathBuf,
    #[command(flatten)]
    overrides: OverrideArgs,
    /// Only link what was built last
    #[arg(long)]
    no_build: bool,
    /// The SDK appears in DIR/NAME
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Stop Bazel once more actions than this have really run
    #[arg(long, value_name = "N", default_value_t = 100)]
    max_actions: usize,
}

pub(super) fn link(args: LinkArgs, console: &Console) -> Result<CommandOutput> {
    lay_out(&args.input.manifest()?, &args.input.build(), &args.out, console)
}

pub(super) fn debug(args: DebugArgs, console: &Console) -> Result<CommandOutput> {
    let manifest = Manifest::load(&args.manifest, &args.overrides.get())?;
    if manifest.bazel.target.is_none() {
        return Err(Error::usage(
            "`debug` has Bazel rebuild the sources, and the manifest names no target",
            "set target under [bazel]",
        ));
    }
    let build =
        if args.no_build { Build::Skip } else { Build::Debug { sources: args.files, max_actions: args.max_actions } };
    lay_out(&manifest, &build, &args.out, console)
}

fn lay_out(manifest: &Manifest, build: &Build, out: &Path, console: &Console) -> Result<CommandOutput> {
    let linked = link::link(&Plan::with_libraries_as_built(manifest, build, &console.terminal)?, out)?;
    console.output(&linked, |linked| path_line(&linked.path), &linked.findings)
}
