//! `inspect`.

use std::path::PathBuf;

use clap::Args;

use super::views::{consumer_flags, row, table, words};
use super::{Console, Output};
use crate::base::error::Result;
use crate::base::text::{count, printable, size};
use crate::format::{CxxLibrary, FloorKind, StringAbi, flavor};
use crate::prove::inspect::{self, Inspection};
use crate::tools::threads::with_threads;

#[derive(Args)]
pub(super) struct InspectArgs {
    /// Made by sdkpack or by any other tool
    archive: PathBuf,
}

pub(super) fn inspect(args: InspectArgs, console: &Console) -> Result<Output> {
    with_threads(0, || console.output(&inspect::inspect(&args.archive, &console.terminal)?, render, &[]))
}

fn render(inspection: &Inspection) -> String {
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
        row!["Flags", ours(consumer_flags(&metadata.flags, package.target.known()))],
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
