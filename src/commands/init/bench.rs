//! Compiles lists of headers in a folder whose include/ is laid out as the SDK's, and tells which ones fail.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::base::error::Result;
use crate::base::logical;
use crate::base::scratch::{self, Scratch};
use crate::plan::Plan;
use crate::tools::compiler::{self, Compiler};
use crate::tools::process::Outcome;

pub(super) const USUAL_CPP: &str = "-std=c++17";
const MAX_REASON: usize = 120;

#[derive(Clone)]
pub(super) struct Bench {
    compiler: Compiler,
    folder: Arc<Scratch>,
    flags: Vec<String>,
}

/// How far the compiler goes. Preprocessing finds a missing header or an `#error` in a small part of the time.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    Preprocess,
    Parse,
}

/// The first error that arose in each header, by the header's index in the list.
pub(super) type Blame = BTreeMap<usize, String>;

impl Bench {
    pub(super) fn new(plan: &Plan<'_>) -> Result<Self> {
        let compiler = Compiler::find(&compiler::default_name(plan.flags.is_c()))?;
        let folder = Scratch::new()?;
        plan.headers.placement.link_into(&folder.path().join("include"), &plan.tree, &plan.headers.graph)?;
        Ok(Self {
            compiler,
            folder: Arc::new(folder),
            flags: [plan.flags.compile(), plan.manifest.check.flags.clone()].concat(),
        })
    }

    pub(super) fn with(&self, flag: &str) -> Self {
        Self { flags: [&self.flags[..], &[flag.to_owned()]].concat(), ..self.clone() }
    }

    /// The last one among the flags, which also tells the language.
    fn standard(&self) -> Option<&String> {
        self.flags.iter().rfind(|flag| flag.starts_with("-std="))
    }

    pub(super) fn is_c(&self) -> bool {
        self.standard().is_some_and(|std| !std.contains("++"))
    }

    fn run(&self, headers: &[String], mode: &[&str]) -> Result<Outcome> {
        static SOURCES: AtomicUsize = AtomicUsize::new(0);
        let source = format!("public{}", SOURCES.fetch_add(1, Ordering::Relaxed));
        scratch::write(&self.folder.path().join(&source), compiler::including(headers))?;
        let flags = self.flags.iter().filter(|flag| !flag.starts_with("-std=")).chain(self.standard());
        let command = self.compiler.command(self.folder.path()).args(flags).args(mode);
        command.args(["-w", "-Iinclude", "-x", if self.is_c() { "c" } else { "c++" }, &source]).run()
    }

    /// Whether this host has a header of its own under this name.
    pub(super) fn finds(&self, header: &str) -> bool {
        self.run(&[header.to_owned()], &["-M"]).is_ok_and(|outcome| outcome.succeeded())
    }

    pub(super) fn passes_alone(&self, header: &str) -> Result<bool> {
        Ok(self.run(&[header.to_owned()], &["-fsyntax-only", "-Wfatal-errors"])?.succeeded())
    }

    /// It is empty if the headers pass together.
    pub(super) fn blame(&self, headers: &[String], depth: Depth) -> Result<Blame> {
        let mode: &[&str] = match depth {
            Depth::Preprocess => &["-M"],
            Depth::Parse => &["-fsyntax-only"],
        };
        let outcome = self.run(headers, mode)?;
        if outcome.succeeded() || headers.is_empty() {
            return Ok(Blame::new());
        }
        let mut blame = blamed(&outcome.stderr);
        blame.retain(|index, _| *index < headers.len());
        if blame.is_empty() {
            let fails = |length: usize| Ok(!self.run(&headers[..length], mode)?.succeeded());
            let error = outcome.stderr.lines().find_map(error_in).unwrap_or_default();
            blame.insert(first_failing(headers.len(), fails)?, error);
        }
        Ok(blame)
    }

    /// The paths below include/ that the compiler reads.
    pub(super) fn reached(&self, headers: &[String]) -> Result<Vec<String>> {
        let trace = self.run(headers, &["-M", "-H"])?.stderr;
        let paths =
            trace.lines().filter_map(|line| line.strip_prefix('.')?.trim_start_matches('.').strip_prefix(" include/"));
        Ok(paths.filter_map(logical::normalize).collect())
    }

    pub(super) fn preprocessed(&self, headers: &[String]) -> Result<Option<Vec<u8>>> {
        let outcome = self.run(headers, &["-E", "-P"])?;
        Ok(outcome.succeeded().then_some(outcome.stdout))
    }
}

/// The index of the first item with which a list fails, given that the whole of it does. `fails` takes a length.
pub(super) fn first_failing(length: usize, mut fails: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut passing, mut failing) = (0, length);
    while failing - passing > 1 {
        let middle = passing.midpoint(failing);
        if fails(middle)? { failing = middle } else { passing = middle }
    }
    Ok(passing)
}

fn error_in(line: &str) -> Option<String> {
    Some(line.split_once("error: ")?.1.chars().take(MAX_REASON).collect())
}

/// Before an error, GCC and Clang name the line of the source that led to it, if that has changed.
fn blamed(messages: &str) -> Blame {
    static SOURCE_LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"from public\d+:(\d+)").expect("a valid pattern"));
    let mut blame = Blame::new();
    let mut current = None;
    for line in messages.lines() {
        if let Some(number) = SOURCE_LINE.captures(line).and_then(|found| found[1].parse::<usize>().ok()) {
            current = number.checked_sub(1);
        } else if let Some((index, error)) = current.zip(error_in(line)) {
            blame.entry(index).or_insert(error);
            // A note may name an earlier header's line, and the next error need not name its own again.
            current = None;
        } else if line.contains("note: ") {
            current = None;
        }
    }
    blame
}
