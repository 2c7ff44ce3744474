//! Where a library came from. No path of the build machine, no time and no secret goes in.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use regex::Regex;

use super::Plan;
use crate::base::digest;
use crate::base::error::Result;
use crate::content::Content;
use crate::format::Provenance;
use crate::tools::process::Process;
use crate::tools::secrets;

pub(super) fn of(plan: &Plan<'_>, built_with_debug_info: bool) -> Result<Provenance> {
    let root = &plan.tree.layout.root;
    // A Bazel action may depend on nothing but its inputs.
    let in_action = plan.bazel.as_ref().is_some_and(|bazel| bazel.in_action);
    let revision = if in_action { None } else { revision(root) };
    let compilers: BTreeSet<String> = plan
        .bundle
        .members
        .iter()
        .flat_map(|member| &member.library.facts.compilers)
        .map(|text| redact(text))
        .collect();
    Ok(Provenance {
        local_changes: if revision.is_some() { local_changes(root)? } else { None },
        revision,
        bazel_target: plan.manifest.bazel.target.as_ref().map(ToString::to_string),
        bazel_flags: public_flags(&plan.manifest.bazel.flags),
        compilers: compilers.into_iter().collect(),
        symbols: plan.manifest.library.symbols.as_str().to_owned(),
        built_with_debug_info,
        cpu_flags: plan.bazel.iter().flat_map(|bazel| &bazel.compiled_with.machine).map(|flag| redact(flag)).collect(),
        fitted: plan.is_fitted,
        fitted_in_place: plan.is_fitted_in_place(),
    })
}

/// `None` unless git tracks files in `root`, which may be an ignored folder of some other repository.
fn revision(root: &Path) -> Option<String> {
    let tracked = git(root, &["ls-tree", "--name-only", "HEAD", "."])?;
    if tracked.is_empty() {
        return None;
    }
    Some(String::from_utf8_lossy(&git(root, &["rev-parse", "HEAD"])?).trim().to_owned())
}

fn git(root: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    // Without this, `git status` writes to the index.
    let git = Process::new(["git", "--no-optional-locks"]).args(arguments).in_folder(root);
    git.without_env(&["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"])
        .run()
        .ok()
        .filter(|outcome| outcome.succeeded())
        .map(|outcome| outcome.stdout)
}

/// A digest of each changed file's name and contents. Unlike a diff, that does not depend on git's settings.
fn local_changes(root: &Path) -> Result<Option<String>> {
    let status = git(root, &["status", "--porcelain=v1", "-z", "--no-renames", "--untracked-files=no", "--", "."])
        .unwrap_or_default();
    let top = git(root, &["rev-parse", "--show-cdup"]).unwrap_or_default();
    // Each entry is two letters of status, a space and a name.
    let names: BTreeSet<&[u8]> = status.split(|byte| *byte == 0).filter_map(|entry| entry.get(3..)).collect();
    let mut parts: Vec<Vec<u8>> = Vec::new();
    for name in &names {
        let path = root.join(OsStr::from_bytes(top.trim_ascii())).join(OsStr::from_bytes(name));
        parts.extend([name.to_vec(), current_state(&path)?]);
    }
    Ok((!names.is_empty()).then(|| format!("blake3:{}", digest::of_parts(parts))))
}

/// What a changed path holds now: a link's target, a file's digest, a submodule's state, or nothing.
fn current_state(path: &Path) -> Result<Vec<u8>> {
    if let Ok(target) = std::fs::read_link(path) {
        return Ok(target.into_os_string().into_encoded_bytes());
    }
    if path.is_file() {
        return Ok(Content::open(path)?.digest()?.as_bytes().to_vec());
    }
    if path.join(".git").exists() {
        let commit = git(path, &["rev-parse", "HEAD"]).unwrap_or_default();
        return Ok([commit, local_changes(path)?.unwrap_or_default().into_bytes()].concat());
    }
    Ok(Vec::new())
}

/// Replaces URLs and absolute paths, but not labels.
fn redact(text: &str) -> String {
    let url = Regex::new(r"[a-z][a-z0-9+]*://[^\s)]*").expect("a valid pattern");
    let path = Regex::new(r#"(^|[=,:;\s"'@]|-[A-Za-z]+)~?/[^/][^,:;"']*"#).expect("a valid pattern");
    path.replace_all(&url.replace_all(text, "<url>"), "$1<path>").into_owned()
}

/// The flags that shape the library. Those for caches, remote services and logs are left out.
fn public_flags(flags: &[String]) -> Vec<String> {
    let anywhere = "cache|remote|credential|auth|password|token|secret|symlink_prefix|convenience_symlinks";
    let at_the_start = "bes|tls|google|grpc|build_event|execution_log";
    let whole = "build_metadata|profile|distdir|jobs";
    let private = format!("^--(no)?(experimental_)?(.*({anywhere}).*|({at_the_start})_.*|{whole})$");
    let private = Regex::new(&private).expect("a valid pattern");
    // A value that stands apart from its flag is joined to it, so that both go or stay together.
    let mut joined: Vec<String> = Vec::new();
    for flag in flags {
        match joined.last_mut() {
            Some(last) if last.starts_with("--") && !last.contains('=') && !flag.starts_with('-') => {
                *last = format!("{last}={flag}")
            }
            _ => joined.push(flag.clone()),
        }
    }
    joined.retain(|flag| !private.is_match(flag.split('=').next().unwrap_or_default()));
    joined.iter().map(|flag| redact(&secrets::hide(flag))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_keep_no_secret_and_no_path() {
        let flags = [
            "-c",
            "opt",
            "--disk_cache",
            "/home/a/cache",
            "--remote_header=x-key=hunter2",
            "--bes_backend=grpcs://b.example",
            "--copt=-I/home/a b/inc",
            "--repo_env=GH=hunter2",
            "--define",
            "api_token=hunter2",
            "--platforms=//tools:arm",
            "--override_repository=x=/src/x",
            "--linkopt=-Wl,-rpath,/opt/x",
            "--registry=https://u:hunter2@r.example",
        ];
        let kept = [
            "-c",
            "opt",
            "--copt=-I<path>",
            "--repo_env=GH=<hidden>",
            "--define=api_token=<hidden>",
            "--platforms=//tools:arm",
            "--override_repository=x=<path>",
            "--linkopt=-Wl,-rpath,<path>",
            "--registry=<url>",
        ];
        assert_eq!(public_flags(&flags.map(String::from)), kept);
    }
}
