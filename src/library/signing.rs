//! A publisher's signature, which no edit survives. `library.sign` makes a new one.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::{Library, Repaired};
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::base::scratch::Scratch;
use crate::content::Content;
use crate::tools::process::Process;

pub(super) fn lost_signature(built: &Library, shipped: &Library) -> Result<Option<Finding>> {
    let is_signed = |library: &Library| library.or_error(library.format.has_publishers_signature(&library.content));
    if !is_signed(built)? || is_signed(shipped)? {
        return Ok(None);
    }
    let message = format!("{} must be edited, which replaces its publisher's signature with an ad hoc one", built.name);
    let fix = "sign it again, by adding under [library]: sign = [\"codesign\", \"--force\", \"--sign\", \"IDENTITY\"]; \
               or, if an ad hoc signature will do, add under [findings]: allow = [\"lost-signature\"]";
    Ok(Some(Finding::error(Code::LostSignature, message).fix(fix)))
}

/// `library.sign`.
pub(crate) struct Signer<'a> {
    pub program: &'a str,
    pub arguments: &'a [String],
    /// Where it runs.
    pub folder: &'a Path,
}

impl Signer<'_> {
    /// Runs the command on a copy that has the library's name, which `codesign` puts into the signature.
    pub(crate) fn sign(&self, repaired: &mut Repaired) -> Result<()> {
        let library = &repaired.library;
        let scratch = Scratch::new()?;
        let path = scratch.path().join(file_name(&library.name));
        let mut copy = File::create(&path).context("create", &path)?;
        library.content.each_chunk(|chunk| copy.write_all(chunk).context("write", &path))?;
        drop(copy);

        let outcome = Process::of_manifest(self.program, self.folder).args(self.arguments).arg(&path).run()?;
        // Its arguments are not shown, since any of them may be a password.
        let failed = |how: &str, fix: &str| {
            Finding::error(Code::ToolFailed, format!("`library.sign` failed on {}: {how}", library.name))
                .fix(fix)
                .invalid()
        };
        if !outcome.succeeded() {
            return Err(failed(&outcome.ending(), "correct what it reports above"));
        }
        let in_place = "have it sign, in place, the file that is its last argument";
        let signed =
            Content::open(&path).and_then(|content| library.read_back(content, |new| new.has_names_of(library)));
        let signed = signed.map_err(|_| failed("what it left is not that library", in_place))?;
        if signed.content.digest()? != library.content.digest()? {
            repaired.findings.retain(|finding| finding.code != Code::LostSignature.as_str());
        }
        repaired.library = signed;
        repaired.scratches.push(scratch);
        Ok(())
    }
}
