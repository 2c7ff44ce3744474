//! The one sorted map from each path in the SDK to what stands there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Plan;
use super::generated;
use crate::base::error::{IoContext, Result};
use crate::base::finding::Finding;
use crate::base::logical;
use crate::content::Content;
use crate::format::{FileRecord, Metadata};
use crate::library::Alias;

#[derive(Clone, Debug)]
pub(crate) enum Item {
    /// A file of the input, as it was when first read. It is read again when it is written.
    Copy {
        path: PathBuf,
        size: u64,
        digest: blake3::Hash,
        /// GCC takes two `#pragma once` headers of equal contents and times for one, so each further one is this much younger.
        extra_seconds: u64,
    },
    Text(String),
    Binary {
        content: Content,
        executable: bool,
    },
    Symlink(String),
    Folder,
}

pub(crate) type Items = BTreeMap<String, Item>;

impl Item {
    pub(super) fn copy_of(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).doing("read", path)?;
        Ok(Self::Copy {
            path: path.to_owned(),
            size: bytes.len() as u64,
            digest: blake3::hash(&bytes),
            extra_seconds: 0,
        })
    }

    pub(crate) fn record(&self) -> Result<Option<FileRecord>> {
        let (size, digest) = match self {
            Self::Copy { size, digest, .. } => (*size, *digest),
            Self::Text(text) => (text.len() as u64, blake3::hash(text.as_bytes())),
            Self::Binary { content, .. } => (content.len(), content.digest()?),
            Self::Symlink(target) => return Ok(Some(FileRecord::Symlink { symlink: target.clone() })),
            Self::Folder => return Ok(None),
        };
        Ok(Some(FileRecord::File { size, blake3: digest.to_string() }))
    }
}

impl Plan<'_> {
    /// Each entry of `check.programs`, with its path in the SDK.
    pub(super) fn programs(&self) -> Vec<(String, &str)> {
        let mut programs: Vec<(String, &str)> = Vec::new();
        for (index, program) in self.manifest.check.programs.iter().enumerate() {
            let inside = logical::normalize(program).unwrap_or_else(|| logical::file_name(program).to_owned());
            let paths = [format!("share/check/{inside}"), format!("share/check/{index}/{inside}")];
            let free = paths.into_iter().find(|path| programs.iter().all(|(taken, _)| taken != path));
            programs.extend(free.map(|path| (path, program.as_str())));
        }
        programs
    }

    /// Everything but the libraries themselves and `sdkpack.json`.
    pub(crate) fn items(&self, metadata: &Metadata) -> Result<(Items, Vec<Finding>)> {
        let mut items = self.header_items();
        for (name, alias) in &self.bundle.aliases {
            let item = match alias {
                Alias::Symlink(target) => Item::Symlink(target.clone()),
                Alias::LinkerScript(text) => Item::Text(text.clone()),
            };
            items.insert(format!("lib/{name}"), item);
        }
        for (path, program) in self.programs() {
            let real = Some(self.manifest.folder.join(program)).filter(|real| real.is_file());
            let real = real.ok_or_else(|| {
                self.manifest.bad_path("check.programs", program, "is not a file", &self.manifest.folder)
            })?;
            items.insert(path, Item::copy_of(&real)?);
        }
        let (repositories, findings) = super::licenses::of(self)?;
        for (path, real) in repositories.iter().flat_map(|repository| &repository.licenses) {
            items.insert(path.clone(), Item::copy_of(real)?);
        }
        items.extend(
            generated::files(metadata, &self.bundle, &repositories)
                .into_iter()
                .map(|(path, text)| (path, Item::Text(text))),
        );
        Ok((items, findings))
    }

    fn header_items(&self) -> Items {
        let placement = &self.headers.placement;
        let mut items: Items =
            placement.passed_folders.iter().map(|folder| (format!("include/{folder}"), Item::Folder)).collect();
        let mut twins: FxHashMap<blake3::Hash, u64> = FxHashMap::default();
        for (path, slot) in &placement.slots {
            let node = &self.headers.graph.nodes[slot.node];
            let item = placement.forwarder(path).map(Item::Text).unwrap_or_else(|| {
                let extra_seconds = if node.pragma_once {
                    *twins.entry(node.digest).and_modify(|earlier| *earlier += 1).or_default()
                } else {
                    0
                };
                Item::Copy {
                    path: self.tree.files()[node.file].real.clone(),
                    size: node.size,
                    digest: node.digest,
                    extra_seconds,
                }
            });
            items.insert(format!("include/{path}"), item);
        }
        items
    }
}
