//! What there is to do for an SDK, as a list of jobs.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Check;
use super::build_files;
use super::consumers::ConsumerSource;
use super::toolchain::Toolchain;
use crate::headers::looks_like_header;

/// One piece of work with one compiler.
pub(super) struct Job<'a> {
    pub work: Work<'a>,
    pub toolchain: &'a Toolchain,
    /// The compile jobs whose objects it takes, by their places in the list.
    pub needs: Range<usize>,
    cancelled: AtomicBool,
}

#[derive(Clone, Copy)]
pub(super) enum Work<'a> {
    Compile(CompiledSource<'a>),
    /// Links the object of all public headers with a program that loads each library.
    LinkAndLoad,
    /// Links and runs the program at this path in the SDK.
    LinkAndRun(&'a str),
    /// Links the objects of `check.consumers` as one shared object, and looks up its undefined symbols.
    LinkAndResolve,
    Api,
    PkgConfig,
    CMake {
        generator: &'static str,
    },
}

#[derive(Clone, Copy)]
pub(super) enum CompiledSource<'a> {
    AllHeaders,
    OneHeader(&'a str),
    /// Its path in the SDK.
    Program(&'a str),
    Consumer(&'a ConsumerSource),
}

/// The jobs, in the order in which the report lists their steps.
pub(super) fn list<'a>(check: &'a Check<'_>) -> Vec<Job<'a>> {
    let mut jobs = Jobs::default();
    let toolchains = &check.toolchains;
    for toolchain in toolchains {
        jobs.compile_and_link(toolchain, [CompiledSource::AllHeaders], Work::LinkAndLoad);
    }
    jobs.add(&toolchains[0], Work::Api);
    for path in check.metadata.check.programs.iter().filter(|path| !looks_like_header(path)) {
        for toolchain in toolchains {
            jobs.compile_and_link(toolchain, [CompiledSource::Program(path)], Work::LinkAndRun(path));
        }
    }
    if !check.consumers.is_empty() {
        for toolchain in toolchains {
            jobs.compile_and_link(
                toolchain,
                check.consumers.iter().map(CompiledSource::Consumer),
                Work::LinkAndResolve,
            );
        }
    }
    if check.options.each_header {
        for header in &check.metadata.public_headers {
            for toolchain in toolchains {
                jobs.add(toolchain, Work::Compile(CompiledSource::OneHeader(header)));
            }
        }
    }
    for work in build_files::with_installed_tools() {
        jobs.add(&toolchains[0], work);
    }
    jobs.0
}

#[derive(Default)]
struct Jobs<'a>(Vec<Job<'a>>);

impl<'a> Jobs<'a> {
    fn add(&mut self, toolchain: &'a Toolchain, work: Work<'a>) {
        self.0.push(Job { work, toolchain, needs: 0..0, cancelled: AtomicBool::new(false) });
    }

    fn compile_and_link(
        &mut self,
        toolchain: &'a Toolchain,
        sources: impl IntoIterator<Item = CompiledSource<'a>>,
        link: Work<'a>,
    ) {
        let first = self.0.len();
        for source in sources {
            self.add(toolchain, Work::Compile(source));
        }
        self.0.push(Job { work: link, toolchain, needs: first..self.0.len(), cancelled: AtomicBool::new(false) });
    }
}

impl Job<'_> {
    /// What its steps are said to be done with.
    pub(super) fn subject(&self) -> &str {
        match self.work {
            Work::Compile(CompiledSource::AllHeaders) | Work::LinkAndLoad | Work::Api => "the public headers",
            Work::Compile(CompiledSource::OneHeader(header)) => header,
            Work::Compile(CompiledSource::Program(path)) | Work::LinkAndRun(path) => {
                path.strip_prefix("share/check/").unwrap_or(path)
            }
            Work::Compile(CompiledSource::Consumer(source)) => &source.name,
            Work::LinkAndResolve => "the consumer's sources",
            Work::PkgConfig | Work::CMake { .. } => "a consumer",
        }
    }

    /// Such as `compiling smoke.cc`.
    pub(super) fn activity(&self) -> String {
        let subject = self.subject();
        match self.work {
            Work::Compile(_) => format!("compiling {subject}"),
            Work::LinkAndLoad => "linking and loading the libraries".to_owned(),
            Work::LinkAndRun(_) => format!("linking and running {subject}"),
            Work::LinkAndResolve => format!("linking {subject}"),
            Work::Api => "reading the API".to_owned(),
            Work::PkgConfig => "building through pkg-config".to_owned(),
            Work::CMake { .. } => "building through CMake".to_owned(),
        }
    }

    /// The lowest starts first. The longest jobs lead, so that the short ones fill the cores at the end.
    pub(super) fn rank(&self) -> u8 {
        match self.work {
            Work::Compile(CompiledSource::AllHeaders) => 0,
            // After a change to the library alone, its link is the longest.
            Work::PkgConfig => 1,
            Work::Api => 2,
            Work::Compile(CompiledSource::Program(_) | CompiledSource::Consumer(_)) => 3,
            Work::CMake { .. } => 4,
            Work::LinkAndLoad | Work::LinkAndRun(_) | Work::LinkAndResolve => 5,
            Work::Compile(CompiledSource::OneHeader(_)) => 6,
        }
    }

    pub(super) fn compiles_all_headers(&self) -> bool {
        matches!(self.work, Work::Compile(CompiledSource::AllHeaders))
    }

    /// Stops the program that it runs, and keeps it from starting.
    pub(super) fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}
