//! `inspect`: one table for the SDK, and one for each of its libraries.

use std::path::PathBuf;

use clap::Args;

use super::diff::symbols::{brief, readable_first};
use super::views::{consumer_flags, row, table, words};
use super::{CommandOutput, Console};
use crate::base::error::Result;
use crate::base::text::{count, printable, size};
use crate::format::{CxxLibrary, Floor, FloorKind, LibraryRecord, Provenance, StringAbi, flavor};
use crate::prove::inspect::{self, Inspection, describe_runtime};

/// How many of the symbols that need a floor are named.
const FLOOR_SYMBOLS: usize = 3;

#[derive(Args)]
pub(super) struct InspectArgs {
    /// Made by sdkpack or by any other tool
    archive: PathBuf,
}

pub(super) fn inspect(args: InspectArgs, console: &Console) -> Result<CommandOutput> {
    console.output(&inspect::inspect(&args.archive, &console.terminal)?, render, &[])
}

/// A label and its value.
type Row = Vec<String>;

fn render(inspection: &Inspection) -> String {
    let metadata = &inspection.metadata;
    let audit: Vec<&str> = metadata.audit.iter().map(|finding| finding.code.as_str()).collect();
    let mut rows = package_rows(inspection);
    rows.extend(metadata.floors.iter().map(|(kind, floor)| floor_row(kind, floor)));
    rows.extend(provenance_rows(&metadata.provenance));
    rows.push(row!["Audit", audit.join(", ")]);

    let mut sections = vec![section(&inspection.archive, rows)];
    for (record, (library, _)) in metadata.libraries.iter().zip(&inspection.libraries) {
        sections.push(section(&record.file, library_rows(record, library.content.len())));
    }
    sections.join("\n")
}

/// Rows without a value are left out.
fn section(title: &str, mut rows: Vec<Row>) -> String {
    rows.retain(|row| !row[1].is_empty());
    format!("{}\n{}", printable(title), table("<<", rows))
}

fn package_rows(inspection: &Inspection) -> Vec<Row> {
    let metadata = &inspection.metadata;
    let package = &metadata.package;
    let target = row!["Target", flavor(&package.target, package.variant.as_deref())];
    let sizes = row!["Size", format!("{}, {} unpacked", size(inspection.size), size(inspection.unpacked_size))];
    let digest = row!["SHA-256", inspection.sha256];
    let headers = format!("{}, {}", inspection.headers.files, size(inspection.headers.bytes));
    let mut rows = if inspection.made_by_sdkpack {
        vec![
            row!["Package", format!("{} {}", package.name, package.version)],
            target,
            sizes,
            digest,
            row!["Headers", format!("{headers}, {} public", metadata.public_headers.len())],
            row!["Flags", consumer_flags(&metadata.flags, package.target.known())],
        ]
    } else {
        vec![row!["Package", "not made by sdkpack"], target, sizes, digest, row!["Headers", headers]]
    };
    if metadata.flags.turns_asserts_off() {
        rows.push(row!["Asserts", "off: -DNDEBUG also turns off assert() in your own code"]);
    }
    rows.push(row!["For dlopen", inspection.dlopen.as_deref().unwrap_or_default()]);
    rows.push(row!["C++ library", metadata.abi.cxx_library.map(CxxLibrary::name).unwrap_or_default()]);
    rows.push(row!["String ABI", metadata.abi.string_abi.map(StringAbi::name).unwrap_or_default()]);
    rows
}

fn floor_row(kind: &FloorKind, floor: &Floor) -> Row {
    let name = match kind {
        FloorKind::Macos => "macOS".to_owned(),
        _ => kind.to_string().to_uppercase(),
    };
    let mut symbols: Vec<String> = readable_first(&floor.symbols).iter().map(|name| brief(name)).collect();
    symbols.dedup();
    symbols.truncate(FLOOR_SYMBOLS);
    if symbols.is_empty() {
        row!["Floor", format!("{name} {}", floor.version)]
    } else {
        row!["Floor", format!("{name} {}, for {}", floor.version, symbols.join(", "))]
    }
}

fn provenance_rows(provenance: &Provenance) -> Vec<Row> {
    let mut bazel_arguments = provenance.bazel_flags.clone();
    bazel_arguments.extend(provenance.bazel_target.clone());
    vec![
        row!["Revision", provenance.revision.as_deref().unwrap_or_default()],
        row!["Local changes", provenance.local_changes.as_deref().unwrap_or_default()],
        row!["Bazel", words(&bazel_arguments)],
        row!["Built by", provenance.compilers.join("; ")],
    ]
}

fn library_rows(record: &LibraryRecord, bytes: u64) -> Vec<Row> {
    let yes_or_no = |has: bool| if has { "yes" } else { "no" };
    let mut rows = vec![
        row!["Size", format!("{}, {}", size(bytes), count(record.exports as usize, "export"))],
        row!["Symbol table", yes_or_no(record.symbol_table)],
        row!["Debug info", yes_or_no(record.debug_info)],
        row!["Loads as", record.soname.as_deref().unwrap_or_default()],
        row!["Run path", record.runpath.join(":")],
        row!["Needs", record.needed.join(", ")],
    ];
    if let Some(dll) = &record.dll {
        rows.push(row!["Loads late", dll.delay_loaded.join(", ")]);
        rows.push(row!["C runtime", describe_runtime(dll).unwrap_or_default()]);
        rows.extend(dll.pdb.iter().map(|pdb| row!["PDB", format!("{} {}", pdb.file, pdb.id)]));
    }
    rows
}
