//! The SDK's layout as symlinks into the build tree, so that each rebuild shows without packing.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::error::{IoContext, Result, judge};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, concat, parent};
use crate::base::scratch;
use crate::content::{Item, Items};
use crate::format::{self, FileRecord, METADATA_FILE};
use crate::library::Bundle;
use crate::plan::Plan;

/// Lists what `link` made, which is all that it may replace or remove.
const LEDGER: &str = ".sdkpack-link.json";

#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    format_version: u32,
    files: BTreeMap<String, FileRecord>,
}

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
    let provenance = plan.provenance(false)?;
    let (mut items, _) = plan.items(&provenance)?;
    let metadata = plan.metadata(provenance, Default::default(), Vec::new(), BTreeMap::new());
    let mut findings = plan.findings.clone();
    judge(&mut findings, &metadata.allow)?;
    for item in items.values_mut() {
        if let Item::Copy { path, .. } = item {
            *item = link_to(&path.canonicalize().context("find", &path)?);
        }
    }
    items.insert(METADATA_FILE.to_owned(), Item::Text(format::to_json(&metadata)));
    let items = with_libraries(items, &plan.bundle);
    let path = out.join(&plan.package.name);
    let sources = plan.headers.graph.nodes.iter().map(|node| &plan.tree.files()[node.file].real);
    if let Some(source) =
        path.canonicalize().ok().and_then(|sdk| sources.into_iter().find(|real| real.starts_with(&sdk)))
    {
        let message = format!("{} is part of the input: it holds {}", path.display(), source.display());
        return Err(Finding::error(Code::NotOurs, message).fix("choose another --out").invalid());
    }
    let (written, removed) = apply(&items, &path)?;
    Ok(Linked { path, files: items.len(), written, removed, findings })
}

fn link_to(path: &Path) -> Item {
    Item::Symlink(path.to_string_lossy().into_owned())
}

/// The libraries are not edited here, and the loader takes `$ORIGIN` from the link. So each needed library also
/// gets a link where the run path leads. If that is above the SDK's folder, lib/ becomes a link to a deeper one.
fn with_libraries(mut items: Items, bundle: &Bundle) -> Items {
    const MAX_CLIMB: usize = 64;
    let deep = format!("{}lib", "_/".repeat(MAX_CLIMB));
    let mut folders = vec![deep.clone(); bundle.members.len()];
    let mut links: Items = Items::new();
    for (index, member) in bundle.members.iter().enumerate() {
        let own_names = [Some(&member.file), member.library.facts.soname.as_ref().filter(|name| !name.contains('/'))];
        links.extend(own_names.into_iter().flatten().map(|name| (concat(&deep, name), link_to(&member.path))));
        for (needed, supplier) in &member.needs {
            let (name, target) = (logical::file_name(needed), &bundle.members[*supplier].path);
            links.insert(concat(&deep, name), link_to(target));
            let route = member.relative_runpath().find(|route| member.path.with_file_name(route).join(name).is_file());
            if let Some(folder) =
                logical::join(&folders[index], route.or(member.relative_runpath().next()).unwrap_or_default())
            {
                links.insert(concat(&folder, name), link_to(target));
                if *supplier > index {
                    folders[*supplier] = folder;
                }
            }
        }
    }
    let shared = links
        .keys()
        .map(|path| path.split('/').take_while(|part| *part == "_").count())
        .min()
        .unwrap_or(MAX_CLIMB)
        .min(MAX_CLIMB);
    let top = if shared == MAX_CLIMB { "" } else { ".libs" };
    let place = |path: &str| concat(top, &path[2 * shared..]);
    if !top.is_empty() {
        let lib = place(&deep);
        items = items
            .into_iter()
            .map(|(path, item)| {
                (logical::below(&path, "lib").map_or_else(|| path.clone(), |rest| concat(&lib, rest)), item)
            })
            .collect();
        // pkg-config finds include/ through lib/pkgconfig/../..
        items.insert(concat(parent(&lib), "include"), Item::Symlink(logical::relative(parent(&lib), "include")));
        items.insert("lib".to_owned(), Item::Symlink(lib));
    }
    items.extend(links.into_iter().map(|(path, item)| (place(&path), item)));
    items
}

/// What stands at `path` below real folders: nothing, or a file or a link with its record, or else something without one.
fn found_at(sdk: &Path, path: &str) -> Option<Option<FileRecord>> {
    if logical::ancestors(path).any(|folder| sdk.join(folder).is_symlink()) {
        return None;
    }
    let full = sdk.join(path);
    full.symlink_metadata().ok()?;
    let item =
        fs::read_link(&full).map(|target| link_to(&target)).or_else(|_| fs::read_to_string(&full).map(Item::Text));
    Some(item.ok().and_then(|item| item.record().ok().flatten()))
}

/// Gives how many entries it wrote and removed. Changes nothing if a file of someone else's is in the way.
fn apply(items: &Items, sdk: &Path) -> Result<(usize, usize)> {
    fs::create_dir_all(sdk).context("create", sdk)?;
    let _other_runs = scratch::lock_folder(sdk)?;
    let ledger = fs::read(sdk.join(LEDGER))
        .ok()
        .map(|bytes| format::from_json::<Ledger>(&bytes, LEDGER, Code::NotOurs))
        .transpose()?;
    let mut ours = ledger.unwrap_or_default().files;
    ours.retain(|path, record| {
        logical::normalize(path).as_ref() == Some(path) && found_at(sdk, path) == Some(Some(record.clone()))
    });
    let mut wanted = BTreeMap::new();
    for (path, item) in items {
        wanted.extend(item.record()?.map(|record| (path.clone(), record)));
    }

    let holds_only_ours = |path: &str| {
        let mut entries = walkdir::WalkDir::new(sdk.join(path))
            .follow_root_links(false)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        entries
            .all(|entry| entry.path().strip_prefix(sdk).is_ok_and(|path| ours.contains_key(&*path.to_string_lossy())))
    };
    let files = wanted.iter().filter(|(path, record)| {
        found_at(sdk, path).is_some_and(|found| found.as_ref() != Some(record)) && !holds_only_ours(path)
    });
    let folders: std::collections::BTreeSet<&str> = items.keys().flat_map(|path| logical::ancestors(path)).collect();
    let is_real_folder = |folder: &str| sdk.join(folder).symlink_metadata().is_ok_and(|found| found.is_dir());
    let not_folders = folders
        .into_iter()
        .filter(|folder| found_at(sdk, folder).is_some() && !is_real_folder(folder) && !ours.contains_key(*folder));
    let in_the_way =
        files.map(|(path, _)| path.as_str()).chain(not_folders).map(|path| sdk.join(path).display().to_string());
    let finding =
        Finding::error(Code::NotOurs, "files that `sdkpack link` did not make are in the way").some_notes(in_the_way);
    if !finding.notes.is_empty() {
        return Err(finding.fix("move them, or choose another --out").invalid());
    }

    let mut removed = 0;
    for (path, _) in ours.iter().filter(|(path, record)| wanted.get(*path) != Some(record)) {
        fs::remove_file(sdk.join(path)).context("remove", sdk.join(path))?;
        logical::ancestors(path).for_each(|folder| _ = fs::remove_dir(sdk.join(folder)));
        removed += usize::from(!wanted.contains_key(path));
    }
    // Before the files, so that a run that is cut short leaves none unlisted.
    scratch::write_whole(
        &sdk.join(LEDGER),
        format::to_json(&Ledger { format_version: format::VERSION, files: wanted }),
    )?;
    let mut written = 0;
    for (path, item) in items.iter().filter(|(path, _)| found_at(sdk, path).is_none()) {
        let full = sdk.join(path);
        fs::create_dir_all(sdk.join(parent(path))).context("create", sdk.join(parent(path)))?;
        match item {
            Item::Symlink(target) => symlink(target, &full),
            Item::Text(text) => fs::write(&full, text),
            _ => fs::create_dir(&full),
        }
        .context("create", &full)?;
        written += 1;
    }
    Ok((written, removed))
}
