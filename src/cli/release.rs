//! `release`.

use std::path::PathBuf;

use clap::Args;

use super::views::{row, table};
use super::{Console, Output};
use crate::base::error::Result;
use crate::base::text::{printable, size};
use crate::commands::release;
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
    /// Write nothing; confirm that URL, or the recorded one, serves exactly the index's archives
    #[arg(long, value_name = "URL", num_args = 0..=1, conflicts_with_all = ["expect", "base_url", "elixir_make"])]
    confirm: Option<Option<String>>,
}

pub(super) fn release(args: ReleaseArgs, console: &Console) -> Result<Output> {
    let index = match args.confirm {
        Some(url) => release::confirm(&args.dir, url.as_deref(), &console.terminal)?,
        None => release::Release {
            folder: args.dir,
            expect: args.expect,
            base_url: args.base_url,
            elixir_make: args.elixir_make,
        }
        .write(&console.terminal)?,
    };
    console.output(&index, render, &[])
}

fn render(index: &Index) -> String {
    let rows = index.archives.iter().map(|entry| row![entry.file, size(entry.size), entry.sha256]);
    format!("{}\n{}", printable(&format!("{} {}", index.name, index.version)), table("<><", rows))
}
