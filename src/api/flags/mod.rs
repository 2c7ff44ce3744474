//! Proves that consumers read the headers as the build did, by reading them both ways and comparing the two.
//!
//! Each [`Deviation`] is one way in which someone's flags may differ from the SDK's. All of one kind are tried in a
//! single reading, and the search for the cause starts only if a layout or a symbol differs. It then reads just the
//! headers in which they do, if that explains all. `deviations` lists them, and `findings` tells of those that matter.

mod deviations;
mod findings;

use std::collections::BTreeSet;
use std::path::PathBuf;

use self::deviations::Deviation;
use super::layout::{self, Api, Aspect, Change};
use super::parse::{Bodies, ParseOptions, PublicHeaders};
use super::reading::ApiQuestion;
use super::scope::Offered;
use crate::base::finding::Finding;
use crate::format::{CxxLibrary, Flags};

pub(super) struct FlagProof<'a> {
    pub question: &'a ApiQuestion<'a>,
    pub offered: &'a Offered<'a>,
    /// The headers as the SDK's own flags have them.
    pub api: Api,
    /// Gains each file from outside the SDK that a further reading takes.
    pub outside_files: BTreeSet<PathBuf>,
    /// While this is set, readings take only these headers and look only for these changes.
    pub focus: Option<(Vec<String>, BTreeSet<ChangeKey>)>,
}

/// What changed, and how.
type ChangeKey = (String, String);

/// Deviations that change something only together, or else a single one.
struct Culprit<'d> {
    deviations: Vec<&'d Deviation>,
    changes: Vec<Change>,
}

/// Another reading of the headers, against the SDK's own.
struct Rereading {
    /// Those on which the library and a consumer must agree.
    changes: Vec<Change>,
    /// What to include for the declarations that changed.
    headers: Vec<String>,
    has_errors: bool,
}

impl FlagProof<'_> {
    pub(super) fn findings(&mut self) -> Vec<Finding> {
        let ApiQuestion { headers, build, metadata, .. } = self.question;
        // The library's symbols tell of this one flag even where no others are known.
        let uses_libcxx = metadata.abi.cxx_library == Some(CxxLibrary::Libcxx);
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
        let all = Vec::from_iter(deviations);
        let Rereading { changes, headers, .. } = self.with(&all)?;
        if changes.is_empty() || deviations.len() == 1 {
            return Ok(Vec::from_iter((!changes.is_empty()).then_some(Culprit { deviations: all, changes })));
        }
        if self.focus.is_none() {
            self.focus = Some((headers, changes.iter().map(key).collect()));
            let culprits = self.culprits_in_halves(deviations);
            self.focus = None;
            // Apart from the others, a header may read differently. Then some change has no cause, or seems to have two.
            if sorted_keys(culprits.iter().flat_map(|culprit| &culprit.changes)) == sorted_keys(changes.iter()) {
                return Ok(culprits);
            }
        }
        let culprits = self.culprits_in_halves(deviations);
        Ok(if culprits.is_empty() { vec![self.without_bystanders(all, changes)] } else { culprits })
    }

    fn culprits_in_halves<'d>(&mut self, deviations: &'d [Deviation]) -> Vec<Culprit<'d>> {
        let (first, second) = deviations.split_at(deviations.len() / 2);
        [first, second].into_iter().flat_map(|half| self.culprits(half).unwrap_or_default()).collect()
    }

    /// Takes each deviation out of a group that changes something without it too.
    fn without_bystanders<'d>(&mut self, deviations: Vec<&'d Deviation>, changes: Vec<Change>) -> Culprit<'d> {
        let mut group = Culprit { deviations, changes };
        for index in (0..group.deviations.len()).rev() {
            let mut others = group.deviations.clone();
            others.remove(index);
            if let Some(reading) = self.with(&others).ok().filter(|reading| !reading.changes.is_empty()) {
                group = Culprit { deviations: others, changes: reading.changes };
            }
        }
        group
    }

    fn with(&mut self, deviations: &[&Deviation]) -> Result<Rereading, String> {
        self.read(&deviations::applied(self.question.headers.flags, deviations), ParseOptions::default())
    }

    /// Where nobody says which standard built the library, it may be an older one.
    fn older_standard(&mut self) -> Option<Finding> {
        let ApiQuestion { headers, build, folder, .. } = self.question;
        let flags = &build.is_standard_assumed.then(|| Flags { std: "c++14".to_owned(), ..headers.flags.clone() })?;
        // Large projects refuse it with an `#error`, which the preprocessor finds in a moment.
        if let Some(compiler) = headers.compiler {
            let preprocess = ["-Wfatal-errors", "-M", "-MG", "-x", "c++"];
            let outcome = PublicHeaders { flags, ..*headers }.compile(compiler, folder, &preprocess);
            if outcome.is_ok_and(|outcome| !outcome.succeeded() && outcome.stderr.contains("#error")) {
                return None;
            }
        }
        let Rereading { changes, has_errors, .. } = self.read(flags, ParseOptions::default()).ok()?;
        // A symbol that differs is looked up in the library, which settles the question.
        let has_witness = changes.iter().any(|change| matches!(change.kind, Aspect::Type | Aspect::Symbol));
        (!has_errors && !has_witness && !changes.is_empty()).then(|| findings::of_unknown_standard(&changes, headers))
    }

    fn overlays(&mut self) -> Option<Finding> {
        let ApiQuestion { headers, build, .. } = self.question;
        if build.overlaid.is_empty() {
            return None;
        }
        self.outside_files.extend(build.overlaid.values().cloned());
        match self.read(headers.flags, ParseOptions { originals: Some(&build.overlaid), ..ParseOptions::default() }) {
            Ok(Rereading { changes, .. }) => (!changes.is_empty()).then(|| findings::of_overlays(&changes, headers)),
            Err(reason) => Some(findings::unproved("the files that the overlays replace", &reason)),
        }
    }

    fn read(&mut self, flags: &Flags, options: ParseOptions<'_>) -> Result<Rereading, String> {
        let ApiQuestion { headers, build, .. } = self.question;
        let public = self.focus.as_ref().map_or(headers.public, |(headers, _)| headers);
        let options = ParseOptions { bodies: Bodies::Skip, further_dirs: &build.include_dirs, ..options };
        let tree = PublicHeaders { flags, public, ..*headers }.parse(&options)?;
        self.outside_files.extend(tree.outside_files());
        if let Some(missing) = tree.missing_include() {
            return Err(missing);
        }
        let mut changes = layout::compare(&self.api, &Api::read(&tree, &tree.shipped(), self.offered)).changes;
        // The rest concerns only code that each side compiles for itself.
        changes.retain(|change| change.breaks_binaries && change.kind <= Aspect::Symbol);
        changes.retain(|change| self.focus.as_ref().is_none_or(|(_, wanted)| wanted.contains(&key(change))));
        let headers = tree.ways_into(&changes.iter().map(|change| change.header.as_str()).collect(), headers.public);
        Ok(Rereading { changes, headers, has_errors: !tree.unit.errors().is_empty() })
    }
}

fn key(change: &Change) -> ChangeKey {
    (change.name.clone(), change.change.clone())
}

fn sorted_keys<'c>(changes: impl Iterator<Item = &'c Change>) -> Vec<ChangeKey> {
    let mut keys: Vec<ChangeKey> = changes.map(key).collect();
    keys.sort();
    keys
}
