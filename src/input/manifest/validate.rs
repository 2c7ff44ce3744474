//! The rules on values that types alone cannot state.

use super::Manifest;
use super::schema::Labels;
use crate::base::finding::{Code, Finding};
use crate::base::logical::normalize;
use crate::format::{Arch, Os, Target, is_plain_name, parse_size, version_numbers};
use crate::input::glob;
use crate::input::typo::nearest;

struct ManifestRules<'a> {
    manifest: &'a Manifest,
    findings: Vec<Finding>,
}

impl ManifestRules<'_> {
    fn report(&mut self, key: &str, message: String, fix: &str) {
        self.findings.push(Finding::error(Code::BadManifest, message).at(self.manifest.source.place(key)).fix(fix));
    }

    /// Reports each of a key's values that is not `good`.
    fn each<'v>(
        &mut self,
        key: &str,
        values: impl IntoIterator<Item = &'v String>,
        good: impl Fn(&str) -> bool,
        fix: &str,
    ) {
        for value in values.into_iter().filter(|value| !good(value)) {
            self.report(&format!("{key}.{value}"), format!("`{key}` cannot be \"{value}\""), fix);
        }
    }
}

/// `lists_headers` tells `headers.public = []` from a manifest that lacks the key.
pub(super) fn validate(manifest: &Manifest, lists_headers: bool) -> Vec<Finding> {
    let mut rules = ManifestRules { manifest, findings: Vec::new() };
    required(&mut rules, lists_headers);
    names(&mut rules);
    allowed_findings(&mut rules);
    patterns(&mut rules);
    flags(&mut rules);
    requirements(&mut rules);
    static_library(&mut rules);
    rules.findings
}

fn required(rules: &mut ManifestRules<'_>, lists_headers: bool) {
    let manifest = rules.manifest;
    for (missing, key, fix) in [
        (manifest.package.name.is_empty(), "package.name", "under [package], add name = \"mylib\""),
        (manifest.package.version.is_empty(), "package.version", "under [package], add version = \"1.0.0\""),
        (
            manifest.has_no_headers() && !lists_headers,
            "headers.public",
            "under [headers], add public = [\"mylib/api.h\"], or used-by with the consumer's sources; \
             for a library with no headers, add public = []",
        ),
        (
            manifest.library.path.is_none() && manifest.bazel.target.is_none(),
            "library.path",
            "under [library], add path = \"bazel-bin/libmylib.so\", or set target under [bazel]",
        ),
        (
            manifest.bazel.target.is_none() && !manifest.bazel.flags.is_empty(),
            "bazel.target",
            "add it, or remove `bazel.flags`",
        ),
        (
            manifest.bazel.target.as_ref().is_some_and(|labels| labels.as_slice().is_empty()),
            "bazel.target",
            "list one or more labels",
        ),
        (
            manifest.archive.formats.as_ref().is_some_and(Vec::is_empty),
            "archive.formats",
            "list one or more of \"tar.gz\", \"tar.zst\" and \"zip\"",
        ),
    ] {
        if missing {
            rules.report(key, format!("`{key}` is missing or empty"), fix);
        }
    }
}

fn names(rules: &mut ManifestRules<'_>) {
    let manifest = rules.manifest;
    let plain = "use letters, digits and . _ + -, and start with a letter or a digit";
    let plain_if_given = |name: &str| name.is_empty() || is_plain_name(name);
    rules.each("package.name", [&manifest.package.name], plain_if_given, plain);
    rules.each("package.version", [&manifest.package.version], plain_if_given, plain);
    rules.each("package.variant", &manifest.package.variant, is_plain_name, plain);
    rules.each("library.link-name", &manifest.library.link_name, is_plain_name, plain);
    let known = |name: &str| Target::of_name(name).is_some();
    let targets = "write ARCH-linux-gnu, ARCH-linux-musl, ARCH-darwin, ARCH-windows-msvc or ARCH-windows-gnu, with an ARCH such as x86_64 or aarch64";
    rules.each("package.target", &manifest.package.target, known, targets);
    let label = |target: &str| !target.is_empty() && !target.starts_with('-') && !target.contains(['"', '\n']);
    let labels = manifest.bazel.target.iter().flat_map(Labels::as_slice);
    rules.each("bazel.target", labels, label, "write one label, such as \"//lib:libmylib.so\"");
    let fix = "write numbers and dots, such as \"1\" or \"0.3\"";
    rules.each("library.soversion", &manifest.library.soversion, |version| version_numbers(version).is_some(), fix);
    let any_target = Target { arch: Arch::X86_64, os: Os::Macos };
    let stem_is_plain = is_plain_name(&manifest.archive_stem(any_target));
    let name_is_reported_already = !is_plain_name(&manifest.package.name);
    let fields = "use letters, digits, . _ + - and {name}, {version}, {target}, {variant} and {elixir-target}";
    rules.each("archive.name", &manifest.archive.name, |_| stem_is_plain || name_is_reported_already, fields);
}

fn allowed_findings(rules: &mut ManifestRules<'_>) {
    let is_allowable = |code: &str| Code::allowable().any(|known| known == code);
    for code in &rules.manifest.findings.allow {
        let fix = match nearest(code, Code::allowable()) {
            Some(near) if !Code::exists(code) => format!("did you mean \"{near}\"?"),
            _ => format!("these can be allowed: {}", Code::allowable().collect::<Vec<_>>().join(", ")),
        };
        rules.each("findings.allow", [code], is_allowable, &fix);
    }
}

fn patterns(rules: &mut ManifestRules<'_>) {
    let manifest = rules.manifest;
    let valid = |pattern: &str| !pattern.is_empty() && glob::is_valid(pattern);
    let fix = "write a name or a glob; each [ and { needs its ] and }";
    rules.each("input.exclude", &manifest.input.exclude, valid, fix);
    rules.each("headers.used-by", &manifest.headers.used_by, valid, fix);
    rules.each("headers.system", &manifest.headers.system, valid, fix);
    rules.each("library.system", &manifest.library.system, valid, fix);
    let inside = |path: &str| normalize(path).is_some_and(|path| !path.contains(['"', '\n', '\r']));
    rules.each("check.consumers", &manifest.check.consumers, valid, fix);
    for (place, entries) in &manifest.data {
        rules.each("data", [place], inside, "write a folder inside the SDK, such as \"share/mylib\"");
        rules.each(&format!("data.{place}"), entries, valid, fix);
    }
    let spelled = |name: &str| valid(name) && inside(name) && normalize(name).is_some_and(|name| !name.is_empty());
    let fix = "write it as in #include, without quotes, a leading / or ..; in a glob, each [ and { needs its ] and }";
    rules.each("headers.public", &manifest.headers.public, spelled, fix);
    rules.each("headers.keep", &manifest.headers.keep, spelled, fix);
    rules.each(
        "headers.remap",
        manifest.headers.remap.values(),
        inside,
        "the right side is a folder inside include/, or \"\"",
    );
}

fn flags(rules: &mut ManifestRules<'_>) {
    let manifest = rules.manifest;
    let standard = regex::Regex::new(r"^((c|gnu)(\+\+)?[0-9][0-9a-z]|iso9899:[0-9]+)$").expect("a valid pattern");
    rules.each(
        "consumer.std",
        &manifest.consumer.std,
        |std| standard.is_match(std),
        "write a standard such as \"c++17\" or \"c11\"",
    );
    let define = regex::Regex::new(r"^[A-Za-z_][A-Za-z0-9_]*(=[^\r\n]*)?$").expect("a valid pattern");
    let fix = "write NAME or NAME=VALUE on one line, without -D";
    rules.each("consumer.defines", &manifest.consumer.defines, |text| define.is_match(text), fix);
    let one_line = |flag: &str| !flag.is_empty() && !flag.contains(['\n', '\r']);
    rules.each("consumer.flags", &manifest.consumer.flags, one_line, "write one argument, on one line");
    let requirement = regex::Regex::new(r"^[\w.+-]+( (=|<|>|<=|>=|!=) [\w.+-]+)?$").expect("a valid pattern");
    let fix = "write a package, such as \"zlib\" or \"zlib >= 1.2\"";
    rules.each("consumer.pkg-config", &manifest.consumer.pkg_config, |text| requirement.is_match(text), fix);
    let cmake_names =
        manifest.consumer.cmake.iter().flat_map(|(package, targets)| std::iter::once(package).chain(targets));
    let fix = "write a package and its targets, such as ZLIB = [\"ZLIB::ZLIB\"]";
    rules.each("consumer.cmake", cmake_names, |name| name.split("::").all(is_plain_name), fix);
    let one_folder = |folder: &str| !folder.is_empty() && !folder.contains(':');
    let fix = "write one folder, absolute or relative to the library; the SDK's own lib/ always comes first";
    rules.each("library.runpath", &manifest.library.runpath, one_folder, fix);
}

fn requirements(rules: &mut ManifestRules<'_>) {
    let require = &rules.manifest.require;
    for (key, floor) in [("glibc", &require.glibc), ("glibcxx", &require.glibcxx), ("macos", &require.macos)] {
        let fix = "write numbers and dots, such as \"2.31\"";
        rules.each(&format!("require.{key}"), floor, |floor| version_numbers(floor).is_some(), fix);
    }
    let commit = |text: &str| text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    rules.each("require.revision", &require.revision, commit, "write a git commit, or at least its first 4 hex digits");
    rules.each(
        "require.max-size",
        &require.max_size,
        |size| parse_size(size).is_some(),
        "write a size such as \"2GiB\" or \"500MB\"",
    );
}

fn static_library(rules: &mut ManifestRules<'_>) {
    let library = &rules.manifest.library;
    if !rules.manifest.is_static() {
        return;
    }
    if !library.also.is_empty() {
        let message = "a static SDK cannot ship the plug-ins of `library.also`".to_owned();
        rules.report("library.also", message, "link their code into the library, and set also = [] for this kind");
    }
    if library.path.is_none() && !library.link_also.is_empty() {
        let message = "a static SDK of a Bazel target cannot take `library.link-also`".to_owned();
        rules.report("library.link-also", message, "list their labels in `bazel.target`, and set link-also = []");
    }
}
