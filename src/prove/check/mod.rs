//! The check uses an archive as a consumer would: it compiles, links, loads and runs, with only the SDK's own flags.
//!
//! The work is a list of `jobs`, which the `schedule` runs side by side, each as a `task` in its own folder of the
//! `workspace`. A task records one or more [`Step`]s.
//!
//! `verify` works on the unpacked archive. `pack` does not wait for its archive, but writes the same files into the
//! workspace. The archive is then found to have their digests, so what is proved is the archive.
//!
//! ```text
//! files ─┬─ workspace ─┬─ compile ── link ── load, run or resolve
//!        │             └─ api, pkg-config, cmake
//!        └─ archive ── read back ── compare the digests
//! ```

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
mod preprocess;
mod run;
mod runner;
mod schedule;
mod stand_ins;
mod static_link;
mod strict;
mod task;
mod toolchain;
mod windows_h;
mod workspace;

use std::path::Path;

use self::consumers::ConsumerSource;
pub(crate) use self::options::Options;
use self::platform::Platform;
pub(crate) use self::strict::enforce_strict;
use self::task::{Done, Task};
use self::toolchain::Toolchain;
use self::workspace::Workspace;
use crate::archive::open::libraries_in;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::content::Items;
use crate::format::{Metadata, Role, Step};
use crate::library::{HostLibraries, Library};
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
    /// `unpacked` is the top folder of an archive that matches its digests, if there is one yet.
    pub(crate) fn new(
        metadata: &'a Metadata,
        options: &'a Options,
        linkage: &'a Linkage,
        cache: &'a WorkCache,
        unpacked: Option<&Path>,
    ) -> Result<Self> {
        options.require_runner()?;
        Ok(Self {
            metadata,
            options,
            linkage,
            cache,
            toolchains: Toolchain::find_all(options, metadata)?,
            consumers: consumers::find(options)?,
            workspace: Workspace::new(&metadata.package.name, unpacked)?,
            memory: MemoryBudget::of_machine()?,
            slots: rayon::current_num_threads(),
        })
    }

    /// Checks the unpacked archive.
    pub(crate) fn run(&self, progress: &dyn Progress) -> Result<Checked> {
        Ok(self.run_while_writing(&Items::new(), progress, || Ok(()))?.1)
    }

    /// Checks `items`, while `write` makes an archive of them and compares its digests with theirs.
    pub(crate) fn run_while_writing<T>(
        &self,
        items: &Items,
        progress: &dyn Progress,
        write: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Checked)> {
        let jobs = jobs::list(self);
        let prepare = || self.workspace.write_sdk(items);
        let run_job = |index: usize, obstacle| Task::new(self, &jobs[index], index, obstacle)?.run();
        let (written, done) = schedule::run(&jobs, self.slots, progress, prepare, &run_job, write)?;

        let mut checked = Checked::default();
        let late_findings = api_step::findings_given_object(self, &done);
        for Done { steps, findings, .. } in done {
            checked.steps.extend(steps);
            checked.add_new(findings);
        }
        checked.add_new(late_findings);
        build_files::drop_echoes_of_failed_load(&mut checked.findings);
        Ok((written, checked))
    }

    fn platform(&self) -> &'static Platform {
        Platform::of(self.metadata.package.target.os)
    }

    fn libraries(&self) -> Result<Vec<(Library, Role)>> {
        libraries_in(self.workspace.sdk(), self.metadata)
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
        self.linkage.absent.get(file).filter(|absent| !absent.is_empty()).map(|absent| absent.join(", "))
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
