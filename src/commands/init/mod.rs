//! Writes a first manifest, from a Bazel label or from a library in a tree.

mod guess;

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, IoContext, Result};
use crate::base::logical::{self, file_name};
use crate::base::progress::Progress;
use crate::base::text::toml_string;
use crate::format::{is_plain_name, is_shared_library_name};
use crate::input::bazel::Bazel;
use crate::input::tree::{Layout, Tree};
use crate::library::{Bundle, Library, is_base_system, link_name_of};

pub(crate) struct Init {
    /// A label or a path. Without one, the tree's only shared library.
    pub subject: Option<String>,
    pub root: PathBuf,
    pub manifest: PathBuf,
    pub public: Vec<String>,
}

/// The parts of a manifest that depend on where the library comes from.
struct Draft {
    library_file: String,
    source: String,
    library: String,
    public: Vec<String>,
    std: Option<&'static str>,
}

fn list(items: &[String]) -> String {
    match items {
        [only] => format!("[{}]", toml_string(only)),
        _ => format!("[\n{}]", items.iter().map(|item| format!("    {},\n", toml_string(item))).collect::<String>()),
    }
}

/// `path` as seen from `folder`. Both are absolute.
fn relative(folder: &Path, path: &Path) -> String {
    let inner = |path: &Path| path.to_string_lossy().trim_start_matches('/').to_owned();
    logical::shown(logical::relative(&inner(folder), &inner(path)).trim_end_matches('/')).to_owned()
}

impl Init {
    pub(crate) fn run(&self, progress: &dyn Progress) -> Result<()> {
        let exists = || {
            Error::usage(
                format!("{} exists already", self.manifest.display()),
                "remove it, or name another file with --manifest",
            )
        };
        if self.manifest.symlink_metadata().is_ok() {
            return Err(exists());
        }
        let root = self.root.canonicalize().context("find", &self.root)?;
        let manifest = std::path::absolute(&self.manifest).context("find", &self.manifest)?;
        let folder = manifest.parent().unwrap_or(&root).canonicalize().context("write", &self.manifest)?;
        let mut draft = match self.subject.as_deref() {
            Some(label)
                if !Path::new(label).exists()
                    && (label.contains(':') || label.starts_with("//") || label.starts_with('@')) =>
            {
                from_label(label, &root, progress)?
            }
            Some(library) => from_library(&std::path::absolute(library).context("find", library)?, &root)?,
            None => from_library(&only_library(&root)?, &root)?,
        };
        if !self.public.is_empty() {
            draft.public = self.public.clone();
        }
        if draft.public.is_empty() {
            return Err(Error::usage(
                format!("no public header was found for {}", draft.library_file),
                "name them with --public, as #include does",
            ));
        }
        let mut file = std::fs::File::create_new(&self.manifest)
            .map_err(|error| {
                if error.kind() == std::io::ErrorKind::AlreadyExists { std::io::Error::other(exists()) } else { error }
            })
            .context("write", &self.manifest)?;
        file.write_all(draft.text(&relative(&folder, &root)).as_bytes()).context("write", &self.manifest)
    }
}

impl Draft {
    fn text(&self, root: &str) -> String {
        let name = Some(link_name_of(&self.library_file)).filter(|name| is_plain_name(name)).unwrap_or("sdk");
        let std = self.std.map_or_else(|| "# std = \"c++17\"".to_owned(), |std| format!("std = \"{std}\""));
        let (root, public, Self { source, library, .. }) = (toml_string(root), list(&self.public), self);
        format!(
            r#"# `sdkpack plan` shows what this ships, and `sdkpack pack` makes and checks the archive.

[package]
name = "{name}"
version = "0.1.0"

[input]
root = {root}
{source}
[headers]
# What consumers include, as they write it. Globs work. All that these include ships too.
public = {public}
# Headers that consumers have a copy of their own:
# system = ["zlib.h"]

[library]
{library}# "split" moves the symbols to a debug archive, and "strip" drops them.
symbols = "keep"

[consumer]
# What every consumer must compile with.
{std}
# defines = ["NDEBUG"]

[check]
# Only running a program shows that it works. Exit 0 passes.
# programs = ["smoke.cc"]
"#
        )
    }
}

fn from_label(label: &str, root: &Path, progress: &dyn Progress) -> Result<Draft> {
    let flags = ["-c", "opt"].map(str::to_owned);
    let info = Bazel::find(root, &flags, progress)?.describe(label)?;
    let source = format!(
        "\n[bazel]\n# Bazel builds this, and tells its include dirs, defines and standard.\ntarget = {}\nflags = [\"-c\", \"opt\"]\n",
        toml_string(label)
    );
    Ok(Draft {
        library_file: file_name(&info.library).to_owned(),
        source,
        library: String::new(),
        public: guess::direct_headers(&info),
        std: None,
    })
}

fn only_library(root: &Path) -> Result<PathBuf> {
    let tree = Tree::walk(Layout::discover(root, root)?, &[], &[])?;
    let libraries = tree
        .files()
        .iter()
        .filter(|file| is_shared_library_name(&file.path) && !file.path.contains("_solib_") && !file.real.is_symlink());
    match &libraries.collect::<Vec<_>>()[..] {
        [only] => Ok(if only.generated && root.join("bazel-bin").join(&only.path).exists() {
            root.join("bazel-bin").join(&only.path)
        } else {
            only.real.clone()
        }),
        others => {
            let finding = crate::base::finding::Finding::error(
                crate::base::finding::Code::Usage,
                format!("{} has {} shared libraries", root.display(), others.len()),
            );
            Err(finding
                .some_notes(others.iter().map(|file| file.path.clone()))
                .fix("name one, or a Bazel label such as //lib:libfoo.so")
                .invalid())
        }
    }
}

fn from_library(path: &Path, root: &Path) -> Result<Draft> {
    let library = Library::open(path, &path.display().to_string())?;
    let is_cpp = library.facts.needed.iter().any(|needed| needed.contains("c++"));
    let tree = Tree::walk(Layout::discover(root, path)?, &[], &[])?;
    let bundle = Bundle::gather(vec![(path.to_owned(), library)], None, &[], &tree)?;
    let needs = bundle
        .members
        .iter()
        .flat_map(|member| member.library.facts.needed.iter().filter(|needed| !member.needs.contains_key(*needed)));
    let system: Vec<String> =
        needs.filter(|needed| !is_base_system(needed)).map(|needed| file_name(needed).to_owned()).collect();
    let mut library = format!("path = {}\n", toml_string(&relative(root, path)));
    if !system.is_empty() {
        library += &format!("# Needed, but not in the tree, so consumers supply them.\nsystem = {}\n", list(&system));
    }
    let headers = guess::likely_public(&tree);
    let is_c = !is_cpp && headers.iter().all(|(name, file)| name.ends_with(".h") && !guess::looks_like_cpp(&file.real));
    Ok(Draft {
        library_file: bundle.members[0].file.clone(),
        source: String::new(),
        library,
        public: headers.into_keys().collect(),
        std: is_c.then_some("gnu11"),
    })
}
