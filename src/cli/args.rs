//! The list of commands, and the arguments that several share. The help, the man page and the completions come from it.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::{accept, diff, exports, fetch, init, inspect, link, pack, plan, release};
use crate::base::error::Result;
use crate::commands::pack::Pack;
use crate::format::parse_size;
use crate::input::manifest::{MANIFEST_FILE, Manifest, Overrides};
use crate::plan::Build;

const AFTER_HELP: &str = "Exit status: 0 done; 1 the SDK, archive or download was rejected; 2 a bad call, a bad manifest or an I/O error.

Environment: CC, CXX, BAZEL, SOURCE_DATE_EPOCH, SDKPACK_CACHE_DIR, SDKPACK_CACHE_SIZE. For fetch: SDKPACK_MIRROR, SDKPACK_ARCHIVE, \
SDKPACK_SDK_DIR, SDKPACK_OFFLINE, SDKPACK_VARIANT, SDKPACK_TOKEN, SDKPACK_TIMEOUT, SDKPACK_RETRIES.";

/// Packs a Bazel-built library and the headers it needs into a small, proven SDK tarball
#[derive(Parser)]
#[command(name = "sdkpack", version, after_long_help = AFTER_HELP)]
pub(super) struct Cli {
    /// Print the result, or the error, as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Show each program that runs, with its arguments and time, and each decision of the cache
    #[arg(long, short, global = true)]
    pub verbose: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make the archive, and prove it by compiling, linking and running against it
    Pack(pack::PackArgs),
    /// Run the check, and write its warnings to sdkpack.baseline, so that only new ones fail --strict
    Accept(accept::AcceptArgs),
    /// Show what would be shipped and dropped, by origin and size
    Plan(plan::PlanArgs),
    /// Show why a header or a symbol ships, or why it is left out
    Why(plan::WhyArgs),
    /// Print the symbols that the shipped headers can reach, as a list for a linker
    Exports(exports::ExportsArgs),
    /// Write a commented manifest, and check that it packs
    Init(init::InitArgs),
    /// Lay the SDK out as symlinks into the build tree
    Link(link::LinkArgs),
    /// Have Bazel rebuild just these sources with debug info, then link
    Debug(link::DebugArgs),
    /// Show an archive's contents, ABI, minimum system versions and provenance. Runs nothing from it
    Inspect(inspect::InspectArgs),
    /// Check an archive's digests, audit it, and run its check, which runs the archive's code
    Verify(pack::VerifyArgs),
    /// Compare two archives, and say what would break consumers
    Diff(diff::DiffArgs),
    /// Check a folder of archives, and write checksum.txt and index.json there
    Release(release::ReleaseArgs),
    /// Download, verify, unpack and cache an SDK, and print its folder
    Fetch(fetch::FetchArgs),
    /// List or prune the cache
    #[command(subcommand)]
    Cache(fetch::CacheCommand),
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
    /// Print the manifest's JSON Schema
    Schema,
}

#[derive(Args)]
pub(super) struct OverrideArgs {
    /// Read this tree in place of input.root
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Apply this variant of the manifest
    #[arg(long)]
    variant: Option<String>,
    /// Override a key. The value is literal for a string key, and TOML otherwise
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Add to bazel.flags, one argument each
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    bazel_flag: Vec<String>,
}

impl OverrideArgs {
    pub(super) fn get(&self) -> Overrides {
        Overrides {
            root: self.root.clone(),
            variant: self.variant.clone(),
            set: self.set.clone(),
            bazel_flags: self.bazel_flag.clone(),
        }
    }
}

#[derive(Args)]
pub(super) struct ManifestArgs {
    /// The manifest, or its folder
    #[arg(default_value = MANIFEST_FILE)]
    pub manifest: PathBuf,
    #[command(flatten)]
    pub overrides: OverrideArgs,
    /// Run neither input.prepare nor Bazel's build
    #[arg(long)]
    no_build: bool,
    /// For the Bazel rule: what it knows of the target
    #[arg(long, hide = true, value_name = "FILE")]
    bazel_params: Option<PathBuf>,
}

impl ManifestArgs {
    pub(super) fn manifest(&self) -> Result<Manifest> {
        Manifest::load(&self.manifest, &self.overrides.get())
    }

    pub(super) fn pack(&self) -> Pack {
        let mut pack = Pack::new(&self.manifest);
        pack.overrides = self.overrides.get();
        pack.build = self.build();
        pack
    }

    pub(super) fn build(&self) -> Build {
        match &self.bazel_params {
            Some(params) => Build::Told(params.clone()),
            None if self.no_build => Build::Skip,
            None => Build::Run,
        }
    }
}

pub(super) fn size(text: &str) -> Result<u64, &'static str> {
    parse_size(text).ok_or("write a size such as 2GiB or 500MB")
}
