//! Gives the drafts their names. At no moment does an archive stand beside another's digest or report.

use std::fs;
use std::path::{Path, PathBuf};

use super::Archive;
use crate::archive::open::checksum_path;
use crate::base::error::{IoContext, Result};
use crate::base::finding::Finding;
use crate::base::scratch;
use crate::format::{Report, Step, to_json};

/// Moves the drafts into `out`, each with its digest and its report.
pub(super) fn publish(drafts: Vec<Archive>, steps: &[Step], findings: &[Finding], out: &Path) -> Result<Vec<Archive>> {
    for draft in &drafts {
        let name = draft.file_name();
        scratch::write(&checksum_path(&draft.path), format!("{}  {name}\n", draft.sha256))?;
        if !draft.debug {
            let report = Report::new(&name, &draft.sha256, steps, findings);
            scratch::write(&Report::path_for(&draft.path), to_json(&report))?;
        }
    }
    let _other_packs = scratch::lock_folder(out)?;
    let _ctrl_c = scratch::uninterrupted();
    let mut published = Vec::new();
    for draft in drafts {
        let path = out.join(draft.file_name());
        move_with_sidecars(&draft.path, &path)?;
        published.push(Archive { path, ..draft });
    }
    Ok(published)
}

fn sidecars(archive: &Path) -> [PathBuf; 2] {
    [checksum_path(archive), Report::path_for(archive)]
}

fn move_with_sidecars(draft: &Path, published: &Path) -> Result<()> {
    for earlier in sidecars(published) {
        // Most often there is none.
        let _ = fs::remove_file(earlier);
    }
    fs::rename(draft, published).context("write", published)?;
    for (from, to) in sidecars(draft).into_iter().zip(sidecars(published)) {
        if from.exists() {
            fs::rename(&from, &to).context("write", &to)?;
        }
    }
    Ok(())
}
