//! The one gateway to outside programs: no shell, an optional time limit, and no child left behind.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};

/// The process groups of the programs that are running.
static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

fn running() -> MutexGuard<'static, Vec<Pid>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A program to run.
pub(crate) struct Process {
    command: Command,
    timeout: Option<Duration>,
    show_stdout: bool,
    show_stderr: bool,
}

/// How a program ended.
pub(crate) struct Outcome {
    /// `None` if we stopped it.
    status: Option<ExitStatus>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Process {
    /// `argv` must not be empty.
    pub(crate) fn new<S: AsRef<OsStr>>(argv: impl IntoIterator<Item = S>) -> Self {
        let mut argv = argv.into_iter();
        let mut command = Command::new(argv.next().map_or_else(OsString::new, |program| program.as_ref().to_owned()));
        command.args(argv);
        Self { command, timeout: None, show_stdout: false, show_stderr: false }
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
        Self { show_stderr: true, ..self }
    }

    /// Sends all of the program's output to our standard error, since standard output is for results.
    pub(crate) fn show_all(self) -> Self {
        Self { show_stdout: true, show_stderr: true, ..self }
    }

    /// The command as a person would type it.
    pub(crate) fn shown(&self) -> String {
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        words.map(|word| shell_word(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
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
        // Files, since a daemon that the program starts would hold a pipe open.
        let capture = |shown: bool| -> io::Result<(Stdio, Option<File>)> {
            if shown {
                return Ok((io::stderr().into(), None));
            }
            let file = tempfile::tempfile()?;
            Ok((file.try_clone()?.into(), Some(file)))
        };
        let (stdout, stdout_file) = capture(self.show_stdout).context("write to", std::env::temp_dir())?;
        let (stderr, stderr_file) = capture(self.show_stderr).context("write to", std::env::temp_dir())?;
        self.command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).process_group(0);

        let mut groups = running();
        let mut child = self.command.spawn().map_err(|error| {
            Finding::error(Code::MissingTool, format!("cannot run `{}`: {error}", program.display()))
                .fix("install it, or correct its name")
                .invalid()
        })?;
        let group = Pid::from_child(&child);
        groups.push(group);
        drop(groups);

        let started = Instant::now();
        let status = std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move || sender.send(child.wait()));
            loop {
                match receiver.recv_timeout(Duration::from_millis(50)) {
                    Ok(status) => return status.map(Some),
                    Err(RecvTimeoutError::Disconnected) => return Ok(None),
                    Err(RecvTimeoutError::Timeout) => {}
                }
                if enough() || self.timeout.is_some_and(|limit| started.elapsed() > limit) {
                    stop(&[group]);
                    return Ok(None);
                }
            }
        });
        if self.timeout.is_some() {
            // What is under a time limit may not outlive it through a child of its own.
            let _ = kill_process_group(group, Signal::KILL);
        }
        running().retain(|other| *other != group);
        Ok(Outcome {
            status: status.context("wait for", &program)?,
            stdout: read_back(stdout_file, u64::MAX).context("read the output of", &program)?,
            stderr: String::from_utf8_lossy(&read_back(stderr_file, 64 << 20).context("read the output of", &program)?)
                .into_owned(),
        })
    }
}

fn read_back(file: Option<File>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut file) = file {
        file.rewind()?;
        file.take(limit).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Asks first, so that compilers remove their files and Bazel cancels its build.
fn stop(groups: &[Pid]) {
    let signal = |signal| groups.iter().for_each(|group| _ = kill_process_group(*group, signal));
    signal(Signal::TERM);
    let asked = Instant::now();
    while asked.elapsed() < Duration::from_secs(2) && groups.iter().any(|g| test_kill_process_group(*g).is_ok()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    signal(Signal::KILL);
}

/// Stops every running program and lets no new one start. For a process that is about to exit.
pub(crate) fn abandon_all() {
    let groups = running();
    stop(&groups);
    std::mem::forget(groups);
}

impl Outcome {
    pub(crate) fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    pub(crate) fn was_stopped(&self) -> bool {
        self.status.is_none()
    }

    /// Such as `exit status: 3`.
    pub(crate) fn ending(&self) -> String {
        self.status.map_or_else(|| "timed out".to_owned(), |status| status.to_string())
    }
}

/// Where `program` is: itself if it has a slash, else the first match in PATH.
pub(crate) fn which(program: &str) -> Option<PathBuf> {
    let runnable = |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    let found = if program.contains('/') {
        Some(PathBuf::from(program)).filter(runnable)
    } else {
        let folders = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        std::env::split_paths(&folders).map(|folder| folder.join(program)).find(runnable)
    };
    std::path::absolute(found?).ok()
}

/// A tool's setting as an argv with an absolute program. As in `CXX="ccache g++"`, it may hold arguments.
pub(crate) fn tool(setting: &str) -> Option<Vec<String>> {
    let mut argv = if which(setting).is_some() { vec![setting.to_owned()] } else { shlex::split(setting)? };
    let program = argv.first_mut()?;
    *program = which(program)?.into_os_string().into_string().ok()?;
    Some(argv)
}

pub(crate) fn shell_word(word: &str) -> String {
    let plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=+/.,:@".contains(c));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
