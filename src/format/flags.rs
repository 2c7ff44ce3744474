//! The flags that consumers build with. Every generated file is made from this one record.

use serde::{Deserialize, Serialize};

use super::BinaryFormat;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Flags {
    pub std: String,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub cflags: Vec<String>,
    pub link_name: String,
    /// Files in lib/ that `-l<link_name>` cannot bring in, since that name is the library's own.
    pub link_also: Vec<String>,
}

impl Flags {
    /// Everything but `-I`.
    pub(crate) fn compile(&self) -> Vec<String> {
        let std = (!self.std.is_empty()).then(|| format!("-std={}", self.std));
        std.into_iter().chain(self.without_std()).collect()
    }

    pub(crate) fn without_std(&self) -> Vec<String> {
        self.defines.iter().map(|define| format!("-D{define}")).chain(self.cflags.iter().cloned()).collect()
    }

    /// `-L` and the libraries, for an SDK whose lib/ is at `lib`. The format is unknown for an unknown target.
    pub(crate) fn link(&self, lib: &str, format: Option<BinaryFormat>) -> Vec<String> {
        let mut arguments = vec![format!("-L{lib}"), format!("-l{}", self.link_name)];
        for file in &self.link_also {
            arguments.push(match format {
                Some(BinaryFormat::Elf) => format!("-l:{file}"),
                Some(BinaryFormat::MachO | BinaryFormat::Pe) | None => format!("{lib}/{file}"),
            });
        }
        arguments
    }

    /// Whether a consumer that takes these flags loses its own `assert()`.
    pub(crate) fn turns_asserts_off(&self) -> bool {
        let defines_ndebug = self.defines.iter().any(|define| define == "NDEBUG" || define.starts_with("NDEBUG="));
        defines_ndebug && !self.cflags.iter().any(|flag| flag == "-UNDEBUG")
    }

    /// The standard that the `.pc` file gives to a consumer who names none.
    ///
    /// clang++ refuses any C standard. So that of a C SDK is left out, unless it is newer than compilers' default.
    pub(crate) fn pkg_config_std(&self) -> Option<&str> {
        let is_default_c = self.is_c() && matches!(standard_year(&self.std), Some("90" | "99" | "11" | "17") | None);
        if is_default_c { None } else { Some(&self.std) }
    }

    pub(crate) fn is_c(&self) -> bool {
        !self.std.contains("++")
    }
}

/// The two digits by which a language standard is known today: `11` for `c++0x`.
pub(crate) fn standard_year(std: &str) -> Option<&str> {
    Some(match std.get(std.len().checked_sub(2)?..)? {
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
