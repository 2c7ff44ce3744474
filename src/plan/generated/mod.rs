//! The files that tell a consumer's build system how to use the SDK: pkg-config, CMake and Bazel. Also the SBOM.
//!
//! All three are made from one [`ConsumerInterface`], so they cannot disagree. None holds a path of this host: each finds the
//! SDK from its own place. Each format has its own quoting, and a define must come through all of them unchanged.

mod bazel;
mod cmake;
mod pkg_config;
mod sbom;

use std::collections::BTreeMap;

use crate::format::{BinaryFormat, Flags, Package, Provenance, Role, SBOM_FILE};
use crate::library::Bundled;
use crate::plan::{Plan, Repository};

/// Each file's text, by its path in the SDK.
pub(crate) fn files(plan: &Plan<'_>, provenance: &Provenance, repositories: &[Repository]) -> Vec<(String, String)> {
    let name = &plan.package.name;
    let sdk = ConsumerInterface::of(plan);
    let consumer = &plan.manifest.consumer;
    let data: Vec<String> = plan.data.keys().cloned().collect();
    let headers = plan.headers.placement.slots.keys().map(|path| format!("include/{path}"));
    let ignored = bazel::IgnoredFolders::among(headers.chain(data.iter().cloned()).collect());
    let mut files = vec![
        (format!("lib/pkgconfig/{name}.pc"), pkg_config::file(&sdk, &consumer.pkg_config)),
        (format!("lib/cmake/{name}/{name}Config.cmake"), cmake::config(&sdk, &consumer.cmake, &data)),
        (format!("lib/cmake/{name}/{name}ConfigVersion.cmake"), cmake::version(&plan.package.version)),
        ("CMakeLists.txt".to_owned(), cmake::subproject(name)),
        ("BUILD.bazel".to_owned(), bazel::build_file(&sdk, &data, &ignored)),
        ("MODULE.bazel".to_owned(), bazel::module_file(name)),
        ("WORKSPACE".to_owned(), "# Bazel 6 needs this file to take the folder as a repository.\n".to_owned()),
        (SBOM_FILE.to_owned(), sbom::file(plan, provenance, repositories)),
    ];
    files.extend(ignored.file());
    files.extend(pkg_config::needed_script(&sdk));
    files
}

/// What a consumer's build must know of the SDK.
struct ConsumerInterface<'a> {
    package: &'a Package,
    flags: &'a Flags,
    /// The main library comes first.
    libraries: &'a [Bundled],
    import_libraries: &'a BTreeMap<String, String>,
    /// An object in lib/ that must be linked before the import libraries.
    dll_anchor: Option<&'a str>,
}

impl<'a> ConsumerInterface<'a> {
    fn of(Plan { package, flags, bundle, .. }: &'a Plan<'_>) -> Self {
        let dll_anchor = bundle.link.anchor.as_deref();
        Self { package, flags, libraries: &bundle.members, import_libraries: &bundle.link.import_libraries, dll_anchor }
    }

    /// For a DLL that consumers link: the file in lib/ that stands for it.
    fn import_library(&self, dll: &Bundled) -> Option<&'a str> {
        self.import_libraries.get(&dll.file).map(String::as_str)
    }

    fn format(&self) -> BinaryFormat {
        self.package.target.binary_format()
    }

    /// All but the plug-ins. A linker does not look for symbols in what a library needs, so consumers name them all.
    fn linked_libraries(&self) -> impl Iterator<Item = &Bundled> {
        self.libraries.iter().filter(|library| library.role != Role::Plugin)
    }

    /// What consumers should know of the flags, if anything.
    fn notice(&self) -> Option<String> {
        let name = &self.package.name;
        self.flags
            .turns_asserts_off()
            .then(|| format!("{name} defines NDEBUG, which turns off assert() in what uses it"))
    }

    /// [`Self::notice`] as a line for a file whose comments start with `#`.
    fn notice_comment(&self) -> String {
        self.notice().map(|notice| format!("# {notice}.\n")).unwrap_or_default()
    }
}

/// `text` with a backslash before each of the `special` characters.
fn backslashed(text: &str, special: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if special.contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
