//! The check uses an archive as a consumer would: it compiles, links, loads and runs, with only the SDK's own flags.
//!
//! The work is a list of `jobs`, which the `schedule` runs side by side, each as a `task` in its own folder of the
//! `workspace`. A task records one or more [`Step`]s. Compiling takes longest and needs only the headers, so in `pack`
//! it starts while the archive is still being written:
//!
//! ```text
//! sources ── compile ─────────────────┐
//!                                     ├── link ── load, run or resolve
//! archive ── write ── unpack ── match ┤
//!                                     └── api, pkg-config, cmake
//! ```
//!
//! "match" holds every unpacked file against its recorded digest. The early sources have those same digests, so
//! what is proved is the archive.

mod api_job;
mod api_step;
mod build_compiler;
mod build_files;
mod compile;
mod consumers;
mod host_headers;
mod jobs;
mod link;
mod link_cache;
mod options;
mod platform;
mod run;
mod runner;
mod schedule;
mod stand_ins;
mod strict;
mod task;
mod toolchain;
mod windows_h;
mod workspace;

use self::consumers::ConsumerSource;
pub(crate) use self::options::Options;
use self::platform::Platform;
pub(crate) use self::strict::enforce_strict;
use self::task::{Done, Task};
use self::toolchain::Toolchain;
use self::workspace::Workspace;
use crate::archive::open::Unpacked;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::content::Items;
use crate::format::{Metadata, Step};
use crate::library::HostLibraries;
use crate::prove::audit::Linkage;
use crate::store::cache::WorkCache;
use crate::tools::memory::MemoryBudget;

/// The check of one SDK, with all that its jobs share.
pub(crate) struct Check<'a> {
    metadata: &'a Metadata,
    options: &'a Options,
    linkage: &'a Linkage,
    cache: &'a WorkCache,
    toolchains: Vec<Toolchain>,
    consumers: Vec<ConsumerSource>,
    workspace: Workspace,
    memory: MemoryBudget,
    /// How many jobs run at once.
    slots: usize,
}

/// What a check did and found. It failed if an error is among the findings.
#[derive(Default)]
pub(crate) struct Checked {
    pub steps: Vec<Step>,
    pub findings: Vec<Finding>,
}

impl<'a> Check<'a> {
    /// Fails if a compiler, the runner or a consumer's source is missing, which is best known before the long work.
    pub(crate) fn new(
        metadata: &'a Metadata,
        options: &'a Options,
        linkage: &'a Linkage,
        cache: &'a WorkCache,
    ) -> Result<Self> {
        options.require_runner()?;
        Ok(Self {
            metadata,
            options,
            linkage,
            cache,
            toolchains: Toolchain::find_all(options, metadata)?,
            consumers: consumers::find(options)?,
            workspace: Workspace::new(&metadata.package.name)?,
            memory: MemoryBudget::of_machine()?,
            slots: rayon::current_num_threads(),
        })
    }

    /// Checks an archive that has been held against its digests.
    pub(crate) fn run(&self, unpacked: &Unpacked, progress: &dyn Progress) -> Result<Checked> {
        self.workspace.link_sources(unpacked)?;
        let ((), checked) = self.run_jobs(progress, || self.workspace.link_sdk(unpacked))?;
        Ok(checked)
    }

    /// Starts compiling from `items`, while `write` makes an archive of them, unpacks it and matches its digests.
    pub(crate) fn run_while_writing<Written: AsRef<Unpacked>>(
        &self,
        items: &Items,
        progress: &dyn Progress,
        write: impl FnOnce() -> Result<Written>,
    ) -> Result<(Written, Checked)> {
        self.workspace.copy_sources(items)?;
        self.run_jobs(progress, || {
            let written = write()?;
            self.workspace.link_sdk(written.as_ref())?;
            Ok(written)
        })
    }

    fn run_jobs<T>(&self, progress: &dyn Progress, provide_sdk: impl FnOnce() -> Result<T>) -> Result<(T, Checked)> {
        let jobs = jobs::list(self);
        let run_job = |index: usize, obstacle| Task::new(self, &jobs[index], index, obstacle)?.run();
        let (provided, done) = schedule::run(&jobs, self.slots, progress, &run_job, provide_sdk)?;

        let mut checked = Checked::default();
        let late_findings = api_job::findings_given_object(&done)?;
        for Done { steps, findings, .. } in done {
            checked.steps.extend(steps);
            checked.add_new(findings);
        }
        checked.add_new(late_findings);
        build_files::drop_echoes_of_failed_load(&mut checked.findings);
        Ok((provided, checked))
    }

    fn platform(&self) -> &'static Platform {
        Platform::of(self.metadata.package.target.os)
    }

    fn host_libraries(&self) -> HostLibraries {
        let runner = self.toolchains[0].runner.as_deref().unwrap_or_default();
        HostLibraries::new(self.metadata.package.target, &self.metadata.system.runpath, &self.options.flags, runner)
    }

    fn allows(&self, code: Code) -> bool {
        self.metadata.allow.iter().any(|allowed| allowed == code.as_str())
    }

    /// The declared system libraries that one of the SDK's libraries needs and this host lacks.
    fn absent_for(&self, file: &str) -> Option<String> {
        let absent = self.linkage.absent.get(file)?;
        if absent.is_empty() { None } else { Some(absent.join(", ")) }
    }

    fn absent_for_main_library(&self) -> Option<String> {
        self.absent_for(&self.metadata.libraries[0].file)
    }
}

impl Checked {
    /// Many jobs meet the same trouble, such as a missing runner. It is told once.
    fn add_new(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            if self.findings.iter().all(|known| known.message != finding.message) {
                self.findings.push(finding);
            }
        }
    }
}
