//! The one gateway to outside programs: no shell, an optional time limit, and no child left behind.
//!
//! A [`Process`] describes a program, and running it gives an [`Outcome`]. `capture` keeps what the program prints,
//! and `running` knows how to stop it.

mod capture;
mod running;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, PipeReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use self::capture::Capture;
use self::running::Running;
pub(crate) use self::running::abandon_all;
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::tools::secrets;

/// A program to run.
pub(crate) struct Process {
    command: Command,
    timeout: Option<Duration>,
    stdout: Destination,
    stderr: Destination,
    may_prompt: bool,
}

/// Where one of a program's two outputs goes.
#[derive(Clone, Copy)]
enum Destination {
    /// To our standard error, since our standard output is for results.
    Shown,
    /// Into the [`Outcome`]: at most so many bytes of its start, and as many of its end.
    Kept(usize),
}

/// How a program ended, and what it printed.
pub(crate) struct Outcome {
    ending: Ending,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// The caller had seen enough.
    Interrupted,
    /// It tried to use the terminal, and would have waited for it forever.
    WantedTerminal,
}

impl Process {
    /// `argv` must not be empty.
    pub(crate) fn new<S: AsRef<OsStr>>(argv: impl IntoIterator<Item = S>) -> Self {
        let mut argv = argv.into_iter();
        let program = argv.next().map(|program| program.as_ref().to_owned());
        let mut command = Command::new(program.unwrap_or_default());
        command.args(argv);
        Self {
            command,
            timeout: None,
            stdout: Destination::Kept(usize::MAX),
            stderr: Destination::Kept(16 << 20),
            may_prompt: false,
        }
    }

    /// A program that a manifest names. It runs in that manifest's `folder`, where a path starts, and has the terminal.
    pub(crate) fn of_manifest(program: &str, folder: &Path) -> Self {
        let program = if program.contains('/') { folder.join(program) } else { program.into() };
        Self::new([program]).in_folder(folder).show_all().may_prompt()
    }

    pub(crate) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub(crate) fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn in_folder(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder).env("PWD", folder);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn without_env(mut self, names: &[&str]) -> Self {
        for name in names {
            self.command.env_remove(name);
        }
        self
    }

    pub(crate) fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Lets the program's standard error through to ours.
    pub(crate) fn show_errors(self) -> Self {
        Self { stderr: Destination::Shown, ..self }
    }

    /// Sends all of the program's output to our standard error.
    pub(crate) fn show_all(self) -> Self {
        Self { stdout: Destination::Shown, stderr: Destination::Shown, ..self }
    }

    /// Keeps only the start and the end of the output, for a program that may print without end.
    pub(crate) fn abridge_output(self) -> Self {
        let abridged = Destination::Kept(256 << 10);
        Self { stdout: abridged, stderr: abridged, ..self }
    }

    /// Lets the program ask questions on the terminal, if there is one.
    pub(crate) fn may_prompt(self) -> Self {
        Self { may_prompt: true, ..self }
    }

    /// The command as a person would type it, with its secrets hidden.
    pub(crate) fn shown(&self) -> String {
        let argv = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let argv: Vec<String> = argv.map(|word| word.to_string_lossy().into_owned()).collect();
        shell_words(&secrets::hide_in_arguments(&argv))
    }

    pub(crate) fn run(self) -> Result<Outcome> {
        self.run_until(&mut || false)
    }

    /// The output of a program that may well be missing or fail.
    pub(crate) fn output(self) -> Option<String> {
        let outcome = self.run().ok().filter(Outcome::succeeded)?;
        Some(String::from_utf8_lossy(&outcome.stdout).trim_end().to_owned())
    }

    /// Runs the program, and interrupts it as soon as `enough` says so.
    pub(crate) fn run_until(mut self, enough: &mut dyn FnMut() -> bool) -> Result<Outcome> {
        let program = PathBuf::from(self.command.get_program());
        let mut capture = self.connect().context("make pipes for", &program)?;
        let (exit_signal, exit_sender) = io::pipe().context("make pipes for", &program)?;
        let has_own_group = self.choose_group();

        log::debug!("running {}", self.shown());
        let started = Instant::now();
        let (mut child, running) =
            Running::spawn(&mut self.command, has_own_group).map_err(|error| cannot_run(&program, &error))?;
        let ending = std::thread::scope(|scope| {
            let (sender, exit) = mpsc::channel();
            scope.spawn(move || {
                let _ = sender.send(child.wait());
                drop(exit_sender);
            });
            let watch = Watch { running: &running, started, timeout: self.timeout, exit, exit_signal };
            let ending = watch.until_the_end(&mut capture, enough);
            if !matches!(ending, Ok(Ending::Exited(_))) {
                running.stop();
            }
            ending
        });
        if self.timeout.is_some() {
            // What is under a time limit may not outlive it through a child of its own.
            running.kill_children();
        }

        let ending = ending.context("wait for", &program)?;
        let (stdout, stderr) = capture.finish().context("read the output of", &program)?;
        let outcome = Outcome { ending, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() };
        log::debug!("{} took {:.2} s ({})", program.display(), started.elapsed().as_secs_f64(), outcome.ending());
        Ok(outcome)
    }

    /// Gives the program its two outputs.
    fn connect(&mut self) -> io::Result<Capture> {
        let mut capture = Capture::default();
        let stdout: Stdio = match self.stdout {
            Destination::Shown => io::stderr().into(),
            Destination::Kept(limit) => capture.stdout.open(limit)?.into(),
        };
        let stderr: Stdio = match self.stderr {
            Destination::Shown => io::stderr().into(),
            Destination::Kept(limit) => capture.stderr.open(limit)?.into(),
        };
        self.command.stdout(stdout).stderr(stderr);
        Ok(capture)
    }

    /// A process group of its own lets us stop a program with all its children. But only our group may read the
    /// terminal, so a program that may prompt stays in ours. Says whether it gets its own.
    fn choose_group(&mut self) -> bool {
        let terminal = if self.may_prompt { File::open("/dev/tty").ok() } else { None };
        let has_own_group = terminal.is_none();
        if has_own_group {
            self.command.process_group(0);
        }
        self.command.stdin(terminal.map_or_else(Stdio::null, Stdio::from));
        has_own_group
    }
}

fn cannot_run(program: &Path, error: &io::Error) -> Error {
    Finding::error(Code::MissingTool, format!("cannot run `{}`: {error}", program.display()))
        .fix("install it, or correct its name")
        .invalid()
}

/// All that can end the wait for a program.
struct Watch<'a> {
    running: &'a Running,
    started: Instant,
    timeout: Option<Duration>,
    exit: mpsc::Receiver<io::Result<ExitStatus>>,
    /// Closes when the program exits. Its outputs do not tell, since a daemon that it started may hold them open.
    exit_signal: PipeReader,
}

impl Watch<'_> {
    fn until_the_end(&self, capture: &mut Capture, enough: &mut dyn FnMut() -> bool) -> io::Result<Ending> {
        loop {
            capture.read_for_a_moment(&self.exit_signal)?;
            if let Ok(status) = self.exit.try_recv() {
                return status.map(Ending::Exited);
            }
            if self.timeout.is_some_and(|limit| self.started.elapsed() > limit) {
                return Ok(Ending::TimedOut);
            }
            if self.running.waits_for_terminal() {
                return Ok(Ending::WantedTerminal);
            }
            if enough() {
                return Ok(Ending::Interrupted);
            }
        }
    }
}

impl Outcome {
    pub(crate) fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }

    /// Whether it ran out of time, or the caller had seen enough.
    pub(crate) fn was_stopped(&self) -> bool {
        matches!(self.ending, Ending::TimedOut | Ending::Interrupted)
    }

    /// Such as `exit status: 3`.
    pub(crate) fn ending(&self) -> String {
        match self.ending {
            Ending::Exited(status) => status.to_string(),
            Ending::TimedOut => "timed out".to_owned(),
            Ending::Interrupted => "interrupted".to_owned(),
            Ending::WantedTerminal => "it asked for input on the terminal, which it does not have".to_owned(),
        }
    }
}

/// Where `program` is: itself if it has a slash, else the first match in PATH.
pub(crate) fn which(program: &str) -> Option<PathBuf> {
    // A Bazel action has no PATH.
    let folders = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let found = which::which_in(program, Some(folders), ".").ok()?;
    std::path::absolute(found).ok()
}

/// A tool's setting as an argv with an absolute program. As in `CXX="ccache g++"`, it may hold arguments.
pub(crate) fn tool(setting: &str) -> Option<Vec<String>> {
    let mut argv = if which(setting).is_some() { vec![setting.to_owned()] } else { shlex::split(setting)? };
    let program = argv.first_mut()?;
    *program = which(program)?.into_os_string().into_string().ok()?;
    Some(argv)
}

/// `word`, quoted if a shell would change it.
pub(crate) fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=+/.,:@".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// One line that a shell would split into `words`.
pub(crate) fn shell_words(words: &[String]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| shell_word(word)).collect();
    quoted.join(" ")
}
