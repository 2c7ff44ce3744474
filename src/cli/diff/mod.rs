//! `diff`: its arguments, and what it prints in which order. `page` knows how text and Markdown look.

mod page;
pub(super) mod symbols;

use std::path::PathBuf;

use clap::Args;

use self::page::{DiffPage, Page, Style};
use self::symbols::{namespace, readable_first};
use super::{CommandOutput, Console};
use crate::api::layout::Change;
use crate::base::error::Result;
use crate::base::text::size;
use crate::prove::compare::{self, Changes, Diff, VersionAdvice, VersionPart};
use crate::prove::inspect::inspect;
use crate::tools::threads::with_threads;

#[derive(Args)]
pub(super) struct DiffArgs {
    /// The earlier archive
    old: PathBuf,
    /// The later archive
    new: PathBuf,
    /// Exit 1 if something that consumers rely on is changed, removed or raised
    #[arg(long)]
    check: bool,
    /// Print Markdown, for release notes
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub(super) fn diff(args: DiffArgs, console: &Console) -> Result<CommandOutput> {
    let style = if args.markdown { Style::Markdown } else { Style::Plain };
    with_threads(0, || {
        let old = inspect(&args.old, &console.terminal)?;
        let new = inspect(&args.new, &console.terminal)?;
        let diff = compare::diff(&old, &new, &console.terminal)?;
        let finding = diff.differences.api.finding();
        let output = console.output(&diff, |diff| render(diff, style), finding.as_slice())?;
        Ok(CommandOutput { rejected: args.check && !diff.breaks.is_empty(), ..output })
    })
}

/// What consumers will notice comes first, and the lists of files and symbols come last.
fn render(diff: &Diff, style: Style) -> String {
    let differences = &diff.differences;
    let api = &differences.api;
    let mut page = Page::new(style);
    page.paragraph(&verdict(diff));
    if let Some(shortfall) = api.shortfall() {
        page.remark("Note:", &shortfall);
    }
    let (breaking, harmless): (Vec<&Change>, Vec<&Change>) = api.changes.iter().partition(|change| change.breaks);
    page.list("Breaks", &diff.breaks, top_folder);
    page.changes("Declarations that break consumers", &breaking);
    page.changes("Other changed declarations", &harmless);
    page.list("Licence files lost", &differences.lost_licenses, top_folder);
    page.side_by_side(&overview(diff));
    page.list("Declarations added", &readable_first(&api.added), namespace);
    list_changes(&mut page, "Headers", &differences.headers);
    page.list("Exports removed", &readable_first(&differences.exports.removed), namespace);
    page.list("Exports added", &readable_first(&differences.exports.added), namespace);
    list_changes(&mut page, "Libraries", &differences.libraries);
    list_changes(&mut page, "Needed libraries", &differences.needed);
    page.list("Headers changed", &differences.changed_headers, top_folder);
    page.list("Changed, but not included on this target, and so not compared", &api.unread_headers, top_folder);
    page.into_text()
}

fn verdict(diff: &Diff) -> String {
    let VersionAdvice { should_rise, suggested } = &diff.version;
    let Some(part) = should_rise else {
        return "It is not known whether this release breaks consumers, since its headers were not fully compared."
            .to_owned();
    };
    let verdict = match part {
        VersionPart::Major => "This release breaks consumers. It needs a new major version",
        VersionPart::Minor => {
            "Nothing that consumers rely on is removed or raised. The additions need a new minor version"
        }
        VersionPart::Patch => "Nothing that consumers rely on is removed or raised. A new patch version is enough",
    };
    match suggested {
        Some(version) if version.starts_with("0.") => format!("{verdict}, which before 1.0 means {version}."),
        Some(version) => format!("{verdict}, such as {version}."),
        None => format!("{verdict}."),
    }
}

fn overview(diff: &Diff) -> Vec<DiffPage> {
    let Diff { old, new, .. } = diff;
    let mut lines = vec![
        DiffPage::new("archive", &old.archive, &new.archive),
        DiffPage::new("size", size(old.size), size(new.size)),
        DiffPage::new("unpacked", size(old.unpacked_size), size(new.unpacked_size)),
        DiffPage::new("headers", old.headers, new.headers),
        DiffPage::new("exports", old.exports, new.exports),
    ];
    for fact in &diff.differences.facts {
        let before = fact.old.as_deref().unwrap_or("none");
        let after = fact.new.as_deref().unwrap_or("none");
        lines.push(DiffPage::new(&fact.name, before, after));
    }
    lines
}

fn list_changes(page: &mut Page, noun: &str, changes: &Changes) {
    page.list(&format!("{noun} removed"), &changes.removed, top_folder);
    page.list(&format!("{noun} added"), &changes.added, top_folder);
}

fn top_folder(path: &str) -> &str {
    path.split_once('/').map_or(".", |(folder, _)| folder)
}
