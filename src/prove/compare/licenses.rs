//! The licence files that the old archive has and the new one lacks.

use std::collections::BTreeMap;

use crate::base::logical::{self, file_name};
use crate::format::FileRecord;
use crate::prove::inspect::Inspection;

/// In an archive of another tool, a licence file's name starts with one of these.
const NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];

/// A file that only moved is not lost.
pub(super) fn lost(old: &Inspection, new: &Inspection) -> Vec<String> {
    let before = licenses(old);
    let after = licenses(new);
    let newcomers = after.iter().filter(|(path, _)| !before.contains_key(*path));
    let mut new_contents: Vec<&FileRecord> = newcomers.map(|(_, contents)| *contents).collect();
    let mut lost = Vec::new();
    for (path, contents) in before.iter().filter(|(path, _)| !after.contains_key(*path)) {
        if let Some(moved) = new_contents.iter().position(|other| other == contents) {
            new_contents.swap_remove(moved);
        } else {
            lost.push((*path).to_owned());
        }
    }
    lost
}

fn licenses(inspection: &Inspection) -> BTreeMap<&str, &FileRecord> {
    let is_license = |path: &str| {
        if inspection.made_by_sdkpack {
            return logical::below(path, "share/licenses").is_some();
        }
        let name = file_name(path).to_uppercase();
        NAMES.iter().any(|start| name.starts_with(start)) && !crate::headers::looks_like_header(path)
    };
    let files = inspection.metadata.files.iter().map(|(path, contents)| (path.as_str(), contents));
    files.filter(|(path, _)| is_license(path)).collect()
}
