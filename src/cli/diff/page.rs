//! A page of headings and lists, as plain text or Markdown. A long list becomes counts by group, and a sample.

use std::cmp::Reverse;
use std::collections::BTreeMap;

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

/// One line of the table that sets the two archives side by side.
pub(super) struct OverviewRow {
    pub label: String,
    pub old: String,
    pub new: String,
}

impl OverviewRow {
    pub(super) fn new(label: &str, old: impl ToString, new: impl ToString) -> Self {
        Self { label: label.to_owned(), old: old.to_string(), new: new.to_string() }
    }
}

pub(super) struct Page {
    style: Style,
    text: String,
}

impl Page {
    pub(super) fn new(style: Style) -> Self {
        Self { style, text: String::new() }
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        self.start_block();
        self.line(text);
    }

    /// `quoted` may hold text from an archive.
    pub(super) fn remark(&mut self, lead: &str, quoted: &str) {
        match self.style {
            Style::Plain => self.paragraph(&format!("{lead} {}", printable(quoted))),
            Style::Markdown => self.paragraph(&format!("{lead} {}", code_span(quoted))),
        }
    }

    /// Each declaration with its place, and below it what became of it. Writes nothing if there are none.
    pub(super) fn changes(&mut self, heading: &str, changes: &[&Change]) {
        let declarations = by_declaration(changes);
        if declarations.is_empty() {
            return;
        }
        self.heading(&format!("{heading} ({})", declarations.len()));
        for changes in declarations.iter().take(SAMPLE) {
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

    pub(super) fn side_by_side(&mut self, comparisons: &[OverviewRow]) {
        self.start_block();
        match self.style {
            Style::Plain => {
                let mut rows = vec![row!["", "Old", "New"]];
                rows.extend(comparisons.iter().map(|line| row![line.label, line.old, line.new]));
                self.text += &table("<<<", rows);
            }
            Style::Markdown => {
                self.line("| | Old | New |\n| --- | --- | --- |");
                for OverviewRow { label, old, new } in comparisons {
                    self.line(&format!("| {label} | {} | {} |", table_cell(old), table_cell(new)));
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

    /// Text from an archive, cut to a line and made safe to show.
    fn name(&self, name: &str) -> String {
        let short = match name.char_indices().nth(NAME_WIDTH) {
            Some((end, _)) => format!("{}…", &name[..end]),
            None => name.to_owned(),
        };
        match self.style {
            Style::Plain => printable(&short),
            Style::Markdown => code_span(&short),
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

/// In the order of each declaration's first change.
fn by_declaration<'c>(changes: &[&'c Change]) -> Vec<Vec<&'c Change>> {
    let mut groups: Vec<Vec<&Change>> = Vec::new();
    let mut indexes: BTreeMap<&str, usize> = BTreeMap::new();
    for change in changes {
        let index = *indexes.entry(&change.name).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(change);
    }
    groups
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
