//! `exports`: the list of what a library should export, for other build systems.

use std::collections::BTreeSet;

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
    /// Those that are variables.
    #[serde(skip)]
    data: BTreeSet<String>,
}

impl ExportList {
    pub(crate) fn of(plan: &Plan<'_>) -> Result<Self> {
        let mut all = BTreeSet::new();
        let mut data = BTreeSet::new();
        plan.bundle.members[0].library.each_symbol(|symbol| {
            if symbol.defined {
                all.insert(symbol.name.to_owned());
                if matches!(symbol.kind, SymbolKind::Data | SymbolKind::ThreadLocal) {
                    data.insert(symbol.name.to_owned());
                }
            }
        })?;
        let reach = plan.reach()?;
        let exports: BTreeSet<String> = all.par_iter().filter(|name| reach.keeps(name)).cloned().collect();
        Ok(Self { hidden: all.len() - exports.len(), exports, data })
    }

    /// The list as that format's linkers read it.
    pub(crate) fn text(&self, format: BinaryFormat) -> String {
        match format {
            BinaryFormat::Elf => list::version_script(&self.exports),
            BinaryFormat::MachO => list::macho_list(&self.exports.iter().map(|name| format!("_{name}")).collect()),
            BinaryFormat::Pe => list::module_definition(&self.exports, &self.data),
        }
    }
}
