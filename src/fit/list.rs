//! Writes a list of exports, and the arguments of a fitted link, as each format's linkers read them.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::base::text::identifier;
use crate::format::BinaryFormat;
use crate::library::mangling::is_allocator;

/// The type info of the standard library, and all of libc++. A toolchain may link these from an archive of its own,
/// which sdkpack does not see. libc++ compares type info by address, so no consumer could catch a hidden one.
const STATIC_RUNTIME: [&str; 9] = [
    "_ZT[IS]St*",
    "_ZT[IS]?",
    "_ZT[IS]P?",
    "_ZT[IS]PK?",
    "_ZT[ISTV]NSt3__1*",
    "_ZNSt3__1*",
    "_ZNKSt3__1*",
    "_ZZNSt3__1*",
    "_ZGVZNSt3__1*",
];

/// The symbol version of a package's fitted libraries. It is the same in every release.
pub(crate) fn version_name(package: &str) -> String {
    format!("{}_SDK", identifier(package).to_ascii_uppercase())
}

/// A list of exports for `--version-script`.
pub(crate) struct VersionScript<'a> {
    pub package: &'a str,
    /// The versions that the library defines by itself. Programs that were linked earlier ask for each.
    pub own_versions: &'a [String],
    /// Each with its own version, if it has one.
    pub exports: Vec<(&'a str, Option<&'a str>)>,
    /// If a static C++ runtime is to stay exported: the symbols of the link that are to be hidden all the same.
    pub hidden_beside_runtime: Option<&'a BTreeSet<String>>,
}

impl VersionScript<'_> {
    pub(crate) fn text(&self) -> String {
        // A name in quotes is no pattern.
        let exports_of = |wanted: Option<&str>| -> Vec<String> {
            let names = self.exports.iter().filter(|(_, version)| *version == wanted);
            names.map(|(name, _)| format!("\"{name}\"")).collect()
        };
        let package_version = version_name(self.package);
        let mut text = String::new();
        for version in self.own_versions.iter().filter(|own| **own != package_version) {
            text += &node(version, &exports_of(Some(version)), &[]);
        }

        let mut global = [exports_of(None), exports_of(Some(&package_version))].concat();
        let mut local = Vec::new();
        if let Some(hidden) = self.hidden_beside_runtime {
            global.extend(STATIC_RUNTIME.map(str::to_owned));
            let patterns: Vec<_> = STATIC_RUNTIME.iter().flat_map(|pattern| globset::Glob::new(pattern)).collect();
            let runtime = globset::GlobSet::new(patterns).expect("valid patterns");
            local.extend(hidden.iter().filter(|name| runtime.is_match(name)).map(|name| format!("\"{name}\"")));
        }
        local.push("*".to_owned());
        // With a version, the library's `malloc` would no longer stand in for the C library's.
        let stays_unversioned = text.is_empty() && self.exports.iter().any(|(name, _)| is_allocator(name));
        text + &node(if stays_unversioned { "" } else { &package_version }, &global, &local)
    }
}

fn node(version: &str, global: &[String], local: &[String]) -> String {
    let mut text = format!("{version} {{\n").trim_start().to_owned();
    for (label, patterns) in [("global", global), ("local", local)].into_iter().filter(|(_, all)| !all.is_empty()) {
        let _ = writeln!(text, "  {label}:");
        text.extend(patterns.iter().map(|pattern| format!("    {pattern};\n")));
    }
    text + "};\n"
}

/// For `-exported_symbols_list`. The names have their leading underscore.
pub(crate) fn macho_list(names: &BTreeSet<String>) -> String {
    names.iter().map(|name| format!("{name}\n")).collect()
}

/// A `.def` file. Those of `names` that are in `data` are variables, which an import library must know.
#[cfg(feature = "cli")]
pub(crate) fn module_definition(names: &BTreeSet<String>, data: &BTreeSet<String>) -> String {
    let line = |name: &String| format!("    \"{name}\"{}\n", if data.contains(name) { " DATA" } else { "" });
    format!("EXPORTS\n{}", names.iter().map(line).collect::<String>())
}

/// A fitted link, apart from its objects.
pub(crate) struct LinkPlan<'a> {
    pub format: BinaryFormat,
    /// The library's file name.
    pub name: &'a str,
    /// What the linker must look for in the archives.
    pub required: &'a BTreeSet<String>,
    /// The path of the list of exports. Without one, nothing is hidden.
    pub list: Option<&'a str>,
}

impl LinkPlan<'_> {
    /// The linker's own arguments, as a response file.
    pub(crate) fn arguments(&self) -> String {
        let is_macho = self.format == BinaryFormat::MachO;
        let mut lines = Vec::new();
        if is_macho {
            lines.push(format!("-install_name {}", quoted(&format!("@rpath/{}", self.name))));
        } else {
            lines.push(format!("-soname {}", quoted(self.name)));
        }
        match self.list {
            Some(list) if is_macho => lines.push(format!("-dead_strip -exported_symbols_list {}", quoted(list))),
            Some(list) => lines.push(format!("--gc-sections --version-script {}", quoted(list))),
            None => {}
        }
        lines.extend(self.required.iter().map(|name| format!("-u {}", quoted(name))));
        lines.join("\n") + "\n"
    }
}

fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""))
}
