//! What each public header adds to the SDK.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use crate::headers::{Amount, Graph, NodeId, reachable};

/// Each public header's whole cost takes a search of its own, so only so many get one.
const COSTED: usize = 500;

#[derive(Serialize)]
pub(crate) struct PublicCost {
    pub name: String,
    /// All that it reaches.
    pub total: Amount,
    /// What no other public header reaches, which is what dropping it would save.
    pub alone: Amount,
}

/// Which public headers reach a header.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReachedBy {
    None,
    One(NodeId),
    Several,
}

/// The most costly first.
pub(super) fn of_public_headers(graph: &Graph) -> Vec<PublicCost> {
    let names: BTreeMap<NodeId, &str> =
        graph.public().filter_map(|request| Some((request.target()?, request.spelling.as_str()))).collect();
    let mut alone: BTreeMap<NodeId, Amount> = names.keys().map(|root| (*root, Amount::default())).collect();
    for (node, reached_by) in graph.nodes.iter().zip(reached_by(graph, names.keys().copied())) {
        if let ReachedBy::One(root) = reached_by {
            alone.entry(root).or_default().add(node.size);
        }
    }
    let mut ranked: Vec<(NodeId, Amount)> = alone.into_iter().collect();
    ranked.sort_by_key(|(_, alone)| Reverse(alone.bytes));
    ranked.truncate(COSTED);
    let cost = |(root, alone)| PublicCost { name: names[&root].to_owned(), total: total(graph, root), alone };
    ranked.into_par_iter().map(cost).collect()
}

/// Each node changes at most twice, from none to one to several, so this is linear.
fn reached_by(graph: &Graph, roots: impl Iterator<Item = NodeId>) -> Vec<ReachedBy> {
    let mut reached_by = vec![ReachedBy::None; graph.nodes.len()];
    let mut arrivals: Vec<(NodeId, ReachedBy)> = roots.map(|root| (root, ReachedBy::One(root))).collect();
    while let Some((node, arriving)) = arrivals.pop() {
        let before = reached_by[node];
        let now = if before == ReachedBy::None || before == arriving { arriving } else { ReachedBy::Several };
        if now != before {
            reached_by[node] = now;
            arrivals.extend(graph.included_by(node).map(|included| (included, now)));
        }
    }
    reached_by
}

fn total(graph: &Graph, root: NodeId) -> Amount {
    let reached = reachable([root], |node| graph.included_by(node));
    Amount { files: reached.len(), bytes: reached.iter().map(|node| graph.nodes[*node].size).sum() }
}
