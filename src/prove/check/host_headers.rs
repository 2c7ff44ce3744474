//! Finds the headers that the host supplied in the SDK's place. A copy of Abseil in /usr/include hides a header that
//! the archive lost, until someone without it builds.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::Path;

use super::jobs::CompiledSource;
use super::task::Task;
use crate::base::finding::{Code, EditAction, Finding};
use crate::base::logical;
use crate::base::text::toml_string;
use crate::headers::is_system;
use crate::headers::scan::{Operand, scan};
use crate::input::glob::{Pattern, any_matches};

/// Folders that hold only what a platform gives to every consumer: Apple's frameworks and SDK, and Windows' API.
const PLATFORM_FOLDERS: [&str; 4] =
    ["/System/Library/Frameworks/", ".sdk/usr/include/", "/mingw-w64/include/", "/Windows Kits/"];

/// Whose a file is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Sdk,
    /// A source of `check.consumers`, or a header of the same project.
    Consumer,
    Host,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TracedFile<'a> {
    path: &'a str,
    owner: Owner,
}

/// The depth and the path in a line that `-H` prints.
fn traced(line: &str) -> Option<(usize, &str)> {
    let (dots, path) = line.split_once(' ')?;
    let is_trace = !dots.is_empty() && dots.bytes().all(|byte| byte == b'.');
    is_trace.then_some((dots.len(), path))
}

/// A compiler's messages, without what `-H` added.
pub(super) fn without_trace(stderr: &str) -> impl Iterator<Item = &str> {
    stderr.lines().take_while(|line| !line.starts_with("Multiple include guards")).filter(|line| traced(line).is_none())
}

/// `trace` is what `-H` printed for `source`, which the compiler knew as `file`.
pub(super) fn supplied_by_host(task: &Task<'_>, source: CompiledSource<'_>, file: &str, trace: &str) -> Vec<Finding> {
    let workspace = &task.check.workspace;
    let declared = Pattern::all(&task.check.metadata.system.headers);
    let is_allowed = |spelling: &str| is_system(spelling) || any_matches(&declared, spelling);
    let include_path = LazyCell::new(|| task.include_path(file));

    let mut findings = Vec::new();
    for (includer, paths) in includes_of_host_headers(task, source, file, trace) {
        let spellings = spellings_in(&task.folder.join(includer.path));
        for path in paths {
            let included = as_included(path);
            let matching = spellings.iter().filter(|spelling| logical::above(&included, spelling).is_some());
            // Where a system header is a link, GCC may print the path that it leads to.
            let leads_there = |spelling: &&String| {
                let found = include_path.as_ref().and_then(|folders| folders.find(spelling));
                found.is_some_and(|real| real == Path::new(path))
            };
            let spelling =
                matching.max_by_key(|spelling| spelling.len()).or_else(|| spellings.iter().find(leads_there));
            let is_leak = match (includer.owner, spelling) {
                // A consumer may use any other library, but not another copy of one that the SDK ships.
                (Owner::Consumer, Some(spelling)) => !is_allowed(spelling) && ships_top_folder_of(task, spelling),
                (Owner::Consumer, None) => false,
                (_, Some(spelling)) => !is_allowed(spelling),
                // A computed include has no spelling, so any end of its path may be the one.
                (_, None) => !logical::splits(&included).any(|(_, end)| is_allowed(end)),
            };
            if is_leak {
                let name = spelling.map_or(logical::file_name(path), String::as_str);
                findings.push(leak(name).note(format!("{} includes {path}", workspace.in_sdk_terms(includer.path))));
            }
        }
    }
    findings
}

fn leak(name: &str) -> Finding {
    let line = format!("system = [{}]", toml_string(name));
    Finding::error(Code::HostHeader, format!("\"{name}\" came from this host, not from the SDK"))
        .fix(format!("ship it, by adding it to the tree or to `headers.public`; or add under [headers]: {line}"))
        .edit(EditAction::Add, "headers.system", [name])
}

/// For each file that is not the host's, the host's headers that it includes directly.
fn includes_of_host_headers<'a>(
    task: &Task<'_>,
    source: CompiledSource<'_>,
    file: &'a str,
    trace: &'a str,
) -> BTreeMap<TracedFile<'a>, Vec<&'a str>> {
    let owner_of = |path: &str| {
        // An absolute path would not lead into the SDK on another host.
        if !path.starts_with('/') && task.is_in_sdk(path) {
            return Owner::Sdk;
        }
        match source {
            CompiledSource::Consumer(consumer) if consumer.owns(Path::new(path)) => Owner::Consumer,
            _ => Owner::Host,
        }
    };
    let owner = if matches!(source, CompiledSource::Consumer(_)) { Owner::Consumer } else { Owner::Sdk };

    let mut includes: BTreeMap<TracedFile<'a>, Vec<&str>> = BTreeMap::new();
    let mut chain = vec![TracedFile { path: file, owner }];
    for (depth, path) in trace.lines().filter_map(traced) {
        chain.truncate(depth);
        let included = TracedFile { path, owner: owner_of(path) };
        if let Some(includer) = chain.last()
            && includer.owner != Owner::Host
            && included.owner == Owner::Host
            && !PLATFORM_FOLDERS.iter().any(|folder| path.contains(folder))
        {
            includes.entry(*includer).or_default().push(path);
        }
        chain.push(included);
    }
    includes
}

/// What stands between the quotes or the angle brackets of a file's includes.
fn spellings_in(file: &Path) -> Vec<String> {
    let includes = scan(&std::fs::read(file).unwrap_or_default()).includes;
    let spellings = includes.into_iter().filter_map(|include| match include.operand {
        Operand::Quoted(spelling) | Operand::Angled(spelling) => Some(spelling),
        Operand::Computed(_) => None,
    });
    spellings.collect()
}

/// A framework's `Name.framework/Headers/file.h` is included as `Name/file.h`.
fn as_included(path: &str) -> String {
    path.replace(".framework/Headers/", "/")
}

fn ships_top_folder_of(task: &Task<'_>, spelling: &str) -> bool {
    let Some((top, _)) = spelling.split_once('/') else { return false };
    let folder = format!("include/{top}/");
    task.check.metadata.files.keys().any(|path| path.starts_with(&folder))
}
