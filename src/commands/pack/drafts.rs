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

/// All that it takes to write the archives of one SDK.
pub(super) struct Drafter<'a> {
    pub plan: &'a Plan<'a>,
    pub contents: &'a SdkContents,
    pub writer: Writer<'a>,
    pub folder: &'a Path,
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

    /// Proves that the archives hold just the planned files, which the check has a copy of.
    pub(super) fn write_and_read_back(&self) -> Result<Vec<Archive>> {
        let drafts = self.write()?;
        for draft in &drafts {
            let unpacked = Unpacked::digests_only(&draft.path, &draft.sha256, self.writer.progress)?;
            if draft.debug {
                unpacked.debug_metadata()?;
            } else {
                unpacked.metadata()?;
                unpacked.require_files(&self.contents.metadata.files, METADATA_FILE)?;
            }
        }
        Ok(drafts)
    }
}
