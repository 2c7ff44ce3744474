//! From a manifest to all that an SDK will hold. `plan`, `why`, `link` and `pack` are views of this.

mod generated;
mod input;
mod items;
mod licenses;
mod provenance;
mod undeclared;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::input::Input;
pub(crate) use self::licenses::Repository;
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::logical;
use crate::base::progress::Progress;
use crate::format::{self, FileRecord, Flags, Measured, Metadata, Package, Provenance, Role, StringAbi};
use crate::headers::{self, DirKind, Headers, Query, SearchDir, SearchPath};
use crate::input::bazel::TargetInfo;
use crate::input::glob::Pattern;
use crate::input::manifest::Manifest;
use crate::input::tree::Tree;
use crate::library::{Bundle, StringAbiEvidence};
use crate::tools::compiler;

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
    pub package: Package,
    pub flags: Flags,
    pub findings: Vec<Finding>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(manifest: &'a Manifest, build: &Build, progress: &dyn Progress) -> Result<Self> {
        let Input { tree, bazel, libraries, mut findings } = Input::gather(manifest, build, progress)?;
        let target = manifest.target().unwrap_or_else(|| libraries[0].1.facts.target());
        let mut flags = consumer_flags(manifest, bazel.as_ref());
        let gather = || -> Result<_> {
            let bundle = Bundle::gather(
                libraries,
                manifest.library.link_name.as_deref(),
                &Pattern::all(&manifest.library.system),
                &tree,
            )?;
            let linked = bundle.members.iter().filter(|member| member.role != Role::Plugin);
            let string_abi =
                linked.map(|member| StringAbiEvidence::of(&member.library)).find_map(Result::transpose).transpose()?;
            Ok((bundle, string_abi))
        };
        let (headers, gathered) =
            rayon::join(|| headers::select(&tree, &query(manifest, &tree, bazel.as_ref(), &flags)?), gather);
        let ((bundle, string_abi), mut headers) = (gathered?, headers?);
        findings.append(&mut headers.findings);

        if string_abi == Some(StringAbi::Old)
            && !flags.defines.iter().any(|define| define.starts_with("_GLIBCXX_USE_CXX11_ABI"))
        {
            flags.defines.push("_GLIBCXX_USE_CXX11_ABI=0".to_owned());
        }
        (flags.link_name, flags.link_also) = (bundle.link_name.clone(), bundle.link_also.clone());
        let named = &manifest.package;
        let package = Package {
            name: named.name.clone(),
            version: named.version.clone(),
            target,
            variant: named.variant.clone(),
        };
        Ok(Self { manifest, tree, bazel, headers, bundle, package, flags, findings })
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

/// Bazel's answer, with the manifest's word over it.
fn consumer_flags(manifest: &Manifest, bazel: Option<&TargetInfo>) -> Flags {
    let consumer = &manifest.consumer;
    let name = |define: &str| define.split('=').next().unwrap_or_default().to_owned();
    let mut defines: Vec<String> = Vec::new();
    for define in bazel.iter().flat_map(|bazel| &bazel.defines).chain(&consumer.defines) {
        defines.retain(|earlier| name(earlier) != name(define));
        defines.push(define.clone());
    }
    let std = consumer.std.clone().or_else(|| bazel?.std.clone()).unwrap_or_else(|| "c++17".to_owned());
    Flags { std, defines, cflags: consumer.flags.clone(), ..Flags::default() }
}

fn query<'a>(manifest: &'a Manifest, tree: &Tree, bazel: Option<&TargetInfo>, flags: &Flags) -> Result<Query<'a>> {
    let mut used_by = Vec::new();
    for pattern in &manifest.headers.used_by {
        let files = Pattern::new(pattern).files_in(&manifest.folder);
        if files.is_empty() {
            return Err(manifest.bad_path("headers.used-by", pattern, "matches no file", &manifest.folder));
        }
        used_by.extend(files);
    }
    let check = &manifest.check;
    Ok(Query {
        public: &manifest.headers.public,
        keep: &manifest.headers.keep,
        used_by,
        system: Pattern::all(&manifest.headers.system),
        search: search_path(manifest, tree, bazel)?,
        infer: manifest.headers.include_dirs.is_none() && bazel.is_none(),
        compiler: check.compilers.first().cloned().unwrap_or_else(|| compiler::default_name(flags.is_c())),
        compile_flags: [flags.compile(), check.flags.clone()].concat(),
        is_c: flags.is_c(),
        source: &manifest.source,
    })
}

fn search_path(manifest: &Manifest, tree: &Tree, bazel: Option<&TargetInfo>) -> Result<SearchPath> {
    let folder = |key: &str, spelled: &str| {
        let holds_files =
            |folder: &String| tree.files().iter().any(|file| logical::below(&file.path, folder).is_some());
        let found =
            tree.layout.logical(spelled).filter(|folder| holds_files(folder) || manifest.root.join(spelled).is_dir());
        found.ok_or_else(|| manifest.bad_path(key, spelled, "is no folder of the tree", &manifest.root))
    };
    let mut search = SearchPath::default();
    tree.overlays.iter().for_each(|overlay| search.push(SearchDir::new(overlay, DirKind::Overlay)));
    for (from, to) in &manifest.headers.remap {
        search.push(SearchDir {
            folder: folder("headers.remap", from)?,
            prefix: logical::normalize(to).unwrap_or_default(),
            kind: DirKind::Remap,
        });
    }
    match (&manifest.headers.include_dirs, bazel) {
        (Some(given), _) => {
            for spelled in given {
                search.push(SearchDir::new(folder("headers.include-dirs", spelled)?, DirKind::Given));
            }
        }
        (None, Some(bazel)) => SearchDir::all_of(bazel).for_each(|dir| search.push(dir)),
        (None, None) => search.push(SearchDir::new("", DirKind::Inferred)),
    }
    Ok(search)
}
