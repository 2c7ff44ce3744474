//! `pack` and `verify`.

use std::path::PathBuf;

use clap::Args;

use super::args::{ManifestArgs, size};
use super::views::path_line;
use super::{Console, Output};
use crate::base::error::{Error, IoContext, Result};
use crate::base::progress::Progress;
use crate::base::text::{count, printable};
use crate::commands::pack::Pack;
use crate::commands::verify::Verify;
use crate::format::{Status, Step};
use crate::input::manifest::CheckSettings;
use crate::prove::check;

#[derive(Args)]
struct WorkArgs {
    /// Skip the compile, link and run. The audit stays
    #[arg(long)]
    no_check: bool,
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
    /// Also compile every public header alone
    #[arg(long)]
    each_header: bool,
    /// As check.timeout
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Refuse an archive that unpacks to more [default: 64GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_unpacked: Option<u64>,
}

pub(super) fn pack(PackArgs { input, out, work }: PackArgs, console: &Console) -> Result<Output> {
    let mut pack = Pack::new(&input.manifest)
        .out(out)
        .check(!work.no_check)
        .cache(!work.no_cache)
        .jobs(work.jobs.unwrap_or(0).into());
    (pack.overrides, pack.build) = (input.overrides.get(), input.build());
    let packed = pack.run(&console.terminal)?;
    let checked = if packed.steps.is_empty() { "not checked".to_owned() } else { steps(&packed.steps) };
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

pub(super) fn verify(args: VerifyArgs, console: &Console) -> Result<Output> {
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
    let checked = if verified.steps.is_empty() { "not checked".to_owned() } else { steps(&verified.steps) };
    let text = format!(
        "{}: {} match their digests; {checked}\n",
        printable(&args.archive.to_string_lossy()),
        count(verified.files, "file")
    );
    console.output(&verified, |_| text, &verified.findings)
}

fn steps(steps: &[Step]) -> String {
    let passed = steps.iter().filter(|step| step.status == Status::Passed).count();
    let rest = if passed < steps.len() { format!(", {} not run", steps.len() - passed) } else { String::new() };
    format!("{} of the check passed{rest}", count(passed, "step"))
}
