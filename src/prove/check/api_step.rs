//! The step `api`: holds what the public headers need against what the libraries supply. `crate::api` does the work.

use std::path::{Path, PathBuf};

use blake3::Hash;

use crate::api::build::BuildFacts;
use crate::api::definitions::{self, Places};
use crate::api::not_exported::Shortfall;
use crate::api::parse::PublicHeaders;
use crate::api::reading::{ApiQuestion, ParsedApi, Unreadable};
use crate::api::scope::Offered;
use crate::api::supply::Supply;
use crate::api::{private_copies, runtime_names};
use crate::base::digest;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::{CxxLibrary, Metadata, Role, Target, to_json};
use crate::library::{HostLibraries, Library};
use crate::store::cache::WorkCache;
use crate::tools::compiler::Compiler;
use crate::tools::libclang::{HOW_TO_INSTALL, Libclang};

/// Part of the cache's keys. Raise it when the same input gives another [`ParsedApi`] or [`Supply`].
const REVISION: &str = concat!("api 3 of sdkpack ", env!("CARGO_PKG_VERSION"));

pub(super) struct ApiInput<'a> {
    /// The unpacked top folder.
    pub sdk: &'a Path,
    pub metadata: &'a Metadata,
    pub libraries: &'a [(Library, Role)],
    pub host: &'a HostLibraries,
    pub compiler: &'a Compiler,
    /// Changes whenever the compiler does.
    pub compiler_identity: &'a str,
    /// Whether the compiler builds for the SDK's target.
    pub compiler_fits: bool,
    /// `check.flags`.
    pub flags: &'a [String],
    pub build: &'a BuildFacts,
    pub cache: &'a WorkCache,
    /// An empty folder to work in.
    pub folder: &'a Path,
}

pub(super) enum ApiOutcome {
    Ran { findings: Vec<Finding>, details: serde_json::Value, reused: bool, headers: Box<ReadHeaders> },
    NotRun { reason: String, fix: String },
}

/// What [`ApiOutcome::findings_given_object`] needs of the step.
pub(super) struct ReadHeaders {
    reading: ParsedApi,
    include: PathBuf,
}

pub(super) fn run(input: &ApiInput<'_>) -> Result<ApiOutcome> {
    let libclang = match Libclang::load() {
        Ok(libclang) => libclang,
        Err(reason) => return Ok(ApiOutcome::NotRun { reason, fix: HOW_TO_INSTALL.to_owned() }),
    };
    let include = input.sdk.join("include");
    let headers = PublicHeaders {
        include: &include,
        public: &input.metadata.public_headers,
        flags: &input.metadata.flags,
        target: input.target_to_read_for(),
        oldest_macos: input.metadata.oldest_macos(),
        compiler: input.compiler_fits.then_some(input.compiler),
        host_flags: input.flags,
    };
    let question = ApiQuestion {
        headers,
        offered: Offered::by_project(input.metadata, &include),
        build: input.build,
        uses_libcxx: input.metadata.abi.cxx_library == Some(CxxLibrary::Libcxx),
    };

    let key = input.key_of(&question, libclang);
    if let Some(reading) = key.and_then(|key| ParsedApi::cached(input.cache, &key)) {
        return compare(input, &headers, libclang, reading, true);
    }
    match ParsedApi::of(&question, libclang, input.folder)? {
        Ok(reading) => {
            key.inspect(|key| reading.store(input.cache, key));
            compare(input, &headers, libclang, reading, false)
        }
        Err(unreadable) => Ok(not_run(unreadable, &headers)),
    }
}

fn compare(
    input: &ApiInput<'_>,
    headers: &PublicHeaders<'_>,
    libclang: &Libclang,
    mut reading: ParsedApi,
    reused: bool,
) -> Result<ApiOutcome> {
    let mut findings = reading.findings.clone();
    let is_read_for_mingw = headers.target != input.metadata.package.target;
    if is_read_for_mingw {
        let left_out = reading.remove_cxx_names();
        if left_out > 0 {
            findings.push(cxx_not_compared(left_out));
        }
    }

    let mut supply = input.supply(&reading)?;
    let of_runtime = |names: &[&str]| runtime_names::among(names, headers, libclang);
    let unseen = supply.leave_to_others(input.libraries, input.metadata, input.host, of_runtime)?;
    if input.metadata.provenance.fitted {
        supply.look_behind_fitting(&input.build.unfitted)?;
    }
    findings.extend(private_copies::finding(&reading.needs, &supply.private_copies));
    let shortfall = Shortfall::new(&reading, &supply);
    findings.extend(shortfall.finding(&unseen));
    let details = shortfall.details();
    let headers = Box::new(ReadHeaders { reading, include: headers.include.to_owned() });
    Ok(ApiOutcome::Ran { findings, details, reused, headers })
}

fn cxx_not_compared(symbols: usize) -> Finding {
    let message = format!(
        "{} of the API went unchecked, since MinGW does not mangle names as MSVC does",
        count(symbols, "C++ symbol")
    );
    Finding::warning(Code::NotRun, message).fix("set `check.compilers` to a Clang that has MSVC's headers")
}

fn not_run(unreadable: Unreadable, headers: &PublicHeaders<'_>) -> ApiOutcome {
    let (reason, fix) = match unreadable {
        Unreadable::MissingInclude(message) if headers.compiler.is_none() => (
            format!("this host lacks the system headers of {}: {message}", headers.target),
            "set `check.compilers` to a compiler for that target",
        ),
        Unreadable::MissingInclude(message) => (
            format!("libclang cannot read the headers: {message}"),
            "add the folder of that header to `check.flags` with -I",
        ),
        Unreadable::Failed(reason) => (reason, "set LIBCLANG_PATH to a newer libclang; -v shows its arguments"),
    };
    ApiOutcome::NotRun { reason, fix: fix.to_owned() }
}

impl ApiOutcome {
    /// The findings that hold only once the check's compiler has taken the public headers and made `object` of them.
    pub(super) fn findings_given_object(&self, object: &Path) -> Result<Vec<Finding>> {
        let Self::Ran { headers, .. } = self else {
            return Ok(definitions::multiple_definition(object, None)?.into_iter().collect());
        };
        let places = Places { by_symbol: &headers.reading.needs.definitions, include: &headers.include };
        let multiple_definition = definitions::multiple_definition(object, Some(places))?;
        Ok(multiple_definition.into_iter().chain(headers.reading.clang_rejects.clone()).collect())
    }
}

impl ApiInput<'_> {
    /// MinGW can use the C API of a library that MSVC built, but only with its own headers.
    fn target_to_read_for(&self) -> Target {
        let target = self.metadata.package.target;
        if !target.os.mangles_as_msvc() || !self.compiler_fits {
            return target;
        }
        let triple = self.compiler.command(self.folder).args(self.flags).args(["-dumpmachine"]).output();
        triple.and_then(|triple| Target::of_triple(&triple)).unwrap_or(target)
    }

    /// It leaves out the libraries and the SDK's version, so that a new build of the same API is not parsed again.
    fn key_of(&self, question: &ApiQuestion<'_>, libclang: &Libclang) -> Option<Hash> {
        let metadata = self.metadata;
        let search_path = self.cache.is_enabled().then(|| question.digest_of_search_path())??;
        let headers: Vec<_> = metadata.files.iter().filter(|(path, _)| path.starts_with("include/")).collect();
        let tools = (REVISION, &libclang.version, self.compiler_identity, self.compiler_fits, self.flags);
        let target = (metadata.package.target, metadata.oldest_macos(), question.uses_libcxx);
        let sdk = (
            target,
            (&metadata.flags.std, metadata.flags.without_std()),
            &metadata.public_headers,
            &question.offered,
            headers,
        );
        Some(digest::of_parts([to_json(&tools), to_json(&sdk), to_json(self.build), search_path.to_string()]))
    }

    fn supply(&self, reading: &ParsedApi) -> Result<Supply> {
        const WHAT: &str = "the symbols that the libraries supply";
        let libraries = to_json(&(&self.metadata.libraries, self.metadata.library_files()));
        let key = digest::of_parts([REVISION, &to_json(&reading.needs), &libraries]);
        if let Some(supply) = self.cache.get(WHAT, &key).and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(supply);
        }
        let supply = Supply::of(&reading.needs, self.libraries, self.metadata)?;
        self.cache.put(WHAT, &key, to_json(&supply).as_bytes());
        Ok(supply)
    }
}
