//! What a package manager has recorded of a library: its version, its files and its licences.
//!
//! The tree may be a conda prefix, an unpacked conda package, a wheel, or unpacked Debian packages.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use serde::Deserialize;

use super::draft::Draft;
use super::{bare_name, relative};
use crate::base::error::{IoContext, Result};
use crate::base::scratch;
use crate::input::glob::Pattern;
use crate::input::origin::Origin;
use crate::library::link_name_of;

/// Where a wheel keeps its licences, within its `.dist-info` folder. Older ones have them at its top.
const WHEEL_LICENSES: [&str; 3] = ["licenses/**", "license_files/**", "{LICEN[CS]E,COPYING,NOTICE}*"];
/// Where an installed project keeps them, from the prefix. The first folder below is named after the project.
const INSTALLED_LICENSES: [&str; 2] =
    ["share/licenses/*/**", "share/{doc/*,*}/{copyright,LICEN[CS]E*,COPYING*,NOTICE*}"];
/// Beside the manifest. conda keeps licences in its download cache, which no manifest can rely on.
const COPIED_LICENSES: &str = "sdkpack-licenses";

#[derive(Default)]
pub(super) struct InstalledPackage {
    pub name: Option<String>,
    /// The project's own version, as conda or Debian states it. A wheel may count its own releases.
    pub version: Option<String>,
    pub wheel_version: Option<String>,
    /// With those of the packages that were split from the same build. Empty if there is no record.
    pub files: BTreeSet<PathBuf>,
}

/// A file of `conda-meta`, or the `info/index.json` of an unpacked package.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CondaRecord {
    name: String,
    version: String,
    depends: Vec<String>,
    files: Vec<PathBuf>,
    extracted_package_dir: PathBuf,
}

impl InstalledPackage {
    pub(super) fn with(library: &Path, root: &Path) -> Self {
        if let Some(wheel) = Origin::of_wheel_with(library) {
            let dist_info = wheel.dist_info.unwrap_or_default();
            let record = std::fs::read_to_string(dist_info.join("RECORD")).unwrap_or_default();
            let files = record.lines().filter_map(|line| Some(dist_info.with_file_name(line.split_once(',')?.0)));
            let (name, wheel_version) = (Some(wheel.name), Some(wheel.version));
            return Self { name, version: None, wheel_version, files: files.collect() };
        }
        let records = conda_records(library, root);
        if let Some(owner) = records.iter().find(|record| record.files.iter().any(|file| file == library)) {
            let files =
                split_from_one_build(owner, &records).into_iter().flat_map(|record| record.files.iter().cloned());
            let (name, version) = (Some(owner.name.clone()), Some(owner.version.clone()));
            return Self { name, version, wheel_version: None, files: files.collect() };
        }
        let of_conda = prefixes(library, root).find_map(|prefix| CondaRecord::read(&prefix.join("info/index.json")));
        Self {
            version: of_conda.map(|record| record.version).or_else(|| debian_version(library, root)),
            ..Self::default()
        }
    }
}

impl CondaRecord {
    fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    fn depends_on(&self, other: &Self) -> bool {
        self.depends.iter().any(|entry| entry.split(' ').next() == Some(&other.name))
    }
}

/// The folders of the tree that hold `file`, innermost first.
fn prefixes<'a>(file: &'a Path, root: &'a Path) -> impl Iterator<Item = &'a Path> {
    file.ancestors().skip(1).take_while(move |folder| folder.starts_with(root))
}

/// Those of the prefix that holds `library`, with absolute paths.
fn conda_records(library: &Path, root: &Path) -> Vec<CondaRecord> {
    let Some(prefix) = prefixes(library, root).find(|prefix| prefix.join("conda-meta").is_dir()) else {
        return Vec::new();
    };
    let files = Pattern::new("conda-meta/*.json").readable_files_in(prefix);
    let absolute = |record: CondaRecord| CondaRecord {
        files: record.files.iter().map(|file| prefix.join(file)).collect(),
        ..record
    };
    files.iter().filter_map(|(_, path)| CondaRecord::read(path)).map(absolute).collect()
}

/// `owner`, and the packages of its version that depend on it or that it depends on, such as `libfoo-devel`.
fn split_from_one_build<'a>(owner: &CondaRecord, records: &'a [CondaRecord]) -> Vec<&'a CondaRecord> {
    let (mut family, mut others): (Vec<_>, Vec<_>) =
        records.iter().filter(|record| record.version == owner.version).partition(|record| record.name == owner.name);
    while let Some(index) =
        others.iter().position(|it| family.iter().any(|kin| it.depends_on(kin) || kin.depends_on(it)))
    {
        family.push(others.swap_remove(index));
    }
    family
}

/// Whether the folder that holds a package's documents, such as `libfoo2-dev`, is named after the library.
fn documents(folder: &str, library: &Path) -> bool {
    let file = library.file_name().unwrap_or_default().to_string_lossy();
    let (folder, name) = (bare_name(folder), bare_name(link_name_of(&file)));
    !folder.is_empty()
        && (folder.starts_with(name.trim_end_matches(|c: char| c.is_ascii_digit())) || name.starts_with(&folder))
}

/// The upstream part of the version in the first line of a changelog: `1.2` in `foo (1:1.2+dfsg-3) unstable`.
fn debian_version(library: &Path, root: &Path) -> Option<String> {
    let pattern = Pattern::new("share/doc/*/changelog.Debian.gz");
    let mut changelogs = prefixes(library, root).flat_map(|prefix| pattern.readable_files_in(prefix));
    let (_, path) =
        changelogs.find(|(name, _)| name.split('/').nth(2).is_some_and(|folder| documents(folder, library)))?;
    let line = BufReader::new(GzDecoder::new(std::fs::File::open(path).ok()?)).lines().next()?.ok()?;
    let version = line.split(['(', ')']).nth(1)?.rsplit(':').next()?;
    Some(version.split(['+', '-', '~']).next()?.to_owned())
}

/// Lists the licences of all that ships, where they are not in the folders that `pack` looks in.
pub(super) fn add_licenses(draft: &mut Draft, manifest_folder: &Path) -> Result<()> {
    let planned = draft.with_plan(&(), |plan| {
        let libraries: Vec<PathBuf> = plan.bundle.members.iter().map(|member| member.path.clone()).collect();
        let headers = plan.headers.graph.nodes.iter().map(|node| plan.tree.files()[node.file].real.clone());
        Ok((libraries.clone(), headers.chain(libraries).collect::<BTreeSet<PathBuf>>()))
    });
    // The rehearsal or `pack` reports why there is no plan.
    let Ok((libraries, shipped)) = planned else { return Ok(()) };
    let root = draft.root.clone();

    let records = conda_records(&libraries[0], &root);
    let mut found = BTreeSet::new();
    for library in &libraries {
        if let Some(dist_info) = Origin::of_wheel_with(library).and_then(|wheel| wheel.dist_info) {
            found.extend(matching(&WHEEL_LICENSES, &dist_info).into_values());
        }
        for prefix in prefixes(library, &root).filter(|_| records.is_empty()) {
            found.extend(matching(&["info/licenses/**"], prefix).into_values());
            found.extend(installed_licenses(prefix, library));
        }
    }
    let copies = manifest_folder.join(COPIED_LICENSES);
    for record in records.iter().filter(|record| record.files.iter().any(|file| shipped.contains(file))) {
        for (name, real) in matching(&["**"], &record.extracted_package_dir.join("info/licenses")) {
            // A record's name must not lead out of the folder of copies.
            let copy = copies.join(record.name.replace(['/', '\\', '.'], "_")).join(name);
            if !copy.exists() {
                scratch::write(&copy, std::fs::read(&real).context("read", &real)?)?;
            }
            found.insert(copies.clone());
        }
    }
    draft.add("package.licenses", found.iter().map(|path| relative(&root, path)));
    Ok(())
}

/// The real files, by their paths from `folder`.
fn matching(globs: &[&str], folder: &Path) -> BTreeMap<String, PathBuf> {
    globs.iter().flat_map(|glob| Pattern::new(glob).readable_files_in(folder)).collect()
}

/// Those in folders that are named after the library. If there are none, a prefix of one project has no others.
fn installed_licenses(prefix: &Path, library: &Path) -> Vec<PathBuf> {
    let mut files = matching(&INSTALLED_LICENSES, prefix);
    let project = |name: &str| {
        name.split('/').find(|part| !["share", "doc", "licenses"].contains(part)).unwrap_or_default().to_owned()
    };
    let texts: BTreeSet<Vec<u8>> = files.values().filter_map(|real| std::fs::read(real).ok()).collect();
    let projects: BTreeSet<String> = files.keys().map(|name| project(name)).collect();
    let is_one_project = projects.len() == 1 || texts.len() == 1;
    files.retain(|name, _| is_one_project || documents(&project(name), library));
    files.into_values().collect()
}
