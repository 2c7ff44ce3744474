//! The programs that are running, and how to stop them.

use std::io;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

/// How long a program gets to end by itself once it has been asked to.
const GRACE: Duration = Duration::from_secs(2);

static ALL: Mutex<Vec<Recipient>> = Mutex::new(Vec::new());

fn all() -> MutexGuard<'static, Vec<Recipient>> {
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Who gets the signals that are meant for a program.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Recipient {
    /// The program with its children.
    Group(Pid),
    /// The program alone, since it shares our group.
    Process(Pid),
}

impl Recipient {
    fn send(self, signal: Signal) {
        // It may have ended already.
        let _ = match self {
            Self::Group(pid) => process::kill_process_group(pid, signal),
            Self::Process(pid) => process::kill_process(pid, signal),
        };
    }

    fn exists(self) -> bool {
        match self {
            Self::Group(pid) => process::test_kill_process_group(pid).is_ok(),
            Self::Process(pid) => process::test_kill_process(pid).is_ok(),
        }
    }
}

/// A program that [`abandon_all`] stops, for as long as this lives.
pub(super) struct Running(Recipient);

impl Running {
    pub(super) fn spawn(command: &mut Command, has_own_group: bool) -> io::Result<(Child, Self)> {
        // Held across the start, so that Ctrl-C cannot miss the new program.
        let mut all = all();
        let child = spawn_when_not_busy(command)?;
        let pid = Pid::from_child(&child);
        let recipient = if has_own_group { Recipient::Group(pid) } else { Recipient::Process(pid) };
        all.push(recipient);
        Ok((child, Self(recipient)))
    }

    /// The system suspends a group that uses the terminal from the background, and nobody would resume this one.
    pub(super) fn waits_for_terminal(&self) -> bool {
        let Recipient::Group(leader) = self.0 else { return false };
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let Ok(Some(status)) = process::waitid(WaitId::Pid(leader), options) else { return false };
        let signal = status.stopping_signal().and_then(Signal::from_named_raw);
        signal == Some(Signal::TTIN) || signal == Some(Signal::TTOU)
    }

    pub(super) fn stop(&self) {
        stop(&[self.0]);
    }

    /// Kills what a program that has ended left behind.
    pub(super) fn kill_children(&self) {
        if let Recipient::Group(_) = self.0 {
            self.0.send(Signal::KILL);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        all().retain(|other| *other != self.0);
    }
}

/// Asks first, so that compilers remove their files and Bazel cancels its build.
fn stop(recipients: &[Recipient]) {
    for recipient in recipients {
        recipient.send(Signal::TERM);
        recipient.send(Signal::CONT);
    }
    let asked = Instant::now();
    while asked.elapsed() < GRACE && recipients.iter().any(|recipient| recipient.exists()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    for recipient in recipients {
        recipient.send(Signal::KILL);
    }
}

/// Stops every running program and lets no new one start. For a process that is about to exit.
pub(crate) fn abandon_all() {
    let all = all();
    stop(&all);
    std::mem::forget(all);
}

/// A program that we have just written may still be open in another thread's child, until that one has started.
fn spawn_when_not_busy(command: &mut Command) -> io::Result<Child> {
    for _ in 0..100 {
        match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            started => return started,
        }
    }
    command.spawn()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_is_still_open_for_writing_starts_once_it_is_closed() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("true");
        std::fs::copy("/usr/bin/true", &program).unwrap();
        let writer = std::fs::File::options().write(true).open(&program).unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(30));
            drop(writer);
        });
        assert!(spawn_when_not_busy(&mut Command::new(&program)).unwrap().wait().unwrap().success());
    }
}
