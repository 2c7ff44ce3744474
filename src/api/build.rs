//! What `pack` knows of the build and an archive does not hold. `verify` knows none of it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct BuildFacts {
    /// Those of most of the library's sources. `None` if it is not known how the library was compiled.
    pub flags: Option<Vec<String>>,
    /// The `NAME` or `NAME=VALUE` of further macros that only some sources have, and that a shipped header uses.
    pub macros_of_some_sources: Vec<String>,
    /// Neither the build nor the manifest names the standard.
    pub is_standard_assumed: bool,
    /// The tree's own file for each shipped header that an overlay replaces.
    pub overlaid: BTreeMap<String, PathBuf>,
    /// Where the build finds the headers that do not ship.
    pub include_dirs: Vec<PathBuf>,
    /// The objects, archives or libraries that the SDK's libraries were fitted from.
    #[serde(skip)]
    pub unfitted: Vec<PathBuf>,
}
