//! The step `api`: checks that the libraries supply what the public headers need. `crate::api` does the work.

use blake3::Hash;

use super::Check;
use super::task::{Done, Passed, StepResult, Stop, Task};
use crate::api::not_exported::Shortfall;
use crate::api::parse::PublicHeaders;
use crate::api::reading::{ApiQuestion, ParsedApi, Unreadable};
use crate::api::supply::Supply;
use crate::api::{definitions, private_copies, runtime_names};
use crate::base::digest;
use crate::base::error::{Result, judge};
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::{FileRecord, Role, Target, to_json};
use crate::library::Library;
use crate::tools::libclang::{HOW_TO_INSTALL, Libclang};
use crate::tools::threads::with_threads;

/// Part of the cache's keys. Raise it when the same input gives another [`ParsedApi`] or [`Supply`].
const REVISION: &str = concat!("api 4 of sdkpack ", env!("CARGO_PKG_VERSION"));

/// The memory that libclang takes for each byte of shipped headers. It takes up to 2 GB for the 31 MB of XLA.
const MEMORY_PER_BYTE: u64 = 64;

impl Task<'_> {
    pub(super) fn prove_api(&mut self) -> StepResult {
        // The demangler needs the deep stacks of our own threads.
        with_threads(1, || Ok(self.compare_api_with_libraries()))?
    }

    fn compare_api_with_libraries(&mut self) -> StepResult {
        let (check, toolchain) = (self.check, self.job.toolchain);
        let metadata = check.metadata;
        let headers = PublicHeaders {
            libclang: Libclang::load().map_err(|reason| Stop::not_run(reason, HOW_TO_INSTALL))?,
            include: &check.workspace.sdk().join("include"),
            public: &metadata.public_headers,
            flags: &metadata.flags,
            target: self.target_to_read_for(),
            oldest_macos: metadata.oldest_macos(),
            compiler: toolchain.unfit.is_none().then_some(&toolchain.compiler),
            host_flags: &check.options.flags,
        };
        let (mut api, reused) = self.parsed_api(headers)?;
        let mut findings = api.findings.clone();
        let is_read_for_mingw = headers.target != metadata.package.target;
        if is_read_for_mingw {
            findings.extend(cxx_not_compared(api.remove_cxx_names()));
        }

        let libraries = check.libraries()?;
        let mut supply = self.supply(&api, &libraries)?;
        let of_runtime = |names: &[&str]| runtime_names::among(names, &headers);
        let unseen = supply.leave_to_others(&libraries, metadata, &check.host_libraries(), of_runtime)?;
        if metadata.provenance.fitted {
            supply.look_behind_fitting(&check.options.build.unfitted)?;
        }
        findings.extend(private_copies::finding(&api.needs, &supply.private_copies));
        let shortfall = Shortfall::new(&api, &supply);
        findings.extend(shortfall.finding(&unseen));
        let details = shortfall.details();
        self.done.api = Some(Box::new(api));
        if judge(&mut findings.clone(), &metadata.allow).is_err() {
            return Err(Stop::Failed(findings));
        }
        self.done.findings.extend(findings);
        Ok(Passed { reused, details })
    }

    /// MinGW can use the C API of a library that MSVC built, but only with its own headers.
    fn target_to_read_for(&self) -> Target {
        let (target, toolchain) = (self.check.metadata.package.target, self.job.toolchain);
        let is_of_compiler = target.os.mangles_as_msvc() && toolchain.unfit.is_none();
        toolchain.builds_for.known().filter(|_| is_of_compiler).unwrap_or(target)
    }

    /// Says too whether it came from the cache.
    fn parsed_api(&self, headers: PublicHeaders<'_>) -> StepResult<(ParsedApi, bool)> {
        let check = self.check;
        let key = self.api_key(&headers);
        if let Some(api) = key.and_then(|key| ParsedApi::cached(check.cache, &key)) {
            return Ok((api, true));
        }
        let sizes = self.header_records().map(|(_, record)| match record {
            FileRecord::File { size, .. } => *size,
            FileRecord::Symlink { .. } => 0,
        });
        let _memory = check.memory.reserve(sizes.sum::<u64>() * MEMORY_PER_BYTE);
        let question = ApiQuestion {
            headers,
            metadata: check.metadata,
            build: &check.options.build,
            folder: &self.folder,
            is_cancelled: &|| self.job.is_cancelled(),
        };
        let api = ParsedApi::of(&question)?.map_err(|unreadable| stop_for(unreadable, &headers))?;
        key.inspect(|key| api.store(check.cache, key));
        Ok((api, false))
    }

    fn header_records(&self) -> impl Iterator<Item = (&String, &FileRecord)> {
        self.check.metadata.files.iter().filter(|(path, _)| path.starts_with("include/"))
    }

    /// It leaves out the libraries and the SDK's version, so that a new build of the same API is not parsed again.
    fn api_key(&self, headers: &PublicHeaders<'_>) -> Option<Hash> {
        let Check { metadata, options, cache, .. } = self.check;
        let include_path = cache.is_enabled().then(|| headers.include_path())??.digest_of_names();
        let tools = (REVISION, &headers.libclang.version, &self.job.toolchain.identity, &options.flags);
        let target = (metadata.package.target, metadata.oldest_macos(), &metadata.abi.cxx_library);
        let flags = (&metadata.flags.std, metadata.flags.without_std(), &options.build);
        let owners = (&metadata.third_party_headers, metadata.provenance.bazel_target.is_some());
        let files = (&metadata.public_headers, owners, Vec::from_iter(self.header_records()));
        Some(digest::of_parts([to_json(&(tools, target, flags, files)), include_path.to_string()]))
    }

    fn supply(&self, api: &ParsedApi, libraries: &[(Library, Role)]) -> Result<Supply> {
        const WHAT: &str = "the symbols that the libraries supply";
        let Check { metadata, cache, .. } = self.check;
        let key = digest::of_parts([REVISION, &to_json(&(&api.needs, &metadata.libraries, metadata.library_files()))]);
        if let Some(supply) = cache.get(WHAT, &key).and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(supply);
        }
        let supply = Supply::of(&api.needs, libraries, metadata)?;
        cache.put(WHAT, &key, to_json(&supply).as_bytes());
        Ok(supply)
    }
}

fn cxx_not_compared(symbols: usize) -> Option<Finding> {
    let message = format!(
        "{} of the API went unchecked, since MinGW does not mangle names as MSVC does",
        count(symbols, "C++ symbol")
    );
    let fix = "set `check.compilers` to a Clang that has MSVC's headers";
    (symbols > 0).then(|| Finding::warning(Code::NotRun, message).fix(fix))
}

fn stop_for(unreadable: Unreadable, headers: &PublicHeaders<'_>) -> Stop {
    match unreadable {
        Unreadable::MissingInclude(message) if headers.compiler.is_none() => Stop::not_run(
            format!("this host lacks the system headers of {}: {message}", headers.target),
            "set `check.compilers` to a compiler for that target",
        ),
        Unreadable::MissingInclude(message) => Stop::not_run(
            format!("libclang cannot read the headers: {message}"),
            "add the folder of that header to `check.flags` with -I",
        ),
        Unreadable::Failed(reason) => {
            Stop::not_run(reason, "set LIBCLANG_PATH to a newer libclang; -v shows its arguments")
        }
        Unreadable::Cancelled => Stop::Cancelled,
    }
}

/// What the step can tell only once the first compiler has taken the public headers too.
pub(super) fn findings_given_object(check: &Check<'_>, done: &[Done]) -> Vec<Finding> {
    let Some(object) = done.iter().find_map(|job| job.headers_object.as_ref()) else { return Vec::new() };
    let api = done.iter().find_map(|job| job.api.as_ref());
    let places = api.map(|api| &api.needs.definitions);
    let multiple = definitions::multiple_definition(object, places, &check.workspace.sdk().join("include"));
    multiple.into_iter().chain(api.and_then(|api| api.clang_rejects.clone())).collect()
}
