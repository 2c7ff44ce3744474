//! Links the library to fit the shipped headers.

use crate::api::fit::{Header, Reach};
use crate::base::error::{IoContext, Result};
use crate::format::Flags;
use crate::headers::Headers;
use crate::input::manifest::Manifest;
use crate::input::tree::Tree;
use crate::library::Bundled;

/// What a fitted library exports, given the headers that ship and the SDK's other libraries.
pub(super) fn reach(
    manifest: &Manifest,
    tree: &Tree,
    headers: &Headers,
    flags: &Flags,
    siblings: &[Bundled],
) -> Result<Reach> {
    let mut texts = Vec::new();
    for (node, home) in headers.graph.nodes.iter().zip(&headers.placement.homes) {
        let real = &tree.files()[node.file].real;
        let bytes = std::fs::read(real).context("read", real)?;
        texts.push(Header { path: home.clone(), text: String::from_utf8_lossy(&bytes).into_owned() });
    }
    let patterns: Vec<&String> = manifest.library.keep_exports.iter().chain(&manifest.require.exports).collect();
    let mut reach = Reach::new(&texts, &flags.defines, &patterns);
    for sibling in siblings {
        reach.add_sibling(&sibling.file, &sibling.library)?;
    }
    Ok(reach)
}
