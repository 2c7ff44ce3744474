//! Opens the libraries that the manifest names, and has `library` gather what they need.

use std::path::{Path, PathBuf};

use super::input::exclusions;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, file_name};
use crate::format::{Role, StringAbi, Target, is_shared_library_name};
use crate::input::bazel::TargetInfo;
use crate::input::glob::{Pattern, is_glob};
use crate::input::manifest::Manifest;
use crate::input::tree::{Tree, excluded};
use crate::library::{Bundle, Library, Root, Rules, StringAbiEvidence};

/// The main library, then those of `library.link-also`, then the plug-ins.
pub(super) struct Named(Vec<Root>);

impl Named {
    pub(super) fn main_path(&self) -> &Path {
        &self.0[0].path
    }

    pub(super) fn target(&self) -> Target {
        self.0[0].library.facts.target()
    }
}

pub(super) fn open(manifest: &Manifest, root: &Path, bazel: Option<&TargetInfo>) -> Result<Named> {
    let opener = Opener { manifest, root, bazel };
    let main = manifest.library.path.as_deref().or(bazel.map(|bazel| bazel.library.as_str())).unwrap_or_default();
    let mut roots = vec![opener.open_main(main)?];
    for entry in &manifest.library.link_also {
        roots.extend(opener.open_entry(entry, Role::Needed)?);
    }
    for entry in &manifest.library.also {
        roots.extend(opener.open_entry(entry, Role::Plugin)?);
    }
    Ok(Named(roots))
}

pub(super) fn gather(named: Named, manifest: &Manifest, tree: &Tree) -> Result<(Bundle, Option<StringAbi>)> {
    let bundle = with_rules(manifest, |rules| Bundle::new(named.0, rules, tree))?;
    let string_abi = string_abi(&bundle)?;
    Ok((bundle, string_abi))
}

/// What is wrong with the choice of libraries. Only the tree can tell this, so the audit cannot.
pub(super) fn findings(bundle: &Bundle, manifest: &Manifest, tree: &Tree) -> Result<Vec<Finding>> {
    with_rules(manifest, |rules| bundle.unshipped_plugins(rules, tree))
}

fn with_rules<T>(manifest: &Manifest, work: impl FnOnce(Rules<'_>) -> T) -> T {
    let system = Pattern::all(&manifest.library.system);
    work(Rules { link_name: manifest.library.link_name.as_deref(), system: &system, exclude: &exclusions(manifest) })
}

/// That of the first linked library that shows one.
fn string_abi(bundle: &Bundle) -> Result<Option<StringAbi>> {
    for member in bundle.members.iter().filter(|member| member.role != Role::Plugin) {
        if let Some(string_abi) = StringAbiEvidence::of(&member.library)? {
            return Ok(Some(string_abi));
        }
    }
    Ok(None)
}

/// The manifest's key for the libraries of a role.
fn key_of(role: Role) -> &'static str {
    match role {
        Role::Main => "library.path",
        Role::Needed => "library.link-also",
        Role::Plugin => "library.also",
    }
}

struct Opener<'a> {
    manifest: &'a Manifest,
    root: &'a Path,
    bazel: Option<&'a TargetInfo>,
}

impl Opener<'_> {
    fn real_path(&self, spelled: &str) -> PathBuf {
        self.bazel.map_or_else(|| self.root.join(spelled), |bazel| bazel.real_path(spelled))
    }

    /// A glob may match several names of the main library, but no other library.
    fn open_main(&self, entry: &str) -> Result<Root> {
        let mut matches = self.open_entry(entry, Role::Main)?;
        let main = matches.remove(0);
        for other in &matches {
            if other.library.content.digest()? != main.library.content.digest()? {
                let message = format!("`library.path` is \"{entry}\", which matches libraries that differ");
                let finding = Finding::error(Code::BadManifest, message)
                    .at(self.manifest.source.place_of("library.path", entry))
                    .some_notes([&main, other].map(|root| root.library.name.clone()))
                    .fix("name one of them, and put the others into `library.link-also`");
                return Err(finding.invalid());
            }
        }
        Ok(main)
    }

    /// The libraries of one path or glob, of which there is at least one.
    fn open_entry(&self, entry: &str, role: Role) -> Result<Vec<Root>> {
        let path = self.real_path(entry);
        if path.is_file() {
            return Ok(vec![self.open_file(entry, entry, &path, role)?]);
        }
        if !is_glob(entry) {
            return Err(self.missing(entry, &path, role));
        }
        let mut roots = Vec::new();
        for (spelled, path) in self.files_matching(entry) {
            match self.open_file(entry, &spelled, &path, role) {
                Ok(root) => roots.push(root),
                Err(damaged) if is_shared_library_name(&spelled) && Library::has_known_format(&path) => {
                    return Err(damaged);
                }
                // Beside a library lie its linker script, its debug file and Bazel's .params.
                Err(_) => log::debug!("{spelled} matches {entry}, but is no shared library"),
            }
        }
        if roots.is_empty() {
            return Err(self.manifest.bad_path(key_of(role), entry, "matches no shared library", self.root));
        }
        // Of several names for one library, the first one ships. A plug-in is opened by the shortest, which sorts first.
        if role != Role::Plugin {
            roots.sort_by_key(|root| !is_called_by_its_soname(root));
        }
        Ok(roots)
    }

    /// As spelled from the root, and as real paths.
    fn files_matching(&self, glob: &str) -> Vec<(String, PathBuf)> {
        let pattern = Pattern::new(glob);
        let folder = pattern.fixed_folder();
        let below_folder = pattern.below_fixed_folder();
        let exclude = exclusions(self.manifest);
        let mut files = Vec::new();
        for (rest, path) in below_folder.files_in(&self.real_path(&logical::concat(folder, "."))) {
            let spelled = logical::concat(folder, &rest);
            if excluded(&exclude, &[&spelled]).is_none() {
                files.push((spelled, path));
            }
        }
        files
    }

    fn open_file(&self, entry: &str, spelled: &str, path: &Path, role: Role) -> Result<Root> {
        let place = || self.manifest.source.place_of(key_of(role), entry);
        let library = Library::open(path, spelled).map_err(|error| error.at(place()))?;
        // bazel-bin moves on with the next build, and what `link` makes must not.
        let real_folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        let path = match real_folder.zip(path.file_name()) {
            Some((folder, name)) => folder.join(name),
            None => path.to_owned(),
        };
        Ok(Root { path, library, role })
    }

    fn missing(&self, entry: &str, path: &Path, role: Role) -> Error {
        if !path.exists() && self.bazel.is_some_and(|bazel| bazel.library == entry) {
            return Error::usage(format!("Bazel has not built {entry}"), "run this without --no-build");
        }
        let problem = if path.exists() {
            "is not a file"
        } else if path.is_symlink() {
            "is a link to nothing"
        } else {
            "does not exist"
        };
        self.manifest.bad_path(key_of(role), entry, problem, self.root)
    }
}

fn is_called_by_its_soname(Root { library, .. }: &Root) -> bool {
    library.facts.soname.as_ref().is_some_and(|soname| file_name(soname) == file_name(&library.name))
}
