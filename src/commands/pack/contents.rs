//! From a plan to all that the archives hold: repaired libraries, the audit's results and every digest.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;

use super::Archive;
use crate::archive::Writer;
use crate::base::error::{Result, judge};
use crate::base::finding::Finding;
use crate::content::{Item, Items};
use crate::format::{self, Compression, DEBUG_METADATA_FILE, DebugMetadata, FileRecord, METADATA_FILE, Metadata, Role};
use crate::library::{self, Library, Repaired};
use crate::plan::Plan;
use crate::prove::audit::{Audit, Claims, Linkage};
use crate::prove::check;

/// An audited SDK that is not written yet.
pub(super) struct Contents {
    pub metadata: Metadata,
    items: Items,
    repaired: Vec<Repaired>,
    pub linkage: Linkage,
    pub findings: Vec<Finding>,
}

impl Contents {
    pub(super) fn assemble(plan: &Plan<'_>, options: &check::Options) -> Result<Self> {
        let (settings, layout) = (&plan.manifest.library, &plan.tree.layout);
        let build_folder = layout.execroot().unwrap_or(&layout.root);
        let repaired = library::repair(&plan.bundle, &settings.runpath, settings.symbols, build_folder)?;
        let libraries: Vec<(Library, Role)> =
            repaired.iter().map(|repaired| (repaired.library.clone(), repaired.role)).collect();
        let provenance = plan.provenance(repaired[0].had_debug_info)?;

        let (mut items, item_findings) = plan.items(&provenance)?;
        let library_folder = plan.package.target.binary_format().library_folder();
        for (library, _) in &libraries {
            let item = Item::Binary { content: library.content.clone(), executable: true };
            items.insert(format!("{library_folder}/{}", library.name), item);
        }

        let (system, require) = (plan.manifest.system(), plan.manifest.requirements());
        let target = plan.package.target;
        let claims = Claims { target, flags: &plan.flags, system: &system, require: &require, provenance: &provenance };
        let audit = || -> Result<_> {
            let audit = Audit::new(&libraries)?;
            let linkage = audit.linkage(claims, &options.host_libraries(target, &system))?;
            Ok((audit.measure(), audit.findings(claims)?, linkage))
        };
        let (audited, files) = rayon::join(audit, || records(&items));
        let (measured, mut audit_findings, linkage) = audited?;

        let mut findings = [plan.findings.clone(), item_findings].concat();
        findings.extend(repaired.iter().flat_map(|repaired| repaired.findings.clone()));
        findings.extend(audit_findings.iter().chain(&linkage.findings).cloned());
        judge(&mut findings, &plan.manifest.findings.allow)?;
        judge(&mut audit_findings, &plan.manifest.findings.allow)?;

        let metadata = plan.metadata(provenance, measured, audit_findings, files?);
        items.insert(METADATA_FILE.to_owned(), Item::Text(format::to_json(&metadata)));
        Ok(Self { metadata, items, repaired, linkage, findings })
    }

    fn debug_items(&self) -> Result<Option<Items>> {
        let files = self.repaired.iter().flat_map(|repaired| &repaired.debug_files);
        let mut items: Items = files
            .map(|(path, content)| {
                (format!("lib/{path}"), Item::Binary { content: content.clone(), executable: false })
            })
            .collect();
        if items.is_empty() {
            return Ok(None);
        }
        let sdk = &self.metadata;
        let metadata = DebugMetadata {
            format_version: format::VERSION,
            package: sdk.package.clone(),
            archive_name: sdk.archive_name.clone(),
            libraries: sdk.library_files(),
            files: records(&items)?,
        };
        items.insert(DEBUG_METADATA_FILE.to_owned(), Item::Text(format::to_json(&metadata)));
        Ok(Some(items))
    }

    pub(super) fn write(&self, writer: &Writer<'_>, formats: &[Compression], folder: &Path) -> Result<Vec<Archive>> {
        let write = |items: &Items, compression: Compression, debug: bool| {
            let path = folder.join(compression.file_name(&self.metadata.archive_name, debug));
            writer.write(items, compression, &path).map(|(sha256, size)| Archive { path, sha256, size, debug })
        };
        let debug_items = self.debug_items()?;
        let archives = formats.iter().map(|compression| write(&self.items, *compression, false));
        archives.chain(debug_items.iter().map(|items| write(items, Compression::Gzip, true))).collect()
    }
}

fn records(items: &Items) -> Result<BTreeMap<String, FileRecord>> {
    items
        .par_iter()
        .filter_map(|(path, item)| item.record().map(|record| Some((path.clone(), record?))).transpose())
        .collect()
}
