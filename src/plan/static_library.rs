//! Makes the one archive of a static SDK: `fit` chooses its objects and private names, and `library` writes it.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::fitting::{ShippedInterface, hides};
use super::libraries::{self, NamedLibraries};
use super::link_options::LinkOptions;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::base::progress::Progress;
use crate::fit::{ArchiveRules, ArchiveSelection, LinkInput, Reach};
use crate::format::{BinaryFormat, CxxLibrary, Role, StaticLink};
use crate::input::bazel::{Link, TargetInfo};
use crate::input::glob::is_glob;
use crate::input::manifest::{Manifest, Symbols};
use crate::library::mangling::{is_itanium, mentions_libcxx};
use crate::library::{Library, Root, anchor_of, is_declared, link_name_of, private_suffix};
use crate::tools::memory::return_freed_pages;

/// What a static library is made from.
pub(super) struct StaticInputs {
    /// In the linker's order.
    code: Vec<LinkInput>,
    options: LinkOptions,
    /// The files of the shared libraries that it needs.
    shared: Vec<String>,
    /// Where its build would put it. That tells its name, its repository and its configuration.
    pub place: PathBuf,
    /// Whether Bazel has said which objects are linked in any case.
    is_from_bazel: bool,
}

impl StaticInputs {
    pub(super) fn of_link(link: &Link, target: &TargetInfo, manifest: &Manifest) -> Result<Self> {
        let shared: Vec<String> = link.shared.iter().chain(&target.other_libraries).cloned().collect();
        if let Some(file) = shared.iter().find(|it| !is_declared(&manifest.paths.system_libraries, file_name(it))) {
            return Err(Error::usage(
                format!("a static SDK ships no shared library, and {} needs {}", target.label, file_name(file)),
                "depend on a static build of it, or name it in `library.system`",
            ));
        }
        let options = LinkOptions::of(&link.options, &link.own_options, &link.named);
        let whole: FxHashSet<&String> = link.whole.iter().chain(&options.whole).collect();
        let input = |path: &String| LinkInput { path: target.layout.real(path), is_whole: whole.contains(path) };
        let code = link.whole.iter().chain(&link.lazy).map(input).collect();
        Ok(Self { code, options, shared, place: target.layout.real(&link.library), is_from_bazel: true })
    }

    /// The archives of `library.path`, and then those of `library.link-also`.
    pub(super) fn of_archives(manifest: &Manifest, root: &Path, bazel: Option<&TargetInfo>) -> Result<Self> {
        let archives = libraries::static_archives(&manifest.paths, root, bazel)?;
        let place = archives[0].clone();
        let code = archives.into_iter().map(|path| LinkInput { path, is_whole: false }).collect();
        Ok(Self { code, options: LinkOptions::default(), shared: Vec::new(), place, is_from_bazel: false })
    }
}

impl ShippedInterface<'_> {
    pub(super) fn make_static(
        &self,
        inputs: StaticInputs,
        progress: &dyn Progress,
        findings: &mut Vec<Finding>,
    ) -> Result<NamedLibraries> {
        let manifest = self.manifest;
        let StaticInputs { code, mut options, shared, place, is_from_bazel } = inputs;
        progress.step("Choosing the objects", None);
        let hides = hides(manifest);
        // Archives that keep their names ship with all of their objects.
        let reach =
            if hides || is_from_bazel { self.reach(&[])? } else { Reach::new(&[], &[], &[&"*".to_owned()], &[]) };
        let rules = ArchiveRules {
            hides,
            finds_registrars: !is_from_bazel,
            required: &options.required,
            wrapped: &options.wrapped,
        };
        let ArchiveSelection { archive, candidates, idle_patterns } = ArchiveSelection::of(&code, &reach, &rules)?;
        drop(reach);
        return_freed_pages();

        progress.step("Writing the static library", None);
        let format = archive.format;
        let suffix = private_suffix(&manifest.package.name);
        let content = archive.write(&suffix, self.strips_debug_info(format)?)?;
        let file = format!("lib{}.a", self.link_name(&place, code.len(), is_from_bazel));
        let mut library = Library::read_static(content, &file, Vec::new())?;

        shared.iter().chain(&manifest.library.system).for_each(|file| options.add_system_library(file, format));
        options.add_runtimes(cxx_library_of(&library)?, format);
        let target = manifest.target().unwrap_or(library.facts.target());
        library.facts.needed = options.needed(&manifest.library.system, target);

        // A C consumer calls something of the library, and so takes the anchor. cgo refuses a flag that asks for it.
        let may_call_nothing = !self.flags.is_c() || manifest.has_no_headers();
        let anchor = (archive.has_anchor() && may_call_nothing).then(|| anchor_of(format, &suffix));
        findings.extend(self.idle_entries(&idle_patterns));
        findings.extend(dropped_options(&options.dropped));
        Ok(NamedLibraries {
            roots: vec![Root { path: place, library, role: Role::Main }],
            static_link: Some(StaticLink { anchor, options: options.passed_on }),
            candidates: Some(candidates),
            static_inputs: code.into_iter().map(|input| input.path).collect(),
        })
    }

    /// Several targets or archives have no name of their own.
    fn link_name(&self, place: &Path, archives: usize, is_from_bazel: bool) -> String {
        let manifest = self.manifest;
        let has_several = if is_from_bazel {
            manifest.has_several_targets()
        } else {
            archives > 1 && manifest.library.path.as_deref().is_some_and(is_glob)
        };
        let file = place.file_name().unwrap_or_default().to_string_lossy();
        let own_name = if has_several { &manifest.package.name } else { &*file };
        manifest.library.link_name.as_deref().unwrap_or(link_name_of(own_name)).to_owned()
    }

    fn strips_debug_info(&self, format: BinaryFormat) -> Result<bool> {
        let problem = match (self.manifest.library.symbols, format) {
            (Symbols::Keep, _) => return Ok(false),
            (Symbols::Strip, BinaryFormat::Elf) => return Ok(true),
            (Symbols::Strip, _) => "sdkpack cannot strip Mach-O objects",
            (Symbols::Split, _) => "a static library's debug info cannot be split off, since each link places it anew",
        };
        let fix = "set `library.symbols` to \"keep\" for the static library, and build without -g if it is to be small";
        Err(Error::usage(problem, fix).at(self.manifest.source.place("library.symbols")))
    }
}

/// The C++ runtime that its imports need, if any.
fn cxx_library_of(library: &Library) -> Result<Option<CxxLibrary>> {
    /// The C library has the other names that start with `__cxa_`.
    const OF_LIBC: [&str; 3] = ["__cxa_atexit", "__cxa_finalize", "__cxa_thread_atexit_impl"];
    let mut needs_runtime = false;
    let mut uses_libcxx = library.facts.os.binary_format() == BinaryFormat::MachO;
    library.each_symbol(|symbol| {
        let is_of_abi = ["__cxa_", "__gxx_", "__dynamic_cast"].iter().any(|start| symbol.name.starts_with(start));
        needs_runtime |= !symbol.defined && (is_itanium(symbol.name) || is_of_abi) && !OF_LIBC.contains(&symbol.name);
        uses_libcxx |= mentions_libcxx(symbol.name);
    })?;
    Ok(needs_runtime.then_some(if uses_libcxx { CxxLibrary::Libcxx } else { CxxLibrary::Libstdcxx }))
}

fn dropped_options(dropped: &[String]) -> Option<Finding> {
    let message = "some linkopts name files of the build, so consumers do not get them";
    let fix =
        "put a library that they name into `srcs` or a cc_import; if consumers link without them, run `sdkpack accept`";
    let finding = Finding::warning(Code::DroppedLinkopt, message).about(dropped).some_notes(dropped.iter().cloned());
    (!dropped.is_empty()).then(|| finding.fix(fix))
}
