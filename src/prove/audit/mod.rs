//! The audit: what can be told of an SDK's libraries by reading them. It runs nothing, so it works for any target.
//!
//! `pack` audits the repaired libraries, and `verify` those of an archive. One pass over each library's symbols makes
//! a `survey`, and each other file here asks one question of the surveys. [`Audit::measured`] gives what `sdkpack.json`
//! records, [`Audit::findings`] what is the same on every host, and [`Audit::linkage`] what depends on this host.
//!
//! A new audit is a file here and a line in [`Audit::findings`]. One that only makes sense for one binary format goes
//! among that format's hazards in `library` instead.

mod abi;
mod copies;
mod cpu;
mod floors;
mod needs;
mod requirements;
mod runtimes;
mod state;
mod survey;
mod undefined;
mod unversioned;
mod windows;

use rayon::prelude::*;

pub(crate) use self::requirements::check_size;
pub(crate) use self::runtimes::leave_to_consumer;
use self::survey::Survey;
pub(crate) use self::undefined::Linkage;
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::format::{Flags, Floor, LibraryRecord, Measured, Metadata, Provenance, Requirements, Role, System, Target};
use crate::library::resolve::library_called;
use crate::library::{HostLibraries, Library};

pub(crate) struct Audit<'a> {
    /// The main library comes first.
    libraries: Vec<Audited<'a>>,
    /// The versions of glibc that imports without a version ask for.
    unversioned_floors: Vec<Floor>,
}

/// A library of an SDK, under its name there.
struct Audited<'a> {
    library: &'a Library,
    role: Role,
    survey: Survey,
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

impl<'a> Audit<'a> {
    /// The main library comes first.
    pub(crate) fn new(libraries: &'a [(Library, Role)]) -> Result<Self> {
        let audited =
            |(library, role): &'a (Library, Role)| Ok(Audited { library, role: *role, survey: Survey::of(library)? });
        Ok(Self {
            libraries: libraries.par_iter().map(audited).collect::<Result<_>>()?,
            unversioned_floors: Vec::new(),
        })
    }

    /// Lets imports without a version raise the floors too. Which of them are glibc's depends on the manifest.
    pub(crate) fn with_unversioned_imports(self, target: Option<Target>, system: &System) -> Result<Self> {
        Ok(Self { unversioned_floors: unversioned::floors(&self, target, system)?, ..self })
    }

    /// The build's flags in `provenance` can raise the floor of the processor.
    pub(crate) fn measured(&self, provenance: &Provenance) -> Measured {
        Measured {
            abi: abi::of(self),
            floors: floors::highest(self, provenance),
            libraries: self.libraries.iter().map(Audited::record).collect(),
        }
    }

    /// The findings that are the same on every host. `paths` are those of all the SDK's files.
    pub(crate) fn findings<'p>(
        &self,
        claims: Claims<'_>,
        paths: impl Iterator<Item = &'p str>,
    ) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for audited in &self.libraries {
            findings.extend(needs::check(self, audited, claims));
            findings.extend(audited.library.hazards()?);
            findings.extend(copies::check(audited, claims.provenance));
            findings.extend(runtimes::check(audited));
        }
        let libraries: Vec<&Library> = self.libraries.iter().map(|audited| audited.library).collect();
        findings.extend(windows::findings(&libraries, claims.target)?);
        findings.extend(state::check(self)?);
        findings.extend(abi::check(self, claims.flags));
        findings.extend(requirements::check(self, claims)?);
        findings.extend(windows::check_paths(claims.target, paths));
        Ok(findings)
    }

    /// Fetchers trust the recorded floors, so none may be below what the libraries need.
    pub(crate) fn understated_floors(&self, recorded: &Metadata) -> Vec<Finding> {
        floors::understated(self, recorded)
    }

    pub(crate) fn linkage(&self, claims: Claims<'_>, host: &HostLibraries) -> Result<Linkage> {
        undefined::resolve(self, claims, host)
    }

    /// The libraries that consumers link, which are all but the plug-ins.
    fn linked(&self) -> impl Iterator<Item = &Audited<'a>> {
        self.libraries.iter().filter(|audited| audited.role != Role::Plugin)
    }

    /// The library of the SDK that the loader would take for a needed name.
    fn supplier_of(&self, needed: &str) -> Option<&'a Library> {
        library_called(needed, self.libraries.iter().map(|audited| audited.library))
    }
}

impl Audited<'_> {
    fn record(&self) -> LibraryRecord {
        let Library { name, facts, .. } = self.library;
        LibraryRecord {
            file: name.clone(),
            role: self.role,
            soname: facts.soname.clone(),
            needed: facts.needed.clone(),
            runpath: facts.runpath.clone(),
            exports: self.survey.exports / facts.archs.len() as u64,
            symbol_table: facts.symbol_table,
            debug_info: facts.debug_info.is_in_file(),
            dll: self.survey.dll.clone(),
        }
    }
}
