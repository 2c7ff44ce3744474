//! Finds the headers that the host supplied in the SDK's place. A copy of Abseil in
//! /usr/include hides a header that the archive lost, until someone without it builds.

use std::collections::BTreeMap;

use super::Task;
use crate::base::finding::{Code, Finding};
use crate::base::logical;
use crate::base::text::toml_string;
use crate::headers::is_system;
use crate::headers::scan::{Operand, scan};
use crate::input::glob::{Pattern, any_matches};

/// The depth and the path in a line of `-H`.
fn traced(line: &str) -> Option<(usize, &str)> {
    let (dots, path) = line.split_once(' ')?;
    (!dots.is_empty() && dots.bytes().all(|byte| byte == b'.')).then_some((dots.len(), path))
}

pub(super) fn without_trace(stderr: &str) -> impl Iterator<Item = &str> {
    stderr.lines().take_while(|line| !line.starts_with("Multiple include guards")).filter(|line| traced(line).is_none())
}

pub(super) fn supplied_by_host(task: &Task<'_>, source: &str, trace: &str) -> Vec<Finding> {
    let sdk = &task.check.unpacked.folder;
    let is_ours = |path: &str| {
        path == source
            || (!path.starts_with('/') && task.folder.join(path).canonicalize().is_ok_and(|real| real.starts_with(sdk)))
    };
    // The outside headers that each of the SDK's files includes directly.
    let mut outside: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut open = vec![(source, true)];
    for (depth, path) in trace.lines().filter_map(traced) {
        open.truncate(depth);
        let ours = is_ours(path);
        if let Some((includer, true)) = open.last().filter(|_| !ours) {
            outside.entry(includer).or_default().push(path);
        }
        open.push((path, ours));
    }

    let declared = Pattern::all(&task.check.metadata.system.headers);
    let is_allowed = |spelling: &str| is_system(spelling) || any_matches(&declared, spelling);
    let mut findings = Vec::new();
    for (includer, paths) in outside {
        let includes = scan(&std::fs::read(task.folder.join(includer)).unwrap_or_default()).includes;
        let spellings = includes.iter().filter_map(|include| match &include.operand {
            Operand::Quoted(spelling) | Operand::Angled(spelling) => Some(spelling.as_str()),
            Operand::Computed(_) => None,
        });
        for path in paths {
            let spelled = spellings
                .clone()
                .filter(|spelling| logical::above(path, spelling).is_some())
                .max_by_key(|spelling| spelling.len());
            // A computed include has no spelling, so any end of its path may be the one.
            if !spelled.map_or_else(|| logical::splits(path).any(|(_, end)| is_allowed(end)), is_allowed) {
                let name = spelled.unwrap_or(logical::file_name(path));
                let fix = format!(
                    "ship it, by adding it to the tree or to `headers.public`; or add under [headers]: system = [{}]",
                    toml_string(name)
                );
                let finding =
                    Finding::error(Code::HostHeader, format!("\"{name}\" came from this host, not from the SDK"));
                findings.push(finding.note(format!("{} includes {path}", task.in_sdk_terms(includer))).fix(fix));
            }
        }
    }
    findings
}
