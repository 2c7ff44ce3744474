//! Reads the compile actions' command lines: which sources they compile, and which flags most of them agree on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::input::tree::repo_of_exec_path;

/// Bazel sets these in every action, and they say nothing of the library.
const BAZELS_OWN_MACROS: [&str; 4] = ["__DATE__", "__TIME__", "__TIMESTAMP__", "BAZEL_CURRENT_REPOSITORY"];

/// The flags that most of the library's own compile actions have.
#[derive(Clone, Debug, Default)]
pub(crate) struct CompileFlags {
    /// Whether Bazel compiled the library, and showed how. If not, no flag is known to be absent.
    pub is_known: bool,
    /// `NAME` or `NAME=VALUE`, from `-D`.
    pub defined: Vec<String>,
    /// The further macros that only some actions of the library's own repository define.
    pub defined_by_some: Vec<String>,
    /// The files of `-include` and `-imacros`.
    pub forced_includes: Vec<String>,
    /// Such as `-fno-rtti` and `-stdlib=libc++`.
    pub language: Vec<String>,
    /// Such as `-march=haswell` and `-mavx2`.
    pub machine: Vec<String>,
    pub(super) std: Option<String>,
}

impl CompileFlags {
    /// `library` is the library's path from the execroot, which tells its repository.
    pub(super) fn of(commands: &[Vec<String>], library: &str) -> Self {
        let deciding = deciding(commands, library);
        let is_readable =
            |command: &&[String]| source_of(command).is_some() && !command.iter().any(|it| it.starts_with('@'));
        let mut flags = Self { is_known: !deciding.is_empty() && deciding.iter().all(is_readable), ..Self::default() };
        for flag in majority(&deciding).into_iter().filter(|flag| !flag.starts_with("-U")) {
            if let Some(define) = flag.strip_prefix("-D") {
                flags.defined.push(define.to_owned());
            } else if let Some(file) = flag.strip_prefix("-include") {
                flags.forced_includes.push(file.to_owned());
            } else if let Some(std) = flag.strip_prefix("-std=") {
                flags.std = Some(std.to_owned());
            } else if flag.starts_with("-m") {
                flags.machine.push(flag);
            } else {
                flags.language.push(flag);
            }
        }
        flags.defined_by_some = own_macros(commands, library);
        flags.defined_by_some.retain(|define| !flags.defined.contains(define));
        flags
    }

    /// The macro's `NAME` or `NAME=VALUE`, if it is defined.
    pub(crate) fn definition_of(&self, name: &str) -> Option<&String> {
        self.defined.iter().find(|define| before_value(define) == name)
    }
}

/// The command with each `@file` replaced by the arguments in that file, as the compiler does. One that is not on disk stays.
pub(super) fn with_files_read(command: &[String], real_path: &impl Fn(&str) -> PathBuf) -> Vec<String> {
    let read = |argument: &str| shlex::split(&std::fs::read_to_string(real_path(argument.strip_prefix('@')?)).ok()?);
    command.iter().flat_map(|argument| read(argument).unwrap_or_else(|| vec![argument.clone()])).collect()
}

pub(super) fn source_of(command: &[String]) -> Option<&String> {
    let option = command.iter().rposition(|argument| argument == "-c")?;
    command.get(option + 1)
}

/// Each `NAME` or `NAME=VALUE` that some action of the library's own repository ends up with.
fn own_macros(commands: &[Vec<String>], library: &str) -> Vec<String> {
    let mut macros = BTreeSet::new();
    for command in commands {
        if source_of(command).is_some_and(|source| repo_of_exec_path(source) == repo_of_exec_path(library)) {
            let flags = majority(&[command]);
            macros.extend(flags.iter().filter_map(|flag| flag.strip_prefix("-D")).map(str::to_owned));
        }
    }
    macros.into_iter().collect()
}

/// The library's own C++ decides on flags. Third parties' and C sources count only where there is none.
fn deciding<'a>(commands: &'a [Vec<String>], library: &str) -> Vec<&'a [String]> {
    let rank = |command: &[String]| {
        let source = source_of(command)?;
        let is_cpp = !matches!(source.rsplit('.').next(), Some("c" | "s" | "S"));
        let is_own = repo_of_exec_path(source) == repo_of_exec_path(library);
        Some((is_cpp, is_own))
    };
    let commands = commands.iter().map(Vec::as_slice);
    let best = commands.clone().filter_map(rank).max();
    commands.filter(|command| rank(command) == best).collect()
}

/// For each setting, the flag that most commands end up with, unless more leave it alone. In command order.
fn majority(commands: &[&[String]]) -> Vec<String> {
    let mut order: Vec<String> = Vec::new();
    let mut votes: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
    for command in commands {
        let mut last_flags: BTreeMap<String, String> = BTreeMap::new();
        for flag in joined_flags(command) {
            let Some(setting) = setting_of(&flag) else { continue };
            if !votes.contains_key(&setting) {
                votes.insert(setting.clone(), BTreeMap::new());
                order.push(setting.clone());
            }
            last_flags.insert(setting, flag);
        }
        for (setting, flag) in last_flags {
            *votes.entry(setting).or_default().entry(flag).or_default() += 1;
        }
    }
    order.iter().filter_map(|setting| winner(&votes[setting], commands.len())).collect()
}

fn winner(votes: &BTreeMap<String, usize>, voters: usize) -> Option<String> {
    let abstentions = voters - votes.values().sum::<usize>();
    let (flag, count) = votes.iter().max_by_key(|(_, count)| **count)?;
    (*count >= abstentions).then(|| flag.clone())
}

/// The arguments in one spelling each: `-DNAME` for `-D NAME` and `-Wp,-DNAME`, and `-std=` for `--std=`.
fn joined_flags(command: &[String]) -> Vec<String> {
    let unwrapped = command.iter().flat_map(|argument| match argument.strip_prefix("-Wp,") {
        Some(for_preprocessor) => for_preprocessor.split(',').collect(),
        None => vec![argument.as_str()],
    });
    let mut arguments = unwrapped.filter(|argument| *argument != "-Xpreprocessor");
    let mut flags = Vec::new();
    while let Some(argument) = arguments.next() {
        match argument {
            "-D" | "-U" => flags.push(format!("{argument}{}", arguments.next().unwrap_or_default())),
            "-include" | "--include" | "-imacros" => {
                flags.push(format!("-include{}", arguments.next().unwrap_or_default()))
            }
            // What follows these is meant for another program.
            "-mllvm" | "-Xclang" | "-Xassembler" | "-include-pch" => drop(arguments.next()),
            long if long.starts_with("--std=") || long.starts_with("--stdlib=") => flags.push(long[1..].to_owned()),
            long if long.starts_with("--include=") => flags.push(long.replacen("--include=", "-include", 1)),
            _ => flags.push(argument.to_owned()),
        }
    }
    flags
}

/// What a flag sets, so that a later one overrides it: `-frtti` for `-fno-rtti`, and `-DX` for `-UX` and `-DX=1`.
/// `None` for a flag that is of no interest.
pub(crate) fn setting_of(flag: &str) -> Option<String> {
    let key = before_value(flag);
    if matches!(key, "-std" | "-stdlib") || key.starts_with("-include") {
        return Some(key.to_owned());
    }
    let (option, name) = key.split_at_checked(2)?;
    match option {
        "-D" | "-U" if !BAZELS_OWN_MACROS.contains(&name) => Some(format!("-D{name}")),
        "-f" | "-m" if name != "random-seed" => Some(format!("{option}{}", name.trim_start_matches("no-"))),
        _ => None,
    }
}

fn before_value(flag: &str) -> &str {
    flag.split_once('=').map_or(flag, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_flag_of_most_of_the_librarys_own_sources_counts() {
        let commands = [
            "gcc -std=c++14 --std=c++20 -DA -UA -D B=2 -frtti -fno-rtti -march=haswell -mno-avx -D__DATE__=x -c a.cc",
            "gcc -std=c++20 -UA -DB=2 -fno-rtti -march=haswell -mno-avx -stdlib=libc++ -DRARE -c b.cc",
            "gcc -std=c++17 -DB=3 -stdlib=libc++ -c c.cc",
            "gcc -std=c99 -DRARE -c d.c",
            "gcc -std=c++11 -DRARE -c external/other/e.cc",
        ];
        let commands = commands.map(|command| command.split(' ').map(str::to_owned).collect());
        let flags = CompileFlags::of(&commands, "bazel-out/k8-opt/bin/liba.so");
        assert_eq!(flags.std.as_deref(), Some("c++20"));
        assert_eq!(flags.defined, ["B=2"]);
        assert_eq!(flags.defined_by_some, ["B=3", "RARE"]);
        assert_eq!(flags.language, ["-fno-rtti", "-stdlib=libc++"]);
        assert_eq!(flags.machine, ["-march=haswell", "-mno-avx"]);
    }

    #[test]
    fn every_way_to_pass_a_macro_is_read() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("flags"), "-DFILE='a b'\n-mavx").unwrap();
        let of = |command: &str| {
            let command = with_files_read(&Vec::from_iter(command.split(' ').map(str::to_owned)), &|name| {
                folder.path().join(name)
            });
            CompileFlags::of(&[command], "liba.so")
        };
        let flags = of("gcc -Wp,-DA,-D,B=2 -Xpreprocessor -DC -include one.h --include=two.h @flags -c a.cc");
        assert_eq!(flags.defined, ["A", "B=2", "C", "FILE=a b"]);
        assert_eq!(flags.forced_includes, ["one.h", "two.h"]);
        assert!(flags.is_known && flags.machine == ["-mavx"]);
        assert!(!of("gcc @absent -c a.cc").is_known && !CompileFlags::of(&[], "liba.so").is_known);
    }
}
