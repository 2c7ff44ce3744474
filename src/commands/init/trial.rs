//! Tries a draft as `pack` would, and mends it.
//!
//! A tree often holds headers that its users cannot compile: they need a package that is not there, or another
//! platform. The trial plans the draft and compiles its public headers. It leaves out the guessed ones that fail,
//! declares what this host supplies, and finds the oldest standard that serves.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::draft::{Draft, LeftOut};
use super::guess::{self, NamedHeader};
use crate::base::error::Result;
use crate::base::progress::Progress;
use crate::base::scratch::{self, Scratch};
use crate::format::Target;
use crate::headers::{Answer, Graph, NodeId, is_system, public_names};
use crate::input::manifest::{MANIFEST_FILE, Manifest, Overrides};
use crate::plan::{Build, Plan};
use crate::tools::compiler::{self, Compiler};

/// A header that fails may hide the failure of another, or leave headers uncovered that must then be tried.
const MAX_ROUNDS: usize = 8;
const USUAL_CPP: &str = "c++17";
const NEWER_CPP: &str = "c++20";
/// The source that includes the headers, one a line.
const SOURCE: &str = "public";

/// `spares` holds all the headers from which the public ones were guessed. Without them, none is left out.
pub(super) fn improved(
    mut draft: Draft,
    spares: Option<&NamedHeader<'_>>,
    root: &Path,
    progress: &dyn Progress,
) -> Result<Draft> {
    progress.step("Trying the headers", None);
    let mut spares = spares.cloned();
    for _ in 0..MAX_ROUNDS {
        let Some(verdict) = try_once(&draft, root)? else { break };
        draft.std = verdict.std;
        let declares_more = !verdict.from_host.is_empty();
        draft.system_headers.extend(verdict.from_host);
        if declares_more {
            continue;
        }
        let Some(spares) = spares.as_mut().filter(|_| !verdict.failing.is_empty()) else { break };
        for failing in &verdict.failing {
            spares.remove(&failing.header);
        }
        let public = guess::outermost(spares);
        // If nothing works, the fault is not in the guess, and `pack` will say what it is.
        if public.is_empty() {
            break;
        }
        draft.public = public;
        draft.left_out.extend(verdict.failing);
    }
    Ok(draft)
}

#[derive(Default)]
struct TrialResult {
    std: Option<&'static str>,
    /// Headers that the tree lacks and this host has.
    from_host: Vec<String>,
    failing: Vec<LeftOut>,
}

/// `None` if the draft cannot be planned at all, which `pack` will explain.
fn try_once(draft: &Draft, root: &Path) -> Result<Option<TrialResult>> {
    let scratch = Scratch::new()?;
    let path = scratch.path().join(MANIFEST_FILE);
    scratch::write(&path, draft.text("."))?;
    let manifest = Manifest::load(&path, &Overrides { root: Some(root.to_owned()), ..Overrides::default() })?;
    let Ok(plan) = Plan::new(&manifest, &Build::Skip, &()) else { return Ok(None) };
    let is_c = plan.flags.is_c();
    let bench = Compiler::find(&compiler::default_name(is_c)).ok().map(|compiler| Bench {
        compiler,
        folder: scratch.path(),
        is_c,
    });
    let unchanged = TrialResult { std: draft.std, ..TrialResult::default() };

    let lost = lost_headers(&plan.headers.graph);
    if !lost.is_empty() {
        let is_on_host = |name: &&str| bench.as_ref().is_some_and(|bench| bench.finds(name));
        let from_host = lost.keys().copied().filter(is_on_host).map(str::to_owned).collect();
        return Ok(Some(TrialResult { from_host, failing: needing(&plan.headers.graph, &lost), ..unchanged }));
    }
    let Some(bench) = bench else { return Ok(Some(unchanged)) };
    plan.headers.placement.link_into(&scratch.path().join("include"), &plan.tree, &plan.headers.graph)?;
    let verdict = bench.judge(&public_names(&plan.headers.graph, false), draft.std)?;
    // This host's compiler may tell the standard, but not which headers work on another system.
    let is_native = Target::host().is_some_and(|host| host.os == plan.package.target.os);
    Ok(Some(if is_native { verdict } else { TrialResult { failing: Vec::new(), ..verdict } }))
}

/// The headers that the tree lacks and that every consumer would need, each with its includers.
fn lost_headers(graph: &Graph) -> BTreeMap<&str, Vec<NodeId>> {
    let certain = graph.arrivals(|request| !request.conditional);
    let mut lost: BTreeMap<&str, Vec<NodeId>> = BTreeMap::new();
    for request in &graph.requests {
        let is_lost = request.answer == Answer::Unresolved && !request.conditional && !is_system(&request.spelling);
        if let Some(includer) = request.includer().filter(|includer| is_lost && certain.at(*includer).is_some()) {
            lost.entry(&request.spelling).or_default().push(includer);
        }
    }
    lost
}

/// The public headers that reach a lost one under no condition.
fn needing(graph: &Graph, lost: &BTreeMap<&str, Vec<NodeId>>) -> Vec<LeftOut> {
    let mut includers: Vec<Vec<NodeId>> = vec![Vec::new(); graph.nodes.len()];
    for request in graph.requests.iter().filter(|request| !request.conditional) {
        if let (Some(includer), Some(target)) = (request.includer(), request.target()) {
            includers[target].push(includer);
        }
    }
    let mut needs: Vec<Option<&str>> = vec![None; graph.nodes.len()];
    for (&name, direct_includers) in lost {
        let mut stack = direct_includers.clone();
        while let Some(node) = stack.pop() {
            if needs[node].is_none() {
                needs[node] = Some(name);
                stack.extend(&includers[node]);
            }
        }
    }
    let mut failing = Vec::new();
    for request in graph.public() {
        if let Some(name) = request.target().and_then(|node| needs[node]) {
            let reason = format!("needs {name}, which the tree does not supply");
            failing.push(LeftOut { header: request.spelling.clone(), reason });
        }
    }
    failing
}

/// A compiler, in a folder whose include/ is laid out as the SDK's.
struct Bench<'a> {
    compiler: Compiler,
    folder: &'a Path,
    is_c: bool,
}

impl Bench<'_> {
    /// The compiler's messages, unless it accepts the headers.
    fn compile(&self, headers: &[String], flags: &[&str]) -> Result<Option<String>> {
        scratch::write(&self.folder.join(SOURCE), compiler::including(headers))?;
        let language = if self.is_c { "c" } else { "c++" };
        let outcome =
            self.compiler.command(self.folder).args(flags).args(["-w", "-Iinclude", "-x", language, SOURCE]).run()?;
        Ok((!outcome.succeeded()).then_some(outcome.stderr))
    }

    fn finds(&self, header: &str) -> bool {
        matches!(self.compile(&[header.to_owned()], &["-M"]), Ok(None))
    }

    fn failing(&self, headers: &[String], std: &str) -> Result<Option<Vec<LeftOut>>> {
        let messages = self.compile(headers, &[&format!("-std={std}"), "-fsyntax-only"])?;
        Ok(messages.map(|messages| blamed(headers, &messages)))
    }

    /// Tries a newer standard if none is set yet and the usual one fails.
    fn judge(&self, headers: &[String], std: Option<&'static str>) -> Result<TrialResult> {
        let Some(failing) = self.failing(headers, std.unwrap_or(USUAL_CPP))? else {
            return Ok(TrialResult { std, ..TrialResult::default() });
        };
        if std.is_none() {
            let with_newer = self.failing(headers, NEWER_CPP)?;
            if with_newer.as_ref().is_none_or(|fewer| fewer.len() < failing.len()) {
                return Ok(TrialResult {
                    std: Some(NEWER_CPP),
                    failing: with_newer.unwrap_or_default(),
                    ..TrialResult::default()
                });
            }
        }
        Ok(TrialResult { std, failing, ..TrialResult::default() })
    }
}

/// The headers in which errors arose. Before an error, GCC and Clang name the line of the source that led to it.
fn blamed(headers: &[String], messages: &str) -> Vec<LeftOut> {
    static SOURCE_LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"from {SOURCE}:(\d+)")).expect("a valid pattern"));
    let mut first_errors: BTreeMap<&String, &str> = BTreeMap::new();
    let mut current = None;
    for line in messages.lines() {
        if let Some(number) = SOURCE_LINE.captures(line).and_then(|found| found[1].parse::<usize>().ok()) {
            current = headers.get(number.saturating_sub(1));
        } else if let (Some(header), Some((_, error))) = (current, line.split_once("error: ")) {
            first_errors.entry(header).or_insert(error);
        }
    }
    let left_out = |(header, error): (&String, &str)| LeftOut {
        header: header.clone(),
        reason: format!("does not compile: {error}"),
    };
    first_errors.into_iter().map(left_out).collect()
}
