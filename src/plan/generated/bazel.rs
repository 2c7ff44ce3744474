//! The files that make an SDK a Bazel repository.

use std::collections::BTreeSet;

use super::{ConsumerInterface, backslashed};
use crate::base::logical;
use crate::format::{BinaryFormat, Role};
use crate::library::Bundled;
use crate::tools::process::shell_word;

/// The folders in which the SDK ships a `BUILD` file. Each would be a package of its own, whose files the SDK's
/// package could not name, unless `.bazelignore` lists it.
pub(super) struct IgnoredFolders {
    folders: BTreeSet<String>,
    /// Those in the folders, where no glob looks.
    headers: Vec<String>,
}

impl IgnoredFolders {
    pub(super) fn among(mut paths: Vec<String>) -> Self {
        let build_files = paths.iter().filter(|path| matches!(logical::file_name(path), "BUILD" | "BUILD.bazel"));
        let folders = build_files.map(|path| logical::parent(path).to_owned());
        let folders: BTreeSet<String> = folders.filter(|folder| !folder.is_empty() && can_be_label(folder)).collect();
        paths.retain(|path| {
            path.starts_with("include/")
                && can_be_label(path)
                && logical::ancestors(path).any(|folder| folders.contains(folder))
        });
        Self { folders, headers: paths }
    }

    pub(super) fn file(&self) -> Option<(String, String)> {
        let lines: String = self.folders.iter().map(|folder| format!("{folder}\n")).collect();
        (!lines.is_empty()).then(|| (".bazelignore".to_owned(), lines))
    }
}

/// `data_files` are the paths in the SDK of what the library reads at run time.
pub(super) fn build_file(sdk: &ConsumerInterface<'_>, data_files: &[String], ignored: &IgnoredFolders) -> String {
    let name = &sdk.package.name;
    let BazelLibraries { rules, imports, attribute } = match sdk.format() {
        BinaryFormat::Elf | BinaryFormat::MachO => as_sources(sdk),
        BinaryFormat::Pe => as_imports(sdk),
    };
    let notice = sdk.notice_comment();
    let copts = compiler_flags(sdk);
    let data = list(data(sdk, data_files));
    let unglobbed =
        if ignored.headers.is_empty() { String::new() } else { format!(" + {}", list(ignored.headers.clone())) };
    let defines = list(sdk.flags.defines.iter().map(|define| one_argument(define)));
    let of_static =
        sdk.flags.static_link.iter().flat_map(|link| link.anchor_flag().into_iter().chain(link.options.clone()));
    let linkopts = list(of_static.chain(sdk.flags.cflags_for_linking()).map(|flag| one_argument(&flag)));
    format!(
        r#"load("@rules_cc//cc:defs.bzl", {rules})

{imports}{notice}# Bazel cannot pass compiler flags on to dependents. Compile them with: {copts}
cc_library(
    name = "{name}",
    {attribute},
    data = {data},
    defines = {defines},
    includes = ["include"],
    linkopts = {linkopts},
    textual_hdrs = glob(["include/**"], allow_empty = True){unglobbed},
    visibility = ["//visibility:public"],
)
"#
    )
}

/// The parts of the file that bring the linked libraries in.
struct BazelLibraries {
    /// The rules to load.
    rules: &'static str,
    /// The targets that stand before the `cc_library`.
    imports: String,
    /// The attribute of the `cc_library`, with its value.
    attribute: String,
}

fn as_sources(sdk: &ConsumerInterface<'_>) -> BazelLibraries {
    let files = list(sdk.linked_libraries().map(|library| loaded_path(sdk, library)));
    BazelLibraries { rules: r#""cc_library""#, imports: String::new(), attribute: format!("srcs = {files}") }
}

/// Only `cc_import` can pair a DLL with its import library. On Windows, Bazel then copies the DLL beside each program.
fn as_imports(sdk: &ConsumerInterface<'_>) -> BazelLibraries {
    let mut imports = String::new();
    let mut labels = Vec::new();
    for dll in sdk.linked_libraries() {
        let name = format!("import-{}", dll.file);
        let path = loaded_path(sdk, dll);
        let interface = match sdk.import_library(dll) {
            Some(file) => format!("    interface_library = \"lib/{file}\",\n"),
            None => String::new(),
        };
        imports += &format!("cc_import(\n    name = \"{name}\",\n{interface}    shared_library = \"{path}\",\n)\n\n");
        labels.push(format!(":{name}"));
    }
    let mut attribute = format!("deps = {}", list(labels));
    if let Some(anchor) = sdk.dll_anchor {
        attribute += &format!(",\n    srcs = [\"lib/{anchor}\"],\n    alwayslink = True,\n    linkstatic = True");
    }
    BazelLibraries { rules: r#""cc_import", "cc_library""#, imports, attribute }
}

/// At run time Bazel provides only the names that it was given, so these must be the loader's.
fn loaded_path(sdk: &ConsumerInterface<'_>, library: &Bundled) -> String {
    // A plug-in is still asked for by the name that it was built with.
    let name = if library.is_opened_by_name { library.built_name() } else { &library.load_name };
    format!("{}/{name}", sdk.format().library_folder())
}

fn data(sdk: &ConsumerInterface<'_>, data_files: &[String]) -> Vec<String> {
    let plugins = sdk.libraries.iter().filter(|library| library.role == Role::Plugin);
    let mut paths: Vec<String> = plugins.map(|plugin| loaded_path(sdk, plugin)).collect();
    paths.extend(data_files.iter().filter(|path| can_be_label(path)).cloned());
    paths
}

/// One file that Bazel cannot name would keep the whole repository from loading.
fn can_be_label(path: &str) -> bool {
    !path.starts_with('@') && !path.contains(|c: char| c == ':' || c == '\\' || c.is_control())
}

fn compiler_flags(sdk: &ConsumerInterface<'_>) -> String {
    let mut words = vec![format!("-std={}", sdk.flags.std)];
    words.extend(sdk.flags.cflags.iter().map(|flag| shell_word(flag)));
    words.join(" ")
}

/// Bazel expands `$` in each define and option, and then splits it as a shell would.
fn one_argument(text: &str) -> String {
    shell_word(text).replace('$', "$$")
}

/// A Starlark list of strings.
fn list(items: impl IntoIterator<Item = String>) -> String {
    let quoted: Vec<String> = items.into_iter().map(|item| format!("\"{}\"", backslashed(&item, "\\\""))).collect();
    format!("[{}]", quoted.join(", "))
}

pub(super) fn module_file(package: &str) -> String {
    // A module's name is lower case, starts with a letter and ends with a letter or a digit.
    let name = package.to_lowercase().replace('+', "x");
    let name = name.trim_start_matches(|c: char| !c.is_ascii_lowercase()).trim_end_matches(['.', '_', '-']);
    format!("module(name = \"{name}\")\n\nbazel_dep(name = \"rules_cc\", version = \"0.0.9\")\n")
}
