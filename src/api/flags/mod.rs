//! Proves that consumers read the headers as the build did, by reading them both ways and comparing the two.
//!
//! Each [`Deviation`] is one way in which someone's flags may differ from the SDK's. All of one kind are tried in a
//! single reading, and the search for the cause starts only if a layout or a symbol differs. `deviations` lists them,
//! and `findings` tells of those that matter.

mod deviations;
mod findings;

use std::collections::BTreeSet;
use std::path::PathBuf;

use self::deviations::Deviation;
use super::build::BuildFacts;
use super::layout::{self, Api, Aspect, Change};
use super::parse::{Bodies, ParseOptions, PublicHeaders};
use super::scope::Offered;
use crate::base::finding::Finding;
use crate::format::Flags;
use crate::tools::libclang::Libclang;

pub(super) struct FlagProof<'a> {
    pub headers: &'a PublicHeaders<'a>,
    pub offered: &'a Offered<'a>,
    pub libclang: &'a Libclang,
    pub build: &'a BuildFacts,
    /// The headers as the SDK's own flags have them.
    pub api: &'a Api,
    /// Gains each file from outside the SDK that a further reading takes.
    pub outside_files: &'a mut BTreeSet<PathBuf>,
}

/// Deviations that change something only together, or else a single one.
struct Culprit<'d> {
    deviations: Vec<&'d Deviation>,
    changes: Vec<Change>,
}

impl FlagProof<'_> {
    /// `uses_libcxx` says that the library's symbols show libc++, which tells of one flag even where no others are known.
    pub(super) fn findings(&mut self, uses_libcxx: bool) -> Vec<Finding> {
        let (headers, build) = (self.headers, self.build);
        let mut found = Vec::new();
        let of_build = deviations::of_build(headers, build, uses_libcxx);
        match self.culprits(&of_build) {
            Ok(culprits) => found.extend(culprits.iter().map(|culprit| findings::of_build(culprit, headers))),
            Err(reason) => found.push(findings::unproved("the build's flags", &reason)),
        }
        let of_some = deviations::of_some_sources(build);
        match self.culprits(&of_some) {
            Ok(culprits) => found.extend(culprits.iter().map(|culprit| findings::of_some_sources(culprit, headers))),
            Err(reason) => found.push(findings::unproved("the macros of some sources", &reason)),
        }
        // Headers that cannot be read so stop such a consumer at once, and mislead nobody.
        let of_consumers = deviations::of_consumers(headers);
        let culprits = self.culprits(&of_consumers).unwrap_or_default();
        found.extend(culprits.iter().map(|culprit| findings::of_consumers(culprit, headers, build)));
        found.extend(self.older_standard());
        found.extend(self.overlays());
        found
    }

    fn culprits<'d>(&mut self, deviations: &'d [Deviation]) -> Result<Vec<Culprit<'d>>, String> {
        if deviations.is_empty() {
            return Ok(Vec::new());
        }
        let whole = self.with(Vec::from_iter(deviations))?;
        if whole.changes.is_empty() || deviations.len() == 1 {
            return Ok(Vec::from_iter((!whole.changes.is_empty()).then_some(whole)));
        }
        let (first, second) = deviations.split_at(deviations.len() / 2);
        let mut culprits = self.culprits(first).unwrap_or_default();
        culprits.extend(self.culprits(second).unwrap_or_default());
        Ok(if culprits.is_empty() { vec![self.without_bystanders(whole)] } else { culprits })
    }

    /// Takes each deviation out of a group that changes something without it too.
    fn without_bystanders<'d>(&mut self, mut group: Culprit<'d>) -> Culprit<'d> {
        for index in (0..group.deviations.len()).rev() {
            let mut others = group.deviations.clone();
            others.remove(index);
            group = self.with(others).ok().filter(|smaller| !smaller.changes.is_empty()).unwrap_or(group);
        }
        group
    }

    fn with<'d>(&mut self, deviations: Vec<&'d Deviation>) -> Result<Culprit<'d>, String> {
        let flags = deviations::applied(self.headers.flags, &deviations);
        Ok(Culprit { changes: self.changes_with(&flags, ParseOptions::default())?.changes, deviations })
    }

    /// Where nobody says which standard built the library, it may be an older one.
    fn older_standard(&mut self) -> Option<Finding> {
        let older =
            self.build.is_standard_assumed.then(|| Flags { std: "c++14".to_owned(), ..self.headers.flags.clone() })?;
        let Rereading { changes, has_errors } = self.changes_with(&older, ParseOptions::default()).ok()?;
        // A symbol that differs is looked up in the library, which settles the question.
        let has_witness = changes.iter().any(|change| matches!(change.kind, Aspect::Type | Aspect::Symbol));
        (!has_errors && !has_witness && !changes.is_empty())
            .then(|| findings::of_unknown_standard(&changes, self.headers))
    }

    fn overlays(&mut self) -> Option<Finding> {
        if self.build.overlaid.is_empty() {
            return None;
        }
        self.outside_files.extend(self.build.overlaid.values().cloned());
        let originals = ParseOptions { originals: Some(&self.build.overlaid), ..ParseOptions::default() };
        match self.changes_with(self.headers.flags, originals) {
            Ok(Rereading { changes, .. }) => {
                (!changes.is_empty()).then(|| findings::of_overlays(&changes, self.headers))
            }
            Err(reason) => Some(findings::unproved("the files that the overlays replace", &reason)),
        }
    }

    fn changes_with(&mut self, flags: &Flags, options: ParseOptions<'_>) -> Result<Rereading, String> {
        let options = ParseOptions { bodies: Bodies::Skip, further_dirs: &self.build.include_dirs, ..options };
        let tree = PublicHeaders { flags, ..*self.headers }.parse(self.libclang, &options)?;
        self.outside_files.extend(tree.outside_files());
        if let Some(missing) = tree.missing_include() {
            return Err(missing);
        }
        let other = Api::read(&tree, &tree.shipped(), self.offered);
        let mut changes = layout::compare(self.api, &other).changes;
        // The rest concerns only code that each side compiles for itself.
        changes.retain(|change| change.breaks_binaries && change.kind <= Aspect::Symbol);
        Ok(Rereading { changes, has_errors: !tree.unit.errors().is_empty() })
    }
}

/// Another reading of the headers, against the SDK's own.
struct Rereading {
    /// Those on which the library and a consumer must agree.
    changes: Vec<Change>,
    has_errors: bool,
}
