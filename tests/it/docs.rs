//! The manual keeps up with the code.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::{Project, REPO};

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(REPO).join(path)).unwrap()
}

#[test]
fn every_finding_key_and_command_is_described() {
    let (source, findings) = (read("src/base/code.rs"), read("docs/findings.md"));
    let codes = Regex::new(r#"= "([a-z-]+)", (true|false);"#).unwrap();
    let rows: Vec<String> = codes
        .captures_iter(&source)
        .map(|code| format!("| `{}` | {}|", &code[1], if &code[2] == "true" { "✓ " } else { "" }))
        .collect();
    assert_eq!(rows.len(), findings.matches("\n| `").count());
    rows.iter().for_each(|row| assert!(findings.contains(row), "{row}"));

    let (project, manifest, commands) = (Project::empty(), read("docs/manifest.md"), read("docs/commands.md"));
    for (table, schema) in project.ok("sdkpack schema").json()["properties"].as_object().unwrap() {
        for key in schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
            assert!(manifest.contains(&format!("`{table}.{key}`")), "{table}.{key}");
        }
    }
    for command in Regex::new(r"(?m)^  ([a-z]+)  ").unwrap().captures_iter(&project.out("sdkpack -h")) {
        assert!(&command[1] == "help" || commands.contains(&format!("`{}", &command[1])), "{}", &command[1]);
    }
}

#[test]
fn links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^:#)]+)[#)]").unwrap();
    let pages = fs::read_dir(Path::new(REPO).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain(
        ["README.md", "examples/rust/README.md", "examples/elixir/README.md"].map(|page| Path::new(REPO).join(page)),
    ) {
        for target in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            assert!(page.with_file_name(&target[1]).exists(), "{}: {}", page.display(), &target[1]);
        }
    }
}
