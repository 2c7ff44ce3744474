//! Reuses the output of an earlier link.
//!
//! The key holds all that is known beforehand: the compiler, the flags, the objects and the SDK's libraries. Which of
//! the host's files a link reads, such as the C library, only the linker knows. So the entry lists those with their
//! stamps, and serves only while all are unchanged.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::task::Task;
use super::toolchain::stamps_of_named_files;
use crate::base::error::{IoContext, Result};
use crate::base::text::env;
use crate::base::{digest, logical, scratch};
use crate::format::to_json;
use crate::tools::process::which;
use crate::tools::stamp::{Stamp, stamp};

/// The host's files and folders that a link depends on. One that does not exist has no stamp.
type HostInputs = BTreeMap<PathBuf, Option<Stamp>>;

/// How a link was made.
#[derive(Default)]
pub(super) struct FinishedLink {
    /// What the linker printed.
    pub trace: String,
    /// The flag that chose the linker.
    pub choice: Option<&'static str>,
}

/// The place of one link in the work cache. An entry is one line of [`HostInputs`] as JSON, and then the output.
pub(super) struct LinkCache<'a> {
    task: &'a Task<'a>,
    output: PathBuf,
    /// `None` if this link is not kept.
    key: Option<blake3::Hash>,
}

impl<'a> LinkCache<'a> {
    /// `flags` are all else that the linker is told.
    pub(super) fn of(task: &'a Task<'a>, objects: &[PathBuf], flags: &[String], output: PathBuf) -> Result<Self> {
        let linker_lists_its_inputs = task.check.platform().has_gnu_linkers;
        let is_kept = linker_lists_its_inputs && task.check.cache.is_enabled();
        Ok(Self { task, output, key: is_kept.then(|| key(task, objects, flags)).transpose()? })
    }

    /// Makes the linker print each file that it reads.
    pub(super) fn tracing_flag(&self) -> Option<&'static str> {
        self.key.map(|_| "-Wl,--trace")
    }

    /// Writes the output, if an entry serves. Says whether one did.
    pub(super) fn restore(&self) -> Result<bool> {
        let Some(key) = &self.key else { return Ok(false) };
        let Some(entry) = self.task.check.cache.get(&self.what(), key) else { return Ok(false) };
        let Some((inputs, output)) = parse_entry(&entry) else { return Ok(false) };
        if let Some((changed, _)) = inputs.iter().find(|(path, recorded)| stamp(path) != **recorded) {
            log::debug!("{} is out of date, since {} has changed", self.what(), changed.display());
            return Ok(false);
        }
        scratch::write(&self.output, output)?;
        fs::set_permissions(&self.output, Permissions::from_mode(0o755)).context("write", &self.output)?;
        Ok(true)
    }

    pub(super) fn store(&self, FinishedLink { trace, choice }: &FinishedLink) -> Result<()> {
        let Some(key) = &self.key else { return Ok(()) };
        if trace.lines().all(|line| traced_file(line).is_none()) {
            // Without the list, nothing would show when the entry is out of date.
            return Ok(());
        }
        // JSON cannot hold a path that is not UTF-8.
        let Ok(mut entry) = serde_json::to_vec(&self.host_inputs(trace, *choice)) else { return Ok(()) };
        entry.push(b'\n');
        entry.extend(fs::read(&self.output).context("read", &self.output)?);
        self.task.check.cache.put(&self.what(), key, &entry);
        Ok(())
    }

    fn host_inputs(&self, trace: &str, choice: Option<&str>) -> HostInputs {
        let check = self.task.check;
        let mut paths = Vec::new();
        for file in trace.lines().filter_map(traced_file) {
            // A folder's stamp shows a new file, which the linker might prefer.
            paths.extend(file.parent().map(Path::to_owned));
            paths.push(file.to_owned());
        }
        paths.extend(check.host_libraries().named);
        let linker = self.task.compiler().args(&check.options.flags).args(choice).arg("-print-prog-name=ld").output();
        paths.extend(linker.and_then(|name| which(&name)));

        paths.retain(|path| !check.workspace.holds(path));
        paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect()
    }

    fn what(&self) -> String {
        format!("the link of {}", self.task.job.subject())
    }
}

fn key(task: &Task<'_>, objects: &[PathBuf], flags: &[String]) -> Result<blake3::Hash> {
    let files = &task.check.metadata.files;
    let libraries: BTreeMap<_, _> = files.iter().filter(|(path, _)| logical::parent(path) == "lib").collect();
    let mut parts = vec![
        format!("link {flags:?}"),
        task.job.toolchain.identity.clone(),
        // It decides which linker runs.
        env("PATH").unwrap_or_default(),
        stamps_of_named_files(flags),
        to_json(&libraries),
    ];
    for object in objects {
        parts.push(blake3::hash(&fs::read(object).context("read", object)?).to_string());
    }
    Ok(digest::of_parts(parts))
}

fn parse_entry(entry: &[u8]) -> Option<(HostInputs, &[u8])> {
    let line_end = memchr::memchr(b'\n', entry)?;
    Some((serde_json::from_slice(&entry[..line_end]).ok()?, &entry[line_end + 1..]))
}

/// The host's file in a line such as `/lib/libc.so.6`, `/lib/libgcc.a(add.o)`, `-lm (/lib/libm.so)` or
/// mold's `trace: /lib/libc.so.6`.
fn traced_file(line: &str) -> Option<&Path> {
    let line = line.strip_prefix("trace: ").unwrap_or(line);
    let whole = std::iter::once(line);
    whole.chain(line.split(['(', ')'])).map(Path::new).find(|path| path.is_absolute() && path.is_file())
}
