//! Results as text.

use serde::Serialize;

use crate::base::text::{count, printable, size};
use crate::commands::plan::Summary;
use crate::commands::why::Why;
use crate::fetch::store::Stored;
use crate::format::{CxxLibrary, FloorKind, Index, Status, Step, StringAbi, Target, flavor};
use crate::headers::Amount;
use crate::prove::inspect::Inspection;
use crate::tools::process::shell_word;

const BAR_WIDTH: u64 = 24;
const ORIGIN_ROWS: usize = 30;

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

fn words(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

pub(super) fn steps(steps: &[Step]) -> String {
    let passed = steps.iter().filter(|step| step.status == Status::Passed).count();
    let rest = if passed < steps.len() { format!(", {} not run", steps.len() - passed) } else { String::new() };
    format!("{} of the check passed{rest}", count(passed, "step"))
}

pub(super) fn plan(summary: &Summary) -> String {
    let package = &summary.package;
    let mut text =
        format!("{} {} for {}\n\n", package.name, package.version, flavor(&package.target, package.variant.as_deref()));
    let largest =
        summary.origins.iter().map(|origin| origin.kept.bytes + origin.dropped.bytes).max().unwrap_or(0).max(1);
    let cells = |bytes: u64| (bytes * BAR_WIDTH).div_ceil(largest) as usize;
    let amounts = |name: &str, kept: Amount, dropped: Amount, bar: String| {
        row![name, kept.files, size(kept.bytes), dropped.files, size(dropped.bytes), bar]
    };
    let mut rows = vec![row!["Origin", "Kept", "", "Dropped", "", "█ kept  ░ dropped"]];
    let (shown, rest) = summary.origins.split_at(summary.origins.len().min(ORIGIN_ROWS));
    for origin in shown {
        let bar = "█".repeat(cells(origin.kept.bytes)) + &"░".repeat(cells(origin.dropped.bytes));
        rows.push(amounts(&origin.name, origin.kept, origin.dropped, bar));
    }
    let sum = |amounts: &mut dyn Iterator<Item = Amount>| {
        amounts.fold(Amount::default(), |a, b| Amount { files: a.files + b.files, bytes: a.bytes + b.bytes })
    };
    let (kept, dropped) =
        (sum(&mut rest.iter().map(|origin| origin.kept)), sum(&mut rest.iter().map(|origin| origin.dropped)));
    rows.extend((!rest.is_empty()).then(|| amounts(&format!("({} more)", rest.len()), kept, dropped, String::new())));
    rows.push(amounts("Total", summary.kept, summary.dropped, String::new()));
    text += &table("<>>>><", rows);

    text += "\nRemaps\n";
    let kind =
        |remap: &crate::commands::plan::Remap| serde_json::json!(remap.kind).as_str().unwrap_or_default().to_owned();
    text += &table(
        "<<><",
        summary
            .remaps
            .iter()
            .map(|remap| row![remap.from, format!("-> include/{}", remap.to), count(remap.files, "file"), kind(remap)]),
    );
    text += "\nCostliest public headers\n";
    let costs = summary.public.iter().take(5).map(|cost| {
        row![cost.name, format!("{} alone", size(cost.alone.bytes)), format!("{} in all", size(cost.total.bytes))]
    });
    text += &table("<>>", costs);
    text += "\nLibraries\n";
    text += &table(
        "<><",
        summary
            .libraries
            .iter()
            .map(|library| row![library.file, size(library.bytes), format!("{:?}", library.role).to_lowercase()]),
    );
    text += &format!(
        "\nConsumers use: {}\n",
        printable(&words(
            &[summary.flags.compile(), summary.flags.link("lib", Some(package.target.binary_format()))].concat()
        ))
    );
    if !summary.unresolved.is_empty() {
        text += &format!(
            "Not in the tree: {}, which --json lists. The check decides on those under a condition.\n",
            count(summary.unresolved.len(), "include")
        );
    }
    text
}

pub(super) fn why(why: &Why) -> String {
    let verdict = why.path.as_ref().map_or_else(|| "is left out".to_owned(), |path| format!("ships as include/{path}"));
    let heading = printable(&format!("{} {verdict}: {}", why.source.as_ref().unwrap_or(&why.header), why.reason));
    format!("{heading}\n{}", table("<", why.chain.iter().map(|step| row![step])))
}

pub(super) fn inspection(inspection: &Inspection) -> String {
    let metadata = &inspection.metadata;
    let (package, provenance) = (&metadata.package, &metadata.provenance);
    let ours = |text: String| if inspection.made_by_sdkpack { text } else { String::new() };
    let mut rows = vec![
        row![
            "Package",
            if inspection.made_by_sdkpack {
                format!("{} {}", package.name, package.version)
            } else {
                "not made by sdkpack".to_owned()
            }
        ],
        row!["Target", flavor(&package.target, package.variant.as_deref())],
        row!["Size", format!("{}, {} unpacked", size(inspection.size), size(inspection.unpacked_size))],
        row!["SHA-256", inspection.sha256],
        row![
            "Headers",
            format!(
                "{}, {}{}",
                inspection.headers.files,
                size(inspection.headers.bytes),
                ours(format!(", {} public", metadata.public_headers.len()))
            )
        ],
        row![
            "Flags",
            ours(words(
                &[
                    metadata.flags.compile(),
                    metadata.flags.link("lib", package.target.known().map(Target::binary_format))
                ]
                .concat()
            ))
        ],
        row!["C++ library", metadata.abi.cxx_library.map(CxxLibrary::name).unwrap_or_default()],
        row!["String ABI", metadata.abi.string_abi.map(StringAbi::name).unwrap_or_default()],
    ];
    for (name, floor) in &metadata.floors {
        let symbols = floor
            .symbols
            .iter()
            .take(3)
            .map(|symbol| symbol.split('(').next().unwrap_or_default())
            .collect::<Vec<_>>()
            .join(", ");
        let name = if *name == FloorKind::Macos { "macOS".to_owned() } else { name.to_string().to_uppercase() };
        rows.push(row![
            "Floor",
            format!(
                "{name} {}{}",
                floor.version,
                if symbols.is_empty() { symbols } else { format!(", for {symbols}") }
            )
        ]);
    }
    rows.extend([
        row!["Revision", provenance.revision.as_deref().unwrap_or_default()],
        row!["Local changes", provenance.local_changes.as_deref().unwrap_or_default()],
        row![
            "Bazel",
            words(&[provenance.bazel_flags.clone(), provenance.bazel_target.iter().cloned().collect()].concat())
        ],
        row!["Built by", provenance.compilers.join("; ")],
        row!["Audit", metadata.audit.iter().map(|finding| finding.code.as_str()).collect::<Vec<_>>().join(", ")],
    ]);
    let mut text = format!(
        "{}\n{}",
        printable(&inspection.archive),
        table("<<", rows.into_iter().filter(|row| !row[1].is_empty()))
    );
    let yes = |has: bool| if has { "yes" } else { "no" };
    for (record, (library, _)) in metadata.libraries.iter().zip(&inspection.libraries) {
        let rows = [
            row!["Size", format!("{}, {}", size(library.content.len()), count(record.exports as usize, "export"))],
            row!["Symbol table", yes(record.symbol_table)],
            row!["Debug info", yes(record.debug_info)],
            row!["Loads as", record.soname.as_deref().unwrap_or_default()],
            row!["Run path", record.runpath.join(":")],
            row!["Needs", record.needed.join(", ")],
        ];
        text += &format!(
            "\n{}\n{}",
            printable(&record.file),
            table("<<", rows.into_iter().filter(|row| !row[1].is_empty()))
        );
    }
    text
}

pub(super) fn index(index: &Index) -> String {
    let rows = index.archives.iter().map(|entry| row![entry.file, size(entry.size), entry.sha256]);
    format!("{}\n{}", printable(&format!("{} {}", index.name, index.version)), table("<><", rows))
}

#[derive(Serialize)]
pub(super) struct CacheListing {
    pub sdks: Vec<Stored>,
    pub packing_bytes: u64,
    /// Whether this lists what a prune has removed.
    pub removed: bool,
}

pub(super) fn cache(listing: &CacheListing) -> String {
    let describe = |sdk: &Stored| {
        let (package, days) = (&sdk.package, count((sdk.idle_seconds / 86_400) as usize, "day"));
        row![
            package.name,
            package.version,
            flavor(&package.target, package.variant.as_deref()),
            size(sdk.bytes),
            format!("unused for {days}"),
            sdk.path.display()
        ]
    };
    let verb = if listing.removed { "Removed" } else { "The cache holds" };
    format!(
        "{verb} {} and {} of packing work\n{}",
        count(listing.sdks.len(), "SDK"),
        size(listing.packing_bytes),
        table("<<<><<", listing.sdks.iter().map(describe))
    )
}
