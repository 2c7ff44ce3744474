//! The one sorted map from each path in the SDK to what stands there.

use rustc_hash::FxHashMap;

use super::{Plan, generated};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::logical;
use crate::content::{Item, Items};
use crate::format::Provenance;
use crate::input::manifest::PathEntry;

impl Plan<'_> {
    /// Each entry of `check.programs`, with its path in the SDK.
    pub(super) fn programs(&self) -> Vec<(String, &PathEntry)> {
        let mut programs: Vec<(String, &PathEntry)> = Vec::new();
        for (index, entry) in self.manifest.paths.programs.iter().enumerate() {
            let program = &entry.text;
            let inside = logical::normalize(program).unwrap_or_else(|| logical::file_name(program).to_owned());
            let usual = format!("share/check/{inside}");
            let is_taken = programs.iter().any(|(taken, _)| *taken == usual);
            programs.push((if is_taken { format!("share/check/{index}/{inside}") } else { usual }, entry));
        }
        programs
    }

    /// Everything but the libraries themselves and `sdkpack.json`.
    pub(crate) fn items(&self, provenance: &Provenance) -> Result<(Items, Vec<Finding>)> {
        let mut items = self.header_items();
        for (name, item) in &self.bundle.link.files {
            items.insert(format!("lib/{name}"), item.clone());
        }
        for (path, program) in self.programs() {
            let real = program.path();
            if !real.is_file() {
                return Err(program.error("is not a file"));
            }
            items.insert(path, Item::copy_of(&real)?);
        }
        let (repositories, findings) = super::licenses::of(self)?;
        for (path, real) in repositories.iter().flat_map(|repository| &repository.licenses) {
            items.insert(path.clone(), Item::copy_of(real)?);
        }
        items.extend(
            generated::files(self, provenance, &repositories).into_iter().map(|(path, text)| (path, Item::Text(text))),
        );
        self.add_data(&mut items)?;
        Ok((items, findings))
    }

    fn header_items(&self) -> Items {
        let placement = &self.headers.placement;
        let mut items: Items =
            placement.passed_folders.iter().map(|folder| (format!("include/{folder}"), Item::Folder)).collect();
        if placement.slots.is_empty() {
            // CMake refuses an include dir that does not exist.
            items.insert("include".to_owned(), Item::Folder);
        }
        // How many `#pragma once` headers with each digest have been placed so far.
        let mut twins: FxHashMap<blake3::Hash, u64> = FxHashMap::default();
        for (path, slot) in &placement.slots {
            if let Some(text) = placement.written_text(path) {
                items.insert(format!("include/{path}"), Item::Text(text));
                continue;
            }
            let node = &self.headers.graph.nodes[slot.node];
            let mut extra_seconds = 0;
            if node.pragma_once {
                let earlier_twins = twins.entry(node.digest).or_default();
                extra_seconds = *earlier_twins;
                *earlier_twins += 1;
            }
            let real = self.tree.files()[node.file].real.clone();
            let item = Item::Copy { path: real, size: node.size, digest: node.digest, extra_seconds };
            items.insert(format!("include/{path}"), item);
        }
        items
    }
}
