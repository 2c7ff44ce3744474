//! Writes the archives under temporary names, and reads them back for the check.

use std::path::Path;

use super::Archive;
use super::contents::SdkContents;
use crate::archive::Writer;
use crate::archive::open::Unpacked;
use crate::base::error::{Result, judge};
use crate::base::finding::Finding;
use crate::content::Items;
use crate::format::{Compression, METADATA_FILE};
use crate::plan::Plan;
use crate::prove::audit;
use crate::store::extract::Extent;

/// All that it takes to write the archives of one SDK.
pub(super) struct Drafter<'a> {
    pub plan: &'a Plan<'a>,
    pub contents: &'a SdkContents,
    pub writer: Writer<'a>,
    pub folder: &'a Path,
}

/// Archives whose files have been found to be those that were planned.
pub(super) struct ReadBack {
    pub drafts: Vec<Archive>,
    /// The first of them.
    unpacked: Unpacked,
}

impl AsRef<Unpacked> for ReadBack {
    fn as_ref(&self) -> &Unpacked {
        &self.unpacked
    }
}

impl Drafter<'_> {
    /// One archive for each format, and then the debug archive if there is one.
    pub(super) fn write(&self) -> Result<Vec<Archive>> {
        let mut drafts = Vec::new();
        for compression in self.plan.manifest.formats() {
            drafts.push(self.write_one(&self.contents.items, compression, false)?);
        }
        if let Some(items) = &self.contents.debug_items {
            drafts.push(self.write_one(items, Compression::Gzip, true)?);
        }
        for member in &self.plan.bundle.members {
            member.library.content.ensure_unchanged()?;
        }
        self.contents.ensure_unchanged()?;
        self.require_size(&drafts)?;
        Ok(drafts)
    }

    fn write_one(&self, items: &Items, compression: Compression, debug: bool) -> Result<Archive> {
        let path = self.folder.join(compression.file_name(&self.contents.metadata.archive_name, debug));
        let (sha256, size) = self.writer.write(items, compression, &path)?;
        Ok(Archive { path, sha256, size, debug })
    }

    fn require_size(&self, drafts: &[Archive]) -> Result<()> {
        let metadata = &self.contents.metadata;
        let mut findings: Vec<Finding> = self.contents.findings.clone();
        for draft in drafts.iter().filter(|draft| !draft.debug) {
            findings.extend(audit::check_size(&metadata.require, &draft.file_name(), draft.size));
        }
        judge(&mut findings, &metadata.allow)
    }

    /// The check uses only the first archive. The other formats hold the same files, which their digests prove.
    pub(super) fn write_and_read_back(&self) -> Result<ReadBack> {
        let drafts = self.write()?;
        for other in &drafts[1..] {
            self.read_back(other)?;
        }
        let unpacked = self.read_back(&drafts[0])?;
        Ok(ReadBack { drafts, unpacked })
    }

    fn read_back(&self, draft: &Archive) -> Result<Unpacked> {
        let unpacked = Unpacked::open(&draft.path, Some(&draft.sha256), Extent::LIMIT, self.writer.progress)?;
        if draft.debug {
            unpacked.debug_metadata()?;
        } else {
            unpacked.metadata()?;
            unpacked.require_files(&self.contents.metadata.files, METADATA_FILE)?;
        }
        Ok(unpacked)
    }
}
