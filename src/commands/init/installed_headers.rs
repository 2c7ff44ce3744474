//! The headers of a prebuilt library that may be public, under the names that consumers include them by.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;

use super::bare_name;
use super::draft::{Draft, HeaderCandidate};
use super::from_library::Prebuilt;
use super::header_file::{HeaderFacts, has_private_name, is_in_private_folder};
use super::include_dirs::{IncludeDirs, standard_dir};
use super::ownership::{Ownership, Relation};
use super::trial::USUAL_C;
use crate::base::logical::{self, file_name};
use crate::headers::looks_like_whole_header;
use crate::input::tree::{FileId, repo_folder};
use crate::library::{Bundled, Library, TreeLibrary, link_name_of};

/// Libraries whose names start with this many letters in common are taken for parts of one project.
const FAMILY_PREFIX: usize = 4;

impl Prebuilt {
    /// If all of `headers` are the package's own, no library of another package has a claim to them.
    fn relations(&self, headers: &BTreeMap<FileId, HeaderFacts>, with_family: bool) -> Vec<(&Library, Relation)> {
        let main = bare_name(&self.bundle.link_name);
        let of_member = |member: &Bundled| {
            let name = bare_name(link_name_of(&member.file));
            let is_family = name.starts_with(main.get(..FAMILY_PREFIX).unwrap_or(&main)) && main.len() > 2;
            if member.is_called || (with_family && is_family) { Relation::Own } else { Relation::Needed }
        };
        let of_other = |other: &TreeLibrary| match &other.path {
            path if self.is_listed(path, &self.usage.own_libraries) => Relation::Own,
            path if self.is_listed(path, &self.usage.required_libraries) => Relation::Needed,
            _ => Relation::Neighbour,
        };
        let is_recorded = |path: &Path| self.package.files.contains(path);
        let are_recorded = headers.keys().all(|header| is_recorded(&self.tree.files()[*header].real));
        let members = self.bundle.members.iter().map(|member| (&member.path, &member.library, of_member(member)));
        let all = members.chain(self.others.iter().map(|other| (&other.path, &other.library, of_other(other))));
        let has_claim =
            |path: &Path, relation: Relation| relation == Relation::Own || !are_recorded || is_recorded(path);
        all.filter(|(path, _, relation)| has_claim(path, *relation))
            .map(|(_, library, relation)| (library, relation))
            .collect()
    }

    /// The package's headers if its files are recorded, and only the installed ones if there are any.
    fn possible_headers(&self) -> BTreeMap<FileId, HeaderFacts> {
        let files = self.tree.files();
        let is_installed = |path: &str| {
            standard_dir(path).is_some()
                || self.usage.include_dirs.iter().any(|dir| logical::below(path, dir).is_some())
        };
        // As C++'s own headers do, those of Qt and Eigen have no extension.
        let is_bare =
            |path: &str| standard_dir(path).is_some() && !file_name(path).contains('.') && !logical::is_hidden(path);
        let mut possible: Vec<FileId> = (0..files.len()).collect();
        possible.retain(|file| {
            let path = &files[*file].path;
            (looks_like_whole_header(path) || is_bare(path)) && repo_folder(path).is_none()
        });
        let narrow = |possible: &mut Vec<FileId>, keep: &dyn Fn(&FileId) -> bool| {
            if possible.iter().any(keep) {
                possible.retain(keep);
            }
        };
        narrow(&mut possible, &|file| self.package.files.contains(&files[*file].real));
        narrow(&mut possible, &|file| {
            let path = &files[*file].path;
            is_installed(path) && !is_in_private_folder(&format!("{}/", standard_dir(path).unwrap_or_default()), "")
        });
        possible.into_par_iter().map(|file| (file, HeaderFacts::read(&files[file].real))).collect()
    }

    /// Gives the draft its headers, their include dirs and their language. Returns all that are the library's own.
    pub(super) fn add_headers(&self, name: &str, draft: &mut Draft) -> Vec<FileId> {
        let tree = &self.tree;
        let texts = self.possible_headers();
        let dirs = IncludeDirs::find(tree, &self.usage.include_dirs, &texts);
        let mut ownership = Ownership::new(tree, &self.relations(&texts, false), &texts);
        // The library may only bring in those that have the code.
        if ownership.matches.values().all(|found| found.relation != Relation::Own) {
            ownership = Ownership::new(tree, &self.relations(&texts, true), &texts);
        }
        let other_names = self.usage.names.iter().chain(&self.package.name).map(|name| bare_name(name));
        let own = ownership.own_headers(&texts, &dirs, &other_names.chain([bare_name(name)]).collect::<Vec<_>>());

        let weight = |file: &FileId| ownership.matches.get(file).map_or(0, |found| found.names);
        let is_c = self.is_c(&own, &texts, &ownership);
        let told_std = self.usage.std.as_deref().filter(|std| std.contains("++") != is_c);
        if let Some(std) = told_std.or(is_c.then_some(USUAL_C)) {
            draft.set("consumer.std", std);
        }
        let (mut candidates, mut kept) = (Vec::new(), Vec::new());
        let mut seen = BTreeSet::new();
        for file in &own {
            let names = dirs.names(*file);
            let Some((&usual, others)) = names.split_first() else { continue };
            let is_installed = standard_dir(tree.path(*file)).is_some();
            let has_private_name = has_private_name(usual, name) && !(is_installed && weight(file) > 0);
            if is_in_private_folder(usual, name) || has_private_name || dirs.named(usual) != Some(*file) {
                continue;
            }
            let is_further_name = !seen.insert(tree.canonical(*file));
            if is_further_name || (is_c && texts[file].looks_like_cpp && weight(file) == 0) {
                kept.push(usual);
            } else {
                let is_guarded = texts[file].is_guarded;
                candidates.push(HeaderCandidate { name: usual.to_owned(), weight: weight(file), is_guarded });
            }
            kept.extend(others.iter().filter(|it| dirs.named(it) == Some(*file)));
        }
        draft.set_candidates(candidates, name);
        draft.add("headers.keep", kept);
        draft.left_out = ownership.left_to_siblings(&own, &dirs);

        let is_build_tree = tree.has_outputs() || tree.files().iter().any(|file| repo_folder(&file.path).is_some());
        let is_installed =
            !self.usage.include_dirs.is_empty() || own.iter().all(|it| standard_dir(tree.path(*it)).is_some());
        // Otherwise `pack` infers them better.
        if is_installed && !is_build_tree {
            draft.add("headers.include-dirs", dirs.needed_by(&own));
        }
        own
    }

    /// A C library may come with a C++ wrapper in headers, and a C++ library may have only a C API.
    fn is_c(&self, own: &[FileId], texts: &BTreeMap<FileId, HeaderFacts>, ownership: &Ownership<'_>) -> bool {
        let declares_cpp = own.iter().filter_map(|file| ownership.matches.get(file)).any(|found| found.is_cpp);
        let needs_cpp_runtime = self.bundle.members[0].library.facts.needed.iter().any(|needed| needed.contains("c++"));
        let in_cpp = own.iter().filter(|file| texts[file].looks_like_cpp).count();
        !declares_cpp && (in_cpp == 0 || (!needs_cpp_runtime && in_cpp < own.len()))
    }
}
