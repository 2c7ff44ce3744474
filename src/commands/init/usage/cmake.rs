//! Reads the imported targets of the tree's CMake packages, in the form that `install(EXPORT)` writes them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{UsageModule, linked_by, relocated};
use crate::base::logical::parent;
use crate::input::tree::Tree;

/// The default standard of an SDK, which serves a project that asks for an older one.
const USUAL_CPP: u32 = 17;

static PROPERTIES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)set_target_properties\s*\(\s*(\S+)\s+PROPERTIES((?:"(?:\\.|[^"\\])*"|[^")])*)\)"#)
        .expect("a valid pattern")
});
static PROPERTY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\w+)\s+(?:"((?:\\.|[^"\\])*)"|(\S+))"#).expect("a valid pattern"));
static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i)set\s*\(\s*PACKAGE_VERSION\s+"?(\d[^\s")]*)"#).expect("a valid pattern"));

pub(super) fn modules(tree: &Tree) -> Vec<UsageModule> {
    let mut targets: BTreeMap<(&str, String), UsageModule> = BTreeMap::new();
    let mut versions: BTreeMap<&str, String> = BTreeMap::new();
    for file in tree.files().iter().filter(|file| file.path.ends_with(".cmake")) {
        let bytes = std::fs::read(&file.real).unwrap_or_default();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let folder = parent(&file.path);
        if let Some(found) = VERSION.captures(&text) {
            versions.insert(folder, found[1].to_owned());
        }
        for call in PROPERTIES.captures_iter(&text) {
            let target = targets.entry((folder, call[1].to_owned())).or_default();
            for property in PROPERTY.captures_iter(&call[2]) {
                let value = property.get(2).or(property.get(3)).map_or("", |value| value.as_str());
                // A generator expression depends on the consumer's build, and may hold a list of its own.
                let mut depth = 0;
                for item in value.split(';').filter(|item| !item.is_empty()) {
                    let is_plain = depth == 0 && !item.contains("$<");
                    depth = (depth + item.matches("$<").count()).saturating_sub(item.matches('>').count());
                    if is_plain {
                        add(target, &property[1], &item.replace("\\\"", "\""), tree, &file.path);
                    }
                }
            }
        }
    }
    let named = |((folder, name), target)| UsageModule { name, version: versions.get(folder).cloned(), ..target };
    targets.into_iter().map(named).collect()
}

/// Adds one item of a property's list, from the file at `path`.
fn add(target: &mut UsageModule, property: &str, item: &str, tree: &Tree, path: &str) {
    match property {
        "INTERFACE_INCLUDE_DIRECTORIES" => target.include_dirs.extend(relocated(tree, item, path)),
        "INTERFACE_LINK_LIBRARIES" => target.requires.push(item.to_owned()),
        _ if property.starts_with("IMPORTED_LOCATION") => target.libraries.extend(linked_by(item)),
        _ if item.contains("${") => {}
        "INTERFACE_COMPILE_DEFINITIONS" => target.flags.push(format!("-D{}", item.trim_start_matches("-D"))),
        "INTERFACE_COMPILE_OPTIONS" => target.flags.push(item.to_owned()),
        "INTERFACE_COMPILE_FEATURES" => {
            let year = item.strip_prefix("cxx_std_").and_then(|year| year.parse::<u32>().ok());
            target
                .flags
                .extend(year.filter(|year| (USUAL_CPP + 1..98).contains(year)).map(|year| format!("-std=c++{year}")));
        }
        _ => {}
    }
}
