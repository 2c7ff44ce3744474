//! The manifest's keys. The JSON Schema, the validation and `--set` all come from these types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::format::Compression;

macro_rules! tables {
    ($($table:item)*) => {$(
        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        $table
    )*};
}

tables! {
    /// An sdkpack manifest.
    pub(crate) struct Settings {
        pub package: PackageTable,
        pub input: InputTable,
        pub bazel: BazelTable,
        pub headers: HeadersTable,
        pub library: LibraryTable,
        /// Files that the library reads at run time: a folder in the SDK = globs over files under the root.
        pub data: BTreeMap<String, Vec<String>>,
        pub consumer: ConsumerTable,
        pub require: RequireTable,
        pub check: CheckTable,
        pub archive: ArchiveTable,
        pub findings: FindingsTable,
    }

    /// What the SDK is called.
    pub(crate) struct PackageTable {
        /// The archive's top folder and the start of its file name.
        pub name: String,
        /// The SDK's version, such as "1.2.0".
        pub version: String,
        /// The last part of the file name, such as "cpu".
        pub variant: Option<String>,
        /// Such as "x86_64-linux-gnu". Read from the library by default; if given, the library must match.
        pub target: Option<String>,
        /// Licence files under the root, in addition to those found per repository. Globs work.
        pub licenses: Vec<String>,
    }

    /// The tree to read.
    pub(crate) struct InputTable {
        /// A Bazel workspace, an execroot or any folder. Relative to the manifest.
        pub root: Option<String>,
        /// A program and its arguments, run first in the manifest's folder, without a shell.
        pub prepare: Vec<String>,
        /// Globs over paths under the root that sdkpack must not see.
        pub exclude: Vec<String>,
    }

    /// With a target here, Bazel is asked. Without one, the tree is only read.
    pub(crate) struct BazelTable {
        /// The label of a C++ library of any kind, or several labels that make one library.
        pub target: Option<Labels>,
        /// Flags for the build, one argument each.
        pub flags: Vec<String>,
    }

    /// Which headers ship.
    pub(crate) struct HeadersTable {
        /// The headers that consumers include, as written in #include. Globs work. [] for a library with no headers.
        pub public: Vec<String>,
        /// Consumer sources, relative to the manifest. What they include from the tree is public too.
        pub used_by: Vec<String>,
        /// Folders under the root, in search order. By default Bazel's answer, else inferred.
        pub include_dirs: Option<Vec<String>>,
        /// Folders of your own headers, relative to the manifest, searched first.
        pub overlay: Vec<String>,
        /// Files to ship though nothing includes them, as #include would name them.
        pub keep: Vec<String>,
        /// Headers that the consumer supplies: neither shipped nor followed.
        pub system: Vec<String>,
        /// A folder in the tree = where #include finds it.
        pub remap: BTreeMap<String, String>,
    }

    /// The library.
    pub(crate) struct LibraryTable {
        pub kind: LibraryKind,
        /// The library, relative to the root. For a static one, a glob may name several archives.
        pub path: Option<String>,
        /// Consumers write -l<link-name>. By default it comes from the file name. It also names a library that sdkpack has Bazel link.
        pub link_name: Option<String>,
        /// Such as "1". The library is then called lib<link-name>.so.1, or lib<link-name>.1.dylib.
        pub soversion: Option<String>,
        /// Further libraries that consumers call directly, relative to the root. Globs work.
        pub link_also: Vec<String>,
        /// "headers" hides what the shipped headers cannot reach. That is the default for a cc_library.
        pub exports: Option<Exports>,
        /// Globs over plain or demangled names that a fitted library exports too, such as those for dlsym.
        pub keep_exports: Vec<String>,
        /// Plug-ins that are loaded at run time, relative to the root.
        pub also: Vec<String>,
        /// Globs over bundled libraries that keep their SONAME. The others get one that is private to the package.
        pub keep_names: Vec<String>,
        /// Globs over needed libraries that the consumer supplies.
        pub system: Vec<String>,
        /// Globs over symbols that the loading program supplies.
        pub host_symbols: Vec<String>,
        /// Folders that the loader searches after the SDK's own lib/: absolute, or relative to the library.
        pub runpath: Vec<String>,
        pub symbols: Symbols,
        /// A program and its arguments, which signs in place the finished library whose path is added to them.
        pub sign: Vec<String>,
    }

    /// What every consumer must compile with.
    pub(crate) struct ConsumerTable {
        /// By default Bazel's, else "c++17". "c11" and the like make it a C SDK.
        pub std: Option<String>,
        /// NAME or NAME=VALUE.
        pub defines: Vec<String>,
        /// Other compiler flags, one argument each.
        pub flags: Vec<String>,
        /// pkg-config packages that supply the system parts, such as "zlib >= 1.2".
        pub pkg_config: Vec<String>,
        /// CMake packages that supply the system parts, each with its targets: ZLIB = ["ZLIB::ZLIB"].
        pub cmake: BTreeMap<String, Vec<String>>,
    }

    /// A miss fails the pack.
    pub(crate) struct RequireTable {
        /// The oldest glibc that the SDK must run on.
        pub glibc: Option<String>,
        /// The oldest libstdc++ that the SDK must run on, such as "3.4.28".
        pub glibcxx: Option<String>,
        /// The oldest macOS that the SDK must run on.
        pub macos: Option<String>,
        /// Which of libstdc++'s two string ABIs the library must use.
        pub cxx11_abi: Option<bool>,
        /// Globs over plain or demangled names. Each must match an export.
        pub exports: Vec<String>,
        /// The SDK or its debug archive must hold debug info.
        pub debug_info: bool,
        /// The git commit of the root, or its first digits.
        pub revision: Option<String>,
        /// The largest that an archive may be, such as "2GiB".
        pub max_size: Option<String>,
    }

    /// How the archive is proved.
    pub(crate) struct CheckTable {
        /// Sources, relative to the manifest, that are compiled, linked and run. Exit 0 passes.
        pub programs: Vec<String>,
        /// A binding's own sources, relative to the manifest. They are linked as one shared object, and every symbol must resolve.
        pub consumers: Vec<String>,
        /// Fail on a warning that is not allowed, and on a step that did not run.
        pub strict: bool,
        /// By default $CXX or c++ ($CC or cc for C).
        pub compilers: Vec<String>,
        /// A program and its arguments that run a binary of another target.
        pub runner: Vec<String>,
        /// Flags for the check only: where the declared system parts are.
        pub flags: Vec<String>,
        /// Also compile every public header alone.
        pub each_header: bool,
        /// Seconds that each step may take. By default 1800 to compile or link, and 300 to run.
        pub timeout: Option<u32>,
    }

    /// What is written.
    pub(crate) struct ArchiveTable {
        /// By default ["tar.gz"].
        pub formats: Option<Vec<Compression>>,
        /// The file name without its extension. May use {name}, {version}, {target}, {variant} and {elixir-target}.
        pub name: Option<String>,
    }

    /// Findings that you accept.
    pub(crate) struct FindingsTable {
        /// Codes, such as "exported-copy".
        pub allow: Vec<String>,
    }
}

/// One label, or an array of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub(crate) enum Labels {
    One(String),
    Several(Vec<String>),
}

impl Labels {
    pub(crate) fn as_slice(&self) -> &[String] {
        match self {
            Self::One(label) => std::slice::from_ref(label),
            Self::Several(labels) => labels,
        }
    }
}

impl std::fmt::Display for Labels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.as_slice().join(" "))
    }
}

impl JsonSchema for Labels {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Labels".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}

/// "static" ships one archive, in which all that the headers cannot reach has a private name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LibraryKind {
    #[default]
    Shared,
    Static,
}

/// What the library exports: all that its build does, or what the shipped headers can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Exports {
    AsBuilt,
    Headers,
}

/// What happens to the symbol table and debug info. "split" moves them to a debug archive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Symbols {
    #[default]
    Keep,
    Strip,
    Split,
}

impl Symbols {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Keep => "keep",
            Self::Strip => "strip",
            Self::Split => "split",
        }
    }
}

/// The JSON Schema of a manifest.
pub(crate) fn json_schema() -> serde_json::Value {
    let generator = schemars::generate::SchemaSettings::draft07().with(|s| s.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<Settings>().to_value();
    let variant =
        serde_json::json!({"type": "object", "additionalProperties": false, "properties": schema["properties"]});
    schema["properties"]["variants"] = serde_json::json!({
        "description": "Overrides of any table, chosen with --variant. Tables merge and arrays replace.",
        "type": "object",
        "additionalProperties": variant,
    });
    schema["properties"]["package"]["required"] = serde_json::json!(["name", "version"]);
    schema["required"] = serde_json::json!(["package"]);
    schema["title"] = "sdkpack.toml".into();
    schema
}
