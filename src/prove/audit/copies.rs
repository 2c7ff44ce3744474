//! Exported copies of libraries that consumers often have their own version of.
//!
//! The loader takes each symbol from the first library that exports it. So the consumer's calls can end up in the
//! SDK's copy, or the SDK's calls in the consumer's.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::RegexSet;

use super::Audited;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::{BinaryFormat, Libc, Os, Provenance, Role};
use crate::library::mangling::{counted_name, is_cxx, outermost};
use crate::library::{Symbol, SymbolKind, link_name_of};

/// C++ libraries, with how their mangled namespaces start.
const BY_NAMESPACE: [(&str, &str); 5] = [
    ("Abseil", "4absl"),
    ("protobuf", "6google8protobuf"),
    ("LLVM", "4llvm"),
    ("gRPC", "4grpc"),
    ("gRPC", "9grpc_core"),
];

/// A library that is known by the names of its functions.
struct KnownProject {
    project: &'static str,
    /// A regular expression for how those start.
    functions: &'static str,
    /// The link names of the project's own files, which are no copies. A longer one also matches as a part of a name.
    files: &'static [&'static str],
}

const fn known(project: &'static str, functions: &'static str, files: &'static [&'static str]) -> KnownProject {
    KnownProject { project, functions, files }
}

#[rustfmt::skip]
const BY_FUNCTION: &[KnownProject] = &[
    known("the C++ runtime",
        "__cxa_(throw|rethrow|(allocate|free)_exception|(begin|end)_catch|guard_)|__gxx_personality_v0\
         |_ZN10__cxxabiv1|_ZNSt(3__1)?(6locale|8ios_base)|_ZSt9terminatev",
        &["c++", "san"]),
    known("the unwinder", "_Unwind_[A-Z]", &["gcc_s", "unwind", "san"]),
    known("the C allocator", "(malloc|calloc|realloc|free|posix_memalign)$", &["c", "alloc", "san", "memusage"]),
    known("OpenMP", "GOMP_|__kmpc_", &["omp"]),
    known("zlib",
        "(in|de)flate($|Init|End|Reset|Params|Bound|Copy|Set|Sync)|zlibVersion$|(adler|crc)32(_z|_combine)?$\
         |compress(2|Bound)?$|uncompress2?$|gz(d?open|read|write|close)$",
        &["z", "zlib"]),
    known("OpenSSL",
        "(SSL|EVP|X509|BIO|OPENSSL|CRYPTO|RSA|PEM|ASN1|BN|ERR|RAND|HMAC)_[A-Za-z]|OpenSSL_|SHA(1|256|512)_(Init|Update|Final)$",
        &["ssl", "crypto"]),
    known("curl", "curl_(easy|multi|global|slist|version)", &["curl"]),
    known("SQLite", "sqlite3_(open|close|exec|prepare|step|finalize|libversion|bind_|column_)", &["sqlite", "sqlcipher"]),
    known("zstd", "ZSTD_[a-z]", &["zstd"]),
    known("LZ4", "LZ4F?_[a-z]", &["lz4"]),
    known("bzip2", "BZ2_", &["bz2", "bzip2"]),
    known("xz", "lzma_", &["lzma", "xz"]),
    known("Brotli", "Brotli(De|En)coder", &["brotli"]),
    known("libpng", "png_(create|destroy|read|write|get|set|access|sig)_", &["png"]),
    known("libjpeg", "jpeg_(Create|start_|finish_|read_|write_|destroy|std_error)", &["jpeg"]),
    known("libtiff", "TIFF(Open|Close|Read|Write|[GS]etField|GetVersion)", &["tiff"]),
    known("FreeType", "FT_(Init|Done|New|Load|Get|Set|Library)_", &["freetype"]),
    known("Expat", "XML_(Parse|Set|Get|ExpatVersion|ErrorString)", &["expat"]),
    known("libxml2", "xml(Parse|Read|Free|New|Init|Cleanup)[A-Z]", &["xml2"]),
    known("PCRE", "pcre2?_", &["pcre"]),
    known("c-ares", "ares_", &["cares", "c-ares"]),
    known("nghttp2", "nghttp2_", &["nghttp2"]),
    known("libuv", "uv_(loop_|run$|default_loop|version|tcp_|fs_|timer_)", &["uv"]),
    known("libffi", "ffi_(call$|prep_|closure_)", &["ffi"]),
];

/// A wrapper or a chance likeness has a name or two of a project. A copy has more.
const FUNCTIONS_OF_A_COPY: usize = 3;

static FUNCTIONS: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(BY_FUNCTION.iter().map(|known| format!("^(?:{})", known.functions))).expect("valid patterns")
});

/// What one library exports of those projects.
#[derive(Default)]
pub(super) struct Copies {
    by_namespace: BTreeMap<&'static str, ExportedNamespace>,
    /// The names that match each entry of [`BY_FUNCTION`], by its index.
    by_function: BTreeMap<usize, Vec<String>>,
}

#[derive(Default)]
struct ExportedNamespace {
    symbols: usize,
    /// Inline functions and templates alone are no copy.
    has_strong: bool,
    /// The inline namespace that keeps Abseil's releases apart.
    release: Option<String>,
}

impl Copies {
    pub(super) fn see(&mut self, export: &Symbol<'_>) {
        let scope = outermost(export.name).unwrap_or_default();
        let by_namespace = BY_NAMESPACE.iter().find(|(_, namespace)| scope.starts_with(namespace));
        let grpc_core = export.name.starts_with("grpc_").then_some("gRPC");
        if let Some(project) = by_namespace.map(|(project, _)| *project).or(grpc_core) {
            let namespace = self.by_namespace.entry(project).or_default();
            namespace.symbols += 1;
            namespace.has_strong |= !export.weak;
            if namespace.release.is_none() {
                namespace.release = scope.strip_prefix("4absl").and_then(release_namespace);
            }
        } else if is_plain_function(export) && FUNCTIONS.is_match(export.name) {
            for index in FUNCTIONS.matches(export.name) {
                self.by_function.entry(index).or_default().push(export.name.to_owned());
            }
        }
    }

    /// Each project that the library called `file` holds a copy of, with a line on it.
    pub(super) fn describe(&self, file: &str) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        for (project, namespace) in &self.by_namespace {
            if !namespace.has_strong || is_file_of(project, file) {
                continue;
            }
            let symbols = count(namespace.symbols, "symbol");
            let line = match &namespace.release {
                Some(release) => format!("{project}: {symbols}, in the inline namespace {release}"),
                None if *project == "Abseil" => format!("{project}: {symbols}, in no inline namespace"),
                None => format!("{project}: {symbols}"),
            };
            lines.push((*project, line));
        }
        for (index, names) in &self.by_function {
            let known = &BY_FUNCTION[*index];
            if names.len() >= FUNCTIONS_OF_A_COPY && !known.is_called(file) {
                let shortest = names.iter().min_by_key(|name| (name.len(), *name)).expect("there are several");
                let functions = count(names.len(), "function");
                lines.push((known.project, format!("{}: {functions}, such as {shortest}", known.project)));
            }
        }
        lines
    }
}

/// Whether `file` is a library of one of [`BY_NAMESPACE`] itself, such as libprotobuf-lite.so or libabsl_base.so.
fn is_file_of(project: &str, file: &str) -> bool {
    let start = if project == "Abseil" { "absl".to_owned() } else { project.to_lowercase() };
    link_name_of(file).to_lowercase().starts_with(&start)
}

/// A weak C++ function is inline or a template, and every user of its header has one. A weak C function is real.
fn is_plain_function(export: &Symbol<'_>) -> bool {
    let is_inline = export.weak && is_cxx(export.name);
    export.kind == SymbolKind::Function && export.slice == 0 && !is_inline
}

/// `lts_20240116` from `12lts_20240116…`, and Debian's own name for it.
fn release_namespace(mangled: &str) -> Option<String> {
    let (name, _) = counted_name(mangled)?;
    (name.starts_with("lts_") || name.starts_with("debian")).then(|| name.to_owned())
}

impl KnownProject {
    fn is_called(&self, file: &str) -> bool {
        let name = link_name_of(file).to_lowercase();
        // A wheel's copy of libz is called libz-1a2b3c4d.
        let first_word = name.split('-').next().unwrap_or_default();
        self.files.iter().any(|own| *own == first_word || (own.len() > 2 && name.contains(own)))
    }
}

pub(super) fn check(audited: &Audited<'_>, provenance: &Provenance) -> Option<Finding> {
    let library = audited.library;
    let can_clash = match library.facts.os.binary_format() {
        BinaryFormat::Elf | BinaryFormat::MachO => true,
        // Each import names the DLL that it comes from.
        BinaryFormat::Pe => false,
    };
    // What a fitted library exports, its headers need.
    let is_fitted = provenance.fitted_in_place || (provenance.fitted && audited.role == Role::Main);
    let copies = audited.survey.copies.describe(&library.name);
    if !can_clash || is_fitted || copies.is_empty() {
        return None;
    }
    let can_fit_in_place = matches!(library.facts.os, Os::Linux(Libc::Gnu | Libc::Musl));
    let hide = match audited.role {
        Role::Main if provenance.bazel_target.is_some() || can_fit_in_place => {
            "add under [library]: exports = \"headers\", or link with the list that `sdkpack exports` prints"
        }
        Role::Main => {
            "link it with the list that `sdkpack exports` prints, \
             as `library.exports = \"headers\"` does for a Bazel target"
        }
        _ if can_fit_in_place && provenance.bazel_target.is_none() => "add under [library]: exports = \"headers\"",
        Role::Needed | Role::Plugin => "hide them when you link it, unless the SDK's headers or libraries use them",
    };
    let message = format!("{} exports copies of libraries that can clash with a consumer's own", library.name);
    let fix = format!("{hide}; if the API needs them, run `sdkpack accept`");
    let subjects = copies.iter().map(|(project, line)| (format!("{}: {project}", library.subject()), line.clone()));
    let notes = copies.iter().map(|(_, line)| line.clone());
    Some(Finding::warning(Code::ExportedCopy, message).about_noted(subjects).some_notes(notes).fix(fix))
}
