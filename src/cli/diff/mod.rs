//! `diff`: its arguments, and what it prints in which order. `page` knows how text and Markdown look.

mod page;

use std::path::PathBuf;

use clap::Args;

use self::page::{Comparison, Page, Style};
use super::{Console, Output};
use crate::base::error::Result;
use crate::base::text::size;
use crate::prove::compare::{self, Changes, Diff};
use crate::prove::inspect::inspect;
use crate::tools::threads::with_threads;

#[derive(Args)]
pub(super) struct DiffArgs {
    /// The earlier archive
    old: PathBuf,
    /// The later archive
    new: PathBuf,
    /// Exit 1 if something that consumers rely on is removed or raised
    #[arg(long)]
    check: bool,
    /// Print Markdown, for release notes
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub(super) fn diff(args: DiffArgs, console: &Console) -> Result<Output> {
    let style = if args.markdown { Style::Markdown } else { Style::Plain };
    with_threads(0, || {
        let old = inspect(&args.old, &console.terminal)?;
        let new = inspect(&args.new, &console.terminal)?;
        let diff = compare::diff(&old, &new)?;
        let output = console.output(&diff, |diff| render(diff, style), &[])?;
        Ok(Output { rejected: args.check && !diff.breaks.is_empty(), ..output })
    })
}

fn render(diff: &Diff, style: Style) -> String {
    let differences = &diff.differences;
    let mut page = Page::new(style);
    page.side_by_side(&overview(diff));
    page.list("Breaks", &diff.breaks, top_folder);
    list_changes(&mut page, "Headers", &differences.headers, top_folder);
    list_changes(&mut page, "Exports", &differences.exports, namespace);
    list_changes(&mut page, "Libraries", &differences.libraries, top_folder);
    list_changes(&mut page, "Needed libraries", &differences.needed, top_folder);
    page.list("Headers changed", &differences.changed_headers, top_folder);
    if diff.breaks.is_empty() {
        page.paragraph("Nothing that consumers rely on is removed or raised.");
    }
    page.into_text()
}

fn overview(diff: &Diff) -> Vec<Comparison> {
    let Diff { old, new, .. } = diff;
    let mut lines = vec![
        Comparison::new("archive", &old.archive, &new.archive),
        Comparison::new("size", size(old.size), size(new.size)),
        Comparison::new("unpacked", size(old.unpacked_size), size(new.unpacked_size)),
        Comparison::new("headers", old.headers, new.headers),
        Comparison::new("exports", old.exports, new.exports),
    ];
    for fact in &diff.differences.facts {
        let before = fact.old.as_deref().unwrap_or("none");
        let after = fact.new.as_deref().unwrap_or("none");
        lines.push(Comparison::new(&fact.name, before, after));
    }
    lines
}

fn list_changes(page: &mut Page, noun: &str, changes: &Changes, group_of: fn(&str) -> &str) {
    page.list(&format!("{noun} removed"), &changes.removed, group_of);
    page.list(&format!("{noun} added"), &changes.added, group_of);
}

/// The outermost namespace of a demangled name: `n` for `int n::Box<int>::get()`.
fn namespace(name: &str) -> &str {
    let before_arguments = name.split(['(', '<']).next().unwrap_or_default();
    let (before_scope, _) = before_arguments.split_once("::").unwrap_or_default();
    // A return type may come first, or words such as `{vtable`.
    match before_scope.rsplit([' ', '{']).next() {
        None | Some("") => "(global)",
        Some(scope) => scope,
    }
}

fn top_folder(path: &str) -> &str {
    path.split_once('/').map_or(".", |(folder, _)| folder)
}
