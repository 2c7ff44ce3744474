//! What Bazel says of a target.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::error::{Error, IoContext, Result};
use crate::input::tree::{Layout, repo_of_exec_path};

/// A `CcInfo.compilation_context`, with paths as spelled from the execroot.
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

#[derive(Clone, Debug, Default)]
pub(crate) struct TargetInfo {
    pub label: String,
    pub layout: Layout,
    /// This and the other paths are spelled from the execroot.
    pub library: String,
    pub headers: Vec<String>,
    /// The public headers of the target's direct dependencies.
    pub direct_headers: Vec<String>,
    /// All that is compiled for it.
    pub sources: Vec<String>,
    pub defines: Vec<String>,
    pub std: Option<String>,
    /// Whether the `sdkpack` rule told this, in an action that may depend on nothing but its inputs.
    pub in_action: bool,
    /// The targets to ask for generated headers, where the library itself has none to give.
    pub(super) header_targets: Vec<String>,
    pub(super) is_bazel_6: bool,
    pub quote_includes: Vec<String>,
    pub includes: Vec<String>,
}

/// What is common to a query's answer and a rule's parameters.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Answers {
    pub label: String,
    pub library: String,
    pub contexts: Vec<Context>,
    /// The arguments of compile actions.
    pub commands: Vec<Vec<String>>,
}

fn source_of(command: &[String]) -> Option<&String> {
    command.get(command.iter().rposition(|argument| argument == "-c")? + 1)
}

/// The library's own C++ decides on flags. Third parties' and C sources count only where there is none.
fn keep_deciding(commands: &mut Vec<Vec<String>>, library: &str) {
    let is_cpp = |source: &str| !matches!(source.rsplit('.').next(), Some("c" | "s" | "S"));
    let rank = |command: &[String]| {
        source_of(command).map(|source| (is_cpp(source), repo_of_exec_path(source) == repo_of_exec_path(library)))
    };
    let best = commands.iter().map(|command| rank(command)).max().flatten();
    commands.retain(|command| rank(command) == best);
}

/// What most of the commands say, where the last argument of each counts.
fn majority<'a>(commands: &'a [Vec<String>], read: impl Fn(&'a str) -> Option<&'a str>) -> Option<&'a str> {
    let mut votes: BTreeMap<Option<&str>, usize> = BTreeMap::new();
    commands
        .iter()
        .for_each(|command| *votes.entry(command.iter().rev().find_map(|argument| read(argument))).or_default() += 1);
    votes.into_iter().max_by_key(|(_, count)| *count)?.0
}

impl TargetInfo {
    pub(super) fn new(mut answers: Answers, root: &Path, execroot: &Path, external: &Path) -> Self {
        let sources: Vec<String> = answers.commands.iter().filter_map(|command| source_of(command)).cloned().collect();
        keep_deciding(&mut answers.commands, &answers.library);
        let merged = |field: fn(&Context) -> &Vec<String>| {
            let mut seen = BTreeSet::new();
            answers.contexts.iter().flat_map(field).filter(|item| seen.insert(*item)).cloned().collect::<Vec<_>>()
        };
        let (headers, mut defines) = (merged(|c| &c.headers), merged(|c| &c.defines));
        // These two change the layout of types, but `CcInfo.defines` lacks them.
        let abi = majority(&answers.commands, |argument| {
            argument.strip_prefix("-D").filter(|define| define.starts_with("_GLIBCXX_USE_CXX11_ABI="))
        });
        let ndebug = majority(&answers.commands, |argument| {
            ["-DNDEBUG", "-DNDEBUG=1", "-UNDEBUG"].contains(&argument).then_some(argument)
        });
        defines
            .extend(ndebug.and_then(|argument| argument.strip_prefix("-D")).into_iter().chain(abi).map(str::to_owned));
        let repos = headers.iter().chain(&sources).chain([&answers.library]).filter_map(|path| repo_of_exec_path(path));
        Self {
            layout: Layout::told(root, execroot, external, repos.map(str::to_owned)),
            std: majority(&answers.commands, |argument| {
                argument.strip_prefix("-std=").or(argument.strip_prefix("--std="))
            })
            .map(str::to_owned),
            direct_headers: merged(|c| &c.direct_headers),
            quote_includes: merged(|c| &c.quote_includes),
            includes: merged(|c| &c.includes),
            headers,
            defines,
            header_targets: Vec::new(),
            label: answers.label,
            library: answers.library,
            sources,
            in_action: false,
            is_bazel_6: false,
        }
    }

    /// The real path for one in the manifest. `bazel-bin` means the library's configuration, whatever was built last.
    pub(crate) fn real_path(&self, spelled: &str) -> PathBuf {
        let config = self.library.split_once("/bin/").map(|(before, _)| crate::base::logical::file_name(before));
        match spelled.strip_prefix("bazel-bin/").zip(config) {
            Some((rest, config)) => self.layout.real(&format!("bazel-out/{config}/bin/{rest}")),
            None => self.layout.real(spelled),
        }
    }
}

/// Reads what the `sdkpack` rule wrote. Its action runs in the execroot, which is `root`.
pub(crate) fn read_params(path: &Path, root: &Path) -> Result<TargetInfo> {
    let answers: Answers = serde_json::from_slice(&std::fs::read(path).context("read", path)?).map_err(|error| {
        Error::usage(
            format!("{} is not what the sdkpack rule writes: {error}", path.display()),
            "use a rule and a command of the same version",
        )
    })?;
    let is_sibling_layout =
        answers.contexts.iter().flat_map(|context| &context.headers).any(|header| header.starts_with("../"));
    let external = root.join(if is_sibling_layout { ".." } else { "external" });
    Ok(TargetInfo { in_action: true, ..TargetInfo::new(answers, root, root, &external) })
}
