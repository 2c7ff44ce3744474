//! From a plan to all that the archives hold: repaired libraries, the audit's results and every digest.

use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::content::{Item, Items, records};
use crate::format::{self, DEBUG_METADATA_FILE, DebugMetadata, METADATA_FILE, Measured, Metadata, Provenance, Role};
use crate::library::{self, Library, Repaired};
use crate::plan::Plan;
use crate::prove::audit::{Audit, Claims, Linkage};
use crate::prove::check;

/// An audited SDK that is not written yet.
pub(super) struct SdkContents {
    pub metadata: Metadata,
    pub items: Items,
    /// What the debug archive holds, if there is one.
    pub debug_items: Option<Items>,
    pub linkage: Linkage,
    /// All that planning, repairing and auditing found. None is an error.
    pub findings: Vec<Finding>,
    /// These own the temporary files that some items are read from.
    _repaired: Vec<Repaired>,
}

struct AuditedSdk {
    measured: Measured,
    /// Those that are the same on every host, and so go into the archive.
    findings: Vec<Finding>,
    linkage: Linkage,
}

impl SdkContents {
    pub(super) fn assemble(plan: &Plan<'_>, options: &check::Options) -> Result<Self> {
        let mut repaired = repair(plan)?;
        let (system, runpath) = (&plan.manifest.paths.system_libraries, &plan.manifest.library.runpath);
        let mut data = library::relocate_data(&plan.data, &plan.bundle, system, runpath)?;
        let loaded = repaired.iter_mut().filter(|it| !it.library.format.is_static());
        sign(plan, loaded.chain(&mut data.edited))?;
        let provenance = plan.provenance(repaired[0].had_debug_info)?;
        let (mut items, item_findings) = plan.items(&provenance)?;
        let library_folder = plan.package.target.binary_format().library_folder();
        for Repaired { library, .. } in &repaired {
            let item = Item::Binary { content: library.content.clone(), executable: !library.format.is_static() };
            items.insert(format!("{library_folder}/{}", library.name), item);
        }
        for Repaired { library, .. } in &data.edited {
            items.insert(library.name.clone(), Item::Binary { content: library.content.clone(), executable: true });
        }

        let (audited, files) = rayon::join(|| audit(plan, &repaired, &items, &provenance, options), || records(&items));
        let AuditedSdk { measured, findings: mut audit_findings, linkage } = audited?;
        let of_edits = repaired.iter().chain(&data.edited).flat_map(|repaired| repaired.findings.clone());
        let repair_findings = of_edits.chain(data.findings).collect();
        let mut findings =
            [plan.findings.clone(), item_findings, repair_findings, audit_findings.clone(), linkage.findings.clone()]
                .concat();
        plan.manifest.judge(&mut findings)?;
        // This cannot fail now. It marks the allowed ones in the copy that sdkpack.json stores.
        plan.manifest.judge(&mut audit_findings)?;

        let metadata = plan.metadata(provenance, measured, audit_findings, files?);
        items.insert(METADATA_FILE.to_owned(), Item::Text(format::to_json(&metadata)));
        let debug_items = debug_items(&repaired, &metadata)?;
        repaired.append(&mut data.edited);
        Ok(Self { metadata, items, debug_items, linkage, findings, _repaired: repaired })
    }

    /// Fails if a file that is read in pieces was written to since it was opened.
    pub(super) fn ensure_unchanged(&self) -> Result<()> {
        for item in self.items.values() {
            if let Item::Binary { content, .. } = item {
                content.ensure_unchanged()?;
            }
        }
        Ok(())
    }
}

fn repair(plan: &Plan<'_>) -> Result<Vec<Repaired>> {
    let settings = &plan.manifest.library;
    let layout = &plan.tree.layout;
    let build_folder = layout.execroot().unwrap_or(&layout.root);
    library::repair(&plan.bundle, &settings.runpath, settings.symbols, build_folder)
}

/// One at a time, since the command may ask for a password.
fn sign<'a>(plan: &Plan<'_>, mut finished: impl Iterator<Item = &'a mut Repaired>) -> Result<()> {
    let manifest = plan.manifest;
    let Some((program, arguments)) = manifest.library.sign.split_first() else { return Ok(()) };
    let signer = library::Signer { program, arguments, folder: &manifest.folder };
    finished
        .try_for_each(|repaired| signer.sign(repaired))
        .map_err(|error| error.at(manifest.source.place("library.sign")))
}

fn audit(
    plan: &Plan<'_>,
    repaired: &[Repaired],
    items: &Items,
    provenance: &Provenance,
    options: &check::Options,
) -> Result<AuditedSdk> {
    let libraries: Vec<(Library, Role)> =
        repaired.iter().map(|repaired| (repaired.library.clone(), repaired.role)).collect();
    let target = plan.package.target;
    let system = plan.manifest.system();
    let require = plan.manifest.requirements();
    let claims = Claims { target, flags: &plan.flags, system: &system, require: &require, provenance };

    let audit = Audit::new(&libraries)?.with_unversioned_imports(Some(target), &system)?;
    let linkage = audit.linkage(claims, &options.host_libraries(target, &system))?;
    let findings = audit.findings(claims, items.keys().map(String::as_str))?;
    Ok(AuditedSdk { measured: audit.measured(provenance), findings, linkage })
}

fn debug_items(repaired: &[Repaired], sdk: &Metadata) -> Result<Option<Items>> {
    let library_folder = sdk.package.target.binary_format().library_folder();
    let mut items = Items::new();
    for (path, content) in repaired.iter().flat_map(|repaired| &repaired.debug_files) {
        items.insert(format!("{library_folder}/{path}"), Item::Binary { content: content.clone(), executable: false });
    }
    if items.is_empty() {
        return Ok(None);
    }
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
