//! A job at work: it takes its steps in its own folder, and records how each went.

use std::path::PathBuf;
use std::time::Instant;

use serde_json::Value;

use super::jobs::{Job, Work};
use super::run::ABSENT_FIX;
use super::{Check, host_headers};
use crate::api::reading::ParsedApi;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::scratch;
use crate::format::{Status, Step};
use crate::library::Library;
use crate::tools::process::{Outcome, Process};

const UNFIT_FIX: &str = "set `check.compilers` to a compiler for that target";
const OUTDATED_FIX: &str = "run `sdkpack verify` on a newer host, as consumers need one too; \
                            for any library but glibc, you can add the folder of a newer one to `check.flags` with -L";
const TIMEOUT_FIX: &str = "find what hangs, or raise `check.timeout`";

/// How much of a failed program's output a finding quotes.
const QUOTED_LINES: usize = 40;
const QUOTED_LINE_LENGTH: usize = 400;
const LINES_BEFORE_ERROR: usize = 10;

pub(super) struct Task<'a> {
    pub check: &'a Check<'a>,
    pub job: &'a Job<'a>,
    pub folder: PathBuf,
    pub done: Done,
}

/// What a job did.
#[derive(Default)]
pub(super) struct Done {
    pub steps: Vec<Step>,
    pub findings: Vec<Finding>,
    /// Why the steps that build on these cannot run.
    pub obstacle: Option<String>,
    /// The object of all public headers, if this job made it with the first compiler.
    pub headers_object: Option<PathBuf>,
    pub api: Option<Box<ParsedApi>>,
}

/// What there is to say of a step that held.
#[derive(Default)]
pub(super) struct Passed {
    pub reused: bool,
    pub details: Value,
}

/// Why a step did not pass.
pub(super) enum Stop {
    Failed(Vec<Finding>),
    NotRun {
        reason: String,
        fix: String,
    },
    /// Something else failed, and this step's answer is no longer wanted.
    Cancelled,
    /// The check itself cannot go on.
    Error(Error),
}

pub(super) type StepResult<T = Passed> = Result<T, Stop>;

/// What it means when a program of a step fails.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    pub code: Code,
    /// Completes "<subject> …".
    pub problem: &'static str,
    pub fix: &'static str,
}

impl Done {
    pub(super) fn has_failed(&self) -> bool {
        self.steps.iter().any(|step| step.status == Status::Failed)
    }
}

impl Passed {
    pub(super) fn reused(reused: bool) -> Self {
        Self { reused, details: Value::Null }
    }
}

impl Stop {
    pub(super) fn not_run(reason: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::NotRun { reason: reason.into(), fix: fix.into() }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl<'a> Task<'a> {
    pub(super) fn new(check: &'a Check<'a>, job: &'a Job<'a>, index: usize, obstacle: Option<String>) -> Result<Self> {
        let folder = check.workspace.create_job_folder(index)?;
        Ok(Self { check, job, folder, done: Done { obstacle, ..Done::default() } })
    }

    pub(super) fn run(mut self) -> Result<Done> {
        match self.job.work {
            Work::Compile(source) => self.step("compile", |task| task.compile(source))?,
            Work::LinkAndLoad => {
                self.step("link", |task| task.link_loader())?;
                self.step("load", Task::load)?;
            }
            Work::LinkAndRun(path) => {
                self.step("link", |task| task.link_program(path))?;
                self.step("run", |task| task.run_program())?;
            }
            Work::LinkAndResolve => self.step("resolve", |task| task.resolve_consumers())?,
            Work::Api => self.step("api", Task::prove_api)?,
            Work::PkgConfig => self.step("pkg-config", |task| task.through_pkg_config())?,
            Work::CMake { generator } => self.step("cmake", |task| task.through_cmake(generator))?,
        }
        Ok(self.done)
    }

    /// Takes a step and records it. After one that did not pass, each further step is recorded as not run.
    fn step(&mut self, name: &str, action: impl FnOnce(&mut Self) -> StepResult) -> Result<()> {
        if self.job.is_cancelled() {
            return Ok(());
        }
        let started = Instant::now();
        let (status, Passed { reused, details }) = if self.done.obstacle.is_some() {
            (Status::NotRun, Passed::default())
        } else {
            match self.require_fit_compiler().and_then(|()| action(self)) {
                Ok(passed) => (Status::Passed, passed),
                Err(Stop::Failed(findings)) => {
                    self.done.findings.extend(findings);
                    self.done.obstacle = Some(format!("the {name} step failed"));
                    (Status::Failed, Passed::default())
                }
                Err(Stop::NotRun { reason, fix }) => {
                    let message = format!("part of the check was not run: {reason}");
                    self.done.findings.push(Finding::warning(Code::NotRun, message).fix(fix));
                    self.done.obstacle = Some(reason);
                    (Status::NotRun, Passed::default())
                }
                Err(Stop::Cancelled) => return Ok(()),
                Err(Stop::Error(error)) => return Err(error),
            }
        };
        self.done.steps.push(Step {
            step: name.to_owned(),
            subject: self.job.subject().to_owned(),
            compiler: self.job.toolchain.compiler.name.clone(),
            status,
            reason: self.done.obstacle.clone().filter(|_| status == Status::NotRun),
            reused,
            seconds: started.elapsed().as_millis() as f64 / 1000.0,
            details,
        });
        Ok(())
    }

    fn require_fit_compiler(&self) -> StepResult<()> {
        match (&self.job.toolchain.unfit, self.job.work) {
            // libclang can read the headers for a target that the compiler does not build for.
            (None, _) | (_, Work::Api) => Ok(()),
            (Some(reason), _) => Err(Stop::not_run(reason, UNFIT_FIX)),
        }
    }

    /// The name of a source in the SDK's language.
    pub(super) fn source_name(&self, stem: &str) -> String {
        let extension = if self.check.metadata.flags.is_c() { "c" } else { "cc" };
        format!("{stem}.{extension}")
    }

    /// Writes a source in the SDK's language, and gives its name.
    pub(super) fn write_source(&self, stem: &str, text: &str) -> Result<String> {
        let name = self.source_name(stem);
        scratch::write(&self.folder.join(&name), text)?;
        Ok(name)
    }

    pub(super) fn compiler(&self) -> Process {
        self.job.toolchain.compiler.command(&self.folder).timeout(self.check.options.build_timeout())
    }

    /// Runs a program that must succeed.
    pub(super) fn must_pass(&self, process: Process, failure: Failure) -> StepResult<Outcome> {
        let command = process.shown();
        let outcome = self.run_unless_cancelled(process)?;
        if outcome.succeeded() { Ok(outcome) } else { Err(self.failed(&command, &outcome, failure)) }
    }

    pub(super) fn run_unless_cancelled(&self, process: Process) -> StepResult<Outcome> {
        let outcome = process.run_until(&mut || self.job.is_cancelled())?;
        if self.job.is_cancelled() { Err(Stop::Cancelled) } else { Ok(outcome) }
    }

    pub(super) fn failed(&self, command: &str, outcome: &Outcome, failure: Failure) -> Stop {
        if failure.code != Code::CompileFailed
            && let Some(reason) = self.outdated_host_library(outcome)
        {
            return Stop::not_run(reason, OUTDATED_FIX);
        }
        if failure.code == Code::LinkFailed
            && let Some(reason) = self.absent_link_library()
        {
            return Stop::not_run(reason, ABSENT_FIX);
        }
        let workspace = &self.check.workspace;
        let compiler = &self.job.toolchain.compiler.name;
        let message = format!("{} {} with {compiler} ({})", self.job.subject(), failure.problem, outcome.ending());
        let fix = if outcome.was_stopped() { TIMEOUT_FIX } else { failure.fix };
        let shortened = |text: &str| workspace.in_sdk_terms(&text.replace(&*self.folder.to_string_lossy(), "."));
        let mut finding = Finding::error(failure.code, message).note(format!("$ {}", shortened(command)));

        // A compiler's standard output is the preprocessed source, and a linker's is the list of its inputs.
        let is_build = matches!(failure.code, Code::CompileFailed | Code::LinkFailed);
        let is_cmake = matches!(self.job.work, Work::CMake { .. });
        let stdout = if is_build && !is_cmake { "".into() } else { String::from_utf8_lossy(&outcome.stdout) };
        let lines: Vec<&str> = host_headers::without_trace(&outcome.stderr).chain(stdout.lines()).collect();
        for line in around_first_error(&lines) {
            finding = finding.note(shortened(line).chars().take(QUOTED_LINE_LENGTH).collect::<String>());
        }
        Stop::Failed(vec![finding.fix(fix)])
    }

    /// Says so if a linker or a loader has missed a symbol version that only a newer library than this host's has.
    fn outdated_host_library(&self, outcome: &Outcome) -> Option<String> {
        let libraries = self.check.libraries().ok()?;
        let libraries: Vec<&Library> = libraries.iter().map(|(library, _)| library).collect();
        let missing = self.check.host_libraries().missing_versions(&libraries).ok()?;
        let output = format!("{}{}", outcome.stderr, String::from_utf8_lossy(&outcome.stdout));
        if !missing.values().flatten().any(|version| output.contains(version)) {
            return None;
        }
        let lacks = missing.into_iter().map(|(library, versions)| {
            format!("this host's {library} is too old: the SDK needs {}", Vec::from_iter(versions).join(", "))
        });
        Some(lacks.collect::<Vec<_>>().join("; "))
    }
}

/// A compiler may print pages of warnings before its first error.
fn around_first_error<'a>(lines: &'a [&'a str]) -> &'a [&'a str] {
    let first_with = |word: &str| lines.iter().position(|line| line.contains(word));
    let error = first_with("undefined reference").or_else(|| first_with("error:")).or_else(|| first_with("error"));
    let from_there = &lines[error.unwrap_or(0).saturating_sub(LINES_BEFORE_ERROR)..];
    &from_there[..from_there.len().min(QUOTED_LINES)]
}
