//! The main job: plan, repair, audit, write, check, and only then publish.

mod contents;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::contents::Contents;
use crate::archive::open::{Unpacked, sidecar};
use crate::archive::{self, Writer};
use crate::base::error::{IoContext, Result, judge};
use crate::base::finding::Finding;
use crate::base::progress::Progress;
use crate::base::scratch::{self, Scratch};
use crate::format::{self, Step};
use crate::input::manifest::{Manifest, Overrides};
use crate::plan::{Build, Plan};
use crate::prove::audit;
use crate::prove::check::{self, Check};
use crate::store::cache::WorkCache;
use crate::store::extract::Extent;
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
    manifest: PathBuf,
    pub(crate) overrides: Overrides,
    pub(crate) build: Build,
    out: PathBuf,
    check: bool,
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
    /// What the check did. Empty if it was skipped.
    pub steps: Vec<Step>,
    /// Warnings, and what the manifest allows.
    pub findings: Vec<Finding>,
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

    /// Whether to reuse and keep compressed blocks and the check's objects. On by default.
    pub fn cache(self, cache: bool) -> Self {
        Self { cache, ..self }
    }

    /// How many threads to use. 0, the default, means one per core.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Does the work. On an error, the output folder keeps what it had.
    pub fn run(&self, progress: &dyn Progress) -> Result<Packed> {
        with_threads(self.jobs, || self.pack(progress))
    }

    fn pack(&self, progress: &dyn Progress) -> Result<Packed> {
        let manifest = Manifest::load(&self.manifest, &self.overrides)?;
        let time = archive::entry_time()?;
        let plan = Plan::new(&manifest, &self.build, progress)?;
        let options = check::Options::new(&manifest.check);
        progress.step("Auditing the libraries", None);
        let mut sdk = Contents::assemble(&plan, &options)?;
        let compilers = if self.check { options.find_compilers(&sdk.metadata)? } else { Vec::new() };

        let (cache, drafts) = (WorkCache::open(self.cache), Scratch::inside(&self.out)?);
        let writer = Writer { top: &plan.package.name, time, cache: &cache, progress };
        let mut archives = sdk.write(&writer, &manifest.formats(), drafts.path())?;
        plan.bundle.members.iter().try_for_each(|member| member.library.content.ensure_unchanged())?;
        let sized = archives.iter().filter(|archive| !archive.debug);
        sdk.findings.extend(
            sized.filter_map(|archive| audit::check_size(&sdk.metadata.require, &archive.file_name(), archive.size)),
        );
        judge(&mut sdk.findings, &sdk.metadata.allow)?;

        let mut steps = Vec::new();
        for (index, archive) in archives.iter().enumerate().filter(|_| self.check) {
            let unpacked = Unpacked::open(&archive.path, Some(&archive.sha256), Extent::LIMIT, progress)?;
            if archive.debug {
                unpacked.debug_metadata()?;
                continue;
            }
            // The other formats hold the same files, which their digests prove.
            let metadata = unpacked.metadata()?;
            if index == 0 {
                let check = Check {
                    unpacked: &unpacked,
                    metadata: &metadata,
                    options: &options,
                    linkage: &sdk.linkage,
                    cache: &cache,
                    progress,
                };
                steps = check.run(&compilers, &mut sdk.findings)?;
            }
        }
        judge(&mut sdk.findings, &sdk.metadata.allow)?;
        publish(&mut archives, &steps, &sdk.findings, &self.out)?;
        Ok(Packed { archives, headers: plan.headers.placement.slots.len(), steps, findings: sdk.findings })
    }
}

/// Moves the drafts to their names. At no moment does an archive stand beside another's digest or report.
fn publish(archives: &mut [Archive], steps: &[Step], findings: &[Finding], out: &Path) -> Result<()> {
    const SIDECARS: [&str; 2] = ["sha256", "report.json"];
    for archive in archives.iter() {
        scratch::write(&sidecar(&archive.path, SIDECARS[0]), format!("{}  {}\n", archive.sha256, archive.file_name()))?;
        if !archive.debug {
            scratch::write(
                &sidecar(&archive.path, SIDECARS[1]),
                format::report(&archive.file_name(), &archive.sha256, steps, findings),
            )?;
        }
    }
    let _other_packs = scratch::lock_folder(out)?;
    let _ctrl_c = scratch::uninterrupted();
    for archive in archives {
        let published = out.join(archive.file_name());
        SIDECARS.iter().for_each(|extension| _ = fs::remove_file(sidecar(&published, extension)));
        fs::rename(&archive.path, &published).context("write", &published)?;
        for extension in SIDECARS.iter().filter(|extension| sidecar(&archive.path, extension).exists()) {
            fs::rename(sidecar(&archive.path, extension), sidecar(&published, extension))
                .context("write", sidecar(&published, extension))?;
        }
        archive.path = published;
    }
    Ok(())
}
