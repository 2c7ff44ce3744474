//! `sdkpack.toml`: raw TOML, a variant and `--set` become one validated value.

mod check_paths;
mod schema;
mod shape;
mod source;
mod validate;

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use self::schema::Settings;
pub(crate) use self::schema::{Check as CheckSettings, Exports, Symbols, json_schema};
use self::shape::Shape;
pub(crate) use self::source::Source;
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::format::{self, Compression, FloorKind, Requirements, System, Target};

pub(crate) const MANIFEST_FILE: &str = "sdkpack.toml";

/// What the command line adds to a manifest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overrides {
    pub root: Option<PathBuf>,
    pub variant: Option<String>,
    /// `KEY=VALUE`.
    pub set: Vec<String>,
    /// Added to `bazel.flags`.
    pub bazel_flags: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Manifest {
    settings: Settings,
    pub source: Source,
    /// The manifest's own folder, absolute.
    pub folder: PathBuf,
    /// Absolute. It may not exist before `prepare` has run.
    pub root: PathBuf,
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
        check_shape(&table, &schema, &source)?;
        let variants = table.remove("variants");
        if let Some(name) = &overrides.variant {
            merge(&mut table, nested(["package", "variant"], name.as_str().into()));
            merge(&mut table, choose_variant(variants, name, &source)?);
            source.variant = Some(name.clone());
        }
        for assignment in &overrides.set {
            let (key, change) = parse_assignment(assignment, &schema)?;
            source.overridden.push(key);
            check_shape(&change, &schema, &Source::default())?;
            merge(&mut table, change);
        }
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
        let manifest = Self { settings, source, folder, root };
        fail_on(validate::validate(&manifest))?;
        Ok(manifest)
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

    pub(crate) fn formats(&self) -> Vec<Compression> {
        let mut formats = self.archive.formats.clone().unwrap_or_else(|| vec![Compression::Gzip]);
        formats.sort();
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

    /// An error for a path in the manifest at which there is nothing of the right kind.
    pub(crate) fn bad_path(&self, key: &str, path: &str, problem: &str, relative_to: &Path) -> Error {
        Finding::error(Code::BadManifest, format!("`{key}` names \"{path}\", which {problem}"))
            .at(self.source.place_of(key, path))
            .fix(format!("correct the path, which is relative to {}, or build it first", relative_to.display()))
            .invalid()
    }
}

fn fail_on(mut findings: Vec<Finding>) -> Result<()> {
    findings.sort_by_key(|finding| finding.place.as_ref().map(|place| place.line));
    if findings.is_empty() { Ok(()) } else { Err(Error::Invalid(findings)) }
}

fn check_shape(table: &Table, schema: &serde_json::Value, source: &Source) -> Result<()> {
    let mut shape = Shape { whole: schema, source, findings: Vec::new() };
    shape.check(&Value::Table(table.clone()), schema, "");
    fail_on(shape.findings)
}

fn choose_variant(variants: Option<Value>, name: &str, source: &Source) -> Result<Table> {
    let Some(Value::Table(mut variants)) = variants else {
        return Err(Error::usage(
            format!("the manifest has no variants, so none called `{name}`"),
            format!("add [variants.{name}], or only name the archive with --set package.variant={name}"),
        ));
    };
    match variants.remove(name) {
        Some(Value::Table(variant)) => Ok(variant),
        _ => {
            let known = variants.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            let error = Error::usage(format!("the manifest has no variant `{name}`"), format!("use one of: {known}"));
            Err(error.at(source.place("variants")))
        }
    }
}

/// Tables merge; everything else replaces.
fn merge(base: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(Value::Table(base)), Value::Table(changes)) => merge(base, changes),
            (_, change) => _ = base.insert(key, change),
        }
    }
}

fn nested<'a>(keys: impl IntoIterator<Item = &'a str, IntoIter: DoubleEndedIterator>, value: Value) -> Table {
    let wrap = |value: Value, key: &str| Value::Table(Table::from_iter([(key.to_owned(), value)]));
    match keys.into_iter().rev().fold(value, wrap) {
        Value::Table(table) => table,
        _ => Table::new(),
    }
}

/// `--set KEY=VALUE` as the key and a table to merge. The value is literal for a string key, and TOML otherwise.
fn parse_assignment(assignment: &str, schema: &serde_json::Value) -> Result<(String, Table)> {
    let Some((key, text)) = assignment.split_once('=') else {
        return Err(Error::usage(format!("--set {assignment} has no value"), "write --set KEY=VALUE"));
    };
    // A third part is a folder or a package, which may have dots of its own.
    let keys: Vec<&str> = key.trim().splitn(3, '.').map(|part| part.trim_matches('"')).collect();
    let expected = keys.iter().try_fold(schema, |schema, name| shape::child(schema, name));
    let value = match expected.map(shape::kind) {
        None | Some("string") => Value::from(text),
        Some(kind) => text.parse().map_err(|_| {
            let example = if kind == "array" { "'KEY=[\"a\", \"b\"]'" } else { "KEY=true or KEY=60" };
            Error::usage(
                format!("--set {key} takes a TOML {kind}, and `{text}` is none"),
                format!("write it as in {example}"),
            )
        })?,
    };
    Ok((keys.join("."), nested(keys, value)))
}
