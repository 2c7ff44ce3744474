//! Gathers what the check must know of the build, in order to read the headers as the build did.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::api::build::BuildFacts;
use crate::base::logical::concat;
use crate::headers::{DirKind, NodeId};
use crate::input::bazel::TargetInfo;
use crate::input::tree::repo_folder;
use crate::plan::Plan;

impl Plan<'_> {
    pub(crate) fn build_facts(&self) -> BuildFacts {
        let compiled = self.bazel.as_ref().filter(|bazel| bazel.compiled_with.is_known);
        let dirs =
            self.headers.search.dirs().iter().filter(|dir| dir.kind != DirKind::Overlay && dir.prefix.is_empty());
        let mut include_dirs: Vec<PathBuf> = dirs.map(|dir| self.tree.layout.real(&dir.folder)).collect();
        let overlaid = self.overlaid();
        // An original may name its neighbours by their file names alone.
        include_dirs.extend(overlaid.values().filter_map(|original| Some(original.parent()?.to_owned())));
        BuildFacts {
            flags: compiled.map(flags_of),
            macros_of_some_sources: self.macros_of_some_sources.clone(),
            is_standard_assumed: self.manifest.consumer.std.is_none() && compiled.is_none(),
            overlaid,
            include_dirs,
            unfitted: self.unfitted(),
        }
    }

    fn unfitted(&self) -> Vec<PathBuf> {
        if self.manifest.is_static() {
            return self.static_inputs.clone();
        }
        if self.is_fitted_in_place() {
            return self.bundle.members.iter().map(|member| member.path.clone()).collect();
        }
        let inputs = self.bazel.iter().flat_map(|bazel| bazel.linked_from.iter().map(|path| bazel.layout.real(path)));
        inputs.collect()
    }

    /// The shipped headers of the repositories that have no public header.
    pub(in crate::plan) fn third_party_headers(&self) -> Vec<String> {
        let graph = &self.headers.graph;
        let repository = |node: NodeId| repo_folder(&self.tree.files()[graph.nodes[node].file].path);
        let own: BTreeSet<Option<&str>> = graph.roots().filter_map(|(_, root)| root.target()).map(repository).collect();
        let slots = self.headers.placement.slots.iter();
        let foreign = slots.filter(|(_, slot)| {
            !self.tree.is_overlay(graph.nodes[slot.node].file) && !own.contains(&repository(slot.node))
        });
        foreign.map(|(path, _)| path.clone()).collect()
    }

    fn overlaid(&self) -> BTreeMap<String, PathBuf> {
        let nodes = self.headers.graph.nodes.iter().zip(&self.headers.placement.homes);
        let original = |name: &String| {
            let original = self
                .headers
                .search
                .find(&self.tree, name)
                .map(|hit| hit.file)
                .find(|file| !self.tree.is_overlay(*file))?;
            Some((name.clone(), self.tree.files()[original].real.clone()))
        };
        nodes.filter(|(node, _)| self.tree.is_overlay(node.file)).filter_map(|(_, name)| original(name)).collect()
    }
}

fn flags_of(bazel: &TargetInfo) -> Vec<String> {
    let build = &bazel.compiled_with;
    let mut flags = Vec::from_iter(bazel.std.iter().map(|std| format!("-std={std}")));
    // A dependency's `defines` reach only the sources that can include its headers.
    flags.extend(bazel.defines.iter().chain(&build.defined).map(|define| format!("-D{define}")));
    flags.extend(build.language.iter().chain(&build.machine).cloned());
    flags.extend(forced_files(bazel).iter().map(|file| format!("-include{}", file.display())));
    flags
}

/// The files that `-include` names. The compiler looks in its working folder, and then in the include dirs.
pub(super) fn forced_files(bazel: &TargetInfo) -> Vec<PathBuf> {
    let find = |name: &String| {
        let in_dirs = bazel.quote_includes.iter().chain(&bazel.includes).map(|dir| concat(dir, name));
        let found =
            [name.clone()].into_iter().chain(in_dirs).map(|path| bazel.layout.real(&path)).find(|path| path.is_file());
        found.unwrap_or_else(|| name.into())
    };
    bazel.compiled_with.forced_includes.iter().map(find).collect()
}
