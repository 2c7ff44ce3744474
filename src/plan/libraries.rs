//! Opens the libraries that the manifest names, and has `library` gather what they need.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::format::{Role, StringAbi, Target};
use crate::input::bazel::TargetInfo;
use crate::input::glob::Pattern;
use crate::input::manifest::Manifest;
use crate::input::tree::Tree;
use crate::library::{Bundle, Library, StringAbiEvidence};

/// The main library, then the plug-ins.
pub(super) struct Named(Vec<(PathBuf, Library)>);

impl Named {
    pub(super) fn main_path(&self) -> &Path {
        &self.0[0].0
    }

    pub(super) fn target(&self) -> Target {
        self.0[0].1.facts.target()
    }
}

pub(super) fn open(manifest: &Manifest, root: &Path, bazel: Option<&TargetInfo>) -> Result<Named> {
    let open = |key: &str, spelled: &str| {
        let path = bazel.map_or_else(|| root.join(spelled), |bazel| bazel.real_path(spelled));
        if !path.exists() && bazel.is_some_and(|bazel| bazel.library == spelled) {
            return Err(Error::usage(format!("Bazel has not built {spelled}"), "run this without --no-build"));
        }
        if !path.is_file() {
            let problem = if path.is_symlink() && !path.exists() {
                "is a link to nothing"
            } else if path.exists() {
                "is not a file"
            } else {
                "does not exist"
            };
            return Err(manifest.bad_path(key, spelled, problem, root));
        }
        // bazel-bin moves on with the next build, and what `link` makes must not.
        let fixed = path
            .parent()
            .and_then(|folder| folder.canonicalize().ok())
            .zip(path.file_name())
            .map(|(folder, name)| folder.join(name));
        let library =
            Library::open(&path, spelled).map_err(|error| error.at(manifest.source.place_of(key, spelled)))?;
        Ok((fixed.unwrap_or(path), library))
    };
    let main = manifest.library.path.as_deref().or(bazel.map(|bazel| bazel.library.as_str())).unwrap_or_default();
    let plugins = manifest.library.also.iter().map(|plugin| open("library.also", plugin));
    let libraries: Vec<(PathBuf, Library)> =
        std::iter::once(open("library.path", main)).chain(plugins).collect::<Result<_>>()?;

    Ok(Named(libraries))
}

pub(super) fn gather(named: Named, manifest: &Manifest, tree: &Tree) -> Result<(Bundle, Option<StringAbi>)> {
    let system = Pattern::all(&manifest.library.system);
    let bundle = Bundle::gather(named.0, manifest.library.link_name.as_deref(), &system, tree)?;
    let linked = bundle.members.iter().filter(|member| member.role != Role::Plugin);
    let string_abi =
        linked.map(|member| StringAbiEvidence::of(&member.library)).find_map(Result::transpose).transpose()?;
    Ok((bundle, string_abi))
}
