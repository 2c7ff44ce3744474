//! From a manifest to all that an SDK will hold. `plan`, `why`, `link` and `pack` are views of this.
//!
//! [`Plan::new`] has the input built (`input`), asks `headers` which headers ship (`query`), and asks `library` which
//! libraries do (`libraries`). A library that is to fit its headers is linked between those two steps (`fitting`).
//! The plan then gives one map from each path in the SDK to its source (`items`). It writes no file of the SDK.

mod data;
mod fitting;
mod flags;
mod generated;
mod input;
mod items;
mod libraries;
mod licenses;
mod named_files;
mod provenance;
mod query;
mod undeclared;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::input::Input;
pub(crate) use self::licenses::Repository;
use crate::api::fit::Reach;
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::progress::Progress;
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
    /// Whether the main library was linked to fit the headers.
    pub is_fitted: bool,
    pub package: Package,
    pub flags: Flags,
    pub findings: Vec<Finding>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(manifest: &'a Manifest, build: &Build, progress: &dyn Progress) -> Result<Self> {
        let Input { tree, bazel, libraries, mut findings } = Input::gather(manifest, build, progress)?;
        let target = manifest.target().unwrap_or(libraries.target());
        let declared = flags::declared(manifest, bazel.as_ref());
        let query = query::query(manifest, &tree, bazel.as_ref(), &declared);
        let (headers, gathered) =
            rayon::join(|| headers::select(&tree, &query?), || libraries::gather(libraries, manifest, &tree));
        let (bundle, string_abi) = gathered?;
        let mut headers = headers?;
        findings.append(&mut headers.findings);
        let flags = flags::delivered(declared, &bundle, string_abi);
        let package = package(manifest, target);
        let mut plan = Self { manifest, tree, bazel, headers, bundle, is_fitted: false, package, flags, findings };
        plan.findings.extend(undeclared::unshipped_data(&plan, &input::exclusions(manifest))?);
        Ok(plan)
    }

    /// Which symbols the main library exports when it is fitted. This reads every shipped header.
    pub(crate) fn reach(&self) -> Result<Reach> {
        fitting::reach(self.manifest, &self.tree, &self.headers, &self.flags, &self.bundle.members[1..])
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
            format_version: format::VERSION,
            package: self.package.clone(),
            archive_name: self.manifest.archive_stem(self.package.target),
            flags: self.flags.clone(),
            abi: measured.abi,
            floors: measured.floors,
            libraries: measured.libraries,
            public_headers: headers::public_names(&self.headers.graph, false),
            system: self.manifest.system(),
            require: self.manifest.requirements(),
            check: format::CheckRecord { programs: self.programs().into_iter().map(|(path, _)| path).collect() },
            allow: self.manifest.findings.allow.clone(),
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
