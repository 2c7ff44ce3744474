//! A page of headings and lists, as plain text or Markdown. A long list becomes counts by group, and a sample.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::api::layout::Change;
use crate::base::text::printable;
use crate::cli::views::{row, table};

/// How many names of a list are shown.
const SAMPLE: usize = 20;
/// How many groups of a long list are counted.
const GROUPS: usize = 8;
/// How many changes of one declaration are shown. One new field can move all the others.
const CHANGES_EACH: usize = 4;
const NAME_WIDTH: usize = 160;

#[derive(Clone, Copy)]
pub(super) enum Style {
    Plain,
    Markdown,
}

pub(super) struct Page {
    pub style: Style,
    pub text: String,
}

impl Page {
    pub(super) fn paragraph(&mut self, text: &str) {
        self.start_block();
        self.line(text);
    }

    /// `quoted` may hold text from an archive.
    pub(super) fn remark(&mut self, lead: &str, quoted: &str) {
        self.paragraph(&format!("{lead} {}", self.quoted(quoted)));
    }

    /// Each declaration with its place, and below it what became of it. Writes nothing if there are none.
    pub(super) fn changes(&mut self, heading: &str, changes: &[&Change]) {
        let mut declarations: IndexMap<&str, Vec<&Change>> = IndexMap::new();
        changes.iter().for_each(|change| declarations.entry(&change.name).or_default().push(change));
        if declarations.is_empty() {
            return;
        }
        self.heading(&format!("{heading} ({})", declarations.len()));
        for changes in declarations.values().take(SAMPLE) {
            let Change { name, header, line, .. } = changes[0];
            self.item(&format!("{} at {}", self.name(name), self.name(&format!("{header}:{line}"))));
            for change in changes.iter().take(CHANGES_EACH) {
                self.inner_item(&self.name(&change.change));
            }
            if changes.len() > CHANGES_EACH {
                self.inner_item(&format!("and {} more", changes.len() - CHANGES_EACH));
            }
        }
        self.rest(declarations.len());
    }

    /// Each row has a label, the old value and the new one.
    pub(super) fn side_by_side(&mut self, rows: Vec<Vec<String>>) {
        self.start_block();
        match self.style {
            Style::Plain => self.text += &table("<<<", [row!["", "Old", "New"]].into_iter().chain(rows)),
            Style::Markdown => {
                self.line("| | Old | New |\n| --- | --- | --- |");
                for row in rows {
                    self.line(&format!("| {} | {} | {} |", row[0], table_cell(&row[1]), table_cell(&row[2])));
                }
            }
        }
    }

    /// Writes nothing for an empty list. `group_of` gives the namespace or folder that a name is counted under.
    pub(super) fn list(&mut self, heading: &str, names: &[String], group_of: fn(&str) -> &str) {
        if names.is_empty() {
            return;
        }
        self.heading(&format!("{heading} ({})", names.len()));
        if names.len() > SAMPLE {
            self.item(&self.largest_groups(names, group_of));
        }
        for name in names.iter().take(SAMPLE) {
            self.item(&self.name(name));
        }
        self.rest(names.len());
    }

    fn rest(&mut self, total: usize) {
        if total > SAMPLE {
            self.item(&format!("and {} more, which --json lists", total - SAMPLE));
        }
    }

    /// Such as `30 in xla, 4 in absl`.
    fn largest_groups(&self, names: &[String], group_of: fn(&str) -> &str) -> String {
        let mut sizes: BTreeMap<&str, usize> = BTreeMap::new();
        for name in names {
            *sizes.entry(group_of(name)).or_default() += 1;
        }
        let mut groups = Vec::from_iter(sizes);
        groups.sort_by_key(|(_, size)| Reverse(*size));
        groups.truncate(GROUPS);
        let counts: Vec<String> =
            groups.iter().map(|(group, size)| format!("{size} in {}", self.name(group))).collect();
        counts.join(", ")
    }

    fn heading(&mut self, heading: &str) {
        self.start_block();
        match self.style {
            Style::Plain => self.line(heading),
            Style::Markdown => self.line(&format!("### {heading}\n")),
        }
    }

    fn item(&mut self, text: &str) {
        match self.style {
            Style::Plain => self.line(&format!("  {text}")),
            Style::Markdown => self.line(&format!("- {text}")),
        }
    }

    fn inner_item(&mut self, text: &str) {
        self.text.push_str("  ");
        self.item(text);
    }

    /// Text from an archive, made safe to show.
    fn quoted(&self, text: &str) -> String {
        match self.style {
            Style::Plain => printable(text),
            Style::Markdown => code_span(text),
        }
    }

    /// The same, cut to a line.
    fn name(&self, name: &str) -> String {
        match name.char_indices().nth(NAME_WIDTH) {
            Some((end, _)) => self.quoted(&format!("{}…", &name[..end])),
            None => self.quoted(name),
        }
    }

    fn start_block(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    fn line(&mut self, text: &str) {
        self.text.push_str(text);
        self.text.push('\n');
    }
}

/// The fence is longer than any run of backticks in the text.
fn code_span(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", printable(text))
}

fn table_cell(text: &str) -> String {
    code_span(text).replace('|', r"\|")
}
