//! Chooses the public headers among the candidates, with the compiler's help.
//!
//! A tree often holds headers that its users cannot include: they need a package that is not there or another platform,
//! or they are fragments of others. So the outermost ones are tried first. Those that fail are left out, and what only
//! they included is tried in turn. Last come the headers that the others include.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::bench::{Bench, Depth, USUAL_CPP, compile_flags, with};
use super::draft::Draft;
use super::sorting::Sorting;
use super::{bare_name, idle_defines};
use crate::base::error::{Error, Result};
use crate::base::logical::file_name;
use crate::base::progress::Progress;
use crate::format::Target;
use crate::headers::{Answer, Graph, NodeId, is_system, public_names};
use crate::plan::Plan;

pub(super) const USUAL_C: &str = "gnu11";
/// What is tried, in this order, for headers that do not compile as they are.
const REMEDIES_FOR_C: [&str; 4] = ["-includestddef.h", "-includestdint.h", "-includestdio.h", USUAL_CPP];
const REMEDIES_FOR_CPP: [&str; 7] = [
    "-std=c++20",
    "-std=c++2b",
    "-std=c++14",
    "-includecstddef",
    "-includecstdint",
    "-includecstdio",
    "-includestring",
];

pub(super) struct HeaderCandidate {
    /// As `#include` names it.
    pub name: String,
    /// How much of the library's API it declares.
    pub weight: usize,
    pub is_guarded: bool,
}

pub(super) enum HeaderGuess {
    /// The user has named the headers, so none is left out.
    Named,
    /// The likeliest main header comes first, so that it wins any conflict.
    Among(Vec<HeaderCandidate>),
}

impl HeaderGuess {
    /// Makes them all public for a start.
    pub(super) fn among(mut candidates: Vec<HeaderCandidate>, package: &str, draft: &mut Draft) -> Self {
        candidates.sort_by_cached_key(|HeaderCandidate { name, .. }| {
            let stem = file_name(name).split('.').next().unwrap_or_default();
            let depth = name.matches('/').count();
            // By the stem, `a.h` comes before `a-inl.h`.
            (depth, bare_name(stem) != bare_name(package), name.split('.').next().map(str::to_owned))
        });
        if candidates.iter().all(|candidate| candidate.weight == 0) {
            candidates.iter_mut().for_each(|candidate| candidate.weight = 1);
        }
        draft.set_list("headers.public", candidates.iter().map(|candidate| candidate.name.clone()).collect());
        Self::Among(candidates)
    }
}

/// Says whether the result is a guess from which more headers may be left out.
pub(super) fn choose_headers(
    draft: &mut Draft,
    guess: &HeaderGuess,
    may_compile: bool,
    progress: &dyn Progress,
) -> Result<bool> {
    let planned = draft.clone().with_plan(progress, |plan| {
        progress.step("Trying the headers", None);
        let bench = if may_compile { Some(Bench::new(plan)?) } else { Bench::new(plan).ok() };
        let flags = compile_flags(plan);
        let mut lost = lost_headers(&plan.headers.graph);
        let on_host: Vec<&str> =
            lost.keys().copied().filter(|name| bench.as_ref().is_some_and(|it| it.finds(name, &flags))).collect();
        lost.retain(|name, _| !on_host.contains(name));

        let trial = HeaderTrial { plan, bench: bench.as_ref().filter(|_| may_compile), lost };
        let may_leave_out = match guess {
            HeaderGuess::Named => trial.find_flags(draft).map(|()| false)?,
            HeaderGuess::Among(candidates) => trial.choose(candidates, draft)?,
        };
        let shipped = trial.closure(draft.list("headers.public").iter().filter_map(|name| trial.node(name)));
        let requests = shipped.into_iter().flat_map(|node| plan.headers.graph.requests_of(node));
        let needed: BTreeSet<&str> = requests.map(|it| it.spelling.as_str()).collect();
        draft.add("headers.system", on_host.into_iter().filter(|name| needed.contains(name) || !may_leave_out));
        if let Some(bench) = trial.bench {
            idle_defines::withdraw(plan, bench, draft)?;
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
    /// `None` if nothing may be compiled.
    bench: Option<&'a Bench>,
    /// The headers that neither the tree nor this host has, each with its includers.
    lost: BTreeMap<&'a str, Vec<NodeId>>,
}

impl HeaderTrial<'_> {
    fn graph(&self) -> &Graph {
        &self.plan.headers.graph
    }

    fn node(&self, name: &str) -> Option<NodeId> {
        Some(self.plan.headers.placement.slots.get(name)?.node)
    }

    /// All that ships with `roots`.
    fn closure(&self, roots: impl Iterator<Item = NodeId>) -> BTreeSet<NodeId> {
        let mut reached = BTreeSet::new();
        self.follow(roots.collect(), true, &mut reached);
        reached
    }

    fn follow(&self, mut stack: Vec<NodeId>, conditional_too: bool, reached: &mut BTreeSet<NodeId>) {
        while let Some(node) = stack.pop() {
            if reached.insert(node) {
                let requests = self.graph().requests_of(node).filter(|it| conditional_too || !it.conditional);
                stack.extend(requests.filter_map(|it| it.target()));
            }
        }
    }

    /// The headers that `includers` name directly, other than themselves.
    fn included_by(&self, includers: impl Iterator<Item = NodeId>) -> BTreeSet<NodeId> {
        let requests = includers.flat_map(|node| self.graph().requests_of(node));
        requests.filter(|it| !it.probe && it.target() != it.includer()).filter_map(|it| it.target()).collect()
    }

    /// The first flag with which a header compiles, if it needs one.
    fn remedy(&self, header: &str, flags: &[String]) -> Result<Option<&'static str>> {
        let Some(bench) = self.bench else { return Ok(None) };
        if bench.passes_alone(header, flags)? {
            return Ok(None);
        }
        let remedies: &[&str] = if self.plan.flags.is_c() { &REMEDIES_FOR_C } else { &REMEDIES_FOR_CPP };
        for remedy in remedies {
            if bench.passes_alone(header, &with(flags, remedy))? {
                return Ok(Some(remedy));
            }
        }
        Ok(None)
    }

    /// For headers that the user has named.
    fn find_flags(&self, draft: &mut Draft) -> Result<()> {
        let Some(bench) = self.bench else { return Ok(()) };
        let (headers, flags) = (public_names(self.graph(), false), compile_flags(self.plan));
        if let Some((index, _)) = bench.blame(&headers, &flags, Depth::Parse)?.pop_first()
            && let Some(remedy) = self.remedy(&headers[index], &flags)?
        {
            adopt(remedy, draft);
        }
        Ok(())
    }

    /// Says whether the headers that are left stand for half of the API, or hold the one that declares the most.
    fn choose(&self, candidates: &[HeaderCandidate], draft: &mut Draft) -> Result<bool> {
        let total: usize = candidates.iter().map(|candidate| candidate.weight).sum();
        let mut flags = compile_flags(self.plan);
        let mut sorting = self.sort(candidates, &flags, self.bench)?;

        // A flag for all consumers is too high a price for a few optional headers.
        let missed = self.missed(candidates, &sorting);
        if 4 * missed.iter().map(|candidate| candidate.weight).sum::<usize>() >= total
            && let Some(heaviest) = missed.first()
            && let Some(remedy) = self.remedy(&heaviest.name, &flags)?
        {
            adopt(remedy, draft);
            flags = with(&flags, remedy);
            sorting = self.sort(candidates, &flags, self.bench)?;
        }
        // This host's compiler may tell the standard, but not which headers work on another system.
        if self.bench.is_some() && Target::host().is_none_or(|host| host.os != self.plan.package.target.os) {
            sorting = self.sort(candidates, &flags, None)?;
        }

        let mut missed = self.missed(candidates, &sorting);
        missed.retain(|candidate| !sorting.kept.contains(&candidate.name));
        let most = candidates.iter().map(|it| it.weight).max().unwrap_or_default();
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
    fn missed<'c>(&self, candidates: &'c [HeaderCandidate], sorting: &Sorting) -> Vec<&'c HeaderCandidate> {
        let failed: BTreeSet<&String> = sorting.left_out.iter().map(|out| &out.header).chain(&sorting.kept).collect();
        let is_reached = |name: &str| self.node(name).is_some_and(|node| sorting.reached.contains(&node));
        let mut missed: Vec<&HeaderCandidate> = candidates
            .iter()
            .filter(|it| it.weight > 0 && failed.contains(&it.name) && !is_reached(&it.name))
            .collect();
        missed.sort_by_key(|candidate| Reverse(candidate.weight));
        missed
    }

    fn sort(&self, candidates: &[HeaderCandidate], flags: &[String], bench: Option<&Bench>) -> Result<Sorting> {
        let needs = self.lost_needs();
        let mut sorting = Sorting::default();
        let mut untried: Vec<(&HeaderCandidate, NodeId)> = Vec::new();
        for (candidate, node) in candidates.iter().filter_map(|it| Some((it, self.node(&it.name)?))) {
            match needs.get(&node) {
                Some(lost) => {
                    sorting.leave_out(&candidate.name, format!("needs {lost}, which the tree does not supply"))
                }
                None => untried.push((candidate, node)),
            }
        }
        loop {
            let next = self.next_to_try(&untried, &sorting);
            if next.is_empty() {
                break;
            }
            untried.retain(|(candidate, _)| !next.contains(&candidate.name));
            sorting.public.extend(next);
            if let Some(bench) = bench {
                sorting.sift(bench, flags)?;
                sorting.reached =
                    bench.reached(&sorting.public, flags)?.iter().filter_map(|path| self.node(path)).collect();
            } else {
                self.follow(
                    sorting.public.iter().filter_map(|name| self.node(name)).collect(),
                    false,
                    &mut sorting.reached,
                );
            }
        }

        // These have been compiled already. One that cannot be included again is a fragment, and ships all the same.
        untried.retain(|(it, node)| sorting.reached.contains(node) && (it.is_guarded || it.weight > 0));
        sorting.add_included(
            untried.into_iter().map(|(candidate, _)| candidate.name.clone()).collect(),
            bench,
            flags,
        )?;
        let is_reached = |name: &str| self.node(name).is_some_and(|node| sorting.reached.contains(&node));
        sorting.left_out.retain(|out| !is_reached(&out.header));
        Ok(sorting)
    }

    /// The outermost of the headers that the public ones do not bring in.
    ///
    /// One that they include under a condition which does not hold is for another platform or configuration. So is one
    /// that such a header includes, unless it declares a part of the API.
    fn next_to_try(&self, untried: &[(&HeaderCandidate, NodeId)], sorting: &Sorting) -> Vec<String> {
        let passed_over = self.included_by(sorting.reached.iter().copied());
        let shipped = self.closure(sorting.reached.iter().copied());
        let is_open = |(it, node): &&(&HeaderCandidate, NodeId)| {
            !sorting.reached.contains(node) && !passed_over.contains(node) && (it.weight > 0 || !shipped.contains(node))
        };
        let open: Vec<&(&HeaderCandidate, NodeId)> = untried.iter().filter(is_open).collect();
        let included = self.included_by(self.closure(open.iter().map(|(_, node)| *node)).into_iter());

        // The included ones come last, which keeps one header of each cycle that nothing else reaches.
        let (outer, inner): (Vec<NodeId>, Vec<NodeId>) =
            open.iter().map(|(_, node)| *node).partition(|node| !included.contains(node));
        let mut covered = BTreeSet::new();
        let mut chosen = BTreeSet::new();
        for node in outer.into_iter().chain(inner) {
            if !covered.contains(&node) {
                chosen.insert(node);
                self.follow(vec![node], true, &mut covered);
            }
        }
        open.into_iter().filter(|(_, node)| chosen.contains(node)).map(|(it, _)| it.name.clone()).collect()
    }

    /// For each header that reaches a lost one under no condition, the name of that one.
    fn lost_needs(&self) -> BTreeMap<NodeId, &str> {
        let mut includers: Vec<Vec<NodeId>> = vec![Vec::new(); self.graph().nodes.len()];
        for request in self.graph().requests.iter().filter(|request| !request.conditional) {
            if let (Some(includer), Some(target)) = (request.includer(), request.target()) {
                includers[target].push(includer);
            }
        }
        let mut needs = BTreeMap::new();
        for (&name, direct_includers) in &self.lost {
            let mut stack = direct_includers.clone();
            while let Some(node) = stack.pop() {
                if let std::collections::btree_map::Entry::Vacant(entry) = needs.entry(node) {
                    entry.insert(name);
                    stack.extend(&includers[node]);
                }
            }
        }
        needs
    }
}

fn adopt(remedy: &str, draft: &mut Draft) {
    match remedy.strip_prefix("-std=") {
        Some(std) => draft.set("consumer.std", std),
        None => draft.add("consumer.flags", [remedy]),
    }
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
