//! The folders of src/ are layers. Each may import only from those that come before it.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;

use crate::support::REPO;

const LAYERS: [&str; 17] = [
    "base", "format", "store", "fetch", "tools", "input", "content", "tokens", "headers", "library", "fit", "api",
    "plan", "archive", "prove", "commands", "cli",
];

/// Pairs that stay apart although their order would allow an import.
const STRANGERS: [(&str, &str); 5] = [
    ("library", "headers"),
    // What shapes the archive asks no libclang, so that it is the same on every host.
    ("fit", "tools"),
    ("api", "fit"),
    ("archive", "plan"),
    ("prove", "plan"),
];

/// What a file of `folder` must not name. `depth` is how many `super::` lead from it to the crate's root.
fn forbidden_imports(folder: &str, depth: usize, source: &str) -> Vec<String> {
    let rank = LAYERS.iter().position(|layer| *layer == folder).unwrap_or_else(|| panic!("{folder}/ is no layer"));
    let from_root = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth}}})(\w+|\{{)")).unwrap();
    let code = source.split("#[cfg(test)]\nmod ").next().unwrap();
    let named = from_root.captures_iter(code).map(|found| found[1].to_owned());
    named.filter(|name| !LAYERS[..=rank].contains(&name.as_str()) || STRANGERS.contains(&(folder, name))).collect()
}

#[test]
fn no_folder_imports_from_a_later_one() {
    let src = Path::new(REPO).join("src");
    for entry in walkdir::WalkDir::new(&src).min_depth(2).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&src).unwrap();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let folder = path.iter().next().unwrap().to_str().unwrap();
            let depth = entry.depth() - usize::from(path.ends_with("mod.rs"));
            let imports = forbidden_imports(folder, depth, &std::fs::read_to_string(entry.path()).unwrap());
            assert!(imports.is_empty(), "src/{} imports {imports:?}", path.display());
        }
    }
}

#[test]
fn each_way_to_import_upward_is_seen() {
    assert_eq!(forbidden_imports("input", 2, "use crate::base::text; use crate::headers::Query;"), ["headers"]);
    assert_eq!(forbidden_imports("input", 2, "use super::glob; use super::super::plan::Plan;"), ["plan"]);
    assert_eq!(forbidden_imports("input", 2, "use crate::Pack; use crate::{cli, base};"), ["Pack", "{"]);
    assert_eq!(forbidden_imports("archive", 2, "crate::plan::Plan::new()"), ["plan"]);
}

#[test]
fn one_name_means_one_type() {
    let declaration = Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut homes: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for entry in walkdir::WalkDir::new(Path::new(REPO).join("src")).into_iter().map(Result::unwrap) {
        if entry.path().extension().is_some_and(|extension| extension == "rs") {
            for found in declaration.captures_iter(&std::fs::read_to_string(entry.path()).unwrap()) {
                homes.entry(found[1].to_owned()).or_default().push(entry.path().display().to_string());
            }
        }
    }
    homes.retain(|_, files| files.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}
