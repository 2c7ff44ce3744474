//! The flags that consumers build with. Every generated file is made from this one record.

use serde::{Deserialize, Serialize};

use super::{BinaryFormat, Os, WindowsAbi};

/// Has an ELF linker keep the libraries that follow. `--as-needed`, which many distributions turn on, drops a library
/// that the program calls nothing of, such as one that only registers itself.
///
/// `--push-state` would limit this to the SDK's own libraries, but zig and cgo refuse that.
pub(crate) const KEEP_LIBRARIES: &str = "-Wl,--no-as-needed";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Flags {
    pub std: String,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub cflags: Vec<String>,
    pub link_name: String,
    /// The files in lib/ that a link must name as well, because `-l<link_name>` does not bring them in.
    pub link_also: Vec<String>,
    /// Set if the library is a static one.
    #[serde(default, rename = "static", skip_serializing_if = "Option::is_none")]
    pub static_link: Option<StaticLink>,
}

/// What a link needs beside a static library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StaticLink {
    /// The symbol that has the library's registrars linked into a program that calls nothing of it.
    pub anchor: Option<String>,
    /// They follow the library: the build's linkopts, the system's libraries and the runtimes.
    pub options: Vec<String>,
}

impl StaticLink {
    pub(crate) fn anchor_flag(&self) -> Option<String> {
        self.anchor.as_ref().map(|anchor| format!("-Wl,-u,{anchor}"))
    }
}

impl Flags {
    /// Everything that a compiler needs but `-I`.
    pub(crate) fn compile(&self) -> Vec<String> {
        let mut flags = Vec::new();
        let standard = format!("-std={}", self.std);
        if !self.std.is_empty() && !self.cflags.contains(&standard) {
            flags.push(standard);
        }
        flags.extend(self.without_std());
        flags
    }

    pub(crate) fn without_std(&self) -> Vec<String> {
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        defines.chain(self.cflags.iter().cloned()).collect()
    }

    /// Everything that a linker needs but a run path, for an SDK whose lib/ is at `lib`.
    /// The format is unknown for an unknown target.
    pub(crate) fn link(&self, lib: &str, format: Option<BinaryFormat>) -> Vec<String> {
        if let Some(link) = &self.static_link {
            // By its path, so that no shared library of that name is taken for it.
            let archive = format!("{lib}/{}", self.archive_file());
            let after = link.options.iter().cloned().chain(self.cflags_for_linking());
            return link.anchor_flag().into_iter().chain([archive]).chain(after).collect();
        }
        let libraries = self.libraries(lib, format);
        let mut arguments = vec![format!("-L{lib}")];
        if format == Some(BinaryFormat::Elf) && !libraries.is_empty() {
            arguments.push(KEEP_LIBRARIES.to_owned());
        }
        arguments.extend(libraries);
        arguments.extend(self.cflags_for_linking());
        arguments
    }

    /// A static library's name in lib/.
    pub(crate) fn archive_file(&self) -> String {
        format!("lib{}.a", self.link_name)
    }

    /// The arguments that name the libraries. An archive of another tool has none.
    pub(crate) fn libraries(&self, lib: &str, format: Option<BinaryFormat>) -> Vec<String> {
        let mut arguments = Vec::new();
        if !self.link_name.is_empty() {
            arguments.push(format!("-l{}", self.link_name));
        }
        for file in &self.link_also {
            arguments.push(match format {
                Some(BinaryFormat::Elf) => format!("-l:{file}"),
                Some(BinaryFormat::MachO | BinaryFormat::Pe) | None => format!("{lib}/{file}"),
            });
        }
        arguments
    }

    /// Those of the compiler's flags that also choose a runtime library.
    pub(crate) fn cflags_for_linking(&self) -> Vec<String> {
        const PREFIXES: [&str; 10] = [
            "-stdlib=",
            "-fsanitize=",
            "-fno-sanitize=",
            "-shared-libsan",
            "-pthread",
            "-fopenmp",
            "-fopenacc",
            "--coverage",
            "-fprofile-",
            "-flto",
        ];
        let chooses_runtime = |flag: &&String| PREFIXES.iter().any(|prefix| flag.starts_with(prefix));
        self.cflags.iter().filter(chooses_runtime).cloned().collect()
    }

    /// Whether a consumer that takes these flags loses its own `assert()`.
    pub(crate) fn turns_asserts_off(&self) -> bool {
        let defines_ndebug = self.defines.iter().any(|define| define == "NDEBUG" || define.starts_with("NDEBUG="));
        defines_ndebug && !self.cflags.iter().any(|flag| flag == "-UNDEBUG")
    }

    /// The standard for the `.pc` file, if the usual compilers for `os` default to an older one. It is left out
    /// otherwise, since it would override a consumer's own, and Clang refuses that of the other language.
    pub(crate) fn pkg_config_std(&self, os: Os) -> Option<&str> {
        let default = match os {
            Os::Macos | Os::Windows(WindowsAbi::Msvc) if !self.is_c() => 2014,
            _ => 2017,
        };
        (year_of_standard(&self.std)? > default).then_some(&self.std)
    }

    pub(crate) fn is_c(&self) -> bool {
        !self.std.contains("++")
    }
}

/// 2017 for `gnu++17`.
pub(crate) fn year_of_standard(std: &str) -> Option<u32> {
    let year: u32 = standard_year(std)?.parse().ok()?;
    Some(if year >= 89 { 1900 + year } else { 2000 + year })
}

/// The two digits by which a language standard is known today: `11` for `c++0x`.
pub(crate) fn standard_year(std: &str) -> Option<&str> {
    let last_two = std.get(std.len().checked_sub(2)?..)?;
    Some(match last_two {
        "03" => "98",
        "89" | "09" => "90",
        "0x" | "1x" => "11",
        "1y" => "14",
        "1z" | "18" => "17",
        "2a" => "20",
        "2b" | "2x" => "23",
        "2c" => "26",
        year => year,
    })
}
