//! `fetch` and `cache`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::views::{path_line, row, table};
use super::{Console, Output};
use crate::base::error::Result;
use crate::base::text::{count, size};
use crate::fetch::Fetch;
use crate::fetch::store::{Store, Stored};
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
    /// Such as cuda12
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
    /// Remove the fetched SDKs that have gone unused, and empty the packing cache
    Prune {
        /// Keep those that were used in the last DAYS; 0 keeps only those in use now
        #[arg(long, value_name = "DAYS", default_value_t = 30)]
        older_than: u32,
    },
}

pub(super) fn fetch(args: FetchArgs, console: &Console) -> Result<Output> {
    let mut fetch = match args.index {
        Some(index) => Fetch::from_index(index),
        None => Fetch::from_url(args.url.unwrap_or_default(), args.sha256.unwrap_or_default()),
    };
    fetch.limit.bytes = args.max_unpacked.unwrap_or(fetch.limit.bytes);
    let fetch = args.base_url.into_iter().fold(fetch, Fetch::base_url);
    let fetch = args.target.into_iter().fold(fetch, Fetch::target);
    let sdk = args
        .variant
        .into_iter()
        .fold(fetch, Fetch::variant)
        .offline(args.offline)
        .debug(args.debug)
        .run(&console.terminal)?;
    let json = json!({
        "path": sdk.dir().to_string_lossy(), "name": sdk.name(), "version": sdk.version(), "target": sdk.target(), "variant": sdk.variant(),
        "compile_flags": sdk.compile_flags(), "link_flags": sdk.link_flags(),
    });
    console.output(&json, |_| path_line(sdk.dir()), &[])
}

pub(super) fn cache(command: &CacheCommand, console: &Console) -> Result<Output> {
    let store = Store::open(None)?;
    let mut listing = CacheListing { sdks: store.list(), packing_bytes: WorkCache::bytes_on_disk(), removed: false };
    if let CacheCommand::Prune { older_than } = command {
        let idle = Duration::from_secs(u64::from(*older_than) * 86_400);
        for stored in std::mem::take(&mut listing.sdks) {
            listing.sdks.extend(store.remove_if_unused(&stored.digest, idle)?.then_some(stored));
        }
        store.sweep();
        listing.packing_bytes = WorkCache::clear()?;
        listing.removed = true;
    }
    console.output(&listing, render_cache, &[])
}

#[derive(Serialize)]
struct CacheListing {
    sdks: Vec<Stored>,
    packing_bytes: u64,
    /// Whether this lists what a prune has removed.
    removed: bool,
}

fn render_cache(listing: &CacheListing) -> String {
    let describe = |sdk: &Stored| {
        let (package, days) = (&sdk.package, count((sdk.idle_seconds / 86_400) as usize, "day"));
        row![
            package.name,
            package.version,
            flavor(&package.target, package.variant.as_deref()),
            size(sdk.bytes),
            format!("unused for {days}"),
            sdk.path.display()
        ]
    };
    let verb = if listing.removed { "Removed" } else { "The cache holds" };
    format!(
        "{verb} {} and {} of packing work\n{}",
        count(listing.sdks.len(), "SDK"),
        size(listing.packing_bytes),
        table("<<<><<", listing.sdks.iter().map(describe))
    )
}
