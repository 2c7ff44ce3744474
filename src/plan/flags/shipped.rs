//! Reads the headers that ship, in the form that `api::flags` takes.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::api::flags::{Header, Inclusion};
use crate::base::error::{IoContext, Result};
use crate::headers::{Headers, NodeId};
use crate::input::tree::{Tree, repo_folder};

/// In the order of the include graph's nodes.
pub(super) fn read(tree: &Tree, headers: &Headers) -> Result<Vec<Header>> {
    let graph = &headers.graph;
    let file_of = |node: NodeId| &tree.files()[graph.nodes[node].file];
    let roots: BTreeSet<NodeId> = graph.roots().filter_map(|(_, request)| request.target()).collect();
    let own_repositories: BTreeSet<Option<&str>> = roots.iter().map(|root| repo_folder(&file_of(*root).path)).collect();

    let mut inclusions: Vec<Vec<Inclusion>> = graph.nodes.iter().map(|_| Vec::new()).collect();
    for request in graph.requests.iter().filter(|request| !request.probe) {
        if let (Some(header), Some(target)) = (request.includer(), request.target())
            && !roots.contains(&target)
        {
            inclusions[target].push(Inclusion { header, line: request.line });
        }
    }

    let read_header = |(node, included_from): (NodeId, Vec<Inclusion>)| {
        let file = file_of(node);
        let bytes = std::fs::read(&file.real).context("read", &file.real)?;
        Ok(Header {
            name: headers.placement.homes[node].clone(),
            text: without_comment_lines(&String::from_utf8_lossy(&bytes)),
            is_own: own_repositories.contains(&repo_folder(&file.path)),
            included_from,
        })
    };
    inclusions.into_par_iter().enumerate().map(read_header).collect()
}

/// All texts stay in memory together, and much of each is comments. Their lines stay, empty.
fn without_comment_lines(text: &str) -> String {
    let is_comment = |line: &str| line.trim_ascii_start().starts_with("//") && !line.contains("*/");
    let lines: Vec<&str> = text.split_inclusive('\n').map(|line| if is_comment(line) { "\n" } else { line }).collect();
    lines.concat()
}
