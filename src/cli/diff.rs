//! `diff`, as text or Markdown. Long lists become counts by namespace or folder, and a sample.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;

use super::views::{row, table};
use super::{Console, Output};
use crate::base::error::Result;
use crate::base::text::{printable, size};
use crate::prove::compare::{self, Diff};
use crate::prove::inspect::inspect;
use crate::tools::threads::with_threads;

const SAMPLE: usize = 20;
const GROUPS: usize = 8;
const NAME_WIDTH: usize = 160;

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
    with_threads(0, || {
        let old = inspect(&args.old, &console.terminal)?;
        let new = inspect(&args.new, &console.terminal)?;
        let diff = compare::diff(&old, &new)?;
        let output = console.output(&diff, |diff| render(diff, args.markdown), &[])?;
        Ok(Output { rejected: args.check && !diff.breaks.is_empty(), ..output })
    })
}

/// The outermost namespace of a demangled name, past any return type.
fn namespace(name: &str) -> &str {
    let before_arguments = name.split(['(', '<']).next().unwrap_or_default();
    let qualified = before_arguments.split("::").next().filter(|_| before_arguments.contains("::"));
    qualified.and_then(|start| start.rsplit([' ', '{']).next()).filter(|scope| !scope.is_empty()).unwrap_or("(global)")
}

fn top_folder(path: &str) -> &str {
    path.split_once('/').map_or(".", |(folder, _)| folder)
}

/// A Markdown code span, whatever backticks the text holds.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", printable(text))
}

struct Page {
    markdown: bool,
    text: String,
}

impl Page {
    fn heading(&mut self, heading: &str) {
        self.text += &if self.markdown { format!("\n### {heading}\n\n") } else { format!("\n{heading}\n") };
    }

    fn name(&self, name: &str) -> String {
        let short: String =
            name.chars().take(NAME_WIDTH).chain((name.chars().count() > NAME_WIDTH).then_some('…')).collect();
        if self.markdown { code(&short) } else { printable(&short) }
    }

    fn item(&mut self, text: &str) {
        self.text += &format!("{} {text}\n", if self.markdown { "-" } else { " " });
    }

    fn list(&mut self, heading: &str, names: &[String], group_of: fn(&str) -> &str) {
        if names.is_empty() {
            return;
        }
        self.heading(&format!("{heading} ({})", names.len()));
        if names.len() > SAMPLE {
            let mut groups: BTreeMap<&str, usize> = BTreeMap::new();
            names.iter().for_each(|name| *groups.entry(group_of(name)).or_default() += 1);
            let mut groups: Vec<(&str, usize)> = groups.into_iter().collect();
            groups.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
            let largest: Vec<String> =
                groups.iter().take(GROUPS).map(|(group, count)| format!("{count} in {}", self.name(group))).collect();
            self.item(&largest.join(", "));
        }
        names.iter().take(SAMPLE).for_each(|name| self.item(&self.name(name)));
        if names.len() > SAMPLE {
            self.item(&format!("and {} more, which --json lists", names.len() - SAMPLE));
        }
    }
}

fn render(diff: &Diff, markdown: bool) -> String {
    let (old, new) = (&diff.old, &diff.new);
    let mut rows = vec![
        row!["archive", old.archive, new.archive],
        row!["size", size(old.size), size(new.size)],
        row!["unpacked", size(old.unpacked_size), size(new.unpacked_size)],
        row!["headers", old.headers, new.headers],
        row!["exports", old.exports, new.exports],
    ];
    rows.extend(
        diff.facts
            .iter()
            .map(|fact| row![fact.name, fact.old.as_deref().unwrap_or("none"), fact.new.as_deref().unwrap_or("none")]),
    );
    let text = if markdown {
        let cell = |text: &str| code(text).replace('|', r"\|");
        rows.iter().fold("| | Old | New |\n| --- | --- | --- |\n".to_owned(), |text, row| {
            format!("{text}| {} | {} | {} |\n", row[0], cell(&row[1]), cell(&row[2]))
        })
    } else {
        table("<<<", std::iter::once(row!["", "Old", "New"]).chain(rows))
    };
    let mut page = Page { markdown, text };
    page.list("Breaks", &diff.breaks, top_folder);
    for (noun, changes, group_of) in [
        ("Headers", &diff.headers, top_folder as fn(&str) -> &str),
        ("Exports", &diff.exports, namespace),
        ("Libraries", &diff.libraries, top_folder),
        ("Needed libraries", &diff.needed, top_folder),
    ] {
        page.list(&format!("{noun} removed"), &changes.removed, group_of);
        page.list(&format!("{noun} added"), &changes.added, group_of);
    }
    page.list("Headers changed", &diff.changed_headers, top_folder);
    if diff.breaks.is_empty() {
        page.text += "\nNothing that consumers rely on is removed or raised.\n";
    }
    page.text
}
