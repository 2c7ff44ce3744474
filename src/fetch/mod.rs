//! Picks, downloads, verifies, unpacks and caches an SDK. Builds without the packing code.

mod download;
mod location;
mod proxy;
mod sdk;
mod select;
pub(crate) mod store;

use std::path::{Path, PathBuf};

pub(crate) use self::location::Location;
pub use self::sdk::Sdk;
use self::store::Store;
use crate::base::digest::is_sha256;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::{Progress, Reporting};
use crate::base::text::env;
use crate::format::{Index, IndexEntry, TargetName};
use crate::store::extract::{Extent, extract};

/// Fetches an SDK, as `sdkpack fetch` does. Made for build scripts.
///
/// ```no_run
/// let sdk = sdkpack::Fetch::from_index("index.json").variant("cpu").run(&())?;
/// sdk.print_cargo_link_lines();
/// sdk.print_cargo_rpath_lines();
/// println!("headers are in {}", sdk.include_dir().display());
/// # Ok::<(), sdkpack::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Fetch {
    source: Source,
    base_url: Option<String>,
    target: Option<String>,
    variant: Option<String>,
    offline: bool,
    debug: bool,
    cache_dir: Option<PathBuf>,
    pub(crate) limit: Extent,
}

#[derive(Clone)]
enum Source {
    Index(PathBuf),
    Url { url: String, sha256: String },
}

/// One archive to get.
struct Wanted {
    location: Location,
    sha256: String,
    size: Option<u64>,
    limit: Extent,
}

/// The environment's overrides. `SDKPACK_<NAME>_X` is for one SDK, and wins over `SDKPACK_X`.
struct Settings {
    package: Option<String>,
    /// Every variable that was read, for cargo to watch.
    read: Vec<String>,
}

impl Settings {
    fn get(&mut self, setting: &str) -> Option<String> {
        let scoped =
            self.package.as_ref().map(|name| name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let names: Vec<String> = scoped
            .map(|name| format!("SDKPACK_{name}_{setting}"))
            .into_iter()
            .chain([format!("SDKPACK_{setting}")])
            .collect();
        self.read.extend(names.clone());
        names.iter().find_map(|name| env(name))
    }
}

impl Fetch {
    fn new(source: Source) -> Self {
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
        Self::new(Source::Index(index.into()))
    }

    /// Fetches one archive, from a URL or a path, with its SHA-256 digest in hex.
    pub fn from_url(url: impl Into<String>, sha256: impl Into<String>) -> Self {
        Self::new(Source::Url { url: url.into(), sha256: sha256.into().to_lowercase() })
    }

    /// Where the index's archives are. By default the URL in the index, else the index's own folder.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// A target such as `x86_64-linux-gnu`, or a Rust triple. By default cargo's `TARGET`, else the host's.
    pub fn target(self, target: impl Into<String>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// Such as `cuda12`. `SDKPACK_VARIANT` serves where this is not called.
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
        let index = if let Source::Index(path) = &self.source { Some((Index::read(path)?, path)) } else { None };
        let mut settings = Settings {
            package: index.as_ref().map(|(index, _)| index.name.clone()),
            read: vec!["SDKPACK_CACHE_DIR".to_owned()],
        };
        let mut sdk = match settings.get("SDK_DIR") {
            Some(folder) => self.take_folder(Path::new(&folder), settings.package.as_deref())?,
            None => self.through_cache(
                index.as_ref().map(|(index, path)| (index, path.as_path())),
                &mut settings,
                progress,
            )?,
        };
        sdk.watch(index.map(|(_, path)| path.clone()), settings.read);
        Ok(sdk)
    }

    fn wanted_target(&self) -> TargetName {
        // Outside a build script, TARGET may mean anything.
        let of_cargo = || {
            env("TARGET").filter(|target| {
                env("CARGO_CFG_TARGET_ARCH").is_some() || target.contains("-linux") || target.contains("-darwin")
            })
        };
        self.target.clone().or_else(of_cargo).map_or_else(TargetName::host, |triple| TargetName::of_triple(&triple))
    }

    fn take_folder(&self, folder: &Path, name: Option<&str>) -> Result<Sdk> {
        let sdk = Sdk::open(folder)?;
        if name.is_some_and(|name| name != sdk.name())
            || !TargetName::of_triple(sdk.target()).serves(&self.wanted_target())
        {
            let message = format!(
                "{} holds {} for {}, but {} for {} is wanted",
                folder.display(),
                sdk.name(),
                sdk.target(),
                name.unwrap_or(sdk.name()),
                self.wanted_target()
            );
            return Err(Error::usage(
                message,
                "correct SDKPACK_SDK_DIR, or set SDKPACK_<NAME>_SDK_DIR for one SDK alone",
            ));
        }
        Ok(sdk)
    }

    fn wanted(&self, index: Option<(&Index, &Path)>, settings: &mut Settings) -> Result<Vec<Wanted>> {
        let (mirror, local) = (settings.get("MIRROR"), settings.get("ARCHIVE").map(PathBuf::from));
        let mut wanted = match (&self.source, index) {
            (_, Some((index, path))) => {
                let base = mirror.or(self.base_url.clone()).or(index.base_url.clone());
                let base = base.map_or_else(
                    || Location::File(path.parent().unwrap_or(path).to_owned()),
                    |base| Location::new(&base),
                );
                let variant = self.variant.clone().or_else(|| settings.get("VARIANT"));
                let local_size = local.as_ref().and_then(|path| path.metadata().ok()).map(|file| file.len());
                let describe = |entry: &IndexEntry| Wanted {
                    location: base.join(&entry.file),
                    sha256: entry.sha256.clone(),
                    size: Some(entry.size),
                    limit: Extent { bytes: entry.unpacked_size, entries: entry.entries },
                };
                select::select(index, &self.wanted_target(), variant.as_deref(), self.debug, local_size)?
                    .into_iter()
                    .map(describe)
                    .collect()
            }
            (Source::Url { url, sha256 }, None) if is_sha256(sha256) => {
                let location = Location::new(url);
                let location = mirror.map_or(location.clone(), |mirror| {
                    Location::new(&mirror).join(crate::base::logical::file_name(&location.to_string()))
                });
                vec![Wanted { location, sha256: sha256.clone(), size: None, limit: self.limit }]
            }
            _ => {
                return Err(Error::usage(
                    "the digest is not a SHA-256",
                    "pass the 64 hex digits that sha256sum prints",
                ));
            }
        };
        if let Some(local) = local {
            wanted[0].location = Location::File(local);
        }
        Ok(wanted)
    }

    fn through_cache(
        &self,
        index: Option<(&Index, &Path)>,
        settings: &mut Settings,
        progress: &dyn Progress,
    ) -> Result<Sdk> {
        let wanted = self.wanted(index, settings)?;
        let is_on = |value: String| !["0", "false", "no", "off"].contains(&value.to_lowercase().as_str());
        let offline = self.offline || settings.get("OFFLINE").or_else(|| env("CARGO_NET_OFFLINE")).is_some_and(is_on);
        let key = wanted.iter().map(|archive| archive.sha256.as_str()).collect::<Vec<_>>().join("-");
        Store::open(self.cache_dir.as_deref())?.get_or_fill(&key, progress, |folder| {
            for Wanted { location, sha256, size, limit } in &wanted {
                if offline && matches!(location, Location::Url(_)) {
                    let finding = Finding::error(
                        Code::Download,
                        format!("{location} is not in the cache, and this build is offline"),
                    );
                    return Err(finding
                        .fix("fetch it once while online, or set SDKPACK_ARCHIVE to a copy of it")
                        .rejected());
                }
                progress.step(&format!("Fetching {location}"), *size);
                extract(
                    Reporting { inner: location.open(*size, progress)?, progress },
                    &location.to_string(),
                    folder,
                    *limit,
                    Some(sha256),
                )?;
            }
            Ok(())
        })
    }
}
