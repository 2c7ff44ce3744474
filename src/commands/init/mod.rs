//! Writes a first manifest, from a Bazel label or from a library in a tree.
//!
//! Both ways end in a [`Draft`]. For a label, Bazel knows the headers. For a plain tree, `guess` picks them by their
//! paths, and `trial` plans and compiles that guess, so that what is written is known to work.

mod draft;
mod from_label;
mod from_library;
mod guess;
mod trial;

use std::io::Write;
use std::path::{Path, PathBuf};

use self::draft::Draft;
use crate::base::error::{Error, IoContext, Result};
use crate::base::logical;
use crate::base::progress::Progress;

pub(crate) struct Init {
    /// A label or a path. Without one, the tree's main shared library.
    pub subject: Option<String>,
    pub root: PathBuf,
    pub manifest: PathBuf,
    /// The public headers, if the user names them.
    pub public: Vec<String>,
}

impl Init {
    pub(crate) fn run(&self, progress: &dyn Progress) -> Result<()> {
        if self.manifest.symlink_metadata().is_ok() {
            let message = format!("{} exists already", self.manifest.display());
            return Err(Error::usage(message, "remove it, or name another file with --manifest"));
        }
        let root = self.root.canonicalize().context("find", &self.root)?;
        let manifest = std::path::absolute(&self.manifest).context("find", &self.manifest)?;
        let folder = manifest.parent().unwrap_or(&root).canonicalize().context("write", &self.manifest)?;

        let text = self.draft(&root, progress)?.text(&relative(&folder, &root));
        let mut file = std::fs::File::create_new(&self.manifest).context("write", &self.manifest)?;
        file.write_all(text.as_bytes()).context("write", &self.manifest)
    }

    fn draft(&self, root: &Path, progress: &dyn Progress) -> Result<Draft> {
        let library = match self.subject.as_deref() {
            Some(label) if is_label(label) => return from_label::draft(label, root, &self.public, progress),
            Some(path) => std::path::absolute(path).context("find", path)?,
            None => from_library::main_library(root)?,
        };
        from_library::draft(&library, root, &self.public, progress)
    }
}

fn is_label(subject: &str) -> bool {
    let looks_like_one = subject.contains(':') || subject.starts_with("//") || subject.starts_with('@');
    looks_like_one && !Path::new(subject).exists()
}

fn no_public_header(subject: &str) -> Error {
    Error::usage(format!("no public header was found for {subject}"), "name them with --public, as #include does")
}

/// `path` as seen from `folder`. Both are absolute.
fn relative(folder: &Path, path: &Path) -> String {
    let from_top = |path: &Path| path.to_string_lossy().trim_start_matches('/').to_owned();
    let relative = logical::relative(&from_top(folder), &from_top(path));
    logical::shown(relative.trim_end_matches('/')).to_owned()
}
