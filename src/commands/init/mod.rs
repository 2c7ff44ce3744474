//! Writes a first manifest, from Bazel labels or from libraries in a tree.
//!
//! 1. `from_label` or `from_library` makes a [`Draft`] of what the project tells its consumers, and a list of headers
//!    that may be public. For a prebuilt library, `usage` reads its pkg-config and CMake files, `package` its package
//!    manager's records, and `installed_headers` asks `include_dirs` how its headers are spelled and `ownership` which
//!    ones are its own.
//! 2. `trial` and `sorting` have the compiler, through `bench`, sort out the headers that consumers cannot include.
//! 3. `rehearsal` packs and checks the draft, and applies the findings' edits until it passes.

mod bench;
mod draft;
mod from_label;
mod from_library;
mod header_file;
mod include_dirs;
mod installed_headers;
mod ownership;
mod package;
mod rehearsal;
mod sorting;
mod trial;
mod unused_defines;
mod usage;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::draft::{Draft, LeftOut};
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Finding, Severity};
use crate::base::logical;
use crate::base::progress::Progress;
use crate::format::Verdict;

pub(crate) struct Init {
    /// Labels, or the paths of libraries. Without any, the tree's main shared library.
    pub subjects: Vec<String>,
    pub root: PathBuf,
    pub manifest: PathBuf,
    /// The public headers, if the user names them.
    pub public: Vec<String>,
    pub bazel_flags: Vec<String>,
    /// Whether anything may be built or compiled.
    pub check: bool,
}

#[derive(Serialize)]
pub(crate) struct Initialized {
    #[serde(serialize_with = "crate::base::text::lossy_path")]
    pub path: PathBuf,
    /// How much of the manifest's pack was proved. `None` if it does not pack.
    pub check: Option<Verdict>,
    pub left_out: Vec<LeftOut>,
    /// What a pack of the manifest reports.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

impl Init {
    /// The manifest is written even if it does not pack, since the user can mend what is left.
    pub(crate) fn run(&self, progress: &dyn Progress) -> Result<Initialized> {
        if self.manifest.symlink_metadata().is_ok() {
            let message = format!("{} exists already", self.manifest.display());
            return Err(Error::usage(message, "remove it, or name another file with --manifest"));
        }
        let root = self.root.canonicalize().context("find", &self.root)?;
        let manifest = std::path::absolute(&self.manifest).context("find", &self.manifest)?;
        let folder = manifest.parent().unwrap_or(&root).canonicalize().context("write", &self.manifest)?;

        let is_prebuilt = !self.subjects.iter().any(|subject| is_label(subject));
        let mut draft = self.first_guess(is_prebuilt, &root, progress)?;
        let may_leave_out = (self.check || is_prebuilt) && trial::choose_headers(&mut draft, self.check, progress)?;
        if is_prebuilt {
            package::add_licenses(&mut draft, &folder)?;
        }
        let (check, mut findings) = if self.check {
            rehearsal::mend(&mut draft, may_leave_out, &self.manifest, progress)?
        } else {
            (Some(Verdict::Skipped), Vec::new())
        };
        // The rehearsal may have added libraries.
        if is_prebuilt && !draft.list("library.link-also").is_empty() {
            package::add_licenses(&mut draft, &folder)?;
        }
        findings.retain(|finding| finding.severity != Severity::Allowed);

        let mut file = std::fs::File::create_new(&self.manifest).context("write", &self.manifest)?;
        file.write_all(draft.text(&folder).as_bytes()).context("write", &self.manifest)?;
        Ok(Initialized { path: self.manifest.clone(), check, left_out: draft.left_out, findings })
    }

    fn first_guess(&self, is_prebuilt: bool, root: &Path, progress: &dyn Progress) -> Result<Draft> {
        let mut draft = if !is_prebuilt && self.subjects.iter().all(|subject| is_label(subject)) {
            from_label::draft(&self.subjects, root, &self.bazel_flags, progress)?
        } else if !is_prebuilt {
            return Err(Error::usage("both a label and a library's path are named", "name only labels, or only paths"));
        } else if !self.bazel_flags.is_empty() {
            return Err(Error::usage("--bazel-flag needs a label", "name one, such as //lib:foo"));
        } else {
            progress.step("Reading the tree", None);
            from_library::draft(&self.subjects, root)?
        };
        if !self.public.is_empty() {
            draft.candidates.clear();
            draft.left_out.clear();
            draft.set_list("headers.keep", Vec::new());
            draft.set_list("headers.public", self.public.clone());
        } else if draft.list("headers.public").is_empty() {
            let subject = self.subjects.first().map_or("the library", String::as_str);
            let fix = "name them with --public, as #include does";
            return Err(Error::usage(format!("no public header was found for {subject}"), fix));
        }
        Ok(draft)
    }
}

fn is_label(subject: &str) -> bool {
    let looks_like_one = subject.contains(':') || subject.starts_with("//") || subject.starts_with('@');
    looks_like_one && !Path::new(subject).exists()
}

/// `path` as seen from `folder`. Both are absolute.
fn relative(folder: &Path, path: &Path) -> String {
    let from_top = |path: &Path| path.to_string_lossy().trim_start_matches('/').to_owned();
    let relative = logical::relative(&from_top(folder), &from_top(path));
    logical::shown(relative.trim_end_matches('/')).to_owned()
}

/// A name in the form in which those of a library, a package and a header are compared: `libyaml-cpp` gives `yamlcpp`.
fn bare_name(name: &str) -> String {
    let bare: String = name.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    bare.strip_prefix("lib").filter(|rest| !rest.is_empty()).unwrap_or(&bare).to_owned()
}
