//! The queries. `cquery` gives the providers, and `aquery` the flags that no provider holds.

use std::path::Path;

use serde::Deserialize;

use super::info::{Answers, Context};
use super::{Bazel, TargetInfo};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::scratch::{self, Scratch};
use crate::format::is_shared_library_name;
use crate::tools::process::Process;

/// The provider's key is `CcInfo` up to Bazel 8, and ends in `%CcInfo` on 9.
const FORMAT: &str = r#"
def _dirs(context, fields):
    return [path for field in fields if hasattr(context, field) for path in getattr(context, field).to_list()]

def format(target):
    found = providers(target) or {}
    contexts = [value.compilation_context for key, value in found.items() if key == "CcInfo" or key.endswith("%CcInfo")]
    files = found["DefaultInfo"].files if "DefaultInfo" in found else target.files
    return json.encode({
        "label": str(target.label),
        "files": [file.path for file in files.to_list()],
        "contexts": [{
            "headers": [file.path for file in context.headers.to_list()],
            "direct_headers": [file.path for file in context.direct_public_headers],
            "quote_includes": _dirs(context, ["quote_includes"]),
            "includes": _dirs(context, ["includes", "system_includes", "external_includes"]),
            "defines": context.defines.to_list(),
        } for context in contexts],
    })
"#;

#[derive(Deserialize)]
struct Configured {
    label: String,
    files: Vec<String>,
    contexts: Vec<Context>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ActionGraph {
    actions: Vec<Action>,
}

#[derive(Deserialize)]
struct Action {
    #[serde(default)]
    arguments: Vec<String>,
}

fn unreadable(query: &str, error: serde_json::Error) -> Error {
    Finding::error(Code::ToolFailed, format!("cannot read Bazel's answer to {query}: {error}"))
        .fix("use Bazel 6 or later")
        .invalid()
}

impl Bazel<'_> {
    pub(crate) fn describe(&self, target: &str) -> Result<TargetInfo> {
        self.progress.hand_over(&format!("Asking Bazel about {target}"));
        let scratch = Scratch::new()?;
        let format = scratch.path().join("format.cquery");
        scratch::write(&format, FORMAT)?;
        let cquery = |expression: String| {
            self.command("cquery").args([
                "--output=starlark".to_owned(),
                format!("--starlark:file={}", format.display()),
                expression,
            ])
        };
        let mut found =
            configured(cquery(format!("\"{target}\"")).show_errors(), &format!("find or analyse {target}"))?;
        let not_a_library = |why: &str| {
            Error::usage(
                format!("{target} {why}"),
                "name one cc_binary with linkshared = True, or one cc_shared_library",
            )
        };
        let main = found.pop().filter(|_| found.is_empty()).ok_or_else(|| not_a_library("is not one target"))?;
        let libraries: Vec<&String> = main.files.iter().filter(|file| is_shared_library_name(file)).collect();
        let is_cc_library = main.files.iter().any(|file| file.ends_with(".a") || file.ends_with(".lo"));
        let ([library], false) = (&libraries[..], is_cc_library) else {
            return Err(not_a_library("is not a shared library"));
        };

        // `deps()` would add the copies that are built for tools.
        let label = &main.label;
        let labels = |attribute: &str| {
            configured(cquery(format!("labels({attribute}, \"{label}\")")), &format!("list the deps of {target}"))
        };
        let mut deps = labels("deps")?;
        if deps.is_empty() && main.contexts.is_empty() {
            // Bazel 6 has this older name too. Later ones refuse the question.
            deps = labels("roots").unwrap_or_default();
        }
        let header_targets = deps
            .iter()
            .filter(|dep| main.contexts.is_empty() && !dep.contexts.is_empty())
            .map(|dep| dep.label.clone())
            .collect();
        let contexts: Vec<Context> =
            main.contexts.into_iter().chain(deps.into_iter().flat_map(|dep| dep.contexts)).collect();
        if contexts.is_empty() {
            return Err(not_a_library("has no C++ dependencies that Bazel could take headers from"));
        }
        let answers = Answers {
            label: label.clone(),
            library: (*library).clone(),
            contexts,
            commands: self.compile_commands(label)?,
        };

        let info = Process::new(&self.argv).in_folder(&self.root).args([
            "info",
            "workspace",
            "execution_root",
            "output_base",
            "release",
        ]);
        let text = String::from_utf8_lossy(&Self::must_pass(info.run()?, "tell its folders")?.stdout).into_owned();
        let folder = |key: &str| {
            let path = text
                .lines()
                .find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
                .map_or(Path::new(""), Path::new);
            path.canonicalize().unwrap_or_else(|_| path.to_owned())
        };
        let mut info = TargetInfo::new(
            answers,
            &folder("workspace"),
            &folder("execution_root"),
            &folder("output_base").join("external"),
        );
        info.header_targets = header_targets;
        info.is_bazel_6 = text.lines().any(|line| line.starts_with("release: release 6."));
        Ok(info)
    }

    /// A `cc_binary` without `srcs` compiles nothing itself, so its dependencies' actions are read too.
    fn compile_commands(&self, label: &str) -> Result<Vec<Vec<String>>> {
        let expression = format!("mnemonic(\"CppCompile\", deps(\"{label}\"))");
        let aquery =
            self.command("aquery").args(["--output=jsonproto", "--noinclude_artifacts", "--notool_deps", &expression]);
        let output = Self::must_pass(aquery.run()?, &format!("list the actions of {label}"))?.stdout;
        let ActionGraph { actions } = if output.trim_ascii().is_empty() {
            ActionGraph::default()
        } else {
            serde_json::from_slice(&output).map_err(|error| unreadable("aquery", error))?
        };
        Ok(actions.into_iter().map(|action| action.arguments).collect())
    }
}

fn configured(cquery: Process, failure: &str) -> Result<Vec<Configured>> {
    let output = Bazel::must_pass(cquery.run()?, failure)?.stdout;
    serde_json::Deserializer::from_slice(&output)
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|error| unreadable("cquery", error))
}
