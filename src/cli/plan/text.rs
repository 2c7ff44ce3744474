//! What `plan` and `why` print for people.

use crate::base::text::{count, printable, size};
use crate::cli::views::{consumer_flags, row, table};
use crate::commands::plan::{ExportTally, HeaderOrigin, NamespaceTally, PlannedLibrary, Summary};
use crate::commands::why::{Why, WhyHeader, WhySymbol};
use crate::format::{Role, flavor};
use crate::headers::IncludeStep;

const BAR_WIDTH: u64 = 24;
const ORIGIN_ROWS: usize = 30;
const COST_ROWS: usize = 5;
const NAMESPACE_ROWS: usize = 10;

pub(super) fn plan(summary: &Summary) -> String {
    let package = &summary.package;
    let title =
        format!("{} {} for {}\n", package.name, package.version, flavor(package.target, package.variant.as_deref()));
    let mut sections = vec![title, origins(summary), remaps(summary), costs(summary), libraries(summary)];
    sections.extend(summary.libraries.iter().filter(|library| library.role == Role::Main).map(exports));
    sections.push(closing_lines(summary));
    sections.join("\n")
}

/// `largest` is the sum that fills the whole width.
fn bar(kept: u64, dropped: u64, largest: u64) -> String {
    let cells = |bytes: u64| bytes.saturating_mul(BAR_WIDTH).div_ceil(largest.max(1)) as usize;
    "█".repeat(cells(kept)) + &"░".repeat(cells(dropped))
}

/// How the JSON spells a value of a plain enum.
fn word(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

fn origins(summary: &Summary) -> String {
    let origin_row = |HeaderOrigin { name, kept, dropped }: &HeaderOrigin, bar: String| {
        row![name, kept.files, size(kept.bytes), dropped.files, size(dropped.bytes), bar]
    };
    let sum = |name: String, origins: &[HeaderOrigin]| HeaderOrigin {
        name,
        kept: origins.iter().map(|origin| origin.kept).sum(),
        dropped: origins.iter().map(|origin| origin.dropped).sum(),
    };
    let largest = summary.origins.iter().map(|origin| origin.kept.bytes + origin.dropped.bytes).max().unwrap_or(0);
    let (shown, rest) = summary.origins.split_at(summary.origins.len().min(ORIGIN_ROWS));
    let mut rows = vec![row!["Origin", "Kept", "", "Dropped", "", "█ kept  ░ dropped"]];
    for origin in shown {
        rows.push(origin_row(origin, bar(origin.kept.bytes, origin.dropped.bytes, largest)));
    }
    if !rest.is_empty() {
        rows.push(origin_row(&sum(format!("({} more)", rest.len()), rest), String::new()));
    }
    rows.push(origin_row(&sum("Total".to_owned(), &summary.origins), String::new()));
    table("<>>>><", rows)
}

fn remaps(summary: &Summary) -> String {
    let rows = summary.remaps.iter().map(|remap| {
        row![remap.from, format!("-> include/{}", remap.to), count(remap.files, "file"), word(remap.kind)]
    });
    format!("Remaps\n{}", table("<<><", rows))
}

fn costs(summary: &Summary) -> String {
    let rows = summary.public.iter().take(COST_ROWS).map(|cost| {
        row![cost.name, format!("{} alone", size(cost.alone.bytes)), format!("{} in all", size(cost.total.bytes))]
    });
    format!("Costliest public headers\n{}", table("<>>", rows))
}

fn libraries(summary: &Summary) -> String {
    let rows = summary.libraries.iter().map(|library| {
        row![library.file, size(library.bytes), word(library.role), count(library.exports.count, "export")]
    });
    format!("Libraries\n{}", table("<><>", rows))
}

fn exports(library: &PlannedLibrary) -> String {
    let largest = library.namespaces.iter().map(|namespace| namespace.exports.bytes).max().unwrap_or(0);
    let namespace_row = |NamespaceTally { name, exports, reached }: &NamespaceTally, with_bar: bool| {
        let mut row = row![name, exports.count, size(exports.bytes)];
        if let Some(reached) = reached {
            row.extend(row![reached.count, size(reached.bytes)]);
        }
        if with_bar {
            let kept = reached.unwrap_or(*exports).bytes;
            row.push(bar(kept, exports.bytes - kept, largest));
        }
        row
    };
    let (layout, heading) = match library.reached {
        Some(_) => ("<>>>><", row!["Namespace", "Exports", "", "If fitted", "", "█ kept  ░ hidden"]),
        None => ("<>><", row!["Namespace", "Exports", "", ""]),
    };
    let (shown, rest) = library.namespaces.split_at(library.namespaces.len().min(NAMESPACE_ROWS));
    let mut rows = vec![heading];
    rows.extend(shown.iter().map(|namespace| namespace_row(namespace, true)));
    if !rest.is_empty() {
        rows.push(namespace_row(&NamespaceTally::sum("(others)".to_owned(), rest), false));
    }
    format!("Exports of {}\n{}{}\n", printable(&library.file), table(layout, rows), fitting(library))
}

/// One sentence on what fitting saves.
fn fitting(library: &PlannedLibrary) -> String {
    let ExportTally { count: exported, bytes } = library.exports;
    match (library.fitted, library.exports_before_fitting, library.reached) {
        (true, Some(before), _) => {
            format!("It is fitted to its headers, and exports {exported} of {before} symbols.")
        }
        (true, None, _) => "It is fitted to its headers.".to_owned(),
        (false, _, Some(reached)) if reached.count == exported => "Fitting would hide nothing.".to_owned(),
        (false, _, Some(reached)) => format!(
            "Fitting would hide {} of {}, with {} of their own code and data.",
            exported - reached.count,
            count(exported, "export"),
            size(bytes - reached.bytes)
        ),
        (false, _, None) => "Add --fitting to see what fitting would hide.".to_owned(),
    }
}

fn closing_lines(summary: &Summary) -> String {
    let flags = consumer_flags(&summary.flags, Some(summary.package.target));
    let mut text = format!("Consumers use: {}\n", printable(&flags));
    if !summary.unresolved.is_empty() {
        let includes = count(summary.unresolved.len(), "include");
        text += &format!(
            "Not in the tree: {includes}, which --json lists. The check decides on those under a condition.\n"
        );
    }
    text
}

pub(super) fn why(why: &Why) -> String {
    match why {
        Why::Header(header) => why_header(header),
        Why::Symbol(symbol) => why_symbol(symbol),
    }
}

fn why_header(why: &WhyHeader) -> String {
    let subject = why.source.as_ref().unwrap_or(&why.header);
    let verdict = match &why.path {
        Some(path) => format!("ships as include/{path}"),
        None => "is left out".to_owned(),
    };
    with_chain(&format!("{subject} {verdict}: {}", why.reason), &why.chain)
}

fn why_symbol(why: &WhySymbol) -> String {
    let mut text = String::new();
    let mut last_heading = String::new();
    for symbol in &why.matches {
        let state = match &symbol.library {
            Some(library) if symbol.exported => format!("is exported by {library}"),
            Some(library) => format!("is hidden in {library}"),
            None => "is in no library".to_owned(),
        };
        let heading = format!("{} {state}: {}", symbol.demangled, symbol.reason);
        // A constructor has several symbols, which all read the same.
        if heading != last_heading {
            text += &with_chain(&heading, &symbol.chain);
        }
        last_heading = heading;
    }
    if why.more > 0 {
        text += &format!("and {} more\n", why.more);
    }
    if !why.fitted {
        text += "The library ships as it was built. \"Kept\" tells what library.exports = \"headers\" would do.\n";
    }
    text
}

fn with_chain(heading: &str, chain: &[IncludeStep]) -> String {
    format!("{}\n{}", printable(heading), table("<", chain.iter().map(|step| row![step])))
}
