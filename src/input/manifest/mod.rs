//! `sdkpack.toml`: raw TOML, a variant and `--set` become one validated value.
//!
//! A new key is a field in `schema`, which gives it its type check, `--set` and its place in `sdkpack schema`. Rules
//! that a type cannot state go in `validate`. A test then asks for the key's row in docs/manifest.md.

mod check_paths;
mod overrides;
mod paths;
mod schema;
mod shape;
mod source;
mod validate;

use std::path::{Path, PathBuf};

pub(crate) use self::overrides::Overrides;
pub(crate) use self::paths::{PathEntry, Paths};
pub(crate) use self::schema::{CheckTable, Exports, Symbols, json_schema};
use self::schema::{LibraryKind, Settings};
pub(crate) use self::source::Source;
use crate::base::error::{Error, IoContext, Result, judge};
use crate::base::finding::Finding;
use crate::format::{self, Compression, FloorKind, Requirements, System, Target};
use crate::input::baseline::Baseline;

pub(crate) const MANIFEST_FILE: &str = "sdkpack.toml";

#[derive(Debug)]
pub(crate) struct Manifest {
    settings: Settings,
    pub source: Source,
    /// The manifest's own folder, absolute.
    pub folder: PathBuf,
    /// Absolute. It may not exist before `prepare` has run.
    pub root: PathBuf,
    pub paths: Paths,
    pub baseline: Baseline,
}

impl std::ops::Deref for Manifest {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}

impl Manifest {
    pub(crate) fn load(path: &Path, overrides: &Overrides) -> Result<Self> {
        let path = if path.is_dir() { path.join(MANIFEST_FILE) } else { path.to_owned() };
        let (mut source, mut table) = Source::read(&path)?;
        let schema = json_schema();
        shape::check(&table, &schema, &source)?;
        overrides.apply(&mut table, &schema, &mut source)?;
        let lists_headers = table.get("headers").is_some_and(|headers| headers.get("public").is_some());
        let mut settings: Settings = table.try_into().map_err(|error: toml::de::Error| {
            Error::usage(format!("the manifest is not valid: {}", error.message()), "see `sdkpack schema` for its keys")
        })?;
        let absolute = std::path::absolute(&path).context("find", &path)?;
        let folder = absolute.parent().unwrap_or(&absolute).canonicalize().context("find", &path)?;
        let root = match &overrides.root {
            Some(root) => std::path::absolute(root).context("find", root)?,
            None => settings.input.root.as_ref().map_or_else(|| folder.clone(), |root| folder.join(root)),
        };
        settings.bazel.flags.extend(overrides.bazel_flags.iter().cloned());
        settings.check.make_paths_absolute(&folder);
        let paths = Paths::resolve(&settings, &source, &folder, &root);
        let baseline = Baseline::read_in(&folder)?;
        let manifest = Self { settings, source, folder, root, paths, baseline };
        fail_on(validate::validate(&manifest, lists_headers))?;
        Ok(manifest)
    }

    /// Applies the baseline and `findings.allow`, and fails if an error remains.
    pub(crate) fn judge(&self, findings: &mut [Finding]) -> Result<()> {
        self.baseline.apply(findings);
        judge(findings, &self.findings.allow)
    }

    /// The archive's file name without its extension.
    pub(crate) fn archive_stem(&self, target: Target) -> String {
        let template = self.archive.name.as_deref().unwrap_or("{name}-{version}-{target}-{variant}");
        let template = match &self.package.variant {
            Some(variant) => template.replace("{variant}", variant),
            None => template.replace("-{variant}", "").replace("{variant}", ""),
        };
        template
            .replace("{name}", &self.package.name)
            .replace("{version}", &self.package.version)
            .replace("{target}", &target.to_string())
            .replace("{elixir-target}", &target.elixir_make_name())
    }

    /// `package.target`, which `load` has found to be a name that we know.
    pub(crate) fn target(&self) -> Option<Target> {
        self.package.target.as_deref().and_then(Target::of_name)
    }

    /// Whether the SDK is a library alone, such as a plug-in for a virtual machine.
    pub(crate) fn has_no_headers(&self) -> bool {
        self.headers.public.is_empty() && self.headers.used_by.is_empty()
    }

    pub(crate) fn has_several_targets(&self) -> bool {
        self.bazel.target.as_ref().is_some_and(|labels| labels.as_slice().len() > 1)
    }

    pub(crate) fn is_static(&self) -> bool {
        self.library.kind == LibraryKind::Static
    }

    pub(crate) fn formats(&self) -> Vec<Compression> {
        let mut formats = self.archive.formats.clone().unwrap_or_else(|| vec![Compression::Gzip]);
        // The first is the one that the check unpacks, and that scripts take from the output.
        formats.sort_by_key(|format| (*format == Compression::Zip, *format));
        formats.dedup();
        formats
    }

    pub(crate) fn system(&self) -> System {
        System {
            headers: self.headers.system.clone(),
            libraries: self.library.system.clone(),
            host_symbols: self.library.host_symbols.clone(),
            runpath: self.library.runpath.clone(),
            pkg_config: self.consumer.pkg_config.clone(),
            cmake: self.consumer.cmake.clone(),
        }
    }

    pub(crate) fn requirements(&self) -> Requirements {
        let require = &self.require;
        let floors = [
            (FloorKind::Glibc, &require.glibc),
            (FloorKind::Glibcxx, &require.glibcxx),
            (FloorKind::Macos, &require.macos),
        ];
        Requirements {
            floors: floors.into_iter().filter_map(|(kind, floor)| Some((kind, floor.clone()?))).collect(),
            cxx11_abi: require.cxx11_abi,
            exports: require.exports.clone(),
            debug_info: require.debug_info,
            revision: require.revision.clone(),
            max_size: require.max_size.as_deref().and_then(format::parse_size),
        }
    }
}

fn fail_on(mut findings: Vec<Finding>) -> Result<()> {
    findings.sort_by_key(|finding| finding.place.as_ref().map(|place| place.line));
    if findings.is_empty() { Ok(()) } else { Err(Error::Invalid(findings)) }
}
