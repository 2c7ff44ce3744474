//! The pieces of text that several commands print.

use std::path::Path;

use crate::base::text::printable;
use crate::format::{Flags, Target};
use crate::tools::process::shell_word;

/// Aligned columns. `layout` has `<` or `>` for each.
pub(super) fn table(layout: &str, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..layout.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(layout.chars());
        let cells = cells.map(
            |((cell, width), side)| if side == '<' { format!("{cell:<width$}") } else { format!("{cell:>width$}") },
        );
        format!("  {}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

macro_rules! row {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}
pub(super) use row;

pub(super) fn words(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

pub(super) fn path_line(path: &Path) -> String {
    format!("{}\n", path.display())
}

/// What a consumer passes to the compiler, from the SDK's folder.
pub(super) fn consumer_flags(flags: &Flags, target: Option<Target>) -> String {
    words(&[flags.compile(), flags.link("lib", target.map(Target::binary_format))].concat())
}
