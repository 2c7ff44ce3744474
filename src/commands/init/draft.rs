//! A manifest that is not written yet, and its text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Serialize;

use super::{bare_name, relative};
use crate::base::error::Result;
use crate::base::finding::{EditAction, ManifestEdit};
use crate::base::logical::file_name;
use crate::base::progress::Progress;
use crate::base::scratch::{self, Scratch};
use crate::base::text::{printable, toml_string};
use crate::format::is_plain_name;
use crate::input::manifest::{MANIFEST_FILE, Manifest, Overrides};
use crate::library::link_name_of;
use crate::plan::{Build, Plan};

const HEADING: &str = "# `sdkpack plan` shows what this ships, and `sdkpack pack` makes and checks the archive.\n";
const TABLES: [&str; 8] = ["package", "input", "bazel", "headers", "library", "consumer", "require", "check"];
const LEFT_OUT_SHOWN: usize = 40;

/// The keys in their order, each with its comment, and with an example to show if it is not set.
const KEYS: [(&str, &str, &str); 19] = [
    ("package.name", "", ""),
    ("package.version", "", ""),
    ("bazel.target", "Bazel builds this, and tells its include dirs, defines and standard.", ""),
    ("bazel.flags", "", ""),
    ("headers.include-dirs", "", ""),
    ("headers.public", "What consumers include, as they write it. Globs work. All that these include ships too.", ""),
    ("headers.keep", "These ship too, but the check does not compile them with the others.", ""),
    ("headers.system", "Headers that consumers have a copy of their own:", r#"["zlib.h"]"#),
    ("library.path", "", ""),
    ("library.link-also", "Consumers link these too.", ""),
    (
        "library.exports",
        "\"headers\" has Bazel link the library to export what the shipped headers reach, and drop the rest.\n\
         Names that are only looked up with dlsym must then be listed in keep-exports.",
        "",
    ),
    ("library.system", "Needed libraries that consumers supply.", ""),
    ("library.symbols", "\"split\" moves the symbols to a debug archive, and \"strip\" drops them.", r#""keep""#),
    ("consumer.std", "What every consumer must compile with.", r#""c++17""#),
    ("consumer.defines", "", r#"["NDEBUG"]"#),
    ("consumer.flags", "", ""),
    ("consumer.pkg-config", "Packages that consumers supply.", ""),
    ("check.flags", "Where the check finds the parts that consumers supply.", ""),
    ("check.programs", "Only running a program shows that it works. Exit 0 passes.", r#"["smoke.cc"]"#),
];

#[derive(Clone, Default)]
pub(super) struct Draft {
    /// Canonical.
    pub root: PathBuf,
    /// By dotted key.
    values: BTreeMap<String, DraftValue>,
    /// The headers that may be public, or none if the user has named them.
    /// The likeliest main header comes first, so that it wins any conflict.
    pub candidates: Vec<HeaderCandidate>,
    /// Headers that looked public, and are not.
    pub left_out: Vec<LeftOut>,
    /// A folder of the tree with a newer C++ runtime than this host's, which the check needs.
    pub runtime_folder: Option<PathBuf>,
}

#[derive(Clone)]
enum DraftValue {
    String(String),
    List(Vec<String>),
}

#[derive(Clone)]
pub(super) struct HeaderCandidate {
    /// As `#include` names it.
    pub name: String,
    /// How much of the library's API it declares.
    pub weight: usize,
    pub is_guarded: bool,
}

#[derive(Clone, Serialize)]
pub(crate) struct LeftOut {
    pub header: String,
    pub reason: String,
}

pub(super) fn package_name(library_file: &str) -> String {
    let link_name = link_name_of(library_file);
    if is_plain_name(link_name) { link_name } else { "sdk" }.to_owned()
}

impl Draft {
    pub(super) fn new(root: &Path, name: &str) -> Self {
        let mut draft = Self { root: root.to_owned(), ..Self::default() };
        draft.set("package.name", name);
        draft
    }

    /// Takes the first of `versions` that can stand in a file name.
    pub(super) fn set_version(&mut self, mut versions: impl Iterator<Item = String>) {
        self.set("package.version", &versions.find(|version| is_plain_name(version)).unwrap_or("0.1.0".to_owned()));
    }

    /// Makes them all public for a start.
    pub(super) fn set_candidates(&mut self, mut candidates: Vec<HeaderCandidate>, package: &str) {
        candidates.sort_by_cached_key(|HeaderCandidate { name, .. }| {
            let stem = file_name(name).split('.').next().unwrap_or_default();
            let depth = name.matches('/').count();
            // By the stem, `a.h` comes before `a-inl.h`.
            (depth, bare_name(stem) != bare_name(package), name.split('.').next().map(str::to_owned))
        });
        if candidates.iter().all(|candidate| candidate.weight == 0) {
            candidates.iter_mut().for_each(|candidate| candidate.weight = 1);
        }
        self.set_list("headers.public", candidates.iter().map(|candidate| candidate.name.clone()).collect());
        self.candidates = candidates;
    }

    pub(super) fn list(&self, key: &str) -> &[String] {
        if let Some(DraftValue::List(items)) = self.values.get(key) { items } else { &[] }
    }

    pub(super) fn set(&mut self, key: &str, text: &str) {
        self.values.insert(key.to_owned(), DraftValue::String(text.to_owned()));
    }

    pub(super) fn set_list(&mut self, key: &str, items: Vec<String>) {
        if items.is_empty() {
            self.values.remove(key);
        } else {
            self.values.insert(key.to_owned(), DraftValue::List(items));
        }
    }

    /// Adds the items that the list lacks.
    pub(super) fn add(&mut self, key: &str, items: impl IntoIterator<Item: Into<String>>) {
        let all = self.list(key).iter().cloned().chain(items.into_iter().map(Into::into));
        self.set_list(key, all.collect::<IndexSet<String>>().into_iter().collect());
    }

    pub(super) fn apply(&mut self, ManifestEdit { action, key, value }: &ManifestEdit) {
        match action {
            EditAction::Add => self.add(key, [value]),
            EditAction::Remove => {
                self.set_list(key, self.list(key).iter().filter(|it| *it != value).cloned().collect())
            }
            EditAction::Set => self.set(key, value),
        }
    }

    /// Writes it into a scratch folder, and gives the file's path.
    pub(super) fn write_into(&self, scratch: &Scratch) -> Result<PathBuf> {
        let path = scratch.path().join(MANIFEST_FILE);
        scratch::write(&path, self.text(scratch.path()))?;
        Ok(path)
    }

    pub(super) fn with_plan<T>(&self, progress: &dyn Progress, view: impl FnOnce(&Plan<'_>) -> Result<T>) -> Result<T> {
        let scratch = Scratch::new()?;
        let manifest = Manifest::load(&self.write_into(&scratch)?, &Overrides::default())?;
        // The scratch file's lines would mean nothing to the user.
        let plan = Plan::new(&manifest, &Build::Run, progress).map_err(|error| {
            error.map_findings(|findings| findings.into_iter().map(|finding| finding.at(None)).collect())
        })?;
        view(&plan)
    }

    /// For a manifest in `folder`, which is canonical.
    pub(super) fn text(&self, folder: &Path) -> String {
        let mut placed = self.clone();
        placed.set("input.root", &relative(folder, &self.root));
        placed.add("check.flags", self.runtime_folder.iter().map(|runtime| format!("-L{}", relative(folder, runtime))));
        TABLES.iter().fold(HEADING.to_owned(), |text, table| match placed.table(table) {
            lines if lines.is_empty() => text,
            lines => format!("{text}\n[{table}]\n{lines}"),
        })
    }

    fn table(&self, table: &str) -> String {
        let others = self.values.keys().filter(|key| KEYS.iter().all(|(known, ..)| known != key));
        let mut text = String::new();
        for (key, comment, example) in KEYS.into_iter().chain(others.map(|key| (key.as_str(), "", ""))) {
            let Some(name) = key.strip_prefix(table).and_then(|rest| rest.strip_prefix('.')) else { continue };
            let line = match self.values.get(key) {
                Some(value) => format!("{name} = {}\n", value.text()),
                None if example.is_empty() => continue,
                None => format!("# {name} = {example}\n"),
            };
            text.extend(comment.lines().map(|line| format!("# {line}\n")));
            text += &line;
            if key == "headers.public" {
                text += &self.left_out_comments();
            }
        }
        text
    }

    fn left_out_comments(&self) -> String {
        let comment =
            |LeftOut { header, reason }: &LeftOut| printable(&format!("# Left out: {header} {reason}")) + "\n";
        let shown: String = self.left_out.iter().take(LEFT_OUT_SHOWN).map(comment).collect();
        match self.left_out.len().saturating_sub(LEFT_OUT_SHOWN) {
            0 => shown,
            more => format!("{shown}# Left out: {more} more\n"),
        }
    }
}

impl DraftValue {
    /// A short list stays on the key's line, and in a long one each item gets its own.
    fn text(&self) -> String {
        let items: Vec<String> = match self {
            Self::String(text) => return toml_string(text),
            Self::List(items) => items.iter().map(|item| toml_string(item)).collect(),
        };
        match items.join(", ") {
            line if items.len() == 1 || line.len() <= 80 => format!("[{line}]"),
            _ => format!("[\n    {},\n]", items.join(",\n    ")),
        }
    }
}
