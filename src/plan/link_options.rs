//! What a consumer's link needs beside a static library: the build's linkopts, the system's libraries and the runtimes.

use indexmap::IndexSet;

use crate::base::logical::file_name;
use crate::format::{BinaryFormat, CxxLibrary, Libc, Os, Target, is_plain_name};
use crate::library::{base_library_called, link_name_of};

/// Parts of the C library that glibc has, or had before 2.34, in files of their own. musl has empty ones.
const PARTS_OF_LIBC: [&str; 4] = ["m", "pthread", "dl", "rt"];
/// A compiler's options whose value is the next argument, and how each is written as one.
const WITH_A_VALUE: [(&str, &str); 8] = [
    ("-l", "-l"),
    ("-L", "-L"),
    ("-F", "-F"),
    ("-u", "-Wl,-u,"),
    ("-z", "-Wl,-z,"),
    ("-framework", "-Wl,-framework,"),
    ("-weak_framework", "-Wl,-weak_framework,"),
    ("-force_load", "-Wl,-force_load,"),
];

/// A link's options, sorted by who acts on them.
#[derive(Debug, Default, PartialEq)]
pub(super) struct LinkOptions {
    /// For consumers. Each is one argument, so that no build system can part an option from its value.
    pub passed_on: Vec<String>,
    /// The symbols of `-u` and of `--wrap`. They are applied to the objects, whose names may become private.
    pub required: Vec<String>,
    pub wrapped: Vec<String>,
    /// The archives that an option has linked whole.
    pub whole: Vec<String>,
    /// These name files of the build, which consumers do not have.
    pub dropped: Vec<String>,
}

impl LinkOptions {
    /// `inherited` are what the libraries ask of all that link them. `own` are meant for a shared library's link, so
    /// only the libraries and symbols that they name count. `files` are those of the build that options may name.
    pub(super) fn of(inherited: &[String], own: &[String], files: &[String]) -> Self {
        let mut sorted = Self::default();
        for (flags, passes_all_on) in [(own, false), (inherited, true)] {
            let mut is_whole = false;
            for option in as_single_arguments(flags) {
                let is_folder_of_build = option.strip_prefix("-L").is_some_and(|folder| !folder.starts_with('/'));
                let file = files.iter().find(|file| option.ends_with(file.as_str()));
                if let Some(symbol) = option.strip_prefix("-Wl,-u,") {
                    sorted.required.push(symbol.to_owned());
                } else if let Some(symbol) = option.strip_prefix("-Wl,--wrap,") {
                    sorted.wrapped.push(symbol.to_owned());
                } else if let Some(archive) = file.filter(|file| file.ends_with(".a")) {
                    sorted.whole.extend((is_whole || option.contains("force_load")).then(|| archive.clone()));
                } else if !passes_all_on && !names_a_library(&option) {
                    is_whole = toggled(is_whole, &option);
                } else if file.is_some() || is_folder_of_build {
                    sorted.dropped.push(option);
                } else {
                    is_whole = toggled(is_whole, &option);
                    sorted.add(option);
                }
            }
        }
        sorted
    }

    /// A library must follow all that need it, so of two equal ones the last stays.
    fn add(&mut self, option: String) {
        self.passed_on.retain(|earlier| *earlier != option || !names_a_library(&option));
        self.passed_on.push(option);
    }

    /// Links a library that consumers supply, by its file's name or an entry of `library.system`.
    pub(super) fn add_system_library(&mut self, file: &str, format: BinaryFormat) {
        let framework = file.split('/').find_map(|part| part.strip_suffix(".framework"));
        let is_for_macos = framework.is_some() || file.contains(".dylib");
        let is_for_others = match format {
            BinaryFormat::MachO => file.contains(".so"),
            BinaryFormat::Elf | BinaryFormat::Pe => is_for_macos,
        };
        let name = framework.unwrap_or_else(|| library_in(file));
        let is_linked = self.passed_on.iter().any(|option| option.strip_prefix("-l").map(library_in) == Some(name));
        if is_plain_name(name) && !is_linked && !is_for_others && !file.to_lowercase().ends_with(".dll") {
            self.add(match framework {
                Some(_) => format!("-Wl,-framework,{name}"),
                // A SONAME does not tell the link name: that of libyaml-0.so.2 is `yaml`.
                None if file.contains(".so.") && is_plain_name(file_name(file)) => format!("-l:{}", file_name(file)),
                None => format!("-l{name}"),
            });
        }
    }

    /// A C compiler and rustc add no C++ runtime by themselves.
    pub(super) fn add_runtimes(&mut self, cxx_library: Option<CxxLibrary>, format: BinaryFormat) {
        let of_cxx = cxx_library.map(|library| if library == CxxLibrary::Libcxx { "c++" } else { "stdc++" });
        let of_c = PARTS_OF_LIBC.into_iter().filter(|_| format == BinaryFormat::Elf);
        of_cxx.into_iter().chain(of_c).for_each(|name| self.add(format!("-l{name}")));
    }

    /// The shared libraries that a consumer then needs. Only `declared` names tell their versions.
    pub(super) fn needed(&self, declared: &[String], target: Target) -> Vec<String> {
        let needed_for = |value: &str| {
            let name = library_in(value);
            let is_exact = |entry: &&String| is_plain_name(entry) && *entry != name && link_name_of(entry) == name;
            let known = value.strip_prefix(':').or(declared.iter().find(is_exact).map(String::as_str));
            Some(match (target.os, known.or(base_library_called(name))) {
                (Os::Macos, _) if name == "c++" => "/usr/lib/libc++.1.dylib".to_owned(),
                (Os::Macos, Some(file)) if file.contains(".dylib") => file.to_owned(),
                (Os::Macos, _) => format!("/usr/lib/lib{name}.dylib"),
                (Os::Linux(Libc::Musl), _) if PARTS_OF_LIBC.contains(&name) => return None,
                (_, Some(file)) if file.ends_with(".a") => return None,
                (_, Some(file)) => file.to_owned(),
                (_, None) => format!("lib{name}.so"),
            })
        };
        let needed: IndexSet<String> =
            self.passed_on.iter().filter_map(|it| needed_for(it.strip_prefix("-l")?)).collect();
        Vec::from_iter(needed)
    }
}

/// `z` for the `z` of `-lz`, and for `:libz.so.1`, `/usr/lib/libz.1.dylib` and `libz.so*`.
fn library_in(text: &str) -> &str {
    let file = file_name(text.trim_start_matches(':'));
    let is_file = file.contains(".so") || file.contains(".dylib");
    if is_file { link_name_of(file.trim_end_matches(['*', '.'])) } else { file.strip_prefix("lib").unwrap_or(file) }
}

fn names_a_library(option: &str) -> bool {
    let starts = ["-l", "-L", "-F", "-pthread", "-fopenmp", "-Wl,-framework,", "-Wl,-weak_framework,"];
    starts.iter().any(|start| option.starts_with(start))
}

fn toggled(is_whole: bool, option: &str) -> bool {
    if option.ends_with("-whole-archive") { !option.ends_with("no-whole-archive") } else { is_whole }
}

/// One argument for each option with its values. Those for the linker start with `-Wl,`.
fn as_single_arguments(flags: &[String]) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let for_linker = if flag == "-Xlinker" { flags.next().map(String::as_str) } else { flag.strip_prefix("-Wl,") };
        if let Some(words) = for_linker {
            words.split(',').for_each(|word| add_linker_word(&mut options, word));
        } else if let Some((_, joined)) = WITH_A_VALUE.iter().find(|(option, _)| option == flag) {
            options.extend(flags.next().map(|value| format!("{joined}{value}")));
        } else if is_joined(flag, "-u") {
            add_linker_word(&mut options, flag);
        } else {
            options.push(flag.clone());
        }
    }
    options
}

/// Whether `word` is a one-letter option with its value, and none of Apple's longer options that start the same.
fn is_joined(word: &str, option: &str) -> bool {
    const LONGER: [&str; 6] = ["-lazy", "-lto_library", "-umbrella", "-undefined", "-unexported_", "-upward"];
    word.len() > option.len() && word.starts_with(option) && !LONGER.iter().any(|longer| word.starts_with(longer))
}

fn add_linker_word(options: &mut Vec<String>, word: &str) {
    let (option, value) = word.split_once('=').map_or((word, String::new()), |(it, value)| (it, format!(",{value}")));
    match (option, options.last_mut()) {
        ("--undefined" | "--require-defined", _) => options.push(format!("-Wl,-u{value}")),
        ("--wrap" | "-wrap", _) => options.push(format!("-Wl,--wrap{value}")),
        // An archive is no option's value, unless that option is about it.
        (_, Some(last)) if last.starts_with("-Wl,") && !word.starts_with('-') => {
            if word.ends_with(".a") && !last.ends_with("_load") {
                options.push(word.to_owned());
            } else {
                *last = format!("{last},{word}");
            }
        }
        _ if is_joined(word, "-l") || is_joined(word, "-L") => options.push(word.to_owned()),
        _ if is_joined(word, "-u") => options.push(format!("-Wl,-u,{}", &word[2..])),
        _ => options.push(format!("-Wl,{word}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn options_are_sorted_by_who_acts_on_them() {
        let inherited = "-lz -framework Metal -Wl,-z,now,--wrap=open -Xlinker -u -Xlinker first -u second -Lthird_party \
                         -Wl,--whole-archive,out/a.a,--no-whole-archive out/b.a -Wl,--dynamic-list=out/list -l z";
        let own = "-Wl,-soname,libx.so -static-libstdc++ -Wl,-lt_info,-Lhere -Wl,--undefined=own -ujoined";
        let sorted = LinkOptions::of(&words(inherited), &words(own), &words("out/a.a out/b.a out/list"));
        let passed_on = "-lt_info -Wl,-framework,Metal -Wl,-z,now -Wl,--whole-archive -Wl,--no-whole-archive -lz";
        let expected = LinkOptions {
            passed_on: words(passed_on),
            required: words("own joined first second"),
            wrapped: words("open"),
            whole: words("out/a.a"),
            dropped: words("-Lhere -Lthird_party -Wl,--dynamic-list=out/list"),
        };
        assert_eq!(sorted, expected);
    }

    #[test]
    fn a_declared_library_is_linked_once() {
        let declared = words("libz.so.1 libzstd.so.1 libcuda.so* libcu* libiconv.2.dylib A.framework z.dll");
        let mut options = LinkOptions::of(&words("-l:libzstd.so.1 -lz3"), &[], &[]);
        declared.iter().for_each(|file| options.add_system_library(file, BinaryFormat::Elf));
        assert_eq!(options.passed_on, words("-l:libzstd.so.1 -lz3 -l:libz.so.1 -lcuda"));
        let target = Target::of_name("x86_64-linux-gnu").unwrap();
        assert_eq!(options.needed(&declared, target), words("libzstd.so.1 libz3.so libz.so.1 libcuda.so"));
    }
}
