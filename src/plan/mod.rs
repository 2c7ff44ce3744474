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

#[cfg(feature = "cli")]
pub(crate) use self::fitting::steer_link;
use self::fitting::{LinkedLibraries, ShippedInterface};
use self::input::{Input, Libraries};
pub(crate) use self::licenses::Repository;
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::progress::Progress;
use crate::fit::Reach;
use crate::format::{self, FileRecord, Flags, Measured, Metadata, Package, Provenance, Target};
use crate::headers::{self, Headers};
use crate::input::bazel::TargetInfo;
use crate::input::manifest::{Exports, Manifest};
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
        let Input { root, tree, bazel, libraries, mut findings } = Input::gather(manifest, build, progress)?;
        let is_fitted = fitting::wanted(manifest, bazel.as_ref()) == Some(Exports::Headers)
            || (manifest.is_static() && static_library::hides(manifest));
        let declared = flags::declared(manifest, bazel.as_ref());
        let mut headers = headers::select(&tree, &query::query(manifest, &tree, bazel.as_ref(), &declared)?)?;
        findings.append(&mut headers.findings);

        let data::PlannedData { files: data, findings: of_data } = data::find(&manifest.paths, &tree, bazel.as_ref())?;
        findings.extend(of_data);

        let interface = ShippedInterface {
            manifest,
            bazel: bazel.as_ref(),
            tree: &tree,
            headers: &headers,
            flags: &declared,
            data: &data,
        };
        let LinkedLibraries { libraries, candidates, static_inputs, findings: of_link } = match (libraries, &bazel) {
            (Libraries::Unlinked(pending), Some(target)) => interface.link(target, &pending, &root, progress)?,
            (Libraries::Unlinked(_), None) => unreachable!("only a Bazel target has a link"),
            (Libraries::Static(inputs), _) => interface.make_static(*inputs, progress)?,
            (Libraries::Open(libraries), _) => {
                LinkedLibraries { libraries, candidates: None, static_inputs: Vec::new(), findings: Vec::new() }
            }
        };
        findings.extend(of_link);

        let package = package(manifest, manifest.target().unwrap_or(libraries.target()));
        let static_link = libraries.static_link.clone();
        let (bundle, string_abi) = libraries::gather(libraries, manifest, bazel.as_ref(), &tree)?;
        let sources = flags::Sources {
            manifest,
            bazel: bazel.as_ref(),
            tree: &tree,
            headers: &headers,
            bundle: &bundle,
            target: package.target,
            string_abi,
        };
        let delivery = flags::deliver(declared, &sources)?;
        findings.extend(delivery.findings);
        findings.extend(libraries::findings(&bundle, manifest, &tree)?);

        let mut plan = Self {
            manifest,
            tree,
            bazel,
            headers,
            bundle,
            is_fitted,
            symbols_before_fitting: candidates,
            static_inputs,
            data,
            package,
            flags: Flags { static_link, ..delivery.flags },
            macros_of_some_sources: delivery.macros_of_some_sources,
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
