//! Gets an SDK for a binding: picks an archive, downloads it, verifies it, and hands over the unpacked folder.
//!
//! This is the consumer's side. It runs in build scripts, so it builds without the packing code, and for Windows too.
//!
//! ```text
//! index.json ─select─> archive ─location, download─> bytes ─store::extract─> cache ─> Sdk ─cargo─> link lines
//! ```

pub(crate) mod cache;
mod cargo;
mod copies;
mod download;
mod host;
mod location;
mod runtime;
mod sdk;
mod select;
mod settings;
mod url;

use std::path::{Path, PathBuf};

use self::cache::SdkCache;
pub(crate) use self::download::UrlSource;
pub(crate) use self::location::FetchLocation;
pub use self::sdk::Sdk;
use self::sdk::{UnpackedSdk, Watched};
use self::select::{ArchiveChoice, select};
use self::settings::{FetchSettings, is_on};
pub(crate) use self::url::Url;
use crate::base::digest::is_sha256;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::{Progress, Reporting};
use crate::base::text::env;
use crate::format::{Index, IndexEntry, METADATA_FILE, Target, TargetName};
use crate::store::extract::{Extent, extract, top_folder};

/// Fetches an SDK, as `sdkpack fetch` does. Made for build scripts.
///
/// ```no_run
/// if let Some(sdk) = sdkpack::Fetch::from_index("index.json").variant("cpu").for_cargo()? {
///     println!("headers are in {}", sdk.include_dir().display());
/// }
/// # Ok::<(), sdkpack::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Fetch {
    source: FetchSource,
    base_url: Option<String>,
    target: Option<String>,
    variant: Option<String>,
    offline: bool,
    debug: bool,
    cache_dir: Option<PathBuf>,
    pub(crate) limit: Extent,
}

#[derive(Clone)]
enum FetchSource {
    Index(PathBuf),
    Url { url: String, sha256: String },
}

/// One archive to get.
struct ChosenArchive {
    location: FetchLocation,
    source: UrlSource,
    sha256: String,
    /// What the index says.
    size: Option<u64>,
    limit: Extent,
}

impl Fetch {
    fn new(source: FetchSource) -> Self {
        Self {
            source,
            base_url: None,
            target: None,
            variant: None,
            offline: false,
            debug: false,
            cache_dir: None,
            limit: Extent::LIMIT,
        }
    }

    /// Picks from the `index.json` that `sdkpack release` wrote, which pins the digests.
    pub fn from_index(index: impl Into<PathBuf>) -> Self {
        Self::new(FetchSource::Index(index.into()))
    }

    /// Fetches one archive, from a URL or a path, with its SHA-256 digest in hex.
    pub fn from_url(url: impl Into<String>, sha256: impl Into<String>) -> Self {
        Self::new(FetchSource::Url { url: url.into(), sha256: sha256.into().to_lowercase() })
    }

    /// Where the index's archives are. By default the URL in the index, else the index's own folder.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// A target such as `x86_64-linux-gnu`, or a Rust triple. By default cargo's `TARGET`, else the host's.
    pub fn target(self, target: impl Into<String>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// Such as `cuda12`. Of several, such as `cuda13,cuda12,cpu`, the first that this host can load is taken.
    /// `SDKPACK_VARIANT` serves where this is not called.
    pub fn variant(self, variant: impl Into<String>) -> Self {
        Self { variant: Some(variant.into()), ..self }
    }

    /// Makes no request. The cache and local archives still serve.
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Also unpacks the debug archive over the SDK.
    pub fn debug(self, debug: bool) -> Self {
        Self { debug, ..self }
    }

    /// The cache's folder. By default `SDKPACK_CACHE_DIR`, else the user's cache.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// Does the work. Pass `&()` for no progress reports.
    pub fn run(&self, progress: &dyn Progress) -> Result<Sdk> {
        match &self.source {
            FetchSource::Index(path) => self.run_with_index(path, progress),
            FetchSource::Url { url, sha256 } => self.run_with_url(url, sha256, progress),
        }
    }

    /// All that the build script of a `-sys` crate needs: fetches the SDK, and tells cargo to link it.
    ///
    /// Programs, tests and doctests that depend on the crate then find the libraries with no build script of their own
    /// and no variable set. If the crate has a `links` key, its dependents get `DEP_<LINKS>_ROOT`, `_INCLUDE` and
    /// `_LIB`. On docs.rs, which has no network, nothing is fetched and the result is `None`.
    ///
    /// Programs point into the cache. To build one for other machines, set `SDKPACK_BUNDLE` to a folder, which then
    /// gets all that the SDK needs at run time.
    pub fn for_cargo(self) -> Result<Option<Sdk>> {
        println!("cargo:rerun-if-env-changed=DOCS_RS");
        if std::env::var_os("DOCS_RS").is_some() {
            return Ok(None);
        }
        let sdk = self.run(&())?;
        for warning in sdk.warnings() {
            println!("cargo:warning={}; {}", warning.message, warning.fix.as_deref().unwrap_or_default());
        }
        cargo::set_up_dependents(&sdk)?;
        Ok(Some(sdk))
    }

    fn run_with_index(&self, path: &Path, progress: &dyn Progress) -> Result<Sdk> {
        let index = Index::read(path)?;
        let package = Some(index.name.as_str());
        let mut settings = FetchSettings::new(package);
        let mut warnings = Vec::new();
        let unpacked = match settings.get_with_variable("SDK_DIR") {
            Some((variable, folder)) => self.take_folder(&variable, Path::new(&folder), package)?,
            None => {
                let archives = self.archives_of_index(&index, path, &mut settings, &mut warnings)?;
                self.through_cache(&archives, package, &mut settings, progress)?
            }
        };
        let watched = Watched { index: Some(path.to_owned()), variables: settings.into_variables_read() };
        Ok(Sdk { unpacked, watched, warnings })
    }

    fn run_with_url(&self, url: &str, sha256: &str, progress: &dyn Progress) -> Result<Sdk> {
        let mut settings = FetchSettings::new(None);
        let unpacked = match settings.get_with_variable("SDK_DIR") {
            Some((variable, folder)) => self.take_folder(&variable, Path::new(&folder), None)?,
            None => {
                let archive = self.archive_of_url(url, sha256, &mut settings)?;
                self.through_cache(&[archive], None, &mut settings, progress)?
            }
        };
        Ok(Sdk::new(unpacked, Watched { index: None, variables: settings.into_variables_read() }))
    }

    fn wanted_target(&self) -> TargetName {
        match self.target.clone().or_else(cargo_target) {
            Some(triple) => TargetName::of_triple(&triple),
            None => TargetName::host(),
        }
    }

    /// An SDK that the user has unpacked or linked, if it is the one that is wanted.
    fn take_folder(&self, variable: &str, folder: &Path, package: Option<&str>) -> Result<UnpackedSdk> {
        log::debug!("using the SDK in {}, as {variable} says", folder.display());
        refuse_what_is_no_sdk(variable, folder)?;
        let unpacked = UnpackedSdk::open(folder)?;
        let found = &unpacked.metadata.package;
        let name = package.unwrap_or(&found.name);
        let target = self.wanted_target();
        let made_for = Target::of_triple(found.target.as_str());
        let through_c = made_for.and_then(Target::of_other_windows_compiler).filter(|_| unpacked.metadata.flags.is_c());
        let serves = TargetName::of_triple(found.target.as_str()).serves(&target)
            || through_c.is_some_and(|other| target.known() == Some(other));
        if name == found.name && serves {
            return Ok(unpacked);
        }
        Err(Error::usage(
            format!(
                "{} holds {} for {}, but {name} for {target} is wanted",
                folder.display(),
                found.name,
                found.target
            ),
            format!("correct {variable}; SDKPACK_<NAME>_SDK_DIR applies to one SDK alone"),
        ))
    }

    fn archives_of_index(
        &self,
        index: &Index,
        path: &Path,
        settings: &mut FetchSettings,
        warnings: &mut Vec<Finding>,
    ) -> Result<Vec<ChosenArchive>> {
        let (base, source) = match (settings.mirror(), &self.base_url) {
            (Some(mirror), _) => (Some(mirror), UrlSource::Mirror),
            (None, Some(given)) => (Some(given.clone()), UrlSource::Caller),
            (None, None) => (index.base_url.clone(), UrlSource::Index),
        };
        let base = match base {
            Some(base) => FetchLocation::new(&base),
            None => FetchLocation::File(path.parent().unwrap_or(path).to_owned()),
        };
        let local_copy = settings.get("ARCHIVE").map(PathBuf::from);
        let choice = ArchiveChoice {
            target: self.wanted_target(),
            variants: self.variant.clone().or_else(|| settings.get("VARIANT")),
            debug: self.debug,
            local_size: local_copy.as_ref().and_then(|path| path.metadata().ok()).map(|file| file.len()),
        };
        let archive_of = |entry: &IndexEntry| ChosenArchive {
            location: match &local_copy {
                Some(path) if !entry.debug => FetchLocation::File(path.clone()),
                _ => base.join(&entry.file),
            },
            source,
            sha256: entry.sha256.clone(),
            size: Some(entry.size),
            limit: Extent { bytes: entry.unpacked_size, entries: entry.entries },
        };
        Ok(select(index, &choice, warnings)?.into_iter().map(archive_of).collect())
    }

    fn archive_of_url(&self, url: &str, sha256: &str, settings: &mut FetchSettings) -> Result<ChosenArchive> {
        if !is_sha256(sha256) {
            return Err(Error::usage("the digest is not a SHA-256", "pass the 64 hex digits that sha256sum prints"));
        }
        let location = match (settings.get("ARCHIVE"), settings.mirror()) {
            (Some(local_copy), _) => FetchLocation::File(local_copy.into()),
            (None, Some(mirror)) => FetchLocation::new(url).moved_to(&FetchLocation::new(&mirror)),
            (None, None) => FetchLocation::new(url),
        };
        let source = if settings.mirror().is_some() { UrlSource::Mirror } else { UrlSource::Caller };
        Ok(ChosenArchive { location, source, sha256: sha256.to_owned(), size: None, limit: self.limit })
    }

    /// The archives, unpacked over one another. They are downloaded only if the cache lacks them.
    fn through_cache(
        &self,
        archives: &[ChosenArchive],
        package: Option<&str>,
        settings: &mut FetchSettings,
        progress: &dyn Progress,
    ) -> Result<UnpackedSdk> {
        let offline_setting = settings.get("OFFLINE").or_else(|| env("CARGO_NET_OFFLINE"));
        let offline = self.offline || offline_setting.is_some_and(|value| is_on(&value));
        let digests: Vec<&str> = archives.iter().map(|archive| archive.sha256.as_str()).collect();
        let entry = SdkCache::open(self.cache_dir.as_deref())?.entry(&digests);
        entry.get_or_fill(progress, |folder| {
            archives.iter().try_for_each(|archive| archive.unpack(folder, package, offline, progress))
        })
    }
}

impl ChosenArchive {
    fn unpack(&self, into: &Path, package: Option<&str>, offline: bool, progress: &dyn Progress) -> Result<()> {
        let name = self.location.to_string();
        if offline && !matches!(self.location, FetchLocation::File(_)) {
            let message = format!("{name} is not in the cache, and this build is offline");
            let fix = "fetch it once while online, or set SDKPACK_ARCHIVE to a copy of it";
            return Err(Finding::error(Code::Download, message).fix(fix).rejected());
        }
        progress.step(&format!("Fetching {name}"), self.size);
        let bytes = Reporting { inner: self.location.open_for(self.source, package, self.size, progress)?, progress };
        extract(bytes, &name, into, self.limit, Some(&self.sha256))?;
        Ok(())
    }
}

fn refuse_what_is_no_sdk(variable: &str, folder: &Path) -> Result<()> {
    if top_folder(folder).join(METADATA_FILE).is_file() {
        return Ok(());
    }
    let full = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
    let (problem, fix) = if folder.is_file() {
        ("is a file", "name the folder that it unpacks to, or set SDKPACK_ARCHIVE to the archive instead".to_owned())
    } else if !folder.exists() {
        ("does not exist", "give the SDK's full path, since a build script runs in its own crate's folder".to_owned())
    } else if let Some(sdk) = full.ancestors().find(|above| above.join(METADATA_FILE).is_file()) {
        ("is inside an SDK", format!("set it to {}", sdk.display()))
    } else {
        let fix = "name an unpacked SDK, or one that `sdkpack link` made of your build; or unset it to fetch one";
        ("has no sdkpack.json", fix.to_owned())
    };
    Err(Error::usage(format!("{variable} names {}, which {problem}", full.display()), fix))
}

/// Outside a build script, `TARGET` may mean anything, so there it counts only if it looks like a triple.
fn cargo_target() -> Option<String> {
    let target = env("TARGET")?;
    let is_build_script = env("CARGO_CFG_TARGET_ARCH").is_some();
    let names_a_system = ["-linux", "-darwin", "-windows"].iter().any(|system| target.contains(system));
    (is_build_script || names_a_system).then_some(target)
}
