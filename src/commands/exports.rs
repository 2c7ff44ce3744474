//! `exports`: the list of what a library should export, for other build systems.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use crate::base::error::Result;
use crate::fit::list;
use crate::format::BinaryFormat;
use crate::library::SymbolKind;
use crate::plan::Plan;

/// Those of the main library's exports that the shipped headers can reach.
#[derive(Serialize)]
pub(crate) struct ExportList {
    /// Mangled, sorted, and without Mach-O's leading underscore.
    pub exports: BTreeSet<String>,
    /// How many of the library's exports are not among them.
    pub hidden: usize,
    /// The list as linkers read it.
    #[serde(skip)]
    pub text: String,
}

impl ExportList {
    pub(crate) fn of(plan: &Plan<'_>, format: BinaryFormat) -> Result<Self> {
        let mut all = BTreeSet::new();
        let mut data = BTreeSet::new();
        let mut versions = BTreeMap::new();
        // Every version that the library defines, the old ones too.
        let mut own_versions = BTreeSet::new();
        plan.bundle.members[0].library.each_symbol(|symbol| {
            own_versions.extend(symbol.version.filter(|_| symbol.defined).map(str::to_owned));
            // The linker makes a symbol of each version's name.
            if symbol.is_linkable() && symbol.version != Some(symbol.name) {
                versions.extend(symbol.version.map(|version| (symbol.name.to_owned(), version.to_owned())));
                all.insert(symbol.name.to_owned());
                if matches!(symbol.kind, SymbolKind::Data | SymbolKind::ThreadLocal) {
                    data.insert(symbol.name.to_owned());
                }
            }
        })?;
        let reach = plan.reach()?;
        let exports: BTreeSet<String> = all.par_iter().filter(|name| reach.keeps(name)).cloned().collect();
        let text = match format {
            BinaryFormat::Elf => {
                let exports =
                    exports.iter().map(|name| (name.as_str(), versions.get(name).map(String::as_str))).collect();
                let (package, own_versions) = (&plan.package.name, &Vec::from_iter(own_versions));
                list::VersionScript { package, own_versions, exports, hidden_beside_runtime: None }.text()
            }
            BinaryFormat::MachO => list::macho_list(&exports.iter().map(|name| format!("_{name}")).collect()),
            BinaryFormat::Pe => list::module_definition(&exports, &data),
        };
        Ok(Self { hidden: all.len() - exports.len(), exports, text })
    }
}
