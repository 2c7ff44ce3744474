//! Reads the headers of both archives with libclang, for `api::layout` to compare, or says why that cannot be done.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::api::layout::macros::MacroProbe;
use crate::api::layout::{self, Api, Change};
use crate::api::parse::{Bodies, ParseOptions, PublicHeaders, SyntaxTree};
use crate::api::scope::Offered;
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::format::{Flags, Target};
use crate::prove::inspect::Inspection;
use crate::tools::compiler::{self, Compiler};
use crate::tools::libclang::{HOW_TO_INSTALL, Libclang};

/// Of the files in an archive that names no public headers, these are included.
const INCLUDABLE: [&str; 4] = [".h", ".hh", ".hpp", ".hxx"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Coverage {
    /// The headers, the flags and the target are the same, so nothing had to be read.
    Identical,
    Compared,
    /// The headers have errors, and only the declarations without one were compared.
    Incomplete,
    NotRun,
}

#[derive(Serialize)]
pub(crate) struct ApiDiff {
    pub status: Coverage,
    /// Why it is incomplete or was not run.
    pub reason: Option<String>,
    /// Breaks first.
    pub changes: Vec<Change>,
    pub added: Vec<String>,
    /// Changed headers that no public header includes on this target.
    pub unread_headers: Vec<String>,
    #[serde(skip)]
    fix: &'static str,
}

/// One archive's headers, as libclang read them.
struct ApiOfRelease {
    api: Api,
    headers: BTreeSet<String>,
    first_error: Option<String>,
}

const MEND_HEADERS: &str = "run diff where the system headers that they include are installed, or name those in CPATH";

impl ApiDiff {
    fn without_changes(status: Coverage, reason: Option<String>, fix: &'static str) -> Self {
        Self { status, reason, changes: Vec::new(), added: Vec::new(), unread_headers: Vec::new(), fix }
    }

    pub(crate) fn is_identical(&self) -> bool {
        self.status == Coverage::Identical
    }

    /// Whether a result without breaks can be trusted.
    pub(crate) fn is_whole(&self) -> bool {
        matches!(self.status, Coverage::Identical | Coverage::Compared)
    }

    /// Such as `types and signatures were not compared: libclang is not installed`.
    pub(crate) fn shortfall(&self) -> Option<String> {
        let extent = if self.status == Coverage::Incomplete { "only partly compared" } else { "not compared" };
        Some(format!("types and signatures were {extent}: {}", self.reason.as_ref()?))
    }

    pub(crate) fn finding(&self) -> Option<Finding> {
        Some(Finding::warning(Code::NotRun, self.shortfall()?).fix(self.fix))
    }
}

pub(super) fn compare(old: &Inspection, new: &Inspection, changed: &[String], progress: &dyn Progress) -> ApiDiff {
    let old_flags = flags(old, new);
    let new_flags = flags(new, old);
    let is_same_setting =
        old_flags.compile() == new_flags.compile() && old.metadata.package.target == new.metadata.package.target;
    if is_same_setting && old.header_files == new.header_files {
        return ApiDiff::without_changes(Coverage::Identical, None, "");
    }
    let libclang = match Libclang::load() {
        Ok(libclang) => libclang,
        Err(reason) => return ApiDiff::without_changes(Coverage::NotRun, Some(reason), HOW_TO_INSTALL),
    };
    progress.step("Reading the headers", None);
    let readings = rayon::join(
        || read(libclang, old, &public_headers(old, new), &old_flags),
        || read(libclang, new, &public_headers(new, old), &new_flags),
    );
    match readings {
        (Ok(before), Ok(after)) => {
            let versions = [old, new].map(|side| side.metadata.package.version.as_str());
            compare_readings(before, after, changed, versions)
        }
        (Err(reason), _) | (_, Err(reason)) => ApiDiff::without_changes(Coverage::NotRun, Some(reason), MEND_HEADERS),
    }
}

fn compare_readings(old: ApiOfRelease, new: ApiOfRelease, changed: &[String], versions: [&str; 2]) -> ApiDiff {
    let layout::Comparison { mut changes, added } = layout::compare(&old.api, &new.api);
    changes.retain(|change| !super::version::is_stated_by(change, versions));
    // A declaration with an error was passed over, and is not gone.
    if new.first_error.is_some() {
        changes.retain(|change| change.kind != layout::Aspect::Removal);
    }
    // A class that grew makes those that hold it grow too. The cause is in a header that changed, so those go first.
    changes.sort_by_key(|change| (!change.breaks, changed.binary_search(&change.header).is_err()));
    let is_unread = |name: &&String| !old.headers.contains(*name) && !new.headers.contains(*name);
    let unread_headers = changed.iter().filter(is_unread).cloned().collect();
    let reason = new.first_error.or(old.first_error);
    let status = if reason.is_some() { Coverage::Incomplete } else { Coverage::Compared };
    ApiDiff { status, reason, changes, added, unread_headers, fix: "correct the headers, so that Clang compiles them" }
}

/// An archive of another tool records no flags, so it is read with those of the `other`.
fn flags(this: &Inspection, other: &Inspection) -> Flags {
    match [this, other].into_iter().find(|inspection| inspection.made_by_sdkpack) {
        Some(ours) => ours.metadata.flags.clone(),
        None => Flags { std: "c++17".to_owned(), ..Flags::default() },
    }
}

/// Those that either archive calls public, so that a header does not seem to come or go with that label.
fn public_headers(this: &Inspection, other: &Inspection) -> Vec<String> {
    if !this.made_by_sdkpack && !other.made_by_sdkpack {
        let is_includable = |name: &&String| INCLUDABLE.iter().any(|extension| name.ends_with(extension));
        return this.header_files.keys().filter(is_includable).cloned().collect();
    }
    let mut public = this.metadata.public_headers.clone();
    for name in &other.metadata.public_headers {
        if this.header_files.contains_key(name) && !public.contains(name) {
            public.push(name.clone());
        }
    }
    public
}

fn read(
    libclang: &Libclang,
    inspection: &Inspection,
    public: &[String],
    flags: &Flags,
) -> Result<ApiOfRelease, String> {
    let archive = &inspection.archive;
    let target = inspection.metadata.package.target.known();
    let target = target.ok_or_else(|| format!("the target of {archive} is not known"))?;
    if public.is_empty() {
        return Err(format!("{archive} has no public header"));
    }
    let is_for_host = Target::host().is_some_and(|host| target.serves(host));
    let compiler = is_for_host.then(|| Compiler::find(&compiler::default_name(flags.is_c())).ok()).flatten();
    let include = &inspection.include_folder;
    let oldest_macos = inspection.metadata.oldest_macos();
    let headers = PublicHeaders {
        libclang,
        include,
        public,
        flags,
        target,
        oldest_macos,
        compiler: compiler.as_ref(),
        host_flags: &[],
    };
    let macros = MacroProbe::of(include, inspection.header_files.keys());
    let options = ParseOptions { bodies: Bodies::Skip, after: &macros.text(flags.is_c()), ..ParseOptions::default() };
    let parsed = headers.parse(&options).map_err(|reason| format!("in {archive}, {reason}"))?;
    if let Some(missing) = parsed.missing_include() {
        return Err(format!("in {archive}, {missing}"));
    }
    let shipped = parsed.shipped();
    let mut api = Api::read(&parsed, &shipped, &Offered::Everything);
    macros.add_to(&mut api, &parsed);
    Ok(ApiOfRelease {
        api,
        headers: parsed.unit.files().into_iter().filter_map(|file| shipped.name(file)).map(str::to_owned).collect(),
        first_error: first_error(&parsed).map(|error| format!("in {archive}, {error}")),
    })
}

fn first_error(parsed: &SyntaxTree) -> Option<String> {
    // Many macros are no values, and asking for one is then an error in our own source.
    let error = parsed.unit.errors().into_iter().find(|error| !parsed.is_of_own_source(error))?;
    Some(match error.location.and_then(|location| parsed.shipped().place(location)) {
        Some(place) => format!("{}:{}: {}", place.file, place.line, error.message),
        None => error.message,
    })
}
