//! A draft for a Bazel target. Bazel is only asked, and builds nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::draft::{self, Draft, LibrarySource};
use super::guess::is_header;
use super::no_public_header;
use crate::base::error::Result;
use crate::base::logical::{self, file_name};
use crate::base::progress::Progress;
use crate::headers::SearchDir;
use crate::input::bazel::{Bazel, TargetInfo, TargetKind};
use crate::input::origin::Origin;
use crate::input::tree::repo_folder;

pub(super) fn draft(label: &str, root: &Path, named: &[String], progress: &dyn Progress) -> Result<Draft> {
    let flags = ["-c", "opt"].map(str::to_owned);
    let info = Bazel::find(root, &flags, progress)?.describe(&[label.to_owned()])?;
    let library = info.layout.logical(&info.library).unwrap_or_default();
    let repository = repo_folder(&library);
    let public = if named.is_empty() { public_headers(&info, repository) } else { named.to_vec() };
    if public.is_empty() {
        return Err(no_public_header(label));
    }
    let name = draft::package_name(file_name(&library));
    let module = Origin::of_bazel_module(&info.layout.real(repository.unwrap_or_default()));
    let headers: Vec<PathBuf> = info.direct_headers.iter().map(|header| info.layout.real(header)).collect();
    // The author of a cc_shared_library has said already what it holds and exports.
    let is_fitted = matches!(info.kind, TargetKind::Library | TargetKind::Binary);
    Ok(Draft {
        version: draft::stated_version(module.as_ref(), &name, &headers),
        name,
        licenses: Vec::new(),
        library: LibrarySource::Bazel { target: label.to_owned(), is_fitted },
        public,
        left_out: Vec::new(),
        system_headers: Vec::new(),
        std: None,
    })
}

/// The target's direct headers in its own repository, by their shortest names.
fn public_headers(info: &TargetInfo, repository: Option<&str>) -> Vec<String> {
    let headers = info.direct_headers.iter().filter(|path| is_header(path));
    let mut paths: Vec<String> = headers.filter_map(|path| info.layout.logical(path)).collect();
    if paths.iter().any(|path| repo_folder(path) == repository) {
        paths.retain(|path| repo_folder(path) == repository);
    }
    // With `strip_include_prefix`, Bazel lists both a header and the link that gives it its public name.
    let is_link = |path: &str| path.contains("_virtual_includes/");
    let linked: BTreeSet<&str> = paths.iter().filter(|path| is_link(path)).map(|path| file_name(path)).collect();
    let dirs: Vec<String> = SearchDir::all_of(info).map(|dir| dir.folder).collect();
    let mut names = BTreeSet::new();
    for path in paths.iter().filter(|path| is_link(path) || !linked.contains(file_name(path))) {
        let spellings = dirs.iter().filter_map(|dir| logical::below(path, dir));
        if let Some(shortest) = spellings.min_by_key(|name| name.len()) {
            names.insert(shortest.to_owned());
        }
    }
    names.into_iter().collect()
}
