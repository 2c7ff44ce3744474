//! The questions. `cquery` gives the providers, `aquery` the flags that no provider holds, and `info` the folders.

use std::path::{Path, PathBuf};

use serde::Deserialize;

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
    /// Whether it gives its dependents anything to link.
    has_code: bool,
    is_cc_shared_library: bool,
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
    pub(crate) fn describe(&self, target: &str) -> Result<TargetInfo> {
        self.progress.hand_over(&format!("Asking Bazel about {target}"));
        let scratch = Scratch::new()?;
        let format = scratch.path().join("describe.cquery");
        scratch::write(&format, include_str!("describe.cquery"))?;

        let main = self.one_target(target, &format)?;
        let (kind, library) = main
            .library()
            .ok_or_else(|| cannot_pack(target, "is not a shared library, and has no code to link one from"))?;
        let deps = self.direct_deps(&main, &format)?;
        let header_targets = header_targets(&main, &deps);
        let mut answers = Answers {
            commands: self.compile_commands(&main.label)?,
            label: main.label,
            kind,
            library,
            contexts: main.contexts,
            runfiles: main.runfiles,
        };
        for dep in deps {
            answers.contexts.extend(dep.contexts);
            answers.runfiles.extend(dep.runfiles);
        }
        if answers.contexts.is_empty() {
            return Err(cannot_pack(target, "has no C++ dependencies that Bazel could take headers from"));
        }

        let server = self.info(&answers.label)?;
        let mut info = TargetInfo::new(answers, &server.folders());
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
        let [only] = found.try_into().map_err(|_| cannot_pack(target, "is not one target"))?;
        Ok(only)
    }

    /// The dependencies whose headers count as the target's own. A `cc_library` with headers needs none.
    fn direct_deps(&self, main: &Configured, format: &Path) -> Result<Vec<Configured>> {
        if main.has_code && main.contexts.iter().any(|context| !context.direct_headers.is_empty()) {
            return Ok(Vec::new());
        }
        // `deps()` would add the copies that are built for tools.
        let listed_in = |attribute: &str| {
            let cquery = self.cquery(&format!("labels({attribute}, \"{}\")", main.label), format);
            configured(cquery, &format!("list the deps of {}", main.label))
        };
        let deps = listed_in("deps")?;
        if deps.is_empty() && main.contexts.is_empty() {
            // Bazel 6 has this older name too. Later ones refuse the question.
            return Ok(listed_in("roots").unwrap_or_default());
        }
        Ok(deps)
    }

    /// A `cc_binary` without `srcs` compiles nothing itself, so its dependencies' actions are read too.
    fn compile_commands(&self, label: &str) -> Result<Vec<Vec<String>>> {
        let expression = format!("mnemonic(\"CppCompile\", deps(\"{label}\"))");
        let aquery =
            self.command("aquery").args(["--output=jsonproto", "--noinclude_artifacts", "--notool_deps", &expression]);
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
    fn library(&self) -> Option<(TargetKind, String)> {
        let shared: Vec<&String> = self.files.iter().filter(|file| is_shared_library_name(file)).collect();
        let has_archive = self.files.iter().any(|file| file.ends_with(".a") || file.ends_with(".lo"));
        match shared[..] {
            [library] if self.is_cc_shared_library => Some((TargetKind::SharedLibrary, library.clone())),
            [library] if !has_archive => Some((TargetKind::Binary, library.clone())),
            _ if self.has_code => Some((TargetKind::Library, self.name_for_library()?)),
            _ => None,
        }
    }

    fn name_for_library(&self) -> Option<String> {
        // It may have no output of its own, but its repository's outputs come first among its include dirs.
        let outputs = self.contexts.first()?.quote_includes.iter().find(|dir| dir.starts_with("bazel-out/"))?;
        let name = file_name(&self.name);
        let stem = name.strip_prefix("lib").filter(|stem| !stem.is_empty()).unwrap_or(name);
        Some(concat(outputs, &concat(&self.package, &format!("lib{stem}.so"))))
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
        "name one cc_library, one cc_binary with linkshared = True, or one cc_shared_library",
    )
}

fn unreadable(query: &str, error: serde_json::Error) -> Error {
    Finding::error(Code::ToolFailed, format!("cannot read Bazel's answer to {query}: {error}"))
        .fix("use Bazel 6 or later")
        .invalid()
}
