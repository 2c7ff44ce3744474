//! Shared libraries: their facts, what they need, and edits. ELF and Mach-O stand behind one model.

mod abi;
mod bundle;
mod bytes;
mod elf;
#[cfg(any(test, fuzzing))]
pub(crate) mod exercise;
mod host;
mod macho;
mod pe;
mod repair;

use std::collections::BTreeMap;
use std::path::Path;

pub(crate) use self::abi::{StringAbiEvidence, demangle, outermost, spellings};
pub(crate) use self::bundle::{Alias, Bundle, Bundled, link_name_of};
use self::bytes::{Fault, Parsed};
pub(crate) use self::host::{HostLibraries, is_base_system, is_declared};
pub(crate) use self::repair::{Repaired, repair};
use crate::base::error::Result;
use crate::content::Content;
use crate::format::{Arch, Libc, Os, Target};

#[derive(Clone, Debug, Default)]
pub(crate) struct Facts {
    pub is_macho: bool,
    /// A Mach-O plug-in, which has no install name and cannot be linked.
    pub is_bundle: bool,
    pub archs: Vec<Arch>,
    /// `None` if the library needs no C library.
    pub libc: Option<Libc>,
    /// The SONAME or the install name.
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub runpath: Vec<String>,
    /// It needs an edit whatever its names are: `DT_RPATH`, slices that disagree, or no signature on arm64.
    pub outdated: bool,
    /// The symbol versions that it needs, such as `GLIBC_2.27`.
    pub versions: Vec<String>,
    pub macos: Option<String>,
    pub executable_stack: bool,
    pub text_relocations: bool,
    pub static_tls: bool,
    /// The smallest alignment of an ELF segment.
    pub alignment: Option<u64>,
    pub symbol_table: bool,
    pub debug_info: bool,
    /// Mach-O: it names object files that hold debug info.
    pub debug_map: bool,
    /// ELF: its debug info is only a skeleton, and the rest is in `.dwo` files.
    pub split_dwarf: bool,
    pub compilers: Vec<String>,
}

impl Facts {
    pub(crate) fn target(&self) -> Target {
        let arch = if let [only] = self.archs[..] { only } else { Arch::Universal };
        let os = if self.is_macho { Os::MacOs } else { Os::Linux(self.libc.unwrap_or(Libc::Gnu)) };
        Target { arch, os }
    }

    pub(crate) fn runs_on(&self, target: Target) -> bool {
        let has_arch = self.archs.contains(&target.arch) || self.target().arch == target.arch;
        let has_format = self.target().binary_format() == target.binary_format();
        has_arch && has_format && self.libc.is_none_or(|libc| target.os == Os::Linux(libc))
    }

    /// How this format spells "beside this library".
    pub(crate) fn origin(&self) -> &'static str {
        if self.is_macho { "@loader_path" } else { "$ORIGIN" }
    }
}

/// A global dynamic symbol.
pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub defined: bool,
    pub weak: bool,
    /// For an undefined one: the library that the linker found it in, where that is recorded.
    pub from: Option<&'a str>,
    /// The version that it needs, or that it defines.
    pub version: Option<&'a str>,
    /// An index into the library's architectures.
    pub slice: usize,
}

/// What a library's names should be.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edit {
    pub soname: String,
    pub runpath: Vec<String>,
    /// Needed libraries, from old name to new.
    pub renames: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Library {
    /// For messages.
    pub name: String,
    pub content: Content,
    pub facts: Facts,
}

fn read_facts(content: &Content) -> Parsed<Facts> {
    let start = content.read(0..64)?;
    Err(Fault::NotALibrary(match &start[..] {
        [0x7f, b'E', b'L', b'F', ..] => return elf::Elf::parse(content)?.facts(),
        [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe | 0xbf, ..] => return macho::facts(content),
        [] => "an empty file",
        [b'M', b'Z', ..] => "a Windows DLL or program",
        [b'!', b'<', b'a' | b't', ..] => "a static archive",
        text if text.starts_with(b"version https://git-lfs") => "a Git LFS pointer",
        text if text.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) => {
            "a text file or a linker script"
        }
        _ => "a file of an unknown format",
    }))
}

impl Library {
    pub(crate) fn open(path: &Path, name: &str) -> Result<Self> {
        Self::read(Content::open(path)?, name)
    }

    pub(crate) fn read(content: Content, name: &str) -> Result<Self> {
        let facts = read_facts(&content).map_err(|fault| fault.about(name))?;
        Ok(Self { name: name.to_owned(), content, facts })
    }

    pub(crate) fn each_symbol(&self, visit: impl FnMut(Symbol<'_>)) -> Result<()> {
        self.symbols(false, visit)
    }

    /// The undefined symbols alone, which are few.
    fn each_import(&self, visit: impl FnMut(Symbol<'_>)) -> Result<()> {
        self.symbols(true, visit)
    }

    fn symbols(&self, imports_only: bool, mut visit: impl FnMut(Symbol<'_>)) -> Result<()> {
        let visited = if self.facts.is_macho {
            macho::each_symbol(&self.content, imports_only, &mut visit)
        } else {
            elf::Elf::parse(&self.content).and_then(|elf| elf.each_symbol(imports_only, &mut visit))
        };
        visited.map_err(|fault| fault.about(&self.name))
    }
}
