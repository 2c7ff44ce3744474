//! The command line: arguments in, results to standard output, progress and findings to standard error.
//!
//! Each command has a file here with its arguments and its text. The work itself is in `commands` and the folders
//! before it, which never print.

mod accept;
mod args;
mod diff;
mod exports;
mod fetch;
mod init;
mod inspect;
mod link;
mod pack;
mod plan;
mod reference;
mod release;
mod terminal;
mod views;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Parser;
use serde::Serialize;
use serde_json::Value;

use self::args::{Cli, Command};
use self::terminal::Terminal;
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Finding, Severity};
use crate::format;
use crate::tools::threads::with_threads;

/// The version of what `--json` prints. Within one version, it only gains fields.
const JSON_VERSION: u32 = 1;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// What a command has to say.
#[derive(Default)]
struct CommandOutput {
    text: String,
    /// Made only under `--json`.
    json: Value,
    findings: Vec<Finding>,
    /// A result that is also a verdict, such as that of `diff --check`.
    rejected: bool,
}

/// What every command is given.
struct Console {
    json: bool,
    terminal: Terminal,
}

impl Console {
    /// `result` as JSON under `--json`, and otherwise as the `text` that is made of it.
    fn output<T: Serialize>(
        &self,
        result: &T,
        text: impl FnOnce(&T) -> String,
        findings: &[Finding],
    ) -> Result<CommandOutput> {
        let (text, json) = if self.json {
            (String::new(), serde_json::to_value(result).expect("our results have string keys only"))
        } else {
            (text(result), Value::Null)
        };
        Ok(CommandOutput { text, json, findings: findings.to_vec(), rejected: false })
    }
}

/// Runs the command that the arguments name. This is not part of the crate's API.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    if cli.verbose {
        terminal::show_log();
    }
    stop_cleanly_on_interrupt();
    let console = Console { json: cli.json, terminal: Terminal::default() };
    // `pack` and `verify` start as many threads as `--jobs` says.
    let threads = if matches!(cli.command, Command::Pack(_) | Command::Verify(_)) { 1 } else { 0 };
    let result = with_threads(threads, || run(cli.command, &console));
    // An interrupted command fails because its programs were stopped. That is not worth reporting.
    while INTERRUPTED.load(Ordering::SeqCst) {
        std::thread::park();
    }
    console.terminal.clear();

    let exit_code = result.as_ref().map_or_else(Error::exit_code, |output| u8::from(output.rejected));
    let output = result.unwrap_or_else(|error| CommandOutput {
        findings: error.findings(),
        rejected: true,
        ..Default::default()
    });
    show_findings(&output.findings);
    let text = if cli.json { envelope(output) } else { output.text };
    if let Err(error) = print(&text) {
        show_findings(&error.findings());
        return ExitCode::from(error.exit_code());
    }
    ExitCode::from(exit_code)
}

fn stop_cleanly_on_interrupt() {
    // If the handler cannot be set, a later run sweeps up what this one leaves.
    let _ = ctrlc::set_handler(|| {
        INTERRUPTED.store(true, Ordering::SeqCst);
        crate::tools::process::abandon_all();
        crate::base::scratch::abandon_all();
        std::process::exit(130);
    });
}

fn show_findings(findings: &[Finding]) {
    for finding in findings.iter().filter(|finding| finding.severity != Severity::Allowed) {
        terminal::show(finding);
    }
}

fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()) {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("write to", "standard output"),
    }
}

fn run(command: Command, console: &Console) -> Result<CommandOutput> {
    match command {
        Command::Pack(args) => pack::pack(args, console),
        Command::Accept(args) => accept::accept(args, console),
        Command::Plan(args) => plan::plan(args, console),
        Command::Why(args) => plan::why(args, console),
        Command::Exports(args) => exports::exports(args, console),
        Command::Init(args) => init::init(args, console),
        Command::Link(args) => link::link(args, console),
        Command::Debug(args) => link::debug(args, console),
        Command::Inspect(args) => inspect::inspect(args, console),
        Command::Verify(args) => pack::verify(args, console),
        Command::Diff(args) => diff::diff(args, console),
        Command::Release(args) => release::release(args, console),
        Command::Fetch(args) => fetch::fetch(args, console),
        Command::Cache(command) => fetch::cache(&command, console),
        Command::Completions { shell } => reference::completions(shell, console),
        Command::Man => reference::man(console),
        Command::Schema => reference::schema(console),
    }
}

fn envelope(output: CommandOutput) -> String {
    let mut json = output.json;
    json["json_version"] = JSON_VERSION.into();
    json["ok"] = (!output.rejected).into();
    json["findings"] = serde_json::json!(output.findings);
    format::to_json(&json)
}
