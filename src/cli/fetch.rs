//! `fetch` and `cache`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::views::{path_line, row, table};
use super::{CommandOutput, Console};
use crate::base::error::Result;
use crate::base::text::{count, printable, size};
use crate::fetch::Fetch;
use crate::fetch::cache::{KeptEntry, KeptReason, Listed, SdkCache};
use crate::format::flavor;
use crate::store::cache::WorkCache;

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["index", "url"])))]
pub(super) struct FetchArgs {
    /// The index.json that `release` wrote
    #[arg(long, value_name = "FILE")]
    index: Option<PathBuf>,
    /// Where the archives are [default: the index's URL, else its folder]
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    base_url: Option<String>,
    /// Such as x86_64-linux-gnu [default: cargo's $TARGET, else the host's]
    #[arg(long, conflicts_with = "url")]
    target: Option<String>,
    /// Such as cuda12; of several, such as cuda13,cuda12,cpu, the first that this host can load
    #[arg(long, conflicts_with = "url")]
    variant: Option<String>,
    /// Also unpack the debug archive over the SDK
    #[arg(long, conflicts_with = "url")]
    debug: bool,
    /// One archive, without an index
    #[arg(long, requires = "sha256")]
    url: Option<String>,
    /// That archive's digest
    #[arg(long, value_name = "HEX", conflicts_with = "index")]
    sha256: Option<String>,
    /// Refuse that archive if it unpacks to more [default: 64GiB]
    #[arg(long, value_name = "SIZE", value_parser = super::args::size, conflicts_with = "index")]
    max_unpacked: Option<u64>,
    /// Make no request
    #[arg(long)]
    offline: bool,
}

#[derive(Subcommand)]
pub(super) enum CacheCommand {
    /// List the fetched SDKs, and the size of the packing cache
    List,
    /// Empty the packing cache, and remove fetched SDKs if asked to
    Prune {
        /// Remove the SDKs that were not fetched in the last DAYS, which breaks programs that were linked to them
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u32>,
        /// Also remove those that programs built by cargo load their libraries from
        #[arg(long, requires = "older_than")]
        force: bool,
    },
}

const SECONDS_IN_A_DAY: u64 = 86_400;

impl FetchArgs {
    fn into_fetch(self) -> Fetch {
        let mut fetch = match self.index {
            Some(index) => Fetch::from_index(index),
            None => Fetch::from_url(self.url.unwrap_or_default(), self.sha256.unwrap_or_default()),
        };
        if let Some(url) = self.base_url {
            fetch = fetch.base_url(url);
        }
        if let Some(target) = self.target {
            fetch = fetch.target(target);
        }
        if let Some(variant) = self.variant {
            fetch = fetch.variant(variant);
        }
        if let Some(bytes) = self.max_unpacked {
            fetch.limit.bytes = bytes;
        }
        fetch.offline(self.offline).debug(self.debug)
    }
}

pub(super) fn fetch(args: FetchArgs, console: &Console) -> Result<CommandOutput> {
    let sdk = args.into_fetch().run(&console.terminal)?;
    let json = json!({
        "path": sdk.dir().to_string_lossy(),
        "name": sdk.name(),
        "version": sdk.version(),
        "target": sdk.target(),
        "variant": sdk.variant(),
        "compile_flags": sdk.compile_flags(),
        "link_flags": sdk.link_flags(),
    });
    console.output(&json, |_| path_line(sdk.dir()), sdk.warnings())
}

#[derive(Serialize)]
struct CacheListing {
    sdks: Vec<Listed>,
    packing_bytes: u64,
    /// Whether this lists what a prune has removed.
    removed: bool,
    kept: Vec<KeptEntry>,
}

pub(super) fn cache(command: &CacheCommand, console: &Console) -> Result<CommandOutput> {
    let cache = SdkCache::open(None)?;
    let listing = match *command {
        CacheCommand::List => CacheListing {
            sdks: cache.list(),
            packing_bytes: WorkCache::bytes_on_disk(),
            removed: false,
            kept: Vec::new(),
        },
        CacheCommand::Prune { older_than, force } => {
            let idle = older_than.map(|days| Duration::from_secs(u64::from(days) * SECONDS_IN_A_DAY));
            let pruned = cache.prune(idle, force)?;
            CacheListing { sdks: pruned.removed, packing_bytes: WorkCache::clear()?, removed: true, kept: pruned.kept }
        }
    };
    console.output(&listing, render_cache, &[])
}

fn render_cache(listing: &CacheListing) -> String {
    let verb = if listing.removed { "Removed" } else { "The cache holds" };
    let sdks = count(listing.sdks.len(), "SDK");
    let mut text = format!("{verb} {sdks} and {} of packing work\n", size(listing.packing_bytes));
    text += &table(SDK_COLUMNS, listing.sdks.iter().map(sdk_row));
    for (reason, why) in [
        (KeptReason::InUse, "that a running build uses"),
        (KeptReason::Linked, "that programs built by cargo load their libraries from; --force removes those too"),
        (
            KeptReason::ForeignFiles,
            "with files that sdkpack did not put there, or that were changed; move those files out, then prune again",
        ),
    ] {
        let kept: Vec<&Listed> =
            listing.kept.iter().filter(|kept| kept.reason == reason).map(|kept| &kept.sdk).collect();
        if !kept.is_empty() {
            text += &format!("Kept {} {why}\n", count(kept.len(), "SDK"));
            text += &table(SDK_COLUMNS, kept.into_iter().map(sdk_row));
        }
    }
    let kept_for_files = listing.kept.iter().filter(|kept| kept.reason == KeptReason::ForeignFiles);
    for file in kept_for_files.filter_map(|kept| kept.foreign_files.first()) {
        text += &format!("One such file is {}\n", printable(file));
    }
    text
}

const SDK_COLUMNS: &str = "<<<><<";

fn sdk_row(sdk: &Listed) -> Vec<String> {
    let package = &sdk.package;
    let mut usage = format!("unused for {}", count((sdk.idle_seconds / SECONDS_IN_A_DAY) as usize, "day"));
    if !sdk.linked_by.is_empty() {
        usage += &format!(", linked by {}", sdk.linked_by.join(", "));
    }
    let flavor = flavor(&package.target, package.variant.as_deref());
    row![package.name, package.version, flavor, size(sdk.bytes), usage, sdk.path.display()]
}
