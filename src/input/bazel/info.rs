//! What Bazel says of a target, whether a query or the rule brought the answer.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::ToolchainSource;
use super::compile::{CompileFlags, source_of, with_files_read};
use crate::base::logical::file_name;
use crate::format::is_shared_library_name;
use crate::input::tree::{Layout, repo_of_exec_path};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TargetKind {
    /// A `cc_library`, or a rule like it. It has no shared library until sdkpack has one linked.
    Library,
    /// A `cc_binary` with `linkshared`, or a rule like it.
    #[default]
    Binary,
    /// A `cc_shared_library`.
    SharedLibrary,
}

/// All paths are spelled from the execroot.
#[derive(Clone, Debug, Default)]
pub(crate) struct TargetInfo {
    /// For messages. Several labels have a space between them.
    pub label: String,
    pub kind: TargetKind,
    pub layout: Layout,
    /// The shared library.
    pub library: String,
    /// The objects and archives that sdkpack has it linked from, if it does.
    pub linked_from: Vec<String>,
    /// The further shared libraries that the targets give their dependents.
    pub other_libraries: Vec<String>,
    pub headers: Vec<String>,
    /// The `hdrs` and `textual_hdrs` of the target, of what it wraps, or of its direct dependencies.
    pub direct_headers: Vec<String>,
    pub quote_includes: Vec<String>,
    pub includes: Vec<String>,
    /// All that is compiled for it.
    pub sources: Vec<String>,
    /// What it and its dependencies list in `data`.
    pub data: Vec<String>,
    /// The macros that its dependents must define.
    pub defines: Vec<String>,
    pub std: Option<String>,
    pub compiled_with: CompileFlags,
    /// Whether the `sdkpack` rule told this, in an action that may depend on nothing but its inputs.
    pub in_action: bool,
    /// `None` where nothing will be checked.
    pub toolchain: Option<ToolchainSource>,
    pub(super) execroot: PathBuf,
    /// The rule's copies of other repositories' licences and `MODULE.bazel` files.
    copies: Option<Layout>,
    /// The target, or the group that stands for it.
    pub(super) label_to_build: String,
    /// Where the aspect of `link` puts its outputs.
    pub(super) link_folder: String,
    /// The targets to ask for generated headers, where the library itself has none to give.
    pub(super) header_targets: Vec<String>,
    /// `None` in an action, and for a Bazel that was built from source.
    pub(super) major_version: Option<u32>,
}

/// What is common to a query's answer and the rule's parameters.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Answers {
    pub label: String,
    pub kind: TargetKind,
    pub library: String,
    pub contexts: Vec<Context>,
    /// The arguments of compile actions.
    pub commands: Vec<Vec<String>>,
    pub runfiles: Vec<String>,
}

/// A `CcInfo.compilation_context`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Context {
    pub headers: Vec<String>,
    pub direct_headers: Vec<String>,
    pub quote_includes: Vec<String>,
    /// In the order of the compiler's search: `-I`, then `-isystem`.
    pub includes: Vec<String>,
    pub defines: Vec<String>,
}

/// Where Bazel's paths lead.
pub(super) struct BazelFolders {
    pub workspace: PathBuf,
    pub execroot: PathBuf,
    /// Holds a folder for each other repository.
    pub external: PathBuf,
    /// Holds the rule's copies of files that an action cannot see, in a folder for each other repository.
    pub copies: Option<PathBuf>,
}

impl Answers {
    /// One list of every context, in order and without repeats.
    fn merged(&self, list: fn(&Context) -> &Vec<String>) -> Vec<String> {
        let mut seen = BTreeSet::new();
        self.contexts.iter().flat_map(list).filter(|item| seen.insert(*item)).cloned().collect()
    }

    /// The runfiles, without the shared libraries that are there for the loader.
    fn data(&self) -> Vec<String> {
        let (links, files): (Vec<&String>, Vec<&String>) =
            self.runfiles.iter().partition(|path| path.contains("/_solib_"));
        let mut data = BTreeSet::new();
        for file in files {
            let is_linked = is_shared_library_name(file) && links.iter().any(|link| is_link_to(link, file));
            if !is_linked && *file != self.library {
                data.insert(file.clone());
            }
        }
        data.into_iter().collect()
    }
}

/// Whether a link under `_solib_` stands for `library`. Its name is the same, or the whole path in mangled form.
fn is_link_to(link: &str, library: &str) -> bool {
    let name = file_name(library);
    file_name(link) == name || link.ends_with(&format!("_S{}", name.replace('_', "_U")))
}

impl TargetInfo {
    pub(super) fn new(answers: Answers, folders: &BazelFolders) -> Self {
        let headers = answers.merged(|context| &context.headers);
        let sources: Vec<String> = answers.commands.iter().filter_map(|command| source_of(command)).cloned().collect();
        let data = answers.data();
        let defines = answers.merged(|context| &context.defines);

        let paths = headers.iter().chain(&sources).chain(&data).chain([&answers.library]);
        let repos: BTreeSet<String> = paths.filter_map(|path| repo_of_exec_path(path)).map(str::to_owned).collect();
        let layout_over =
            |external: &Path| Layout::told(&folders.workspace, &folders.execroot, external, repos.clone());
        let layout = layout_over(&folders.external);
        let commands = answers.commands.iter().map(|command| with_files_read(command, &|file| layout.real(file)));
        let compiled_with = CompileFlags::of(&Vec::from_iter(commands), &answers.library);
        let copies = folders.copies.as_deref().map(layout_over);
        Self {
            direct_headers: answers.merged(|context| &context.direct_headers),
            quote_includes: answers.merged(|context| &context.quote_includes),
            includes: answers.merged(|context| &context.includes),
            std: compiled_with.std.clone(),
            label_to_build: answers.label.clone(),
            label: answers.label,
            kind: answers.kind,
            library: answers.library,
            layout,
            headers,
            sources,
            data,
            defines,
            compiled_with,
            copies,
            execroot: folders.execroot.clone(),
            ..Self::default()
        }
    }

    /// The real path for one in the manifest. `bazel-bin` means the library's configuration, whatever was built last.
    pub(crate) fn real_path(&self, spelled: &str) -> PathBuf {
        match (spelled.strip_prefix("bazel-bin/"), self.configuration()) {
            (Some(rest), Some(configuration)) => self.layout.real(&format!("bazel-out/{configuration}/bin/{rest}")),
            _ => self.layout.real(spelled),
        }
    }

    /// Such as `k8-opt`.
    fn configuration(&self) -> Option<&str> {
        let (before_bin, _) = self.library.split_once("/bin/")?;
        Some(file_name(before_bin))
    }

    /// Where the rule has put its copies of the licences in a logical folder.
    pub(crate) fn copied_folder(&self, folder: &str) -> Option<PathBuf> {
        self.copies.as_ref().map(|copies| copies.real(folder))
    }
}
