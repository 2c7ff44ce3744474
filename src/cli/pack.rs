//! `pack` and `verify`.

use std::path::PathBuf;

use clap::Args;

use super::accept::mention_obsolete;
use super::args::{ManifestArgs, size};
use super::views::path_line;
use super::{CommandOutput, Console};
use crate::base::error::{Error, IoContext, Result};
use crate::base::progress::Progress;
use crate::base::text::{self, count, printable};
use crate::commands::verify::Verify;
use crate::format::{Status, Step, Verdict};
use crate::input::manifest::CheckTable;
use crate::prove::check;

#[derive(Args)]
struct WorkArgs {
    /// Skip the compile, link and run. The audit stays
    #[arg(long)]
    no_check: bool,
    /// Fail on a warning that is not accepted, and on a step that did not run
    #[arg(long)]
    strict: bool,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    /// How many threads to use [default: one per core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

#[derive(Args)]
pub(super) struct PackArgs {
    #[command(flatten)]
    input: ManifestArgs,
    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
    #[command(flatten)]
    work: WorkArgs,
}

#[derive(Args)]
pub(super) struct VerifyArgs {
    /// Under any file name. A .sha256 beside it is checked too
    archive: PathBuf,
    #[command(flatten)]
    work: WorkArgs,
    /// As check.compilers [default: $CXX or c++; $CC or cc for C]
    #[arg(long, value_name = "PROGRAM")]
    compiler: Vec<String>,
    /// As check.runner, such as "qemu-aarch64 -L /usr/aarch64-linux-gnu"
    #[arg(long, value_name = "COMMAND")]
    runner: Option<String>,
    /// As check.flags, one argument each
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    flag: Vec<String>,
    /// As check.consumers: a binding's own sources, as a path or a glob
    #[arg(long, value_name = "SOURCES")]
    consumer: Vec<String>,
    /// Also compile every public header alone
    #[arg(long)]
    each_header: bool,
    /// As check.timeout
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Write ARCHIVE.report.json, which `release` reads
    #[arg(long, conflicts_with = "no_check")]
    write_report: bool,
    /// Refuse an archive that unpacks to more [default: 64GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_unpacked: Option<u64>,
}

impl WorkArgs {
    /// 0 stands for one thread per core.
    fn jobs(&self) -> usize {
        self.jobs.unwrap_or(0).into()
    }
}

pub(super) fn pack(PackArgs { input, out, work }: PackArgs, console: &Console) -> Result<CommandOutput> {
    let pack = input.pack().out(out).check(!work.no_check).strict(work.strict).cache(!work.no_cache).jobs(work.jobs());
    let packed = pack.run(&console.terminal)?;

    mention_obsolete(&packed.obsolete_in_baseline, console);
    let headers = count(packed.headers, "header");
    let size = text::size(packed.archives[0].size);
    console.terminal.hand_over(&format!("Packed {headers} into {size}; {}", verdict(&packed.steps)));
    let paths = packed.archives.iter().map(|archive| path_line(&archive.path)).collect();
    console.output(&packed, |_| paths, &packed.findings)
}

pub(super) fn verify(args: VerifyArgs, console: &Console) -> Result<CommandOutput> {
    let work = &args.work;
    let mut verify =
        Verify::new(&args.archive).check(!work.no_check).strict(work.strict).write_report(args.write_report);
    verify.options = check_options(&args)?;
    verify.cache = !work.no_cache;
    verify.jobs = work.jobs();
    if let Some(bytes) = args.max_unpacked {
        verify.limit.bytes = bytes;
    }
    let verified = verify.run(&console.terminal)?;

    let archive = printable(&args.archive.to_string_lossy());
    let files = count(verified.files, "file");
    let summary = format!("{archive}: {files} match their digests; {}\n", verdict(&verified.steps));
    console.output(&verified, |_| summary, &verified.findings)
}

/// The flags of `verify` stand for the keys of `[check]`, with paths from the current folder.
fn check_options(args: &VerifyArgs) -> Result<check::Options> {
    let runner = shlex::split(args.runner.as_deref().unwrap_or_default());
    let mut settings = CheckTable {
        compilers: args.compiler.clone(),
        runner: runner.ok_or_else(|| Error::usage("--runner has an open quote", "close it"))?,
        flags: args.flag.clone(),
        consumers: args.consumer.clone(),
        each_header: args.each_header,
        timeout: args.timeout,
        ..CheckTable::default()
    };
    let here = std::env::current_dir().context("find", ".")?;
    settings.make_paths_absolute(&here);
    Ok(check::Options::new(&settings, &here))
}

/// Only a check in which every step ran is said to have passed.
fn verdict(steps: &[Step]) -> String {
    let all = count(steps.len(), "step");
    let not_run = steps.iter().filter(|step| step.status != Status::Passed).count();
    match Verdict::of(steps) {
        Verdict::Passed => format!("{all} of the check passed"),
        Verdict::Incomplete => format!("the check is INCOMPLETE: {not_run} of {all} did not run"),
        Verdict::Skipped => "not checked".to_owned(),
    }
}
