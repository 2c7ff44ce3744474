//! `release`.

use std::path::PathBuf;

use clap::Args;

use super::views::{row, table};
use super::{CommandOutput, Console};
use crate::base::error::Result;
use crate::base::text::{printable, size};
use crate::commands::release::{self, Release};
use crate::format::Index;

#[derive(Args)]
pub(super) struct ReleaseArgs {
    /// The folder that holds the archives
    dir: PathBuf,
    /// Fail unless this one is there
    #[arg(long, value_name = "TARGET[-VARIANT]")]
    expect: Vec<String>,
    /// Record where the archives will be served
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Also write checksum.exs, which elixir_make reads
    #[arg(long)]
    elixir_make: bool,
    /// Fail unless each archive has a report, for its digest, that says it passed the whole check
    #[arg(long)]
    strict: bool,
    /// Write nothing; confirm that URL, or the recorded one, serves exactly the index's archives
    #[arg(long, value_name = "URL", num_args = 0..=1, conflicts_with_all = ["expect", "base_url", "elixir_make", "strict"])]
    confirm: Option<Option<String>>,
}

pub(super) fn release(args: ReleaseArgs, console: &Console) -> Result<CommandOutput> {
    let ReleaseArgs { dir, expect, base_url, elixir_make, strict, confirm } = args;
    if let Some(url) = confirm {
        let index = release::confirm(&dir, url.as_deref(), &console.terminal)?;
        return console.output(&index, render, &[]);
    }
    let (index, findings) = Release { folder: dir, expect, base_url, elixir_make, strict }.write(&console.terminal)?;
    console.output(&index, render, &findings)
}

fn render(index: &Index) -> String {
    let rows = index.archives.iter().map(|entry| {
        let check = entry.check.as_ref().map(|verdict| format!("check {verdict}")).unwrap_or_default();
        row![entry.file, size(entry.size), entry.sha256, check]
    });
    format!("{}\n{}", printable(&format!("{} {}", index.name, index.version)), table("<><<", rows))
}
