//! Facts and requirements become findings, for `pack` and `verify` alike. Runs nothing.

mod hazards;
mod requirements;
mod survey;
mod undefined;
mod windows;

use std::collections::BTreeMap;

use rayon::prelude::*;

pub(crate) use self::requirements::check_size;
use self::survey::Survey;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::base::text::toml_string;
use crate::format::{
    Abi, CxxLibrary, Flags, Floor, FloorKind, LibraryRecord, Measured, Metadata, Provenance, Requirements, Role,
    System, Target, version_numbers,
};
use crate::input::glob::Pattern;
use crate::library::{HostLibraries, Library, is_base_system, is_declared};

/// How many of the symbols that raise a floor are recorded.
const FLOOR_SYMBOLS: usize = 8;

/// A library of an SDK, under its name in lib/.
struct Audited<'a> {
    library: &'a Library,
    role: Role,
    survey: Survey,
}

impl Audited<'_> {
    fn answers_to(&self, needed: &str) -> bool {
        let plain = needed.strip_prefix("@rpath/").or(needed.strip_prefix("@loader_path/")).unwrap_or(needed);
        let Library { name, format, facts, .. } = self.library;
        format.is_same_name(plain, name) || (format.can_rename() && facts.soname.as_deref() == Some(needed))
    }
}

pub(crate) struct Audit<'a> {
    libraries: Vec<Audited<'a>>,
}

/// What is claimed of an SDK, and what its libraries are held against.
#[derive(Clone, Copy)]
pub(crate) struct Claims<'a> {
    pub target: Target,
    pub flags: &'a Flags,
    pub system: &'a System,
    pub require: &'a Requirements,
    pub provenance: &'a Provenance,
}

impl<'a> Claims<'a> {
    pub(crate) fn of(metadata: &'a Metadata) -> Self {
        let Metadata { package, flags, system, require, provenance, .. } = metadata;
        Self { target: package.target, flags, system, require, provenance }
    }
}

/// What depends on this host, and so stays out of the archive.
pub(crate) struct Linkage {
    pub findings: Vec<Finding>,
    /// The undefined symbols that `library.host-symbols` covers.
    pub host_symbols: Vec<String>,
    /// For each library, the declared system libraries that it needs and this host lacks.
    pub absent: BTreeMap<String, Vec<String>>,
}

impl<'a> Audit<'a> {
    /// The main library comes first.
    pub(crate) fn new(libraries: &'a [(Library, Role)]) -> Result<Self> {
        let survey =
            |(library, role): &'a (Library, Role)| Ok(Audited { library, role: *role, survey: Survey::of(library)? });
        Ok(Self { libraries: libraries.par_iter().map(survey).collect::<Result<_>>()? })
    }

    pub(crate) fn measure(&self) -> Measured {
        let record = |Audited { library, role, survey }: &Audited<'_>| LibraryRecord {
            file: library.name.clone(),
            role: *role,
            soname: library.facts.soname.clone(),
            needed: library.facts.needed.clone(),
            runpath: library.facts.runpath.clone(),
            exports: survey.exports / library.facts.archs.len() as u64,
            symbol_table: library.facts.symbol_table,
            debug_info: library.facts.debug_info.is_in_file(),
        };
        let mut floors = BTreeMap::new();
        for (kind, needs) in self.version_needs() {
            if let Some(mut highest) = needs.into_values().next_back() {
                highest.symbols.truncate(FLOOR_SYMBOLS);
                floors.insert(kind, highest);
            }
        }
        Measured { abi: self.abi(), floors, libraries: self.libraries.iter().map(record).collect() }
    }

    /// Fetchers trust the recorded floors, so none may be below what the libraries need.
    pub(crate) fn understated_floors(&self, recorded: &Metadata) -> Vec<Finding> {
        let understated = |(name, needs): (FloorKind, BTreeMap<Vec<u32>, Floor>)| {
            let said = recorded.floors.get(&name).and_then(|floor| version_numbers(&floor.version));
            let (_, floor) = needs.into_iter().next_back().filter(|(numbers, _)| Some(numbers) > said.as_ref())?;
            let message = format!(
                "{} needs {name} {}, which its sdkpack.json does not say",
                recorded.archive_name, floor.version
            );
            Some(Finding::error(Code::BadArchive, message).fix("pack it again"))
        };
        self.version_needs().into_iter().filter_map(understated).collect()
    }

    fn abi(&self) -> Abi {
        let linked = || self.libraries.iter().filter(|audited| audited.role != Role::Plugin);
        let string_abi = linked().find_map(|audited| audited.survey.string_abi);
        let needs = |prefix: &str| {
            linked()
                .flat_map(|audited| &audited.library.facts.needed)
                .any(|needed| file_name(needed).starts_with(prefix))
        };
        let uses_libcxx = needs("libc++.") || linked().any(|audited| audited.survey.uses_libcxx);
        let cxx_library = if uses_libcxx {
            Some(CxxLibrary::Libcxx)
        } else {
            (needs("libstdc++.") || string_abi.is_some()).then_some(CxxLibrary::Libstdcxx)
        };
        Abi { cxx_library, string_abi: string_abi.filter(|_| !uses_libcxx) }
    }

    /// For each floor, every version that is needed and the symbols that need it.
    fn version_needs(&self) -> BTreeMap<FloorKind, BTreeMap<Vec<u32>, Floor>> {
        let mut needs: BTreeMap<FloorKind, BTreeMap<Vec<u32>, Floor>> = BTreeMap::new();
        let mut add = |floor: FloorKind, version: &str, symbols: Vec<String>| {
            if let Some(numbers) = version_numbers(version) {
                let known = needs
                    .entry(floor)
                    .or_default()
                    .entry(numbers)
                    .or_insert_with(|| Floor { version: version.to_owned(), symbols: Vec::new() });
                known.symbols.extend(symbols);
                known.symbols.sort();
                known.symbols.dedup();
            }
        };
        for (kind, floor) in self.libraries.iter().flat_map(|audited| &audited.survey.floors) {
            add(kind.clone(), &floor.version, floor.symbols.clone());
        }
        needs
    }

    /// The findings that are the same on every host.
    pub(crate) fn findings(&self, claims: Claims<'_>) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let system = Pattern::all(&claims.system.libraries);
        for audited in &self.libraries {
            let (name, facts, target) = (&audited.library.name, &audited.library.facts, claims.target);
            if !facts.runs_on(target) {
                let message = format!("{name} is built for {}, but the SDK is for {target}", facts.target());
                findings.push(
                    Finding::error(Code::WrongTarget, message)
                        .fix("build it for that target, or correct `package.target`"),
                );
            }
            for needed in facts
                .needed
                .iter()
                .filter(|needed| !is_base_system(needed) && !is_declared(&system, needed) && !self.bundles(needed))
            {
                let message = format!(
                    "{name} needs {needed}, which is not in the tree, not part of the base system and not declared"
                );
                let fix = format!(
                    "if the consumer supplies it, add under [library]: system = [{}]; or build it into the tree",
                    toml_string(file_name(needed))
                );
                findings.push(Finding::error(Code::MissingLibrary, message).fix(fix));
            }
            for entry in facts.runpath.iter().filter(|entry| {
                Some(entry.as_str()) != audited.library.format.origin() && !claims.system.runpath.contains(entry)
            }) {
                let message = format!("{name} searches {entry} for libraries, which the manifest does not allow");
                findings.push(
                    Finding::error(Code::ForeignRunpath, message)
                        .fix("pack it again, or add the folder to `library.runpath`"),
                );
            }
            findings.extend(audited.library.hazards()?);
            findings.extend(hazards::of(audited));
        }
        findings.extend(hazards::abi_mismatch(&self.abi(), claims.flags));
        findings.extend(requirements::check(self, claims)?);
        Ok(findings)
    }

    fn bundles(&self, needed: &str) -> bool {
        self.libraries.iter().any(|audited| audited.answers_to(needed))
    }

    pub(crate) fn linkage(&self, claims: Claims<'_>, host: &HostLibraries) -> Result<Linkage> {
        undefined::resolve(self, claims, host)
    }
}
