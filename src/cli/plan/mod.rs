//! `plan` and `why`: their arguments, with their text in `text` and the page of `plan --html` in `html`.

mod html;
mod text;

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::Args;

use super::args::ManifestArgs;
use super::{CommandOutput, Console};
use crate::base::error::Result;
use crate::base::scratch;
use crate::commands;
use crate::commands::plan::{Estimate, Summary};
use crate::plan::Plan;

#[derive(Args)]
pub(super) struct PlanArgs {
    #[command(flatten)]
    input: ManifestArgs,
    /// Also write a page with a treemap and a search
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Work out what fitting would keep, even with over 100,000 exports or 10 MB of headers
    #[arg(long)]
    fitting: bool,
}

#[derive(Args)]
pub(super) struct WhyArgs {
    /// A header, as in #include or as a path in the tree; or a symbol, plain or demangled
    #[arg(value_name = "HEADER or SYMBOL")]
    name: String,
    #[command(flatten)]
    input: ManifestArgs,
}

/// The plan is shown even when it has errors, since it helps to mend them.
pub(super) fn plan(args: PlanArgs, console: &Console) -> Result<CommandOutput> {
    let estimate = if args.fitting || args.html.is_some() { Estimate::Always } else { Estimate::IfQuick };
    let manifest = args.input.manifest()?;
    // The process is about to exit, which frees it faster.
    let plan = ManuallyDrop::new(Plan::new(&manifest, &args.input.build(), &console.terminal)?);
    let mut summary = Summary::of(&plan, estimate)?;
    let rejected = manifest.judge(&mut summary.findings).is_err();
    if let Some(page) = &args.html {
        scratch::write_whole(page, html::page(&summary))?;
    }
    Ok(CommandOutput { rejected, ..console.output(&summary, text::plan, &summary.findings)? })
}

pub(super) fn why(args: WhyArgs, console: &Console) -> Result<CommandOutput> {
    let manifest = args.input.manifest()?;
    let plan = ManuallyDrop::new(Plan::new(&manifest, &args.input.build(), &console.terminal)?);
    console.output(&commands::why::why(&plan, &args.name)?, text::why, &[])
}
