//! `plan` and `why`.

mod html;

use std::path::PathBuf;

use clap::Args;

use super::args::ManifestArgs;
use super::views::{consumer_flags, row, table};
use super::{Console, Output};
use crate::base::error::{Result, judge};
use crate::base::scratch;
use crate::base::text::{count, printable, size};
use crate::commands::plan::Summary;
use crate::commands::why::Why;
use crate::format::flavor;
use crate::headers::Amount;

const BAR_WIDTH: u64 = 24;
const ORIGIN_ROWS: usize = 30;

#[derive(Args)]
pub(super) struct PlanArgs {
    #[command(flatten)]
    input: ManifestArgs,
    /// Also write a page with a treemap and a search
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct WhyArgs {
    /// As written in #include, or as a path in the tree
    header: String,
    #[command(flatten)]
    input: ManifestArgs,
}

/// The plan is shown even when it has errors, since it helps to mend them.
pub(super) fn plan(args: PlanArgs, console: &Console) -> Result<Output> {
    args.input.with_plan(console, |plan| {
        let mut summary = plan.summary();
        let rejected = judge(&mut summary.findings, &plan.manifest.findings.allow).is_err();
        if let Some(page) = &args.html {
            scratch::write_whole(page, html::page(&summary))?;
        }
        Ok(Output { rejected, ..console.output(&summary, render_plan, &summary.findings)? })
    })
}

pub(super) fn why(args: WhyArgs, console: &Console) -> Result<Output> {
    args.input.with_plan(console, |plan| console.output(&plan.why(&args.header)?, render_why, &[]))
}

fn render_plan(summary: &Summary) -> String {
    let package = &summary.package;
    let mut text =
        format!("{} {} for {}\n\n", package.name, package.version, flavor(&package.target, package.variant.as_deref()));
    let largest =
        summary.origins.iter().map(|origin| origin.kept.bytes + origin.dropped.bytes).max().unwrap_or(0).max(1);
    let cells = |bytes: u64| (bytes * BAR_WIDTH).div_ceil(largest) as usize;
    let amounts = |name: &str, kept: Amount, dropped: Amount, bar: String| {
        row![name, kept.files, size(kept.bytes), dropped.files, size(dropped.bytes), bar]
    };
    let mut rows = vec![row!["Origin", "Kept", "", "Dropped", "", "█ kept  ░ dropped"]];
    let (shown, rest) = summary.origins.split_at(summary.origins.len().min(ORIGIN_ROWS));
    for origin in shown {
        let bar = "█".repeat(cells(origin.kept.bytes)) + &"░".repeat(cells(origin.dropped.bytes));
        rows.push(amounts(&origin.name, origin.kept, origin.dropped, bar));
    }
    let sum = |amounts: &mut dyn Iterator<Item = Amount>| {
        amounts.fold(Amount::default(), |a, b| Amount { files: a.files + b.files, bytes: a.bytes + b.bytes })
    };
    let (kept, dropped) =
        (sum(&mut rest.iter().map(|origin| origin.kept)), sum(&mut rest.iter().map(|origin| origin.dropped)));
    rows.extend((!rest.is_empty()).then(|| amounts(&format!("({} more)", rest.len()), kept, dropped, String::new())));
    rows.push(amounts("Total", summary.kept, summary.dropped, String::new()));
    text += &table("<>>>><", rows);

    text += "\nRemaps\n";
    let kind =
        |remap: &crate::commands::plan::Remap| serde_json::json!(remap.kind).as_str().unwrap_or_default().to_owned();
    text += &table(
        "<<><",
        summary
            .remaps
            .iter()
            .map(|remap| row![remap.from, format!("-> include/{}", remap.to), count(remap.files, "file"), kind(remap)]),
    );
    text += "\nCostliest public headers\n";
    let costs = summary.public.iter().take(5).map(|cost| {
        row![cost.name, format!("{} alone", size(cost.alone.bytes)), format!("{} in all", size(cost.total.bytes))]
    });
    text += &table("<>>", costs);
    text += "\nLibraries\n";
    text += &table(
        "<><",
        summary
            .libraries
            .iter()
            .map(|library| row![library.file, size(library.bytes), format!("{:?}", library.role).to_lowercase()]),
    );
    text += &format!("\nConsumers use: {}\n", printable(&consumer_flags(&summary.flags, Some(package.target))));
    if !summary.unresolved.is_empty() {
        text += &format!(
            "Not in the tree: {}, which --json lists. The check decides on those under a condition.\n",
            count(summary.unresolved.len(), "include")
        );
    }
    text
}

fn render_why(why: &Why) -> String {
    let verdict = why.path.as_ref().map_or_else(|| "is left out".to_owned(), |path| format!("ships as include/{path}"));
    let heading = printable(&format!("{} {verdict}: {}", why.source.as_ref().unwrap_or(&why.header), why.reason));
    format!("{heading}\n{}", table("<", why.chain.iter().map(|step| row![step])))
}
