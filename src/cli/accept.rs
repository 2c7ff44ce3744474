//! `accept`.

use clap::Args;

use super::args::ManifestArgs;
use super::views::path_line;
use super::{CommandOutput, Console};
use crate::base::error::Result;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::commands;

/// How many entries are printed. JSON has them all.
const SHOWN: usize = 12;

#[derive(Args)]
pub(super) struct AcceptArgs {
    #[command(flatten)]
    input: ManifestArgs,
    /// Drop no entry, since the baseline also serves other targets or variants
    #[arg(long)]
    keep: bool,
}

pub(super) fn accept(args: AcceptArgs, console: &Console) -> Result<CommandOutput> {
    let accepted = commands::accept::accept(args.input.pack(), args.keep, &console.terminal)?;
    console.terminal.hand_over(&format!("The baseline lists {}", count(accepted.entries, "subject")));
    list(console, "added", &accepted.added);
    list(console, "dropped", &accepted.dropped);
    console.output(&accepted, |accepted| path_line(&accepted.path), &accepted.findings)
}

pub(super) fn mention_obsolete(entries: &[String], console: &Console) {
    if !entries.is_empty() {
        let subjects = count(entries.len(), "subject");
        console
            .terminal
            .hand_over(&format!("The baseline lists {subjects} that nothing warns of, which `sdkpack accept` drops"));
        list(console, "no longer applies", entries);
    }
}

fn list(console: &Console, label: &str, entries: &[String]) {
    for entry in entries.iter().take(SHOWN) {
        console.terminal.note(&format!("{label}: {entry}"));
    }
    if entries.len() > SHOWN {
        console.terminal.note(&format!("{label}: {} more", entries.len() - SHOWN));
    }
}
