//! What a library of any format says of itself, and of its symbols.

use std::hash::{BuildHasher, Hash};

use crate::format::{Arch, Os, Target};

/// What every format has. The rest comes as hazards and floors from [`super::Format`].
#[derive(Clone, Debug)]
pub(crate) struct Facts {
    /// Only a universal Mach-O file has several.
    pub archs: Vec<Arch>,
    pub os: Os,
    /// It loads beside any C library of its system, so the one in `os` is only the likeliest.
    pub suits_any_libc: bool,
    /// The name that it gives itself: the SONAME or the install name. A DLL has none that counts.
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// The folders in which the loader looks for what it needs.
    pub runpath: Vec<String>,
    /// Whether it names its internal functions too, so that a crash report can.
    pub symbol_table: bool,
    pub debug_info: DebugInfo,
    pub compilers: Vec<String>,
}

impl Facts {
    /// An object names no library, and does not say which C library it was compiled for.
    pub(super) fn of_object(arch: Arch, os: Os) -> Self {
        Self {
            archs: vec![arch],
            os,
            suits_any_libc: true,
            soname: None,
            needed: Vec::new(),
            runpath: Vec::new(),
            symbol_table: true,
            debug_info: DebugInfo::None,
            compilers: Vec::new(),
        }
    }

    pub(crate) fn target(&self) -> Target {
        let arch = match self.archs[..] {
            [only] => only,
            _ => Arch::Universal,
        };
        Target { arch, os: self.os }
    }

    pub(crate) fn runs_on(&self, target: Target) -> bool {
        let has_arch = self.archs.contains(&target.arch) || self.target().arch == target.arch;
        let has_format = self.os.binary_format() == target.binary_format();
        has_arch && has_format && (self.suits_any_libc || self.os == target.os)
    }
}

/// Where the build left a library's debug info.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DebugInfo {
    None,
    Embedded,
    /// The library holds an outline, and the rest is in `.dwo` files.
    Skeleton,
    /// The library only names the files that hold it: object files or a PDB.
    External,
}

impl DebugInfo {
    /// Whether the library's own file holds any.
    pub(crate) fn is_in_file(self) -> bool {
        matches!(self, Self::Embedded | Self::Skeleton)
    }
}

/// Which of a library's symbols to visit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolSet {
    /// All that the loader sees: the exports and the imports.
    Dynamic,
    /// The imports alone, which are few.
    Imports,
    /// What the library defines and does not export. A stripped library lists none.
    Hidden,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbol<'a> {
    /// Mangled, and without the underscore that Mach-O puts before every name.
    pub name: &'a str,
    pub defined: bool,
    pub weak: bool,
    /// It has an old version, which only programs that were linked earlier can reach.
    pub is_superseded: bool,
    pub kind: SymbolKind,
    /// In bytes, or 0 where it is unknown. For Mach-O it is the distance to the next symbol.
    pub size: u64,
    /// For an import: the library that the linker found it in, where that is recorded.
    pub from: Option<&'a str>,
    /// The version that it needs, or that it defines.
    pub version: Option<&'a str>,
    /// An index into [`Facts::archs`].
    pub slice: usize,
}

impl<'a> Symbol<'a> {
    /// One of which no more is known.
    pub(super) fn plain(name: &'a str, defined: bool, weak: bool) -> Self {
        let kind = SymbolKind::Unknown;
        Self { name, defined, weak, is_superseded: false, kind, size: 0, from: None, version: None, slice: 0 }
    }

    /// A symbol that has only an old version is there for programs that were linked long ago.
    pub(crate) fn is_linkable(&self) -> bool {
        self.defined && !self.is_superseded
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SymbolKind {
    Function,
    Data,
    ThreadLocal,
    /// Most imports, and marks such as `_end` or the name of a symbol version.
    Unknown,
}

/// A variable that a library can write to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable<'a> {
    pub name: &'a str,
    pub size: u64,
    pub scope: VariableScope<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VariableScope<'a> {
    Exported,
    /// Exported as one of many copies, as an inline variable is.
    Merged,
    /// Known throughout the library, and not outside it.
    Hidden,
    /// Known only in the source file of this name.
    File(&'a str),
    /// One of the last two, in a library that has lost the names of its source files.
    Unknown,
}

/// Stands for a symbol's name where all of them are held, since XLA's take 90 MB.
pub(crate) type NameKey = u64;

pub(crate) fn name_key(name: impl Hash) -> NameKey {
    rustc_hash::FxBuildHasher.hash_one(name)
}
