//! Chooses the public headers among the candidates, with the compiler's help.
//!
//! A tree often holds headers that its users cannot include: they need a package that is not there or another platform,
//! or they are fragments of others. So the outermost ones are tried first. Those that fail are left out, and what only
//! they included is tried in turn. Last come the headers that the others include.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::bench::{Bench, Depth, USUAL_CPP};
use super::draft::{Draft, HeaderCandidate};
use super::sorting::Sorting;
use super::unused_defines;
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;
use crate::format::Target;
use crate::headers::{Answer, Graph, NodeId, is_system, public_names, reachable};
use crate::plan::Plan;

pub(super) const USUAL_C: &str = "gnu11";
/// What is tried, in this order, for headers that do not compile as they are.
const FLAGS_FOR_C: [&str; 4] = ["-includestddef.h", "-includestdint.h", "-includestdio.h", USUAL_CPP];
const FLAGS_FOR_CPP: [&str; 7] = [
    "-std=c++20",
    "-std=c++2b",
    "-std=c++14",
    "-includecstddef",
    "-includecstdint",
    "-includecstdio",
    "-includestring",
];

/// Says whether the result is a guess from which more headers may be left out.
pub(super) fn choose_headers(draft: &mut Draft, may_compile: bool, progress: &dyn Progress) -> Result<bool> {
    let guess = draft.clone();
    let planned = guess.with_plan(progress, |plan| {
        progress.step("Trying the headers", None);
        let graph = &plan.headers.graph;
        let bench = if may_compile { Some(Bench::new(plan)?) } else { Bench::new(plan).ok() };
        let mut lost = lost_headers(graph);
        let on_host: Vec<&str> =
            lost.keys().copied().filter(|name| bench.as_ref().is_some_and(|it| it.finds(name))).collect();
        lost.retain(|name, _| !on_host.contains(name));

        let bench = bench.filter(|_| may_compile);
        let trial = HeaderTrial { plan, graph, candidates: &guess.candidates, lost_needs: lost_needs(graph, lost) };
        let may_leave_out = !guess.candidates.is_empty() && trial.choose(bench.as_ref(), draft)?;
        // Headers that the user has named are never left out, but they may need a flag.
        if let Some(bench) = bench.as_ref().filter(|_| guess.candidates.is_empty())
            && let named = public_names(graph, false)
            && let Some((first_failing, _)) = bench.blame(&named, Depth::Parse)?.pop_first()
        {
            add_flag_for(&named[first_failing], bench, draft)?;
        }
        let shipped = trial.closure(trial.nodes(draft.list("headers.public")));
        let requests = shipped.into_iter().flat_map(|node| graph.requests_of(node));
        let needed: BTreeSet<&str> = requests.map(|it| it.spelling.as_str()).collect();
        draft.add("headers.system", on_host.into_iter().filter(|name| needed.contains(name) || !may_leave_out));
        if let Some(bench) = &bench {
            unused_defines::withdraw(plan, bench, draft)?;
        }
        Ok(may_leave_out)
    });
    match planned {
        // The rehearsal or `pack` reports why there is no plan.
        Err(Error::Rejected(_)) => Ok(false),
        other => other,
    }
}

struct HeaderTrial<'a> {
    /// Of all the candidates.
    plan: &'a Plan<'a>,
    graph: &'a Graph,
    candidates: &'a [HeaderCandidate],
    /// For each header that needs one which neither the tree nor this host has, the name of that one.
    lost_needs: BTreeMap<NodeId, &'a str>,
}

impl HeaderTrial<'_> {
    fn node(&self, name: &str) -> Option<NodeId> {
        Some(self.plan.headers.placement.slots.get(name)?.node)
    }

    fn nodes(&self, names: &[String]) -> FxHashSet<NodeId> {
        names.iter().filter_map(|name| self.node(name)).collect()
    }

    /// All that ships with `roots`.
    fn closure(&self, roots: impl IntoIterator<Item = NodeId>) -> FxHashSet<NodeId> {
        reachable(roots, |node| self.graph.included_by(node))
    }

    /// The headers that `includers` name directly, other than themselves.
    fn included_by(&self, includers: &FxHashSet<NodeId>) -> FxHashSet<NodeId> {
        let requests = includers.iter().flat_map(|node| self.graph.requests_of(*node));
        requests.filter(|it| !it.probe && it.target() != it.includer()).filter_map(|it| it.target()).collect()
    }

    /// Says whether the headers that are left stand for half of the API, or hold the one that declares the most.
    /// Without a `bench`, nothing is compiled.
    fn choose(&self, bench: Option<&Bench>, draft: &mut Draft) -> Result<bool> {
        let total: usize = self.candidates.iter().map(|candidate| candidate.weight).sum();
        let mut sorting = self.sort(bench)?;
        if let Some(bench) = bench {
            // A flag for all consumers is too high a price for a few optional headers.
            let missed = self.missed(&sorting);
            if 4 * missed.iter().map(|candidate| candidate.weight).sum::<usize>() >= total
                && let Some(heaviest) = missed.first()
                && let Some(flag) = add_flag_for(&heaviest.name, bench, draft)?
            {
                sorting = self.sort(Some(&bench.with(flag)))?;
            }
            // This host's compiler may tell the standard, but not which headers work on another system.
            if Target::host().is_none_or(|host| host.os != self.plan.package.target.os) {
                sorting = self.sort(None)?;
            }
        }

        let mut missed = self.missed(&sorting);
        missed.retain(|candidate| !sorting.kept.contains(&candidate.name));
        let most = self.candidates.iter().map(|it| it.weight).max().unwrap_or_default();
        let has_main = missed.first().is_none_or(|heaviest| heaviest.weight < most);
        let has_half = 2 * missed.iter().map(|it| it.weight).sum::<usize>() <= total;
        let is_of_use = (has_main || has_half) && !sorting.public.is_empty();
        if !is_of_use {
            // An SDK without its main headers is of no use. So they stay, and the check says what is wrong with them.
            let restored = sorting.left_out.extract_if(.., |out| missed.iter().any(|it| it.name == out.header));
            sorting.public.extend(restored.map(|out| out.header));
        }
        if !sorting.public.is_empty() {
            draft.set_list("headers.public", sorting.public);
        }
        draft.add("headers.keep", sorting.kept);
        draft.left_out.extend(sorting.left_out);
        Ok(is_of_use)
    }

    /// The candidates that declare something, failed, and are not brought in by the others. The heaviest comes first.
    fn missed(&self, sorting: &Sorting) -> Vec<&HeaderCandidate> {
        let failed: BTreeSet<&String> = sorting.left_out.iter().map(|out| &out.header).chain(&sorting.kept).collect();
        let is_reached = |name: &str| self.node(name).is_some_and(|node| sorting.reached.contains(&node));
        let is_missed = |it: &&HeaderCandidate| it.weight > 0 && failed.contains(&it.name) && !is_reached(&it.name);
        let mut missed = Vec::from_iter(self.candidates.iter().filter(is_missed));
        missed.sort_by_key(|candidate| Reverse(candidate.weight));
        missed
    }

    fn sort(&self, bench: Option<&Bench>) -> Result<Sorting> {
        let mut sorting = Sorting::default();
        let mut untried: Vec<(&HeaderCandidate, NodeId)> = Vec::new();
        for (it, node) in self.candidates.iter().filter_map(|it| Some((it, self.node(&it.name)?))) {
            match self.lost_needs.get(&node) {
                Some(lost) => sorting.leave_out(&it.name, format!("needs {lost}, which the tree does not supply")),
                None => untried.push((it, node)),
            }
        }
        while let next = self.next_to_try(&untried, &sorting)
            && !next.is_empty()
        {
            untried.retain(|(candidate, _)| !next.contains(&candidate.name));
            sorting.public.extend(next);
            sorting.reached = if let Some(bench) = bench {
                sorting.sift(bench)?;
                self.nodes(&bench.reached(&sorting.public)?)
            } else {
                let certain = |node| self.graph.requests_of(node).filter(|request| !request.conditional);
                reachable(self.nodes(&sorting.public), |node| certain(node).filter_map(|request| request.target()))
            };
        }

        // These have been compiled already. One that cannot be included again is a fragment, and ships all the same.
        untried.retain(|(it, node)| sorting.reached.contains(node) && (it.is_guarded || it.weight > 0));
        let included = untried.into_iter().map(|(candidate, _)| candidate.name.clone());
        match bench {
            Some(bench) => sorting.add_included(included.collect(), bench)?,
            None => sorting.public.extend(included),
        }
        let is_reached = |name: &str| self.node(name).is_some_and(|node| sorting.reached.contains(&node));
        sorting.left_out.retain(|out| !is_reached(&out.header));
        Ok(sorting)
    }

    /// The outermost of the headers that the public ones do not bring in.
    ///
    /// One that they include under a condition which does not hold is for another platform or configuration. So is one
    /// that such a header includes, unless it declares a part of the API.
    fn next_to_try(&self, untried: &[(&HeaderCandidate, NodeId)], sorting: &Sorting) -> Vec<String> {
        let passed_over = self.included_by(&sorting.reached);
        let shipped = self.closure(sorting.reached.iter().copied());
        let is_open = |(it, node): &&(&HeaderCandidate, NodeId)| {
            !sorting.reached.contains(node) && !passed_over.contains(node) && (it.weight > 0 || !shipped.contains(node))
        };
        let open: Vec<&(&HeaderCandidate, NodeId)> = untried.iter().filter(is_open).collect();
        let included = self.included_by(&self.closure(open.iter().map(|(_, node)| *node)));

        // The included ones come last, which keeps one header of each cycle that nothing else reaches.
        let (outer, inner): (Vec<NodeId>, Vec<NodeId>) =
            open.iter().map(|(_, node)| *node).partition(|node| !included.contains(node));
        let mut covered = BTreeSet::new();
        let mut chosen = BTreeSet::new();
        for node in outer.into_iter().chain(inner) {
            if !covered.contains(&node) {
                chosen.insert(node);
                let uncovered = |node| self.graph.included_by(node).filter(|it| !covered.contains(it));
                covered.extend(reachable([node], uncovered));
            }
        }
        open.into_iter().filter(|(_, node)| chosen.contains(node)).map(|(it, _)| it.name.clone()).collect()
    }
}

/// Gives the draft the first flag with which a header compiles, if it needs one.
fn add_flag_for(header: &str, bench: &Bench, draft: &mut Draft) -> Result<Option<&'static str>> {
    if bench.passes_alone(header)? {
        return Ok(None);
    }
    let flags: &[&str] = if bench.is_c() { &FLAGS_FOR_C } else { &FLAGS_FOR_CPP };
    for &flag in flags {
        if bench.with(flag).passes_alone(header)? {
            match flag.strip_prefix("-std=") {
                Some(std) => draft.set("consumer.std", std),
                None => draft.add("consumer.flags", [flag]),
            }
            return Ok(Some(flag));
        }
    }
    Ok(None)
}

/// For each header that reaches one of `lost` under no condition, the name of that one.
fn lost_needs<'a>(graph: &Graph, lost: BTreeMap<&'a str, Vec<NodeId>>) -> BTreeMap<NodeId, &'a str> {
    let mut includers: Vec<Vec<NodeId>> = vec![Vec::new(); graph.nodes.len()];
    for request in graph.requests.iter().filter(|request| !request.conditional) {
        if let (Some(includer), Some(target)) = (request.includer(), request.target()) {
            includers[target].push(includer);
        }
    }
    let mut needs = BTreeMap::new();
    for (name, direct_includers) in lost {
        let has_no_need_yet = |node: &NodeId| !needs.contains_key(node);
        for node in reachable(direct_includers, |node| includers[node].iter().copied().filter(has_no_need_yet)) {
            needs.entry(node).or_insert(name);
        }
    }
    needs
}

/// The headers that the tree lacks and that a header includes under no condition, each with its includers.
fn lost_headers(graph: &Graph) -> BTreeMap<&str, Vec<NodeId>> {
    let mut lost: BTreeMap<&str, Vec<NodeId>> = BTreeMap::new();
    for request in &graph.requests {
        let is_lost = request.answer == Answer::Unresolved && !request.conditional && !is_system(&request.spelling);
        if let Some(includer) = request.includer().filter(|_| is_lost) {
            lost.entry(&request.spelling).or_default().push(includer);
        }
    }
    lost
}
