//! Each command: from its arguments to the library, and from the result to an `Output`.

use std::path::Path;
use std::time::Duration;

use clap::CommandFactory;
use serde_json::json;

use super::args::*;
use super::{Console, Output, diff_view, html, views};
use crate::base::error::{Error, IoContext, Result, judge};
use crate::base::progress::Progress;
use crate::base::scratch;
use crate::base::text::{count, printable};
use crate::commands::pack::Pack;
use crate::commands::verify::Verify;
use crate::commands::{init, link, release};
use crate::fetch::Fetch;
use crate::fetch::store::Store;
use crate::format;
use crate::input::manifest::{self, CheckSettings, Manifest};
use crate::plan::{Build, Plan};
use crate::prove::{check, compare, inspect};
use crate::store::cache::{self, WorkCache};
use crate::tools::threads::with_threads;

pub(super) fn run(command: Command, console: &Console) -> Result<Output> {
    let progress = &console.terminal;
    match command {
        Command::Pack(args) => pack(args, console),
        Command::Plan { input, html } => with_plan(&input, console, |plan| show_plan(plan, html.as_deref(), console)),
        Command::Why { header, input } => {
            with_plan(&input, console, |plan| console.output(&plan.why(&header)?, views::why, &[]))
        }
        Command::Init(InitArgs { subject, root, manifest, public }) => {
            init::Init { subject, root, manifest: manifest.clone(), public }.run(progress)?;
            console.output(&json!({"path": manifest.to_string_lossy()}), |_| path_line(&manifest), &[])
        }
        Command::Link { input, out } => with_plan(&input, console, |plan| link(plan, &out, console)),
        Command::Debug(args) => debug(args, console),
        Command::Inspect { archive } => {
            with_threads(0, || console.output(&inspect::inspect(&archive, progress)?, views::inspection, &[]))
        }
        Command::Verify(args) => verify(args, console),
        Command::Diff { old, new, check, markdown } => with_threads(0, || {
            let diff = compare::diff(&inspect::inspect(&old, progress)?, &inspect::inspect(&new, progress)?)?;
            let output = console.output(&diff, |diff| diff_view::render(diff, markdown), &[])?;
            Ok(Output { rejected: check && !diff.breaks.is_empty(), ..output })
        }),
        Command::Release(args) => with_threads(0, || release(args, console)),
        Command::Fetch(args) => fetch(args, console),
        Command::Cache(command) => cache(&command, console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "sdkpack", &mut script);
            generated(&script, console)
        }
        Command::Man => generated(&man_page().context("write", "the man page")?, console),
        Command::Schema => console.output(&manifest::json_schema(), format::to_json, &[]),
    }
}

fn path_line(path: &Path) -> String {
    format!("{}\n", path.display())
}

fn generated(bytes: &[u8], console: &Console) -> Result<Output> {
    let text = String::from_utf8_lossy(bytes);
    console.output(&json!({"text": text}), |_| text.to_string(), &[])
}

/// One page, with a section for each command.
fn man_page() -> std::io::Result<Vec<u8>> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let (mut page, man) = (Vec::new(), clap_mangen::Man::new(command.clone()));
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    for subcommand in command
        .get_subcommands()
        .flat_map(|outer| if outer.has_subcommands() { outer.get_subcommands().collect() } else { vec![outer] })
    {
        let (mut section, man) = (Vec::new(), clap_mangen::Man::new(subcommand.clone()));
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        let title = format!(".SH \"{}\"", subcommand.get_bin_name().unwrap_or_default().to_uppercase());
        page.extend(
            String::from_utf8_lossy(&section)
                .replace(".SH SYNOPSIS", &title)
                .replace(".SH DESCRIPTION", ".PP")
                .replace(".SH OPTIONS\n", "")
                .bytes(),
        );
    }
    man.render_extra_section(&mut page)?;
    Ok(page)
}

fn pack(PackArgs { input, out, work }: PackArgs, console: &Console) -> Result<Output> {
    let mut pack = Pack::new(&input.manifest)
        .out(out)
        .check(!work.no_check)
        .cache(!work.no_cache)
        .jobs(work.jobs.unwrap_or(0).into());
    (pack.overrides, pack.build) = (input.overrides.get(), input.build());
    let packed = pack.run(&console.terminal)?;
    let checked = if packed.steps.is_empty() { "not checked".to_owned() } else { views::steps(&packed.steps) };
    let summary = format!(
        "Packed {} into {}; {checked}",
        count(packed.headers, "header"),
        crate::base::text::size(packed.archives[0].size)
    );
    console.terminal.hand_over(&summary);
    console.output(
        &packed,
        |packed| packed.archives.iter().map(|archive| path_line(&archive.path)).collect(),
        &packed.findings,
    )
}

fn with_plan(
    input: &ManifestArgs,
    console: &Console,
    view: impl FnOnce(&Plan<'_>) -> Result<Output>,
) -> Result<Output> {
    let manifest = Manifest::load(&input.manifest, &input.overrides.get())?;
    let plan = Plan::new(&manifest, &input.build(), &console.terminal)?;
    let output = view(&plan);
    // The process is about to exit, which frees it faster.
    std::mem::forget(plan);
    output
}

/// The plan is shown even when it has errors, since it helps to mend them.
fn show_plan(plan: &Plan<'_>, page: Option<&Path>, console: &Console) -> Result<Output> {
    let mut summary = plan.summary();
    let rejected = judge(&mut summary.findings, &plan.manifest.findings.allow).is_err();
    if let Some(page) = page {
        scratch::write_whole(page, html::page(&summary))?;
    }
    Ok(Output { rejected, ..console.output(&summary, views::plan, &summary.findings)? })
}

fn link(plan: &Plan<'_>, out: &Path, console: &Console) -> Result<Output> {
    let linked = link::link(plan, out)?;
    console.output(&linked, |linked| path_line(&linked.path), &linked.findings)
}

fn debug(args: DebugArgs, console: &Console) -> Result<Output> {
    let manifest = Manifest::load(&args.manifest, &args.overrides.get())?;
    if manifest.bazel.target.is_none() {
        return Err(Error::usage(
            "`debug` has Bazel rebuild the sources, and the manifest names no target",
            "set target under [bazel]",
        ));
    }
    let build =
        if args.no_build { Build::Skip } else { Build::Debug { sources: args.files, max_actions: args.max_actions } };
    link(&Plan::new(&manifest, &build, &console.terminal)?, &args.out, console)
}

fn verify(args: VerifyArgs, console: &Console) -> Result<Output> {
    let runner = shlex::split(args.runner.as_deref().unwrap_or_default())
        .ok_or_else(|| Error::usage("--runner has an open quote", "close it"))?;
    let mut settings = CheckSettings {
        compilers: args.compiler,
        runner,
        flags: args.flag,
        each_header: args.each_header,
        timeout: args.timeout,
        ..CheckSettings::default()
    };
    settings.make_paths_absolute(&std::env::current_dir().context("find", ".")?);
    let mut verify = Verify::new(&args.archive).check(!args.work.no_check);
    verify.options = check::Options::new(&settings);
    verify.limit.bytes = args.max_unpacked.unwrap_or(verify.limit.bytes);
    (verify.cache, verify.jobs) = (!args.work.no_cache, args.work.jobs.unwrap_or(0).into());
    let verified = verify.run(&console.terminal)?;
    let checked = if verified.steps.is_empty() { "not checked".to_owned() } else { views::steps(&verified.steps) };
    let text = format!(
        "{}: {} match their digests; {checked}\n",
        printable(&args.archive.to_string_lossy()),
        count(verified.files, "file")
    );
    console.output(&verified, |_| text, &verified.findings)
}

fn release(args: ReleaseArgs, console: &Console) -> Result<Output> {
    let index = match args.confirm {
        Some(url) => release::confirm(&args.dir, url.as_deref(), &console.terminal)?,
        None => release::Release {
            folder: args.dir,
            expect: args.expect,
            base_url: args.base_url,
            elixir_make: args.elixir_make,
        }
        .write(&console.terminal)?,
    };
    console.output(&index, views::index, &[])
}

fn fetch(args: FetchArgs, console: &Console) -> Result<Output> {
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

fn cache(command: &CacheCommand, console: &Console) -> Result<Output> {
    let (store, work) = (Store::open(None)?, WorkCache::folder().unwrap_or_default());
    let mut listing = views::CacheListing { sdks: store.list(), packing_bytes: cache::bytes_in(&work), removed: false };
    if let CacheCommand::Prune { older_than } = command {
        let idle = Duration::from_secs(u64::from(*older_than) * 86_400);
        for stored in std::mem::take(&mut listing.sdks) {
            listing.sdks.extend(store.remove_if_unused(&stored.digest, idle)?.then_some(stored));
        }
        store.sweep();
        if work.exists() {
            std::fs::remove_dir_all(&work).context("remove", &work)?;
        }
        listing.removed = true;
    }
    console.output(&listing, views::cache, &[])
}
