//! Proves an unpacked archive: compiles, links, loads and runs against it, with only its own flags.

mod api_step;
mod build_files;
mod compile;
mod execute;
mod host_headers;
mod options;

use std::path::{Path, PathBuf};
use std::time::Instant;

use rayon::iter::{ParallelBridge, ParallelIterator};

pub(crate) use self::options::Options;
use self::options::Toolchain;
use crate::archive::open::Unpacked;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::base::scratch;
use crate::format::{Metadata, Status, Step};
use crate::headers::looks_like_header;
use crate::prove::audit::Linkage;
use crate::store::cache::WorkCache;
use crate::tools::compiler::including;
use crate::tools::process::{Outcome, Process};

pub(crate) struct Check<'a> {
    pub unpacked: &'a Unpacked,
    pub metadata: &'a Metadata,
    pub options: &'a Options,
    pub linkage: &'a Linkage,
    pub cache: &'a WorkCache,
    pub progress: &'a dyn Progress,
}

#[derive(Clone, Copy)]
enum Unit<'a> {
    AllHeaders,
    Program(&'a str),
    PkgConfig,
    /// With its generator.
    CMake(&'static str),
    OneHeader(&'a str),
}

/// Why a step did not pass.
enum Stop {
    Failed(Box<Finding>),
    /// The reason, and what to set if the user can do something about it.
    NotRun(String, Option<&'static str>),
    Error(crate::base::error::Error),
}

impl From<crate::base::error::Error> for Stop {
    fn from(error: crate::base::error::Error) -> Self {
        Self::Error(error)
    }
}

/// One unit with one compiler, in a folder of its own beside the SDK.
struct Task<'a> {
    check: &'a Check<'a>,
    toolchain: &'a Toolchain,
    subject: &'a str,
    folder: PathBuf,
    steps: Vec<Step>,
    findings: Vec<Finding>,
    reused: bool,
}

impl Check<'_> {
    pub(crate) fn run(&self, toolchains: &[Toolchain], findings: &mut Vec<Finding>) -> Result<Vec<Step>> {
        self.progress.step("Checking the archive", None);
        // The longest come first, so that the short ones fill the cores at the end.
        let programs =
            self.metadata.check.programs.iter().filter(|path| !looks_like_header(path)).map(|path| Unit::Program(path));
        let alone = self
            .metadata
            .public_headers
            .iter()
            .filter(|_| self.options.each_header)
            .map(|header| Unit::OneHeader(header));
        let units = [Unit::AllHeaders].into_iter().chain(programs).chain(alone);
        let tasks = units.flat_map(|unit| toolchains.iter().map(move |toolchain| (unit, toolchain)));
        let tasks = tasks.chain(
            toolchains
                .iter()
                .take(1)
                .flat_map(|first| build_files::available().into_iter().map(move |unit| (unit, first))),
        );
        let run = |(index, (unit, toolchain))| self.run_task(index, unit, toolchain).map(|task| (index, task));
        let mut done: Vec<(usize, Task<'_>)> = tasks.enumerate().par_bridge().map(run).collect::<Result<_>>()?;
        done.sort_by_key(|(index, _)| *index);
        for finding in done.iter().flat_map(|(_, task)| &task.findings) {
            if findings.iter().all(|earlier| earlier.message != finding.message) {
                findings.push(finding.clone());
            }
        }
        Ok(done.into_iter().flat_map(|(_, task)| task.steps).collect())
    }

    fn run_task<'a>(&'a self, index: usize, unit: Unit<'a>, toolchain: &'a Toolchain) -> Result<Task<'a>> {
        let subject = match unit {
            Unit::AllHeaders => "the public headers",
            Unit::Program(path) => path.strip_prefix("share/check/").unwrap_or(path),
            Unit::OneHeader(header) => header,
            Unit::PkgConfig | Unit::CMake(_) => "a consumer",
        };
        let folder = self.unpacked.scratch.path().join(index.to_string());
        std::fs::create_dir(&folder).context("create", &folder)?;
        let mut task =
            Task { check: self, toolchain, subject, folder, steps: Vec::new(), findings: Vec::new(), reused: false };
        match unit {
            Unit::AllHeaders => {
                let source = task.write_source("headers", &including(&self.metadata.public_headers))?;
                task.steps(&[
                    ("compile", &|task| task.compile(&source)),
                    ("link", &|task| task.link(&source, true)),
                    ("load", &Task::load),
                ])?;
            }
            Unit::Program(path) => {
                let source = format!("{}/{path}", self.relative_sdk());
                task.steps(&[
                    ("compile", &|task| task.compile(&source)),
                    ("link", &|task| task.link(&source, false)),
                    ("run", &Task::run_program),
                ])?;
            }
            Unit::OneHeader(header) => {
                let source = task.write_source("header", &including(&[header.to_owned()]))?;
                task.steps(&[("compile", &|task| task.compile(&source))])?;
            }
            Unit::PkgConfig => task.steps(&[("pkg-config", &Task::through_pkg_config)])?,
            Unit::CMake(generator) => task.steps(&[("cmake", &|task| task.through_cmake(generator))])?,
        }
        Ok(task)
    }

    /// From a task's folder. It is the same in every run, so that objects can be reused.
    fn relative_sdk(&self) -> String {
        format!("../sdk/{}", self.metadata.package.name)
    }

    fn lib(&self) -> PathBuf {
        self.unpacked.folder.join("lib")
    }
}

type Action<'s, 'a> = &'s dyn Fn(&mut Task<'a>) -> Result<(), Stop>;

impl<'a> Task<'a> {
    /// Runs steps that each need the one before.
    fn steps(&mut self, steps: &[(&str, Action<'_, 'a>)]) -> Result<()> {
        let mut blocked = self.toolchain.unfit.clone().map(|why| {
            (
                why,
                Some(
                    "set `check.compilers` to a compiler for that target, and `check.runner` to what runs its programs",
                ),
            )
        });
        for (name, action) in steps {
            let started = Instant::now();
            let (status, reason) =
                match blocked.clone().map_or_else(|| action(self), |(why, fix)| Err(Stop::NotRun(why, fix))) {
                    Ok(()) => (Status::Passed, None),
                    Err(Stop::Error(error)) => return Err(error),
                    Err(Stop::Failed(finding)) => {
                        self.findings.push(*finding);
                        blocked = Some((format!("the {name} step failed"), None));
                        (Status::Failed, None)
                    }
                    Err(Stop::NotRun(why, fix)) => {
                        self.findings.extend(fix.map(|fix| {
                            Finding::warning(Code::NotRun, format!("part of the check was not run: {why}")).fix(fix)
                        }));
                        (Status::NotRun, Some(why))
                    }
                };
            let (compiler, seconds) =
                (self.toolchain.compiler.name.clone(), started.elapsed().as_millis() as f64 / 1000.0);
            let step = Step {
                step: (*name).to_owned(),
                subject: self.subject.to_owned(),
                compiler,
                status,
                reason,
                reused: std::mem::take(&mut self.reused),
                seconds,
            };
            self.check.progress.note(&step.to_string());
            self.steps.push(step);
        }
        Ok(())
    }

    /// Writes a source in the SDK's language, and gives its name.
    fn write_source(&self, stem: &str, text: &str) -> Result<String> {
        let name = format!("{stem}.{}", if self.check.metadata.flags.is_c() { "c" } else { "cc" });
        scratch::write(&self.folder.join(&name), text).map(|()| name)
    }

    fn compiler(&self) -> Process {
        self.toolchain.compiler.command(&self.folder).timeout(self.check.options.build_timeout())
    }

    /// Runs a process that must succeed. `problem` completes "<subject> …".
    fn must_pass(&self, process: Process, code: Code, problem: &str, fix: &str) -> Result<Outcome, Stop> {
        let (shown, outcome) = (process.shown(), process.run()?);
        if outcome.succeeded() {
            return Ok(outcome);
        }
        let message =
            format!("{} {problem} with {} ({})", self.subject, self.toolchain.compiler.name, outcome.ending());
        let stdout = if code == Code::CompileFailed { "".into() } else { String::from_utf8_lossy(&outcome.stdout) };
        let lines: Vec<&str> = host_headers::without_trace(&outcome.stderr).chain(stdout.lines()).collect();
        // A compiler may print pages of warnings before its first error.
        let first_error = lines.iter().position(|line| line.contains("error")).unwrap_or(0).saturating_sub(10);
        let shown_lines = lines
            .iter()
            .skip(first_error)
            .take(40)
            .map(|line| self.in_sdk_terms(line).chars().take(400).collect::<String>());
        let mut finding = Finding::error(code, message).note(format!("$ {}", self.in_sdk_terms(&shown)));
        finding.notes.extend(shown_lines);
        Err(Stop::Failed(Box::new(finding.fix(if outcome.was_stopped() {
            "find what hangs, or raise `check.timeout`"
        } else {
            fix
        }))))
    }

    /// The temporary folder is gone by the time that anyone reads a message.
    fn in_sdk_terms(&self, text: &str) -> String {
        let unpacked_in = self.check.unpacked.folder.parent().unwrap_or(Path::new("/"));
        text.replace(&format!("{}/", unpacked_in.display()), "").replace("../sdk/", "")
    }
}
