//! Writes a list of exports, and the arguments of a fitted link, as each format's linkers read them.

use std::collections::BTreeSet;

use crate::format::BinaryFormat;

/// For `--version-script`. A name in quotes is no pattern.
pub(crate) fn version_script(names: &BTreeSet<String>) -> String {
    let lines: String = names.iter().map(|name| format!("    \"{name}\";\n")).collect();
    let global = if lines.is_empty() { "" } else { "  global:\n" };
    format!("{{\n{global}{lines}  local:\n    *;\n}};\n")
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
