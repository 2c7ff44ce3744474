//! `link`: the SDK's layout as symlinks into the build tree, so that each rebuild shows without packing.

mod folder;
mod libraries;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::folder::FolderChanges;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::content::{Item, Items};
use crate::format::{self, METADATA_FILE, Measured};
use crate::plan::Plan;

#[derive(Serialize)]
pub(crate) struct Linked {
    #[serde(serialize_with = "crate::base::text::lossy_path")]
    pub path: PathBuf,
    pub files: usize,
    pub written: usize,
    pub removed: usize,
    pub findings: Vec<Finding>,
}

pub(crate) fn link(plan: &Plan<'_>, out: &Path) -> Result<Linked> {
    let items = linked_items(plan)?;
    let mut findings = plan.findings.clone();
    plan.manifest.judge(&mut findings)?;

    let path = out.join(&plan.package.name);
    refuse_a_source_folder(plan, &path)?;
    let FolderChanges { written, removed } = folder::update(&path, &items)?;
    Ok(Linked { path, files: items.len(), written, removed, findings })
}

/// What `pack` would write, with a link in place of each copy.
fn linked_items(plan: &Plan<'_>) -> Result<Items> {
    let provenance = plan.provenance(false)?;
    let (mut items, _findings_for_publishers) = plan.items(&provenance)?;
    for item in items.values_mut() {
        if let Item::Copy { path, .. } = item {
            *item = link_to(&path.canonicalize().context("find", &path)?);
        }
    }
    for (path, real) in &plan.data {
        items.insert(path.clone(), link_to(&real.canonicalize().context("find", real)?));
    }
    // The libraries change with each rebuild, so nothing that is read from them is recorded.
    let metadata = plan.metadata(provenance, Measured::default(), Vec::new(), BTreeMap::new());
    items.insert(METADATA_FILE.to_owned(), Item::Text(format::to_json(&metadata)));
    if plan.manifest.is_static() {
        // The tree has no file with its private names.
        let main = &plan.bundle.members[0];
        let archive = Item::Binary { content: main.library.content.clone(), executable: false };
        items.insert(format!("lib/{}", main.file), archive);
        return Ok(items);
    }
    Ok(libraries::add(items, &plan.bundle, plan.package.target.binary_format()))
}

fn link_to(path: &Path) -> Item {
    Item::Symlink(path.to_string_lossy().into_owned())
}

fn refuse_a_source_folder(plan: &Plan<'_>, sdk: &Path) -> Result<()> {
    let Ok(real_sdk) = sdk.canonicalize() else { return Ok(()) };
    let mut headers = plan.headers.graph.nodes.iter().map(|node| &plan.tree.files()[node.file].real);
    let Some(header) = headers.find(|header| header.starts_with(&real_sdk)) else { return Ok(()) };
    let message = format!("{} is part of the input: it holds {}", sdk.display(), header.display());
    Err(Finding::error(Code::NotOurs, message).fix("choose another --out").invalid())
}
