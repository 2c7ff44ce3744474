//! A manifest that is not written yet, and its text.

use std::path::PathBuf;

use crate::base::text::{printable, toml_string};
use crate::format::is_plain_name;
use crate::headers::version;
use crate::input::origin::Origin;
use crate::library::link_name_of;

#[derive(Clone)]
pub(super) struct Draft {
    pub name: String,
    /// `None` if nothing states it.
    pub version: Option<String>,
    pub licenses: Vec<String>,
    pub library: LibrarySource,
    pub public: Vec<String>,
    /// Headers that looked public, and failed the trial.
    pub left_out: Vec<LeftOut>,
    pub system_headers: Vec<String>,
    pub std: Option<&'static str>,
}

#[derive(Clone)]
pub(super) enum LibrarySource {
    Bazel { target: String, is_fitted: bool },
    File { path: String, system_libraries: Vec<String> },
}

#[derive(Clone)]
pub(super) struct LeftOut {
    pub header: String,
    pub reason: String,
}

pub(super) fn package_name(library_file: &str) -> String {
    let link_name = link_name_of(library_file);
    if is_plain_name(link_name) { link_name } else { "sdk" }.to_owned()
}

/// The version that the module or the wheel states, or else the one in the package's own macros.
pub(super) fn stated_version(origin: Option<&Origin>, package: &str, headers: &[PathBuf]) -> Option<String> {
    let stated = origin.map(|origin| origin.version.clone()).or_else(|| version::stated_in(package, headers));
    stated.filter(|version| is_plain_name(version))
}

impl Draft {
    /// `root` is the tree, as seen from the manifest's folder.
    pub(super) fn text(&self, root: &str) -> String {
        let tables = [
            "# `sdkpack plan` shows what this ships, and `sdkpack pack` makes and checks the archive.\n".to_owned(),
            self.package_table(),
            self.input_tables(root),
            self.headers_table(),
            self.library_table(),
            self.consumer_table(),
            "[check]\n# Only running a program shows that it works. Exit 0 passes.\n# programs = [\"smoke.cc\"]\n"
                .to_owned(),
        ];
        tables.join("\n")
    }

    fn package_table(&self) -> String {
        let version = self.version.as_deref().unwrap_or("0.1.0");
        let mut text = format!("[package]\nname = {}\nversion = {}\n", toml_string(&self.name), toml_string(version));
        if !self.licenses.is_empty() {
            text += &list_line("licenses", &self.licenses);
        }
        text
    }

    fn input_tables(&self, root: &str) -> String {
        let mut text = format!("[input]\nroot = {}\n", toml_string(root));
        if let LibrarySource::Bazel { target, .. } = &self.library {
            text += "\n[bazel]\n# Bazel builds this, and tells its include dirs, defines and standard.\n";
            text += &format!("target = {}\nflags = [\"-c\", \"opt\"]\n", toml_string(target));
        }
        text
    }

    fn headers_table(&self) -> String {
        let mut text = "[headers]\n".to_owned();
        text += "# What consumers include, as they write it. Globs work. All that these include ships too.\n";
        text += &list_line("public", &self.public);
        for LeftOut { header, reason } in &self.left_out {
            text += &format!("# Left out: {} {}\n", printable(header), printable(reason));
        }
        text += "# Headers that consumers have a copy of their own:\n";
        if self.system_headers.is_empty() {
            text + "# system = [\"zlib.h\"]\n"
        } else {
            text + &list_line("system", &self.system_headers)
        }
    }

    fn library_table(&self) -> String {
        let mut text = "[library]\n".to_owned();
        match &self.library {
            LibrarySource::Bazel { is_fitted, .. } => {
                text += "# \"headers\" has Bazel link the library to export what the shipped headers reach, and drop the rest.\n";
                text += "# Names that are only looked up with dlsym must then be listed in keep-exports.\n";
                text += if *is_fitted { "exports = \"headers\"\n" } else { "# exports = \"headers\"\n" };
            }
            LibrarySource::File { path, system_libraries } => {
                text += &format!("path = {}\n", toml_string(path));
                if !system_libraries.is_empty() {
                    text += "# Needed, but not in the tree, so consumers supply them.\n";
                    text += &list_line("system", system_libraries);
                }
            }
        }
        text + "# \"split\" moves the symbols to a debug archive, and \"strip\" drops them.\nsymbols = \"keep\"\n"
    }

    fn consumer_table(&self) -> String {
        let std = self.std.map_or_else(|| "# std = \"c++17\"".to_owned(), |std| format!("std = \"{std}\""));
        format!("[consumer]\n# What every consumer must compile with.\n{std}\n# defines = [\"NDEBUG\"]\n")
    }
}

/// One item stays on the key's line, and several get a line each.
fn list_line(key: &str, items: &[String]) -> String {
    if let [only] = items {
        return format!("{key} = [{}]\n", toml_string(only));
    }
    let lines: Vec<String> = items.iter().map(|item| format!("    {},\n", toml_string(item))).collect();
    format!("{key} = [\n{}]\n", lines.concat())
}
