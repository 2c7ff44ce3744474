//! Whether sound archives also make one release together.

use std::collections::{BTreeMap, BTreeSet};

use super::{Examined, bad_release};
use crate::base::finding::Finding;
use crate::format::Compression;

/// `expected` are the `TARGET[-VARIANT]`s that must be there.
pub(super) fn disagreements(archives: &[Examined], expected: &[String]) -> Vec<Finding> {
    let sdks: Vec<&Examined> = archives.iter().filter(|archive| !archive.entry.debug).collect();
    let mut findings = Vec::new();
    findings.extend(differing(&sdks, "name", |sdk| &sdk.package.name));
    findings.extend(differing(&sdks, "version", |sdk| &sdk.package.version));
    findings.extend(differing(&sdks, "revision", |sdk| sdk.revision.as_deref().unwrap_or("none")));
    findings.extend(rivals(archives));
    findings.extend(archives.iter().filter_map(|archive| from_another_pack(archive, &sdks)));
    findings.extend(expected.iter().filter_map(|flavor| absent(flavor, &sdks)));
    findings
}

fn differing(sdks: &[&Examined], field: &str, value_of: fn(&Examined) -> &str) -> Option<Finding> {
    let values: BTreeSet<&str> = sdks.iter().map(|sdk| value_of(sdk)).collect();
    if values.len() < 2 {
        return None;
    }
    let message = format!("the archives do not agree on their {field}");
    let finding = bad_release(message, "remove the stale ones, or pack all from one commit");
    Some(finding.some_notes(sdks.iter().map(|sdk| format!("{}: {}", sdk.entry.file, value_of(sdk)))))
}

/// Pairs between which a fetch could not choose.
fn rivals(archives: &[Examined]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut file_for_purpose = BTreeMap::new();
    for Examined { entry, package, .. } in archives {
        let purpose = (entry.flavor(), entry.debug, Compression::of_name(&entry.file), &package.version);
        if let Some(other) = file_for_purpose.insert(purpose, &entry.file) {
            let message = format!("{other} and {} are both for {}", entry.file, entry.flavor());
            findings.push(bad_release(message, "remove one, or give each a `package.variant`"));
        }
    }
    findings
}

/// A target's formats must hold the same files, and its debug archive must belong to those libraries.
fn from_another_pack(archive: &Examined, sdks: &[&Examined]) -> Option<Finding> {
    let twins: Vec<&Examined> = sdks.iter().copied().filter(|sdk| sdk.package == archive.package).collect();
    let matches =
        |sdk: &Examined| sdk.libraries == archive.libraries && (archive.entry.debug || sdk.record == archive.record);
    let (file, flavor) = (&archive.entry.file, archive.entry.flavor());
    let message = if twins.is_empty() {
        format!("{file} is debug info without its SDK")
    } else if !twins.into_iter().all(matches) {
        format!("{file} does not hold the same files as the other archives for {flavor}")
    } else {
        return None;
    };
    Some(bad_release(message, "take all of a target's archives from one pack"))
}

fn absent(flavor: &str, sdks: &[&Examined]) -> Option<Finding> {
    let present: BTreeSet<String> = sdks.iter().map(|sdk| sdk.entry.flavor()).collect();
    if present.contains(flavor) {
        return None;
    }
    let message = format!("there is no archive for {flavor}");
    let finding = bad_release(message, "check that its job ran and that its archive was collected");
    Some(finding.some_notes(present.iter().map(|flavor| format!("there is: {flavor}"))))
}
