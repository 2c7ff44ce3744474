//! What a Bazel module or a Python wheel states about itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::base::files::readable_children;

#[derive(Default)]
pub(crate) struct Origin {
    pub name: String,
    pub version: String,
    /// The type of its package URL: `bazel` or `pypi`.
    purl_type: &'static str,
    /// A wheel's licence as an SPDX expression.
    pub license_expression: Option<String>,
    /// An older wheel's licence, as free text.
    pub license_name: Option<String>,
    /// The folder of a wheel's metadata, which also holds its licence files.
    pub dist_info: Option<PathBuf>,
}

impl Origin {
    /// From the repository's MODULE.bazel, or else from a folder that Bazel 6 has named `name~version`.
    pub(crate) fn of_bazel_module(repository: &Path) -> Option<Self> {
        let text = fs::read_to_string(repository.join("MODULE.bazel")).unwrap_or_default();
        let in_folder_name = || {
            let (name, version) = repository.components().next_back()?.as_os_str().to_str()?.split_once('~')?;
            let is_version = version.starts_with(|c: char| c.is_ascii_digit()) && !version.contains('~');
            is_version.then_some((name, version))
        };
        let stated = module_argument(&text, "name").zip(module_argument(&text, "version"));
        let (name, version) = stated.or_else(in_folder_name)?;
        Some(Self { name: name.to_owned(), version: version.to_owned(), purl_type: "bazel", ..Self::default() })
    }

    /// From the unpacked or installed wheel whose RECORD lists `library`.
    pub(crate) fn of_wheel_with(library: &Path) -> Option<Self> {
        for folder in library.ancestors().skip(1) {
            let entry = format!("{},", library.strip_prefix(folder).ok()?.display());
            for dist_info in
                readable_children(folder).iter().filter(|path| path.extension() == Some("dist-info".as_ref()))
            {
                let record = fs::read_to_string(dist_info.join("RECORD")).unwrap_or_default();
                if record.lines().any(|line| line.starts_with(&entry)) {
                    return Self::of_dist_info(dist_info);
                }
            }
        }
        None
    }

    fn of_dist_info(folder: &Path) -> Option<Self> {
        let text = fs::read_to_string(folder.join("METADATA")).ok()?;
        let field = |name: &str| {
            let mut headers = text.lines().take_while(|line| !line.is_empty());
            headers.find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
        };
        Some(Self {
            name: field("Name")?.to_lowercase().replace('_', "-"),
            version: field("Version")?.to_owned(),
            purl_type: "pypi",
            license_expression: field("License-Expression").map(str::to_owned),
            license_name: field("License").map(str::to_owned),
            dist_info: Some(folder.to_owned()),
        })
    }

    pub(crate) fn purl(&self) -> String {
        format!("pkg:{}/{}@{}", self.purl_type, self.name, self.version.replace('+', "%2B").replace('!', "%21"))
    }
}

/// A literal argument of the `module()` call in the text of a MODULE.bazel.
fn module_argument<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^module\(((?:#.*|[^)#])*)\)").expect("a valid pattern"));
    let argument = Regex::new(&format!(r#"(?m)^[^#\n]*\b{name}\s*=\s*["']([^"']+)["']"#)).expect("a valid pattern");
    let arguments = CALL.captures(text)?.get(1)?.as_str();
    Some(argument.captures(arguments)?.get(1)?.as_str())
}
