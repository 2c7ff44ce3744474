//! What a Bazel module or a Python wheel states about itself.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

pub(crate) struct Origin {
    pub name: String,
    pub version: String,
    /// The type of its package URL: `bazel` or `pypi`.
    purl_type: &'static str,
    /// An SPDX expression.
    pub license: Option<String>,
}

impl Origin {
    /// From the repository's MODULE.bazel, or else from a folder that Bazel 6 has named `name~version`.
    pub(super) fn of_bazel_module(repository: &Path) -> Option<Self> {
        let text = fs::read_to_string(repository.join("MODULE.bazel")).unwrap_or_default();
        let in_folder_name = || {
            let (name, version) = repository.components().next_back()?.as_os_str().to_str()?.split_once('~')?;
            let is_version = version.starts_with(|c: char| c.is_ascii_digit()) && !version.contains('~');
            is_version.then_some((name, version))
        };
        let stated = module_argument(&text, "name").zip(module_argument(&text, "version"));
        let (name, version) = stated.or_else(in_folder_name)?;
        Some(Self { name: name.to_owned(), version: version.to_owned(), purl_type: "bazel", license: None })
    }

    /// From the unpacked or installed wheel whose RECORD lists `library`.
    pub(super) fn of_wheel_with(library: &Path) -> Option<Self> {
        for folder in library.ancestors().skip(1) {
            let entry = format!("{},", library.strip_prefix(folder).ok()?.display());
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            for dist_info in
                entries.map(|found| found.path()).filter(|path| path.extension() == Some("dist-info".as_ref()))
            {
                let record = fs::read_to_string(dist_info.join("RECORD")).unwrap_or_default();
                if record.lines().any(|line| line.starts_with(&entry)) {
                    return Self::of_wheel_metadata(&fs::read_to_string(dist_info.join("METADATA")).ok()?);
                }
            }
        }
        None
    }

    fn of_wheel_metadata(text: &str) -> Option<Self> {
        let field = |name: &str| {
            let mut headers = text.lines().take_while(|line| !line.is_empty());
            headers.find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
        };
        // The older field is free text.
        let license = field("License-Expression").or_else(|| super::spdx::of_name(field("License")?));
        Some(Self {
            name: field("Name")?.to_lowercase().replace('_', "-"),
            version: field("Version")?.to_owned(),
            purl_type: "pypi",
            license: license.map(str::to_owned),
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
