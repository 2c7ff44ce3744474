//! Links the library to fit the shipped headers: `fit` chooses its exports, and Bazel links it.

use std::path::{Path, PathBuf};

use super::data::DataFiles;
use super::input::PendingLink;
use super::libraries::{self, NamedLibraries};
use super::named_files;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::base::progress::Progress;
use crate::fit::list::{self, LinkPlan};
use crate::fit::{self, HeaderText, OwnVersions, Reach, Selection};
use crate::format::{BinaryFormat, Flags, Role};
use crate::headers::Headers;
use crate::input::bazel::{Link, LinkSteering, TargetInfo, TargetKind};
use crate::input::manifest::{Exports, Manifest};
use crate::input::tree::Tree;
use crate::library::{Bundle, Bundled, Library, Root, Rules, is_declared};

/// Whether sdkpack makes the library from the target's objects. If not, its own build links it.
pub(super) fn is_linked_for_us(manifest: &Manifest, target: Option<&TargetInfo>) -> bool {
    let is_asked_for = manifest.is_static() || manifest.library.exports == Some(Exports::Headers);
    manifest.library.path.is_none() && target.is_some_and(|target| is_asked_for || target.kind == TargetKind::Library)
}

/// Whether a library that sdkpack makes hides what the headers cannot reach. With no headers to fit, that would be all.
pub(super) fn hides(manifest: &Manifest) -> bool {
    manifest.library.exports.map_or(!manifest.has_no_headers(), |exports| exports == Exports::Headers)
}

/// The rule's step before its link, which runs in the execroot: writes the two files that the link reads.
#[cfg(feature = "cli")]
pub(crate) fn steer_link(manifest: &Manifest, params: &Path) -> Result<Vec<Finding>> {
    use super::{data, input};
    use crate::base::error::Error;

    let root = input::real_root(manifest)?;
    let (target, link) = crate::input::bazel::read_params(params, &root)?;
    let link = link.ok_or_else(|| Error::usage("the rule declares no link", "use a rule of the same version"))?;
    if manifest.is_static() || !is_linked_for_us(manifest, Some(&target)) {
        // The rule cannot read the manifest, so it links in any case. Nothing will read the result.
        link.write(&LinkSteering::default(), &root)?;
        return Ok(Vec::new());
    }
    // The step that packs reports what is wrong with the headers.
    let tree = input::tree_of_target(manifest, &target, &mut Vec::new())?;
    let flags = super::flags::declared(manifest, Some(&target));
    let headers = crate::headers::select(&tree, &super::query::query(manifest, &tree, Some(&target), &flags)?)?;
    // An action that cannot see the data leaves it to the one that packs to say so.
    let data = &data::find(&manifest.paths, &tree, Some(&target), &mut Vec::new()).unwrap_or_default();
    let interface =
        ShippedInterface { manifest, bazel: Some(&target), tree: &tree, headers: &headers, flags: &flags, data };
    let (steering, selection) = interface.choose(&target, &link)?;
    link.write(&steering, &root)?;
    Ok(interface.idle_entries(&selection.idle_patterns))
}

/// The headers that ship, and what they are read with.
pub(super) struct ShippedInterface<'a> {
    pub manifest: &'a Manifest,
    pub bazel: Option<&'a TargetInfo>,
    pub tree: &'a Tree,
    pub headers: &'a Headers,
    pub flags: &'a Flags,
    /// A program among these needs its imports too.
    pub data: &'a DataFiles,
}

impl ShippedInterface<'_> {
    /// What a fitted library exports, beside these other libraries of the SDK.
    pub(super) fn reach(&self, siblings: &[Bundled]) -> Result<Reach> {
        let mut headers = Vec::new();
        for (node, home) in self.headers.graph.nodes.iter().zip(&self.headers.placement.homes) {
            let real = &self.tree.files()[node.file].real;
            let bytes = std::fs::read(real).context("read", real)?;
            headers.push(HeaderText { path: home.clone(), bytes });
        }
        let manifest = self.manifest;
        let patterns: Vec<&String> = manifest.library.keep_exports.iter().chain(&manifest.require.exports).collect();
        // A macro of the build may rename a symbol or a namespace.
        let of_build = self.bazel.iter().flat_map(|target| &target.compiled_with.defined);
        let defines: Vec<String> = self.flags.defines.iter().chain(of_build).cloned().collect();
        let mut reach = Reach::new(&headers, &defines, &patterns, &manifest.headers.system);
        for sibling in siblings {
            reach.add_sibling(&sibling.file, &sibling.library)?;
        }
        for (place, real) in self.data {
            if let Some(binary) = Library::open_if_binary(real, place)? {
                reach.add_sibling(place, &binary)?;
            }
        }
        Ok(reach)
    }

    pub(super) fn link(
        &self,
        target: &TargetInfo,
        pending: &PendingLink<'_>,
        root: &Path,
        progress: &dyn Progress,
        findings: &mut Vec<Finding>,
    ) -> Result<NamedLibraries> {
        progress.step("Choosing the exports", None);
        let (steering, Selection { candidates, idle_patterns, .. }) = self.choose(target, &pending.link)?;
        match &pending.bazel {
            Some(bazel) => bazel.link(target, &pending.link, &steering)?,
            None => pending.link.require_last_was(&steering, target)?,
        }
        findings.extend(self.idle_entries(&idle_patterns));
        Ok(NamedLibraries {
            candidates: Some(candidates),
            ..libraries::open(&self.manifest.paths, root, Some(target))?
        })
    }

    /// A link that is to hide nothing takes the same objects.
    fn choose(&self, target: &TargetInfo, link: &Link) -> Result<(LinkSteering, Selection)> {
        let reach = self.reach(&self.siblings(target, link)?)?;
        let code = |path: &String, is_whole: bool| fit::LinkInput { path: target.layout.real(path), is_whole };
        let whole = link.whole.iter().map(|path| code(path, true));
        let lazy = link.lazy.iter().map(|path| code(path, false));
        let selection = Selection::of(&whole.chain(lazy).collect::<Vec<_>>(), &reach)?;

        let built_name = file_name(&link.library);
        let format_by_name = if built_name.ends_with(".dylib") { BinaryFormat::MachO } else { BinaryFormat::Elf };
        let format = selection.format.unwrap_or(format_by_name);
        let chosen_name = libraries::chosen_name(self.manifest, Some(target), built_name, format)?;
        let name = chosen_name.as_deref().unwrap_or(built_name);
        let plan = LinkPlan {
            format,
            name,
            required: &selection.required,
            list: hides(self.manifest).then_some(&link.exports),
        };
        let list = match format {
            BinaryFormat::MachO => list::macho_list(&selection.exports),
            BinaryFormat::Elf | BinaryFormat::Pe => self.version_script(&selection, target, link)?,
        };
        Ok((LinkSteering { arguments: plan.arguments(), exports: list }, selection))
    }

    fn version_script(&self, selection: &Selection, target: &TargetInfo, link: &Link) -> Result<String> {
        let mut versions = OwnVersions::default();
        for script in link.version_scripts.iter().map(|script| target.layout.real(script)) {
            versions.read(&String::from_utf8_lossy(&std::fs::read(&script).context("read", &script)?));
        }
        let script = list::VersionScript {
            package: &self.manifest.package.name,
            own_versions: &versions.names,
            exports: selection.exports.iter().map(|name| (name.as_str(), versions.of(name))).collect(),
            hidden_beside_runtime: (!self.flags.is_c()).then_some(&selection.hidden),
        };
        Ok(script.text())
    }

    /// The SDK's other libraries, before the main one exists. What is wrong with them is reported once it does.
    fn siblings(&self, target: &TargetInfo, link: &Link) -> Result<Vec<Bundled>> {
        let named = &self.manifest.paths;
        let rules = Rules { system: &named.system_libraries, exclude: &named.exclude, ..Rules::default() };

        let needed = link
            .shared
            .iter()
            .chain(&target.other_libraries)
            .filter(|path| !is_declared(rules.system, file_name(path)));
        let mut paths: Vec<PathBuf> = needed.map(|path| target.layout.real(path)).collect();
        for entry in named.other_libraries() {
            let files = named_files::search(&entry.text, &self.tree.layout, Some(target), &[])?.files;
            paths.extend(files.into_iter().map(|file| file.real));
        }
        let mut siblings = Vec::new();
        for path in paths {
            let Ok(library) = Library::open(&path, &path.to_string_lossy()) else { continue };
            if let Ok(bundle) = Bundle::new(vec![Root { path, library, role: Role::Main }], rules, self.tree) {
                siblings.extend(bundle.members);
            }
        }
        // A plug-in may need the main library, and finds the one that is not fitted.
        siblings.retain(|sibling| sibling.file != file_name(&link.library));
        Ok(siblings)
    }

    /// `require.exports` has a check of its own.
    pub(super) fn idle_entries(&self, idle_patterns: &[String]) -> Vec<Finding> {
        let finding = |entry: &String| {
            Finding::warning(Code::NoMatch, format!("\"{entry}\" matches no symbol that the library could export"))
                .at(self.manifest.source.place_of("library.keep-exports", entry))
                .fix("correct the name, add its cc_library to the target's deps, or give it default visibility")
        };
        self.manifest.library.keep_exports.iter().filter(|entry| idle_patterns.contains(entry)).map(finding).collect()
    }
}
