//! From a manifest to all that an SDK will hold. `plan`, `why`, `link` and `pack` are views of this.
//!
//! [`Plan::new`] has the input built (`input`), asks `headers` which headers ship (`query`), and asks `library` which
//! libraries do (`libraries`). A library that is to fit its headers is linked between those two steps (`fitting`).
//! A static one is made at that point too (`static_library`).
//! One that is linked already is fitted after them, when the bundled ones get their names (`editing`).
//! The plan then gives one map from each path in the SDK to its source (`items`). It writes no file of the SDK.

mod data;
mod editing;
mod fitting;
mod flags;
mod generated;
mod input;
mod items;
mod libraries;
mod licenses;
mod link_options;
mod named_files;
mod provenance;
mod query;
mod static_library;
mod undeclared;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::fitting::ShippedInterface;
#[cfg(feature = "cli")]
pub(crate) use self::fitting::steer_link;
use self::input::{Input, Libraries};
use self::libraries::NamedLibraries;
pub(crate) use self::licenses::Repository;
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::progress::Progress;
use crate::fit::Reach;
use crate::format::{self, FileRecord, Flags, Measured, Metadata, Package, Provenance, Target};
use crate::headers::{self, Headers};
use crate::input::bazel::TargetInfo;
use crate::input::manifest::Manifest;
use crate::input::tree::Tree;
use crate::library::Bundle;

/// How the tree comes to be.
#[derive(Clone, Debug, Default)]
pub(crate) enum Build {
    /// Run `prepare` and Bazel's build.
    #[default]
    Run,
    Skip,
    /// Build these sources with debug info, and stop Bazel after so many actions.
    Debug {
        sources: Vec<PathBuf>,
        max_actions: usize,
    },
    /// Inside a Bazel action. The file says what Bazel would have been asked.
    Told(PathBuf),
}

pub(crate) struct Plan<'a> {
    pub manifest: &'a Manifest,
    pub tree: Tree,
    pub bazel: Option<TargetInfo>,
    pub headers: Headers,
    pub bundle: Bundle,
    /// Whether the main library is fitted to the headers.
    pub is_fitted: bool,
    /// How many symbols its objects have that it could export. Known only if this run chose its exports.
    pub symbols_before_fitting: Option<usize>,
    /// The objects and archives that a static library was made from.
    static_inputs: Vec<PathBuf>,
    pub data: data::DataFiles,
    pub package: Package,
    pub flags: Flags,
    /// The macros that only some of the library's sources have, and that a shipped header uses.
    macros_of_some_sources: Vec<String>,
    pub findings: Vec<Finding>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(manifest: &'a Manifest, build: &Build, progress: &dyn Progress) -> Result<Self> {
        let mut plan = Self::with_libraries_as_built(manifest, build, progress)?;
        plan.edit_libraries(progress)?;
        Ok(plan)
    }

    /// For an SDK of links into the build tree, whose libraries cannot be edited.
    pub(crate) fn with_libraries_as_built(
        manifest: &'a Manifest,
        build: &Build,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut findings = Vec::new();
        let Input { root, tree, bazel, libraries } = Input::gather(manifest, build, progress, &mut findings)?;
        let is_made_by_us = manifest.is_static() || fitting::is_linked_for_us(manifest, bazel.as_ref());
        let declared = flags::declared(manifest, bazel.as_ref());
        let mut headers = headers::select(&tree, &query::query(manifest, &tree, bazel.as_ref(), &declared)?)?;
        findings.append(&mut headers.findings);
        let data = data::find(&manifest.paths, &tree, bazel.as_ref(), &mut findings)?;

        let interface = ShippedInterface {
            manifest,
            bazel: bazel.as_ref(),
            tree: &tree,
            headers: &headers,
            flags: &declared,
            data: &data,
        };
        let NamedLibraries { roots, candidates, static_link, static_inputs } = match (libraries, &bazel) {
            (Libraries::Unlinked(link), Some(target)) => {
                interface.link(target, &link, &root, progress, &mut findings)?
            }
            (Libraries::Unlinked(_), None) => unreachable!("only a Bazel target has a link"),
            (Libraries::Static(inputs), _) => interface.make_static(*inputs, progress, &mut findings)?,
            (Libraries::Open(libraries), _) => libraries,
        };
        let package = package(manifest, manifest.target().unwrap_or(roots[0].library.facts.target()));
        let bundle = libraries::gather(roots, &interface, &mut findings)?;
        let (flags, macros_of_some_sources) = flags::deliver(&interface, &bundle, package.target, &mut findings)?;

        let mut plan = Self {
            manifest,
            tree,
            bazel,
            headers,
            bundle,
            is_fitted: is_made_by_us && fitting::hides(manifest),
            symbols_before_fitting: candidates,
            static_inputs,
            data,
            package,
            flags: Flags { static_link, ..flags },
            macros_of_some_sources,
            findings,
        };
        plan.findings.extend(undeclared::unshipped_data(&plan, &manifest.paths.exclude));
        Ok(plan)
    }

    /// Which symbols the main library exports when it is fitted. This reads every shipped header.
    pub(crate) fn reach(&self) -> Result<Reach> {
        self.interface().reach(&self.bundle.members[1..])
    }

    fn interface(&self) -> ShippedInterface<'_> {
        ShippedInterface {
            manifest: self.manifest,
            bazel: self.bazel.as_ref(),
            tree: &self.tree,
            headers: &self.headers,
            flags: &self.flags,
            data: &self.data,
        }
    }

    pub(crate) fn provenance(&self, built_with_debug_info: bool) -> Result<Provenance> {
        provenance::of(self, built_with_debug_info)
    }

    /// `sdkpack.json`. The arguments are what is known only once the libraries are repaired.
    pub(crate) fn metadata(
        &self,
        provenance: Provenance,
        measured: Measured,
        audit: Vec<Finding>,
        files: BTreeMap<String, FileRecord>,
    ) -> Metadata {
        Metadata {
            format_version: if self.manifest.is_static() { format::STATIC_VERSION } else { format::VERSION },
            package: self.package.clone(),
            archive_name: self.manifest.archive_stem(self.package.target),
            flags: self.flags.clone(),
            abi: measured.abi,
            floors: measured.floors,
            libraries: measured.libraries,
            public_headers: headers::public_names(&self.headers.graph, false),
            third_party_headers: Some(self.third_party_headers()),
            data: self.data.keys().cloned().collect(),
            system: self.manifest.system(),
            require: self.manifest.requirements(),
            check: format::CheckRecord { programs: self.programs().into_iter().map(|(path, _)| path).collect() },
            allow: self.manifest.findings.allow.clone(),
            baseline: self.manifest.baseline.entries.iter().cloned().collect(),
            audit,
            provenance,
            files,
        }
    }
}

fn package(manifest: &Manifest, target: Target) -> Package {
    let named = &manifest.package;
    Package { name: named.name.clone(), version: named.version.clone(), target, variant: named.variant.clone() }
}
