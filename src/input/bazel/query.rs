//! The questions. `cquery` gives the providers, `aquery` the flags that no provider holds, and `info` the folders.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::compile::source_of;
use super::info::{Answers, BazelFolders, Context};
use super::{Bazel, TargetInfo, TargetKind, output_of};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{concat, file_name};
use crate::base::scratch::{self, Scratch};
use crate::format::is_shared_library_name;
use crate::tools::process::Process;

/// A target, as describe.cquery prints it.
#[derive(Deserialize)]
struct Configured {
    label: String,
    package: String,
    name: String,
    files: Vec<String>,
    runfiles: Vec<String>,
    /// Empty if it has no `CcInfo`.
    contexts: Vec<Context>,
    /// Whether it gives its dependents static code to link.
    has_code: bool,
    is_cc_shared_library: bool,
    is_incompatible: bool,
    group: Option<GroupFolders>,
}

/// See `GroupInfo` in group.bzl.
#[derive(Deserialize)]
struct GroupFolders {
    outputs: String,
    folder: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ActionGraph {
    actions: Vec<Action>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Action {
    arguments: Vec<String>,
}

/// What `bazel info` printed: a line of `key: value` for each key.
struct Info(String);

impl Bazel<'_> {
    /// Several targets are described as one library.
    pub(crate) fn describe(&mut self, targets: &[String]) -> Result<TargetInfo> {
        let named = targets.join(" ");
        self.progress.hand_over(&format!("Asking Bazel about {named}"));
        let scratch = Scratch::new()?;
        let format = scratch.path().join("describe.cquery");
        scratch::write(&format, include_str!("describe.cquery"))?;

        self.foresee_group(targets)?;
        let mut found: Vec<Configured> = Vec::new();
        for target in targets {
            let target = self.one_target(target, &format)?;
            if found.iter().all(|other| other.label != target.label) {
                found.push(target);
            }
        }
        let labels: Vec<&str> = found.iter().map(|target| target.label.as_str()).collect();
        let label = labels.join(" ");
        let server = self.info(&label)?;
        let stem = found[0].stem().to_owned();
        let main = match &found[..] {
            [only] if only.library(&stem).is_some() && self.is_plain_rule(only, &format)? => found.remove(0),
            _ => {
                let group = self.declare_group(targets, &labels, server.major_version())?;
                self.one_target(&group, &format)?
            }
        };
        let (kind, library) = main
            .library(&stem)
            .ok_or_else(|| cannot_pack(&named, "is not a shared library, and has no code to link one from"))?;

        let deps = self.direct_deps(&main, &format)?;
        let header_targets = header_targets(&main, &deps);
        let link_folder = main.link_folder(&library);
        let other_libraries =
            main.files.iter().filter(|file| main.group.is_some() && **file != library).cloned().collect();
        let commands = self.compile_commands(&main.label)?;
        let mut answers = Answers { commands, label, kind, library, contexts: main.contexts, runfiles: main.runfiles };
        for dep in deps {
            answers.contexts.extend(dep.contexts);
            answers.runfiles.extend(dep.runfiles);
        }

        let mut info = TargetInfo::new(answers, &server.folders());
        info.label_to_build = main.label;
        info.link_folder = link_folder;
        info.other_libraries = other_libraries;
        info.header_targets = header_targets;
        info.major_version = server.major_version();
        Ok(info)
    }

    fn cquery(&self, expression: &str, format: &Path) -> Process {
        self.command("cquery").args(["--output=starlark", &format!("--starlark:file={}", format.display()), expression])
    }

    fn one_target(&self, target: &str, format: &Path) -> Result<Configured> {
        let cquery = self.cquery(&format!("\"{target}\""), format).show_errors();
        let found = configured(cquery, &format!("find or analyse {target}"))?;
        let [only]: [Configured; 1] = found.try_into().map_err(|_| cannot_pack(target, "is not one target"))?;
        if only.is_incompatible {
            return Err(Error::usage(
                format!("{target} is incompatible with the platform that Bazel builds for"),
                "choose a platform that suits its `target_compatible_with`, in `bazel.flags` or with --bazel-flag",
            ));
        }
        Ok(only)
    }

    /// Whether it is of one of the three rules whose providers tell all.
    fn is_plain_rule(&self, target: &Configured, format: &Path) -> Result<bool> {
        let expression = format!("kind(\"^cc_(library|binary|shared_library) rule\", \"{}\")", target.label);
        Ok(!configured(self.cquery(&expression, format), &format!("tell the kind of {}", target.label))?.is_empty())
    }

    /// The dependencies whose headers count as the target's own. A `cc_library` with headers needs none.
    fn direct_deps(&self, main: &Configured, format: &Path) -> Result<Vec<Configured>> {
        let has_headers = main.contexts.iter().any(|context| !context.direct_headers.is_empty());
        if main.group.is_some() || (main.has_code && has_headers) {
            return Ok(Vec::new());
        }
        // `deps()` would add the copies that are built for tools.
        let listed_in = |attribute: &str, targets: &[&Configured]| {
            let labels: Vec<String> = targets.iter().map(|target| format!("\"{}\"", target.label)).collect();
            let cquery = self.cquery(&format!("labels({attribute}, {})", labels.join(" + ")), format);
            configured(cquery, &format!("list the deps of {}", main.label))
        };
        let mut deps = listed_in("deps", &[main])?;
        if deps.is_empty() && main.contexts.is_empty() {
            // Bazel 6 has this older name too. Later ones refuse the question.
            return Ok(listed_in("roots", &[main]).unwrap_or_default());
        }
        // One with neither headers nor outputs only wraps its own dependencies.
        let mut opened = 0;
        loop {
            let is_wrapper = |dep: &&Configured| {
                dep.files.is_empty()
                    && dep.contexts.iter().all(|it| it.direct_headers.is_empty() && !it.headers.is_empty())
            };
            let wrappers: Vec<&Configured> = deps[opened..].iter().filter(is_wrapper).collect();
            if wrappers.is_empty() {
                return Ok(deps);
            }
            let mut wrapped = listed_in("deps", &wrappers)?;
            wrapped.retain(|dep| deps.iter().all(|known| known.label != dep.label));
            opened = deps.len();
            deps.extend(wrapped);
        }
    }

    /// A `cc_binary` without `srcs` compiles nothing itself, so its dependencies' actions are read too.
    fn compile_commands(&self, label: &str) -> Result<Vec<Vec<String>>> {
        let commands = self.compile_commands_with(label, &[])?;
        // Such a command is only `@file`, and Bazel writes that file just while it compiles.
        let is_in_param_file =
            |command: &Vec<String>| source_of(command).is_none() && command.iter().any(|it| it.starts_with('@'));
        if commands.iter().any(is_in_param_file) {
            return self.compile_commands_with(label, &["--features=-compiler_param_file"]);
        }
        Ok(commands)
    }

    fn compile_commands_with(&self, label: &str, flags: &[&str]) -> Result<Vec<Vec<String>>> {
        let expression = format!("mnemonic(\"CppCompile\", deps(\"{label}\"))");
        let aquery = self.command("aquery").args(flags).args([
            "--output=jsonproto",
            "--noinclude_artifacts",
            "--notool_deps",
            &expression,
        ]);
        let output = output_of(aquery.run()?, &format!("list the actions of {label}"))?;
        if output.trim_ascii().is_empty() {
            return Ok(Vec::new());
        }
        let graph: ActionGraph = serde_json::from_slice(&output).map_err(|error| unreadable("aquery", error))?;
        Ok(graph.actions.into_iter().map(|action| action.arguments).collect())
    }

    /// With modules, Bazel 8 cannot tell the execroot once `--platforms` names another repository. But then the
    /// execroot's name is fixed, and a canonical `label` shows that by starting with two at signs.
    fn info(&self, label: &str) -> Result<Info> {
        let mut info = self.command("info").args(["workspace", "output_base", "release"]);
        if !label.starts_with("@@") {
            info = info.args(["execution_root"]);
        }
        let output = output_of(info.run()?, "tell its folders")?;
        Ok(Info(String::from_utf8_lossy(&output).into_owned()))
    }
}

impl Configured {
    /// What kind of library it is, and its shared library's path. A `cc_library` has none, and is given a name for one.
    fn library(&self, stem: &str) -> Option<(TargetKind, String)> {
        let shared: Vec<&String> = self.files.iter().filter(|file| is_shared_library_name(file)).collect();
        let has_archive = self.files.iter().any(|file| file.ends_with(".a") || file.ends_with(".lo"));
        match shared[..] {
            [library, ..] if self.group.is_some() && !self.has_code => Some((TargetKind::Binary, library.clone())),
            [library] if self.is_cc_shared_library => Some((TargetKind::SharedLibrary, library.clone())),
            [library] if !has_archive && self.group.is_none() => Some((TargetKind::Binary, library.clone())),
            _ if self.has_code => Some((TargetKind::Library, concat(&self.outputs()?, &format!("lib{stem}.so")))),
            _ => None,
        }
    }

    /// The folder for the outputs of its package. For a group, that of the package that the code is from.
    fn outputs(&self) -> Option<String> {
        if let Some(group) = &self.group {
            return Some(group.outputs.clone());
        }
        // It may have no output of its own, but its repository's outputs come first among its include dirs.
        let outputs = self.contexts.first()?.quote_includes.iter().find(|dir| dir.starts_with("bazel-out/"))?;
        Some(concat(outputs, &self.package))
    }

    fn stem(&self) -> &str {
        let name = file_name(&self.name);
        name.strip_prefix("lib").filter(|stem| !stem.is_empty()).unwrap_or(name)
    }

    /// `NAME.sdkpack`, among the outputs of its package.
    fn link_folder(&self, library: &str) -> String {
        let package = match &self.group {
            Some(group) => group.folder.clone(),
            None => {
                let (configuration, below) = library.split_once("/bin/").unwrap_or_default();
                let repository = match below.strip_prefix("external/").and_then(|rest| rest.split_once('/')) {
                    Some((repository, _)) => concat("external", repository),
                    None => String::new(),
                };
                concat(&format!("{configuration}/bin"), &concat(&repository, &self.package))
            }
        };
        concat(&package, &format!("{}.sdkpack", self.name))
    }
}

fn header_targets(main: &Configured, deps: &[Configured]) -> Vec<String> {
    if !main.contexts.is_empty() {
        return Vec::new();
    }
    deps.iter().filter(|dep| !dep.contexts.is_empty()).map(|dep| dep.label.clone()).collect()
}

impl Info {
    fn value(&self, key: &str) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": ")).unwrap_or_default()
    }

    fn folders(&self) -> BazelFolders {
        let output_base = real(Path::new(self.value("output_base")));
        let execroot = match self.value("execution_root") {
            "" => output_base.join("execroot/_main"),
            told => PathBuf::from(told),
        };
        BazelFolders {
            workspace: real(Path::new(self.value("workspace"))),
            execroot: real(&execroot),
            external: output_base.join("external"),
            copies: None,
        }
    }

    fn major_version(&self) -> Option<u32> {
        let version = self.value("release").strip_prefix("release ")?;
        version.split('.').next()?.parse().ok()
    }
}

/// The execroot does not exist before the first build.
fn real(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

fn configured(cquery: Process, task: &str) -> Result<Vec<Configured>> {
    let output = output_of(cquery.run()?, task)?;
    let targets = serde_json::Deserializer::from_slice(&output).into_iter();
    targets.collect::<Result<_, _>>().map_err(|error| unreadable("cquery", error))
}

fn cannot_pack(target: &str, reason: &str) -> Error {
    Error::usage(
        format!("{target} {reason}"),
        "name a cc_library, a cc_binary with linkshared = True, a cc_shared_library, or a rule that gives a CcInfo \
         or a shared library",
    )
}

fn unreadable(query: &str, error: serde_json::Error) -> Error {
    Finding::error(Code::ToolFailed, format!("cannot read Bazel's answer to {query}: {error}"))
        .fix("use Bazel 6 or later")
        .invalid()
}
