//! Looks for what became of a lost header, and words the manifest lines that would bring it back.
//!
//! Advice is followed, so a wrong one ships a wrong SDK. A file of the same name is always listed, but it is offered
//! as the fix only where something besides its name suggests that it is the one.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Diagnosis;
use crate::base::finding::Finding;
use crate::base::logical::{self, file_name, parent};
use crate::base::text::toml_string;
use crate::headers::graph::Request;
use crate::headers::scan::{read_header, scan};
use crate::headers::{DirKind, infer};
use crate::input::tree::{Absent, FileId, Reason, repo_folder};

const MAX_ABSENT_NOTES: usize = 3;
const MAX_NEAR_MATCHES: usize = 5;

/// Nearly every project has headers of these names, so two files that share one are no kin.
const COMMON_NAMES: &str =
    "api assert base build_config common compat config configure constants core debug defs defines
    error errors export exports generated global globals helper helpers internal io log logging macros main memory
    options platform port.h settings status string test types util utils version";
const FOREIGN_FOLDERS: [&str; 8] =
    ["third_party", "3rdparty", "test", "tests", "testdata", "examples", "docs", "tools"];

pub(super) struct Advisor<'a> {
    diagnosis: &'a Diagnosis<'a>,
    /// The files that are on disk but not in the tree, by file name.
    absent: FxHashMap<String, Vec<Absent>>,
    /// For each folder that unresolved includes spell, their file names.
    unresolved: FxHashMap<&'a str, BTreeSet<&'a str>>,
    shipped: BTreeSet<FileId>,
}

impl<'a> Advisor<'a> {
    pub(super) fn new(diagnosis: &'a Diagnosis<'a>) -> Self {
        let mut absent: FxHashMap<String, Vec<Absent>> = FxHashMap::default();
        for file in diagnosis.tree.absent_files() {
            absent.entry(file_name(&file.path).to_owned()).or_default().push(file);
        }
        let mut unresolved: FxHashMap<&str, BTreeSet<&str>> = FxHashMap::default();
        for (_, request) in diagnosis.unresolved() {
            unresolved.entry(parent(&request.spelling)).or_default().insert(file_name(&request.spelling));
        }
        let shipped = diagnosis.graph.nodes.iter().map(|node| node.file).collect();
        Self { diagnosis, absent, unresolved, shipped }
    }

    /// Adds notes and a fix. Only a `thorough` search looks at files of the same or a similar name.
    pub(super) fn advise(&self, mut finding: Finding, request: &Request, thorough: bool) -> Finding {
        let spelling = request.spelling.as_str();
        let (notes, mut fixes): (Vec<String>, Vec<String>) = self.left_out(spelling).into_iter().unzip();
        let mut near = Vec::new();
        if thorough {
            near = self.namesakes(spelling);
            fixes.extend(self.include_dir_for(request));
            fixes.extend(near.iter().take(MAX_NEAR_MATCHES).find_map(|file| self.remap_for(request, *file)));
            near.extend(self.similarly_named(file_name(spelling)));
        }
        finding.notes.extend(notes);
        for &file in near.iter().take(MAX_NEAR_MATCHES) {
            finding.notes.push(format!("near match: {}", self.diagnosis.tree.path(file)));
        }

        fixes.truncate(1);
        if request.is_from_manifest() {
            fixes.push("write the name as #include does, and check that the file is built".to_owned());
        } else {
            fixes.push(format!("if the consumer supplies it, {}", self.diagnosis.system_advice(spelling)));
            fixes.extend(self.overlay_for(request));
        }
        finding.fix(fixes.join("; or, "))
    }

    /// A note and a fix for each file of this name that the disk has and the tree leaves out.
    fn left_out(&self, spelling: &str) -> Vec<(String, String)> {
        let ending = spelling.trim_start_matches("../");
        let absent = self.absent.get(file_name(spelling)).into_iter().flatten();
        let absent = absent.filter(|file| logical::above(&file.path, ending).is_some()).take(MAX_ABSENT_NOTES);
        let of_absent = absent.map(|Absent { path, reason, .. }| match reason {
            Reason::Dangling => {
                (format!("{path} is a link to nothing"), "build the target again, so that the file is made".to_owned())
            }
            Reason::Excluded(pattern) => (
                format!("{path} is excluded by \"{pattern}\""),
                format!("remove {} from `input.exclude`", toml_string(pattern)),
            ),
        });
        let of_configs = self.diagnosis.tree.layout.other_configs_with(spelling).into_iter().map(|config| {
            let note = format!("bazel-out/{config} has it, but that is not the library's configuration");
            (note, "build it with the library's own flags".to_owned())
        });
        of_absent.chain(of_configs).collect()
    }

    fn include_dir_for(&self, request: &Request) -> Option<String> {
        let mut candidates = infer::dirs_for_name(self.diagnosis.tree, &request.spelling).into_iter();
        // A match of several parts is evidence enough.
        let is_likely = |file: FileId| request.spelling.contains('/') || self.is_likely_meant(request, file);
        let (folder, _) =
            candidates.find(|(folder, files)| !self.diagnosis.search.has(folder) && is_likely(files[0]))?;
        Some(self.diagnosis.include_dirs_advice(&folder))
    }

    fn remap_for(&self, request: &Request, file: FileId) -> Option<String> {
        let Diagnosis { tree, .. } = self.diagnosis;
        if request.spelling.contains("..") || tree.is_overlay(file) || !self.is_likely_meant(request, file) {
            return None;
        }
        let path = tree.path(file);
        let line =
            format!("{} = {}", toml_string(logical::shown(parent(path))), toml_string(parent(&request.spelling)));
        Some(format!("if {path} is meant, add under [headers.remap]: {line}"))
    }

    /// Whether anything but its file name suggests that `file` is what the request wants.
    fn is_likely_meant(&self, request: &Request, file: FileId) -> bool {
        let tree = self.diagnosis.tree;
        let (folder, wanted_folder) = (parent(tree.path(file)), parent(&request.spelling));
        let shares_folder_name = !wanted_folder.is_empty() && file_name(folder) == file_name(wanted_folder);
        let lost_neighbours = self.unresolved.get(wanted_folder).into_iter().flatten();
        let has_several = lost_neighbours.filter(|name| tree.find_from(folder, name).is_some()).count() > 1;
        shares_folder_name
            || has_several
            || self.guard_names(file, &request.spelling)
            || self.is_only_suspect(request, file)
    }

    /// Whether the file's first macro is a guard such as `PROTO_PORT_H_` for the spelling `proto/port.h`.
    fn guard_names(&self, file: FileId, spelling: &str) -> bool {
        let Ok(bytes) = read_header(&self.diagnosis.tree.files()[file].real) else { return false };
        let expected = spelling.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase();
        let defines = scan(&bytes).defines;
        spelling.contains('/') && defines.first().is_some_and(|first| first.name().contains(&expected))
    }

    /// Whether it has a rare name, serves no other include, and belongs to the includer's own project.
    fn is_only_suspect(&self, request: &Request, file: FileId) -> bool {
        let tree = self.diagnosis.tree;
        let path = tree.path(file);
        let name = file_name(path);
        let stem = name.split('.').next().unwrap_or(name).to_lowercase();
        let is_common = COMMON_NAMES.split_whitespace().any(|common| common == stem || common == name);
        let includer = request.includer().map_or("", |node| self.diagnosis.path_of(node));
        let is_foreign =
            repo_folder(path) != repo_folder(includer) || path.split('/').any(|part| FOREIGN_FOLDERS.contains(&part));
        let is_rare = !is_common && tree.named(name).len() == 1;
        // Without a folder in the spelling, a rare name is all the evidence that there can be.
        is_rare && !self.shipped.contains(&file) && (!is_foreign || !request.spelling.contains('/'))
    }

    /// The files of the same name, with the longest common ending first.
    fn namesakes(&self, spelling: &str) -> Vec<FileId> {
        let tree = self.diagnosis.tree;
        let common_parts = |file: FileId| {
            let pairs = tree.path(file).rsplit('/').zip(spelling.rsplit('/'));
            pairs.take_while(|(own, wanted)| own == wanted).count()
        };
        let mut namesakes = tree.named(file_name(spelling)).to_vec();
        namesakes.sort_by_cached_key(|file| Reverse(common_parts(*file)));
        namesakes
    }

    fn similarly_named(&self, name: &str) -> Vec<FileId> {
        let tree = self.diagnosis.tree;
        let lower = name.to_lowercase();
        let max_typos = (name.len() / 4).min(2);
        let is_similar = |other: &str| {
            other.len().abs_diff(name.len()) <= 2 && strsim::osa_distance(&other.to_lowercase(), &lower) <= max_typos
        };
        let others: BTreeSet<&str> = tree.names().filter(|other| *other != name && is_similar(other)).collect();
        others.iter().flat_map(|other| tree.named(other)).copied().collect()
    }

    fn overlay_for(&self, request: &Request) -> Option<String> {
        let beside_includer = || {
            let home = &self.diagnosis.placement.homes[request.includer()?];
            logical::join(parent(home), &request.spelling)
        };
        let name = logical::normalize(&request.spelling).or_else(beside_includer)?;
        Some(format!("to ship a header of your own in its place, put one at {}", self.diagnosis.overlay_advice(&name)))
    }
}

/// `key = ["a", "b"]`, without repeats.
fn list_line<'a>(key: &str, items: impl Iterator<Item = &'a str>) -> String {
    let quoted: IndexSet<String> = items.map(toml_string).collect();
    format!("{key} = [{}]", Vec::from_iter(quoted).join(", "))
}

impl Diagnosis<'_> {
    /// How to list the dirs that are known so far, and then `folder`.
    pub(super) fn include_dirs_advice(&self, folder: &str) -> String {
        let known = self.search.dirs().iter().filter(|dir| !matches!(dir.kind, DirKind::Overlay | DirKind::Remap));
        let folders = known.map(|dir| dir.folder.as_str()).chain([folder]).map(logical::shown);
        format!("under [headers], write {}", list_line("include-dirs", folders))
    }

    /// How to leave one more header to the consumer.
    pub(super) fn system_advice(&self, spelling: &str) -> String {
        let known = &self.query.manifest.headers.system;
        let verb = if known.is_empty() { "add" } else { "write" };
        let names = known.iter().map(String::as_str).chain([spelling]);
        format!("{verb} under [headers]: {}", list_line("system", names))
    }

    /// Where to put a header that is to ship as `name`, and how to have it found there.
    pub(super) fn overlay_advice(&self, name: &str) -> String {
        match self.query.manifest.headers.overlay.first() {
            Some(folder) => format!("{}/{name}, in your `headers.overlay`", folder.trim_end_matches('/')),
            None => format!("overlay/{name}, and add under [headers]: overlay = [\"overlay\"]"),
        }
    }
}
