//! `diff`: its arguments, and what it prints in which order. `page` knows how text and Markdown look.

mod page;
pub(super) mod symbols;

use std::path::PathBuf;

use clap::Args;

use self::page::{Page, Style};
use self::symbols::{namespace, readable_first};
use super::views::row;
use super::{CommandOutput, Console};
use crate::api::layout::Change;
use crate::base::error::Result;
use crate::base::text::size;
use crate::prove::compare::{self, Changes, Compatibility, Diff, Verdicts, VersionAdvice, VersionPart};
use crate::prove::inspect::inspect;

#[derive(Args)]
pub(super) struct DiffArgs {
    /// The earlier archive
    old: PathBuf,
    /// The later archive
    new: PathBuf,
    /// Exit 1 if the release breaks consumers, or if that is not known
    #[arg(long)]
    check: bool,
    /// Accept the change to this declaration, export, header or library; `*` matches any text
    #[arg(long, value_name = "NAME")]
    allow: Vec<String>,
    /// Print Markdown, for release notes
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub(super) fn diff(args: DiffArgs, console: &Console) -> Result<CommandOutput> {
    let style = if args.markdown { Style::Markdown } else { Style::Plain };
    let old = inspect(&args.old, &console.terminal)?;
    let new = inspect(&args.new, &console.terminal)?;
    let diff = compare::diff(&old, &new, &args.allow, &console.terminal)?;
    let output = console.output(&diff, |diff| render(diff, style), &diff.findings)?;
    let Verdicts { binaries, sources } = diff.verdicts;
    let is_compatible = [binaries, sources] == [Compatibility::Compatible; 2];
    Ok(CommandOutput { rejected: args.check && !is_compatible, ..output })
}

/// What consumers will notice comes first, and the lists of files and symbols come last.
fn render(diff: &Diff, style: Style) -> String {
    let differences = &diff.differences;
    let api = &differences.api;
    let mut page = Page { style, text: String::new() };
    page.paragraph(&verdict(diff));
    page.paragraph(&audiences(&diff.verdicts));
    if let Some(shortfall) = api.shortfall() {
        page.remark("Note:", &shortfall);
    }
    let (breaking, harmless): (Vec<&Change>, Vec<&Change>) =
        api.changes.iter().partition(|change| change.breaks && diff.allowed.binary_search(&change.name).is_err());
    page.list("Breaks", &diff.breaks, top_folder);
    page.changes("Declarations that break consumers", &breaking);
    let changed_exports =
        differences.exports.changed.iter().map(|export| format!("{}: {}", export.name, export.change));
    page.list("Exports changed", &Vec::from_iter(changed_exports), namespace);
    page.list("Breaks that --allow accepts", &diff.allowed, namespace);
    page.changes("Other changed declarations", &harmless);
    page.list("Licence files lost", &differences.lost_licenses, top_folder);
    page.side_by_side(overview(diff));
    page.list("Declarations added", &readable_first(&api.added), namespace);
    list_changes(&mut page, "Headers", &differences.headers);
    page.list("Exports removed", &readable_first(&differences.exports.removed), namespace);
    page.list("Exports added", &readable_first(&differences.exports.added), namespace);
    list_changes(&mut page, "Libraries", &differences.libraries);
    list_changes(&mut page, "Needed libraries", &differences.needed);
    page.list("Headers changed", &differences.changed_headers, top_folder);
    page.list("Changed, but not included on this target, and so not compared", &api.unread_headers, top_folder);
    page.text
}

fn verdict(diff: &Diff) -> String {
    let VersionAdvice { should_rise, suggested } = &diff.version;
    let Some(part) = should_rise else {
        return "It is not known whether this release breaks consumers, since its headers were not fully compared."
            .to_owned();
    };
    let verdict = if diff.breaks.is_empty() {
        "Nothing that consumers rely on is changed."
    } else {
        "This release breaks consumers."
    };
    let advice = match part {
        VersionPart::Major => "It needs a new major version",
        VersionPart::Minor => "It needs a new minor version",
        VersionPart::Patch => "A new patch version is enough",
    };
    let example = suggested.as_ref().map(|version| format!(", such as {version}")).unwrap_or_default();
    format!("{verdict} {advice}{example}.")
}

fn audiences(verdicts: &Verdicts) -> String {
    let fate = |compatibility| match compatibility {
        Compatibility::Compatible => "keep working",
        Compatibility::Broken => "break",
        Compatibility::Unknown => "may break",
    };
    format!(
        "Programs that are already built {}. Sources that are compiled again {}.",
        fate(verdicts.binaries),
        fate(verdicts.sources)
    )
}

fn overview(diff: &Diff) -> Vec<Vec<String>> {
    let Diff { old, new, .. } = diff;
    let mut lines = vec![
        row!["archive", old.archive, new.archive],
        row!["size", size(old.size), size(new.size)],
        row!["unpacked", size(old.unpacked_size), size(new.unpacked_size)],
        row!["headers", old.headers, new.headers],
        row!["exports", old.exports, new.exports],
    ];
    for fact in &diff.differences.facts {
        lines.push(row![fact.name, fact.old.as_deref().unwrap_or("none"), fact.new.as_deref().unwrap_or("none")]);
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
