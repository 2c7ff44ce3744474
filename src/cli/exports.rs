//! `exports`.

use clap::Args;

use super::args::ManifestArgs;
use super::{Console, Output};
use crate::base::error::Result;

#[derive(Args)]
pub(super) struct ExportsArgs {
    #[command(flatten)]
    input: ManifestArgs,
}

pub(super) fn exports(args: ExportsArgs, console: &Console) -> Result<Output> {
    args.input.with_plan(console, |_| todo!())
}
