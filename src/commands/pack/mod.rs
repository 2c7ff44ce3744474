//! `pack`, the main job: plan, repair, audit, write, check, and only then publish.
//!
//! `contents` settles all that the archives will hold, `drafts` writes them under temporary names, and `publish` gives
//! them their own. So a pack that fails at any point leaves the output folder as it was.

mod advice;
mod contents;
mod drafts;
mod publish;

use std::path::PathBuf;

use serde::Serialize;

use self::contents::SdkContents;
use self::drafts::Drafter;
use self::publish::publish;
use crate::archive::{self, Writer};
use crate::base::error::{Error, Result};
use crate::base::finding::Finding;
use crate::base::progress::Progress;
use crate::base::scratch::Scratch;
use crate::format::{Step, Verdict};
use crate::input::manifest::{Manifest, Overrides};
use crate::plan::{Build, Plan};
use crate::prove::check::{self, Check, Checked, enforce_strict};
use crate::store::cache::WorkCache;
use crate::tools::threads::with_threads;

/// Packs an SDK, as `sdkpack pack` does.
///
/// ```no_run
/// let packed = sdkpack::Pack::new("sdkpack.toml").variant("cpu").out("dist").run(&())?;
/// println!("{}", packed.archives[0].path.display());
/// # Ok::<(), sdkpack::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Pack {
    pub(crate) manifest: PathBuf,
    pub(crate) overrides: Overrides,
    pub(crate) build: Build,
    out: PathBuf,
    check: bool,
    strict: bool,
    cache: bool,
    jobs: usize,
}

/// What a pack made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Packed {
    /// One per format, and then the debug archive if there is one.
    pub archives: Vec<Archive>,
    /// The number of files in include/.
    pub headers: usize,
    /// How much of the archive was proved.
    pub check: Verdict,
    /// What the check did. Empty if it was skipped.
    pub steps: Vec<Step>,
    /// Warnings, and what the manifest allows.
    pub findings: Vec<Finding>,
    /// The lines of `sdkpack.baseline` that stand for no finding. Empty unless every step of the check ran.
    pub obsolete_in_baseline: Vec<String>,
}

/// A finished archive.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Archive {
    /// Where it is.
    #[serde(serialize_with = "crate::base::text::lossy_path")]
    pub path: PathBuf,
    /// Its SHA-256 digest, in hex.
    pub sha256: String,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it holds split debug info.
    pub debug: bool,
}

impl Archive {
    fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Pack {
    /// Starts from a manifest, or from the folder that holds `sdkpack.toml`.
    pub fn new(manifest: impl Into<PathBuf>) -> Self {
        Self {
            manifest: manifest.into(),
            overrides: Overrides::default(),
            build: Build::Run,
            out: "dist".into(),
            check: true,
            strict: false,
            cache: true,
            jobs: 0,
        }
    }

    /// Reads this tree in place of `input.root`.
    pub fn root(mut self, root: impl Into<PathBuf>) -> Self {
        self.overrides.root = Some(root.into());
        self
    }

    /// Applies `[variants.<name>]`.
    pub fn variant(mut self, name: impl Into<String>) -> Self {
        self.overrides.variant = Some(name.into());
        self
    }

    /// Overrides one key. The value is literal for a string key, and TOML otherwise.
    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.overrides.set.push(format!("{key}={value}"));
        self
    }

    /// The folder to write to. `dist` by default.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: folder.into(), ..self }
    }

    /// Whether to run `input.prepare` and Bazel's build. On by default.
    pub fn build(self, build: bool) -> Self {
        Self { build: if build { Build::Run } else { Build::Skip }, ..self }
    }

    /// Whether to compile, link and run against the archive. On by default.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Whether a warning that is not allowed, or a step that did not run, is an error. `check.strict` turns it on too.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Whether to reuse and keep compressed blocks and the check's results. On by default.
    pub fn cache(self, cache: bool) -> Self {
        Self { cache, ..self }
    }

    /// How many threads to use. 0, the default, means one per core.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Does the work. On an error, the output folder keeps what it had.
    pub fn run(&self, progress: &dyn Progress) -> Result<Packed> {
        with_threads(self.jobs, || self.pack(&Manifest::load(&self.manifest, &self.overrides)?, progress))
    }

    /// Packs with no baseline and no strictness, for the findings alone. The archives are gone when it returns.
    #[cfg(feature = "cli")]
    pub(crate) fn rehearse(self, progress: &dyn Progress) -> Result<Packed> {
        let pack = self.set("check.strict", "false");
        let mut manifest = Manifest::load(&pack.manifest, &pack.overrides)?;
        manifest.baseline = Default::default();
        let scratch = Scratch::new()?;
        let pack = pack.out(scratch.path().join("dist"));
        with_threads(pack.jobs, || pack.pack(&manifest, progress))
    }

    fn pack(&self, manifest: &Manifest, progress: &dyn Progress) -> Result<Packed> {
        let time = archive::entry_time()?;
        let plan = Plan::new(manifest, &self.build, progress)?;
        let options = check::Options {
            build: plan.build_facts(),
            build_toolchain: plan.bazel.as_ref().and_then(|target| target.toolchain.clone()),
            ..check::Options::new(&manifest.check, &manifest.folder)
        };
        progress.step("Auditing the libraries", None);
        let advised = |error: Error| error.map_findings(|findings| advice::completed(&plan, findings));
        let contents = SdkContents::assemble(&plan, &options).map_err(advised)?;

        let cache = WorkCache::open(self.cache);
        let check = if self.check {
            Some(Check::new(&contents.metadata, &options, &contents.linkage, &cache, None)?)
        } else {
            None
        };
        let draft_folder = Scratch::inside(&self.out)?;
        let writer = Writer { top: &plan.package.name, time, cache: &cache, progress };
        let drafter = Drafter { plan: &plan, contents: &contents, writer, folder: draft_folder.path() };
        let (drafts, checked) = match check {
            None => (drafter.write()?, Checked::default()),
            Some(check) => check.run_while_writing(&contents.items, progress, || drafter.write_and_read_back())?,
        };

        let steps = checked.steps;
        let mut findings = [contents.findings.clone(), checked.findings].concat();
        findings.extend(cache.size_warning());
        manifest.judge(&mut findings).map_err(advised)?;
        let check = Verdict::of(&steps);
        let obsolete_in_baseline =
            if check == Verdict::Passed { manifest.baseline.obsolete(&findings) } else { Vec::new() };
        let mut findings = advice::completed(&plan, findings);
        if let Some(shadowed) = advice::shadowed_libraries(&plan) {
            progress.note(&format!("note[{}]: {}", shadowed.code, shadowed.message));
            findings.push(shadowed);
        }
        if self.strict || manifest.check.strict {
            enforce_strict(&steps, &findings)?;
        }

        let archives = publish(drafts, &steps, &findings, &self.out)?;
        let headers = plan.headers.placement.slots.len();
        Ok(Packed { archives, headers, check, steps, findings, obsolete_in_baseline })
    }
}
