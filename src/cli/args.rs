//! The command line. The help, the man page and the completions all come from here.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::format::parse_size;
use crate::input::manifest::{MANIFEST_FILE, Overrides};
use crate::plan::Build;

const AFTER_HELP: &str = "Exit status: 0 done; 1 the SDK, archive or download was found wanting; 2 a bad call, a bad manifest or an I/O error.

Environment: CC, CXX, BAZEL, SOURCE_DATE_EPOCH, SDKPACK_CACHE_DIR, SDKPACK_CACHE_SIZE. For fetch: SDKPACK_MIRROR, SDKPACK_ARCHIVE, \
SDKPACK_SDK_DIR, SDKPACK_OFFLINE, SDKPACK_VARIANT, SDKPACK_TOKEN, SDKPACK_TIMEOUT, SDKPACK_RETRIES.";

/// Packs a Bazel-built library and the headers it needs into a small, proven SDK tarball
#[derive(Parser)]
#[command(name = "sdkpack", version, after_long_help = AFTER_HELP)]
pub(super) struct Cli {
    /// Print the result, or the error, as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Make the archive, and prove it by compiling, linking and running against it
    Pack(PackArgs),
    /// Show what would be shipped and dropped, by origin and size
    Plan {
        #[command(flatten)]
        input: ManifestArgs,
        /// Also write a page with a treemap and a search
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
    },
    /// Show the shortest include chain to a header, or why it is left out
    Why {
        /// As written in #include, or as a path in the tree
        header: String,
        #[command(flatten)]
        input: ManifestArgs,
    },
    /// Write a commented manifest that packs as it stands
    Init(InitArgs),
    /// Lay the SDK out as symlinks into the build tree
    Link {
        #[command(flatten)]
        input: ManifestArgs,
        /// The SDK appears in DIR/NAME
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Have Bazel rebuild just these sources with debug info, then link
    Debug(DebugArgs),
    /// Show an archive's contents, ABI, floors and provenance. Runs nothing from it
    Inspect {
        /// Made by sdkpack or by any other tool
        archive: PathBuf,
    },
    /// Check an archive's digests, audit it, and run its check, which runs the archive's code
    Verify(VerifyArgs),
    /// Compare two archives: headers, exports, needs, floors, flags and size
    Diff {
        /// The earlier archive
        old: PathBuf,
        /// The later archive
        new: PathBuf,
        /// Exit 1 if something that consumers rely on is removed or raised
        #[arg(long)]
        check: bool,
        /// Print Markdown, for release notes
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
    },
    /// Check a folder of archives, and write checksum.txt and index.json there
    Release(ReleaseArgs),
    /// Download, verify, unpack and cache an SDK, and print its folder
    Fetch(FetchArgs),
    /// List or prune the cache
    #[command(subcommand)]
    Cache(CacheCommand),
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
}

impl OverrideArgs {
    pub(super) fn get(&self) -> Overrides {
        Overrides { root: self.root.clone(), variant: self.variant.clone(), set: self.set.clone() }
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
    pub(super) fn build(&self) -> Build {
        self.bazel_params.clone().map_or(if self.no_build { Build::Skip } else { Build::Run }, Build::Told)
    }
}

#[derive(Args)]
pub(super) struct WorkArgs {
    /// Skip the compile, link and run. The audit stays
    #[arg(long)]
    pub no_check: bool,
    /// Neither read nor write the cache
    #[arg(long)]
    pub no_cache: bool,
    /// How many threads to use [default: one per core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
}

#[derive(Args)]
pub(super) struct PackArgs {
    #[command(flatten)]
    pub input: ManifestArgs,
    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "dist")]
    pub out: PathBuf,
    #[command(flatten)]
    pub work: WorkArgs,
}

#[derive(Args)]
pub(super) struct InitArgs {
    /// A Bazel label or a library's path [default: the tree's only shared library]
    #[arg(value_name = "TARGET or LIBRARY")]
    pub subject: Option<String>,
    /// The workspace or the tree
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub root: PathBuf,
    /// The file to write. It must not exist
    #[arg(long, value_name = "FILE", default_value = MANIFEST_FILE)]
    pub manifest: PathBuf,
    /// A public header or a glob, as written in #include [default: a guess]
    #[arg(long, value_name = "HEADER")]
    pub public: Vec<String>,
}

#[derive(Args)]
pub(super) struct DebugArgs {
    /// Sources of the target
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The manifest, or its folder
    #[arg(long, default_value = MANIFEST_FILE)]
    pub manifest: PathBuf,
    #[command(flatten)]
    pub overrides: OverrideArgs,
    /// Only link what was built last
    #[arg(long)]
    pub no_build: bool,
    /// The SDK appears in DIR/NAME
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Stop Bazel once more actions than this have really run
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub max_actions: usize,
}

fn size(text: &str) -> Result<u64, &'static str> {
    parse_size(text).ok_or("write a size such as 2GiB or 500MB")
}

#[derive(Args)]
pub(super) struct VerifyArgs {
    /// Under any file name. A .sha256 beside it is checked too
    pub archive: PathBuf,
    #[command(flatten)]
    pub work: WorkArgs,
    /// As check.compilers [default: $CXX or c++; $CC or cc for C]
    #[arg(long, value_name = "PROGRAM")]
    pub compiler: Vec<String>,
    /// As check.runner, such as "qemu-aarch64 -L /usr/aarch64-linux-gnu"
    #[arg(long, value_name = "COMMAND")]
    pub runner: Option<String>,
    /// As check.flags, one argument each
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    pub flag: Vec<String>,
    /// Also compile every public header alone
    #[arg(long)]
    pub each_header: bool,
    /// As check.timeout
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
    /// Refuse an archive that unpacks to more [default: 64GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_unpacked: Option<u64>,
}

#[derive(Args)]
pub(super) struct ReleaseArgs {
    /// The folder that holds the archives
    pub dir: PathBuf,
    /// Fail unless this one is there
    #[arg(long, value_name = "TARGET[-VARIANT]")]
    pub expect: Vec<String>,
    /// Record where the archives will be served
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Also write checksum.exs, which elixir_make reads
    #[arg(long)]
    pub elixir_make: bool,
    /// Write nothing; confirm that URL, or the recorded one, serves exactly the index's archives
    #[arg(long, value_name = "URL", num_args = 0..=1, conflicts_with_all = ["expect", "base_url", "elixir_make"])]
    pub confirm: Option<Option<String>>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["index", "url"])))]
pub(super) struct FetchArgs {
    /// The index.json that `release` wrote
    #[arg(long, value_name = "FILE")]
    pub index: Option<PathBuf>,
    /// Where the archives are [default: the index's URL, else its folder]
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    pub base_url: Option<String>,
    /// Such as x86_64-linux-gnu [default: cargo's $TARGET, else the host's]
    #[arg(long, conflicts_with = "url")]
    pub target: Option<String>,
    /// Such as cuda12
    #[arg(long, conflicts_with = "url")]
    pub variant: Option<String>,
    /// Also unpack the debug archive over the SDK
    #[arg(long, conflicts_with = "url")]
    pub debug: bool,
    /// One archive, without an index
    #[arg(long, requires = "sha256")]
    pub url: Option<String>,
    /// That archive's digest
    #[arg(long, value_name = "HEX", conflicts_with = "index")]
    pub sha256: Option<String>,
    /// Refuse that archive if it unpacks to more [default: 64GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, conflicts_with = "index")]
    pub max_unpacked: Option<u64>,
    /// Make no request
    #[arg(long)]
    pub offline: bool,
}

#[derive(Subcommand)]
pub(super) enum CacheCommand {
    /// List the fetched SDKs, and the size of the packing cache
    List,
    /// Remove the fetched SDKs that have gone unused, and empty the packing cache
    Prune {
        /// Keep those that were used in the last DAYS; 0 keeps only those in use now
        #[arg(long, value_name = "DAYS", default_value_t = 30)]
        older_than: u32,
    },
}
