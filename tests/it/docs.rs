//! The manual keeps up with the code. Each list is compared whole, so that neither side can have an extra entry.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::snapshot::snapshot;
use crate::support::{Project, REPO};

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(REPO).join(path)).unwrap()
}

/// The first group of each match. Finding none means that the pattern has gone stale.
#[track_caller]
fn all(pattern: &str, text: &str) -> BTreeSet<String> {
    let found: BTreeSet<String> =
        Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect();
    assert!(!found.is_empty(), "nothing matches {pattern}");
    found
}

#[track_caller]
fn assert_same(in_code: &BTreeSet<String>, elsewhere: &BTreeSet<String>) {
    let missing: Vec<_> = in_code.difference(elsewhere).collect();
    let extra: Vec<_> = elsewhere.difference(in_code).collect();
    assert!(missing.is_empty() && extra.is_empty(), "missing: {missing:?}, extra: {extra:?}");
}

fn files_below(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(Path::new(REPO).join(folder)).into_iter();
    let entries = entries.filter_entry(|entry| entry.file_name() != "target" && entry.file_name() != "_build");
    entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension() == Some(extension.as_ref()))
        .collect()
}

fn commands(project: &Project) -> BTreeSet<String> {
    let mut commands = all(r"(?m)^  ([a-z]+)  ", &project.out("sdkpack -h"));
    commands.remove("help");
    commands
}

/// The two parts of the page that describes both.
fn commands_and_findings() -> (String, String) {
    let page = read("docs/commands.md");
    let (commands, findings) = page.split_once("\n## Findings\n").unwrap();
    (commands.to_owned(), findings.to_owned())
}

#[test]
fn every_finding_is_described_and_has_a_snapshot() {
    let (source, page) = (read("src/base/code.rs"), commands_and_findings().1);
    let codes = all(r#"= "([a-z-]+)", (?:true|false);"#, &source);
    assert_same(&codes, &all(r"(?m)^\| `([a-z-]+)` \|", &page));
    assert_same(&all(r#"= "([a-z-]+)", true;"#, &source), &all(r"(?m)^\| `([a-z-]+)` \| ✓", &page));

    let snapshots: String = files_below("tests/it/snapshots/findings", "snap").iter().map(read).collect();
    assert_same(&codes, &all(r"(?m)^(?:error|warning|note)\[([a-z-]+)\]", &snapshots));
}

#[test]
fn every_key_is_described() {
    let schema = Project::empty().ok("sdkpack schema").json();
    let mut keys = BTreeSet::new();
    for (name, table) in schema["properties"].as_object().unwrap() {
        keys.extend(table["properties"].as_object().into_iter().flatten().map(|(key, _)| format!("{name}.{key}")));
    }
    let first_cells = all(r"(?m)^\| ([^|]+) \|", &read("docs/manifest.md"));
    assert_same(&keys, &all(r"`([a-z]+\.[a-z0-9-]+)`", &Vec::from_iter(first_cells).concat()));
}

#[test]
fn every_command_is_described_and_its_help_is_as_recorded() {
    let project = Project::empty().env("COLUMNS", "100");
    let first_cells = all(r"(?m)^\| ([^|]+) \|", &commands_and_findings().0);
    assert_same(&commands(&project), &all(r"`([a-z]+)`", &Vec::from_iter(first_cells).concat()));
    snapshot("help", "sdkpack", &project.out("sdkpack --help"));
    for command in commands(&project) {
        snapshot("help", &command, &project.out(&format!("sdkpack {command} --help")));
    }
}

#[test]
fn every_flag_that_a_page_gives_to_sdkpack_exists() {
    let project = Project::empty();
    let pages: String = files_below("docs", "md").iter().map(read).chain([read("README.md")]).collect();
    for command in commands(&project) {
        let help =
            project.out(&format!("sdkpack {command} --help; sdkpack {command} prune --help 2>/dev/null || true"));
        let call = Regex::new(&format!(r"sdkpack {command} ([^`|#)&\n]*)")).unwrap();
        for arguments in call.captures_iter(&pages) {
            let words: Vec<&str> = arguments[1].split(' ').collect();
            let passes_on = |at: usize| at > 0 && words[at - 1].ends_with("flag");
            for (_, word) in words.iter().enumerate().filter(|(at, word)| word.starts_with("--") && !passes_on(*at)) {
                assert!(help.contains(word.split('=').next().unwrap()), "sdkpack {command} has no {word}");
            }
        }
    }
}

#[test]
#[ignore = "needs libclang"]
fn the_readme_shows_a_real_warning() {
    let project = Project::empty();
    project.write("demo.h", "#pragma once\nint demo_open(void);\nvoid demo_close(void);\nvoid demo_flush(void);\n");
    let source = r#"int demo_open(void) { return 0; } __attribute__((visibility("hidden"))) void demo_close(void) {}"#;
    project.write("LICENSE", "Free.\n").library("libdemo.so", source, "");
    let shown = all(r"(?s)\n(warning\[.*?)```", &read("README.md"));
    project.ok("sdkpack init libdemo.so && sdkpack pack").says(&[shown.first().unwrap()]);
}

#[test]
fn links_lead_to_files_and_headings() {
    let link = Regex::new(r"\]\(([^:#)]*)(?:#([^)]+))?\)").unwrap();
    let pages = [files_below("docs", "md"), files_below("examples", "md"), vec![Path::new(REPO).join("README.md")]];
    let mut links = 0;
    for page in pages.concat() {
        for found in link.captures_iter(&read(&page)) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            assert!(target.exists(), "{}: {}", page.display(), &found[0]);
            if let Some(anchor) = found.get(2) {
                assert!(anchors(&read(&target)).contains(anchor.as_str()), "{}: {}", page.display(), &found[0]);
            }
            links += 1;
        }
    }
    assert!(links > 40, "only {links} links were found");
}

/// As GitHub makes them from headings.
fn anchors(page: &str) -> BTreeSet<String> {
    let anchor = |heading: &String| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    all(r"(?m)^#+ (.+)", page).iter().map(anchor).collect()
}
