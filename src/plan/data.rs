//! `[data]`: the files that the library reads at run time.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Plan;
use super::named_files::{self, Omission};
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, concat};
use crate::content::{Content, Item, Items};
use crate::format::METADATA_FILE;
use crate::input::bazel::TargetInfo;
use crate::input::manifest::Paths;
use crate::input::tree::Tree;

/// A larger file is streamed from disk, as a library is.
const MAX_IN_MEMORY: u64 = 4 << 20;

/// Real files, by their path in the SDK.
pub(crate) type DataFiles = BTreeMap<String, PathBuf>;

/// `findings` gets what an entry asks for and does not get.
pub(super) fn find(
    paths: &Paths,
    tree: &Tree,
    bazel: Option<&TargetInfo>,
    findings: &mut Vec<Finding>,
) -> Result<DataFiles> {
    let mut files = DataFiles::new();
    let mut omitted = BTreeMap::new();
    for (entry, folder) in &paths.data {
        let found = named_files::search(&entry.text, &tree.layout, bazel, &paths.exclude)?;
        if found.files.is_empty()
            && found.omitted.iter().all(|(why, _)| matches!(why, Omission::Excluded | Omission::Hidden))
        {
            return Err(entry.error(match found.omitted.last() {
                Some((Omission::Hidden, _)) => "matches only hidden files, which a wildcard skips",
                Some(_) => "matches no file but what `input.exclude` hides",
                None => "matches no file",
            }));
        }
        omitted.extend(found.omitted.into_iter().map(|(why, spelled)| (spelled, why)));
        for file in found.files {
            let path = concat(folder, &file.relative);
            if let Some(other) = files.insert(path.clone(), file.real.clone())
                && other.canonicalize().ok() != file.real.canonicalize().ok()
            {
                return Err(conflict(&path, &other.display().to_string()).rejected());
            }
        }
    }
    // Another entry may name what a wildcard has skipped.
    let shipped: BTreeSet<&PathBuf> = files.values().collect();
    omitted.retain(|spelled, _| {
        !named_files::places(spelled, &tree.layout, bazel).iter().any(|real| shipped.contains(real))
    });
    report_omissions(&omitted, findings);
    Ok(files)
}

fn report_omissions(omitted: &BTreeMap<String, Omission>, findings: &mut Vec<Finding>) {
    for (omission, what, remedy) in [
        (Omission::Hidden, "hidden files, since a wildcard skips a name that starts with a dot", "name them in [data]"),
        (Omission::NotUtf8, "files whose paths are not UTF-8", "rename them"),
        (Omission::LinkToNothing, "links to nothing", "build what they lead to"),
        (Omission::EndlessLink, "links that lead back up, or lie behind many others", "remove them"),
    ] {
        let paths: Vec<String> =
            omitted.iter().filter(|(_, why)| **why == omission).map(|(path, _)| path.clone()).collect();
        if paths.is_empty() {
            continue;
        }
        let finding = if omission == Omission::Hidden {
            Finding::warning(Code::UnshippedData, format!("[data] leaves out {what}"))
        } else {
            Finding::error(Code::UnshippedData, format!("[data] cannot ship {what}"))
        };
        let fix = format!("{remedy}, or list them in `input.exclude`");
        findings.push(finding.some_notes(paths.clone()).about(paths).fix(fix));
    }
}

fn conflict(path: &str, other: &str) -> Finding {
    Finding::error(Code::PathConflict, format!("[data] puts a file at {path}, which clashes with {other}"))
        .fix("give it another folder under [data]")
}

impl Plan<'_> {
    /// Comes last, since a data file may take no path that anything else in the SDK needs.
    pub(super) fn add_data(&self, items: &mut Items) -> Result<()> {
        let library_folder = self.package.target.binary_format().library_folder();
        let libraries = self.bundle.members.iter().map(|member| concat(library_folder, &member.file));
        let mut taken = TakenPaths::default();
        for path in items.keys().cloned().chain(libraries).chain([METADATA_FILE.to_owned()]) {
            taken.take(&path);
        }
        for (path, real) in &self.data {
            if let Some(other) = taken.clash_with(path) {
                return Err(conflict(path, &format!("the SDK's {other}")).rejected());
            }
            taken.take(path);
            items.insert(path.clone(), item_of(real)?);
        }
        Ok(())
    }
}

/// Each path by its lower case, since macOS and Windows would unpack two names that differ in case as one.
#[derive(Default)]
struct TakenPaths {
    files: BTreeMap<String, String>,
    folders: BTreeMap<String, String>,
}

impl TakenPaths {
    fn take(&mut self, path: &str) {
        self.folders.extend(logical::ancestors(path).map(|folder| (folder.to_lowercase(), folder.to_owned())));
        self.files.insert(path.to_lowercase(), path.to_owned());
    }

    fn clash_with(&self, path: &str) -> Option<&String> {
        let path = path.to_lowercase();
        let same = self.files.get(&path).or(self.folders.get(&path));
        same.or_else(|| logical::ancestors(&path).find_map(|folder| self.files.get(folder)))
    }
}

fn item_of(real: &Path) -> Result<Item> {
    let content = Content::open(real)?;
    // Bazel marks every output as executable, so the mode alone does not tell a program.
    let start = content.read(0..4)?;
    let starts_like_a_program = matches!(
        start[..],
        [b'#', b'!', ..] | [0x7f, b'E', b'L', b'F'] | [0xcf, 0xfa, 0xed, 0xfe] | [0xca, 0xfe, 0xba, 0xbe]
    );
    let may_run = real.metadata().context("read", real)?.permissions().mode() & 0o100 != 0;
    let executable = starts_like_a_program && may_run;
    if executable || content.len() > MAX_IN_MEMORY {
        Ok(Item::Binary { content, executable })
    } else {
        Item::copy_of(real)
    }
}
