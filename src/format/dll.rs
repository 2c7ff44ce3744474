//! What is recorded of a Windows DLL, beyond what every library has.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DllRecord {
    /// `ucrt`, `msvcrt` or an old one such as `msvcr120`. `None` if it is linked in, or not used.
    pub c_runtime: Option<String>,
    /// Whether it needs a debug build of a runtime, which only Visual Studio installs.
    pub debug_runtime: bool,
    /// The needed DLLs that are loaded on the first call, and not at the start.
    pub delay_loaded: Vec<String>,
    pub pdb: Option<Pdb>,
}

/// The file that holds a DLL's debug info.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pdb {
    /// Without its folder.
    pub file: String,
    /// Its GUID and age, as a symbol server spells them.
    pub id: String,
}

/// `foo` for `foo.dll` and `foo.DLL`.
pub(crate) fn dll_stem(file: &str) -> Option<&str> {
    let (stem, extension) = file.rsplit_once('.')?;
    extension.eq_ignore_ascii_case("dll").then_some(stem)
}
