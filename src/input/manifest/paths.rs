//! The manifest's paths and globs, each with the folder that it starts from and the line that it stands on.

use std::path::{Path, PathBuf};

use super::Source;
use super::schema::Settings;
use crate::base::error::Error;
use crate::base::finding::{Code, Finding, Place};
use crate::base::logical;
use crate::input::glob::Pattern;

/// One path or glob of the manifest.
#[derive(Clone, Debug)]
pub(crate) struct PathEntry {
    /// As the manifest spells it.
    pub text: String,
    /// The root, or the manifest's own folder.
    pub base: PathBuf,
    pub place: Option<Place>,
    key: String,
}

impl PathEntry {
    pub(crate) fn path(&self) -> PathBuf {
        self.base.join(&self.text)
    }

    /// The error for when there is nothing of the right kind at it. `problem` follows "which".
    pub(crate) fn error(&self, problem: &str) -> Error {
        Finding::error(Code::BadManifest, format!("`{}` names \"{}\", which {problem}", self.key, self.text))
            .at(self.place.clone())
            .fix(format!("correct the path, which is relative to {}, or build it first", self.base.display()))
            .invalid()
    }
}

/// A field for each key that names files.
#[derive(Debug)]
pub(crate) struct Paths {
    pub exclude: Vec<Pattern>,
    pub licenses: Vec<PathEntry>,
    pub used_by: Vec<PathEntry>,
    pub include_dirs: Option<Vec<PathEntry>>,
    pub overlays: Vec<PathEntry>,
    /// Each with where `#include` finds it.
    pub remaps: Vec<(PathEntry, String)>,
    pub library: Option<PathEntry>,
    pub link_also: Vec<PathEntry>,
    pub plugins: Vec<PathEntry>,
    /// `library.system`.
    pub system_libraries: Vec<Pattern>,
    /// Each with its folder in the SDK.
    pub data: Vec<(PathEntry, String)>,
    pub programs: Vec<PathEntry>,
}

impl Paths {
    pub(super) fn resolve(settings: &Settings, source: &Source, folder: &Path, root: &Path) -> Self {
        let entry = |key: &str, text: &String, base: &Path| PathEntry {
            text: text.clone(),
            base: base.to_owned(),
            place: source.place_of(key, text),
            key: key.to_owned(),
        };
        let entries = |key: &str, texts: &[String], base: &Path| -> Vec<PathEntry> {
            texts.iter().map(|text| entry(key, text, base)).collect()
        };
        let inside = |path: &str| logical::normalize(path).unwrap_or_default();
        let exclusion = |text: &String| Pattern::new(logical::normalize(text).as_ref().unwrap_or(text));
        let data = settings.data.iter().flat_map(|(place, texts)| {
            entries(&format!("data.{place}"), texts, root).into_iter().map(move |entry| (entry, inside(place)))
        });
        let Settings { headers, library, .. } = settings;
        Self {
            exclude: settings.input.exclude.iter().map(exclusion).collect(),
            licenses: entries("package.licenses", &settings.package.licenses, root),
            used_by: entries("headers.used-by", &headers.used_by, folder),
            include_dirs: headers.include_dirs.as_ref().map(|dirs| entries("headers.include-dirs", dirs, root)),
            overlays: entries("headers.overlay", &headers.overlay, folder),
            remaps: headers.remap.iter().map(|(from, to)| (entry("headers.remap", from, root), inside(to))).collect(),
            library: library.path.as_ref().map(|path| entry("library.path", path, root)),
            link_also: entries("library.link-also", &library.link_also, root),
            plugins: entries("library.also", &library.also, root),
            system_libraries: Pattern::all(&library.system),
            data: data.collect(),
            programs: entries("check.programs", &settings.check.programs, folder),
        }
    }

    /// The libraries that ship beside the main one.
    pub(crate) fn other_libraries(&self) -> impl Iterator<Item = &PathEntry> {
        self.plugins.iter().chain(&self.link_also)
    }
}
