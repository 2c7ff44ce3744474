//! Each library's exports by namespace, and how many of them fitting would keep.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::error::Result;
use crate::fit::Reach;
use crate::format::Role;
use crate::library::mangling::namespace_of;
use crate::library::{Bundled, Library, Symbol};
use crate::plan::Plan;

/// Above this many exports, or bytes of headers, working out what fitting would keep slows a plan down.
const QUICKLY_JUDGED_EXPORTS: usize = 100_000;
const QUICKLY_READ_BYTES: u64 = 10_000_000;
/// The smaller namespaces are summed up as one.
const MAX_NAMESPACES: usize = 200;

/// When to work out what fitting would keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Estimate {
    IfQuick,
    Always,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct ExportTally {
    pub count: usize,
    /// The sizes of their own code and data. What only they call is not counted.
    pub bytes: u64,
}

impl std::iter::Sum for ExportTally {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self { count: sum.count + part.count, bytes: sum.bytes + part.bytes })
    }
}

#[derive(Serialize)]
pub(crate) struct NamespaceTally {
    /// An outermost C++ namespace or class, or the common start of C names, such as `SSL_*`.
    pub name: String,
    pub exports: ExportTally,
    /// Those that fitting would keep, if that was worked out.
    pub reached: Option<ExportTally>,
}

impl NamespaceTally {
    pub(crate) fn sum(name: String, parts: &[Self]) -> Self {
        let exports = parts.iter().map(|part| part.exports).sum();
        Self { name, exports, reached: parts.iter().map(|part| part.reached).sum() }
    }
}

#[derive(Serialize)]
pub(crate) struct PlannedLibrary {
    pub file: String,
    pub role: Role,
    pub bytes: u64,
    pub exports: ExportTally,
    /// The largest first.
    pub namespaces: Vec<NamespaceTally>,
    /// Whether it is fitted to the headers.
    pub fitted: bool,
    /// If so, how many symbols it could have exported.
    pub exports_before_fitting: Option<usize>,
    /// If not, and for the main library only: the exports that fitting would keep.
    pub reached: Option<ExportTally>,
}

pub(super) fn of(plan: &Plan<'_>, estimate: Estimate) -> Result<Vec<PlannedLibrary>> {
    plan.bundle.members.par_iter().map(|member| describe(plan, member, estimate)).collect()
}

fn describe(plan: &Plan<'_>, member: &Bundled, estimate: Estimate) -> Result<PlannedLibrary> {
    let is_main = member.role == Role::Main;
    let fitted = is_main && plan.is_fitted;
    let all = by_namespace(&member.library)?;
    let exports: ExportTally = all.values().copied().sum();
    let header_bytes: u64 = plan.headers.graph.nodes.iter().map(|node| node.size).sum();
    let is_quick = exports.count <= QUICKLY_JUDGED_EXPORTS && header_bytes <= QUICKLY_READ_BYTES;
    let is_estimated = is_main && !fitted && (estimate == Estimate::Always || is_quick);
    let reached = if is_estimated { Some(reached_by_namespace(&member.library, &plan.reach()?)?) } else { None };

    let reached_in = |name: &str| Some(reached.as_ref()?.get(name).copied().unwrap_or_default());
    let namespaces =
        all.into_iter().map(|(name, exports)| NamespaceTally { reached: reached_in(&name), name, exports });
    Ok(PlannedLibrary {
        file: member.file.clone(),
        role: member.role,
        bytes: member.library.content.len(),
        exports,
        namespaces: largest_first(namespaces.collect()),
        fitted,
        exports_before_fitting: plan.symbols_before_fitting.filter(|_| fitted),
        reached: reached.map(|reached| reached.into_values().sum()),
    })
}

fn largest_first(mut namespaces: Vec<NamespaceTally>) -> Vec<NamespaceTally> {
    namespaces.sort_by_cached_key(|it| (Reverse(it.exports.bytes), Reverse(it.exports.count), it.name.clone()));
    if namespaces.len() > MAX_NAMESPACES {
        let rest = namespaces.split_off(MAX_NAMESPACES - 1);
        namespaces.push(NamespaceTally::sum("(others)".to_owned(), &rest));
    }
    namespaces
}

type Tally = FxHashMap<String, ExportTally>;

fn add(tally: &mut Tally, symbol: &Symbol<'_>) {
    let sum = tally.entry(namespace_of(symbol.name)).or_default();
    sum.count += 1;
    sum.bytes += symbol.size;
}

/// A universal file is counted by its first architecture.
fn is_counted(symbol: &Symbol<'_>) -> bool {
    symbol.defined && symbol.slice == 0 && !symbol.is_superseded
}

fn by_namespace(library: &Library) -> Result<Tally> {
    let mut tally = Tally::default();
    library.each_symbol(|symbol| {
        if is_counted(&symbol) {
            add(&mut tally, &symbol);
        }
    })?;
    Ok(tally)
}

fn reached_by_namespace(library: &Library, reach: &Reach) -> Result<Tally> {
    let mut tally = Tally::default();
    let is_kept = |symbol: &Symbol<'_>| (is_counted(symbol) && reach.keeps(symbol.name)).then_some(());
    library.judge_exports(is_kept, |symbol, ()| add(&mut tally, symbol))?;
    Ok(tally)
}
