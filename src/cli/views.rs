//! The pieces of text that several commands print.

use std::path::Path;

use comfy_table::{CellAlignment, Table, presets};

use crate::base::text::printable;
use crate::format::{Flags, Target};
use crate::tools::process::shell_word;

/// Aligned columns. `layout` has `<` or `>` for each.
pub(super) fn table(layout: &str, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for (column, side) in table.column_iter_mut().zip(layout.chars()) {
        column.set_padding((2, 0));
        column.set_cell_alignment(if side == '<' { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.lines().map(|line| format!("{}\n", line.trim_end())).collect()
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
