//! Makes the build's toolchain look like one ordinary compiler: a script that adds the sysroot and the like.
//!
//! The script takes only the flags that say where the toolchain's parts are. The build's macros and its standard would
//! hide that the SDK lacks them.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::base::error::{IoContext, Result};
use crate::base::scratch::{self, Scratch};
use crate::input::bazel::{BuildToolchain, ToolCommand};
use crate::tools::compiler::Compiler;
use crate::tools::process::{shell_word, shell_words};

/// Options that choose a target or name a place. The value is joined to one, or is the next argument.
const LOCATING_OPTIONS: &[&str] = &[
    "--sysroot",
    "-isysroot",
    "-isystem",
    "-idirafter",
    "-iframework",
    "-cxx-isystem",
    "-stdlib++-isystem",
    "-resource-dir",
    "--gcc-toolchain",
    "--gcc-install-dir",
    "--config",
    "--target",
    "-target",
    "-arch",
    "-B",
    "-F",
    "-I",
];

/// How the other flags start that belong to the toolchain.
const TOOLCHAIN_FLAGS: &[&str] =
    &["-stdlib=", "-nostdinc", "-nostdlibinc", "-no-canonical-prefixes", "-m64", "-mabi=", "-mmacos", "-specs="];

/// The linker's options that would let a link pass although a symbol is missing.
const LENIENT_OPTIONS: &[&str] =
    &["-undefined", "-dead_strip", "--gc-sections", "--allow-shlib-undefined", "--unresolved-symbols"];

pub(super) struct BuildCompiler {
    pub compiler: Compiler,
    /// What the script holds. Its path is new in each run.
    pub script: String,
    /// The program that the script runs to compile.
    pub tool: String,
    _folder: Scratch,
}

impl BuildCompiler {
    pub(super) fn write(toolchain: &BuildToolchain, execroot: &Path, is_c: bool) -> Result<Self> {
        let compile = if is_c { &toolchain.c } else { &toolchain.cxx };
        let anchor =
            |words: Vec<String>| -> Vec<String> { words.iter().map(|word| anchored(word, execroot)).collect() };
        let locating = shell_words(&anchor(locating_flags(&compile.arguments)));
        let linking =
            shell_words(&anchor([toolchain.runtimes.clone(), strict_flags(&toolchain.link.arguments)].concat()));
        let (compiler, linker) = (start_of(compile, execroot), start_of(&toolchain.link, execroot));

        let of_tools =
            [&compile.tool, &toolchain.link.tool].into_iter().filter_map(|tool| Some(tool.split_once('/')?.0));
        let tops = toolchain.top_folders.iter().map(String::as_str).chain(of_tools).chain(["external"]);
        let tops: BTreeSet<String> = tops.filter(|top| !matches!(*top, "" | "..")).map(shell_word).collect();
        let tops = Vec::from_iter(tops).join(" ");
        let [root, temporary] = [execroot, &std::env::temp_dir()].map(|path| shell_word(&path.to_string_lossy()));

        // A toolchain's wrapper may find its parts from the current folder, which under Bazel is the execroot.
        // A mere question is asked there. Work is done in the check's folders, with links for as long as it takes.
        let script = format!(
            r#"#!/bin/sh
if [ . -ef {temporary} ]; then cd {root} || exit; fi
links=
for top in {tops}; do
  if [ ! -e "$top" ] && [ -d {root}/"$top" ] && ln -s {root}/"$top" "$top"; then links="$links $top"; fi
done
trap 'rm -f $links' EXIT
for word; do
  case $word in -c | -E | -S | -fsyntax-only | -dumpmachine | --version)
    {compiler} {locating} "$@"
    exit
  esac
done
{linker} "$@" {linking}
"#
        );
        let folder = Scratch::new()?;
        let path = folder.path().join(if is_c { "cc" } else { "c++" });
        scratch::write(&path, &script)?;
        fs::set_permissions(&path, Permissions::from_mode(0o755)).context("write", &path)?;
        let compiler = Compiler { name: compile.tool.clone(), argv: vec![path.to_string_lossy().into_owned()] };
        Ok(Self { compiler, script, tool: anchored(&compile.tool, execroot), _folder: folder })
    }
}

/// The command up to its flags.
fn start_of(command: &ToolCommand, execroot: &Path) -> String {
    // Bazel sets PWD only to keep the execroot out of debug info.
    let variables = command.environment.iter().filter(|(name, _)| *name != "PWD");
    let assignments: String = variables.map(|(name, value)| format!("{name}={} ", shell_word(value))).collect();
    assignments + &shell_word(&anchored(&command.tool, execroot))
}

fn locating_flags(arguments: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        if LOCATING_OPTIONS.contains(&argument.as_str()) {
            kept.push(argument.clone());
            kept.extend(arguments.next().cloned());
        } else if argument.starts_with("-X") || argument == "-mllvm" {
            arguments.next();
        } else if LOCATING_OPTIONS.iter().chain(TOOLCHAIN_FLAGS).any(|start| argument.starts_with(start)) {
            kept.push(argument.clone());
        }
    }
    kept
}

fn strict_flags(arguments: &[String]) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let option = argument.strip_prefix("-Wl,").unwrap_or(argument).split([',', '=']).next().unwrap_or_default();
        if !LENIENT_OPTIONS.contains(&option) {
            kept.push(argument.clone());
            continue;
        }
        kept.pop_if(|last| last == "-Xlinker");
        if argument.ends_with("-undefined") && option == "-undefined" {
            arguments.find(|value| *value != "-Xlinker");
        }
    }
    kept
}

/// The word, with the path from the execroot that it ends in made absolute.
fn anchored(word: &str, execroot: &Path) -> String {
    let after_option = LOCATING_OPTIONS.iter().chain(&["-L"]).filter(|option| word.starts_with(**option));
    let after_separator = word.match_indices(['=', ',']).map(|(at, _)| at + 1);
    let mut starts = std::iter::once(0).chain(after_option.map(|option| option.len())).chain(after_separator);
    let is_path = |path: &str| !path.is_empty() && !path.starts_with('/') && execroot.join(path).exists();
    match starts.find(|start| is_path(&word[*start..])) {
        Some(start) => format!("{}{}", &word[..start], execroot.join(&word[start..]).display()),
        None => word.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn no_flag_stays_that_could_hide_a_fault_of_the_sdk() {
        let compile = words("-DNDEBUG -std=c++20 -target arm64 -Xclang -Ifoo --sysroot=a -isystem b -O2 -nostdinc++");
        assert_eq!(locating_flags(&compile), words("-target arm64 --sysroot=a -isystem b -nostdinc++"));
        let link = words("-undefined dynamic_lookup -lc++ -Wl,--gc-sections -Xlinker -undefined -Xlinker warning -lm");
        assert_eq!(strict_flags(&link), words("-lc++ -lm"));
    }

    #[test]
    fn paths_from_the_execroot_become_absolute() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        for start in ["", "-L", "-isystem", "--sysroot=", "-Wl,-rpath-link,"] {
            assert_eq!(anchored(&format!("{start}src/base"), root), format!("{start}{}/src/base", root.display()));
        }
        assert_eq!(anchored("--target=arm64", root), "--target=arm64");
    }
}
