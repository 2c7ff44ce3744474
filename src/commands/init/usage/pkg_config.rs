//! Reads the tree's `.pc` files.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{UsageModule, linked_by, relocated};
use crate::base::logical::{file_name, parent};
use crate::input::tree::{Tree, TreeFile};

/// Variables that each name the one before twice would otherwise double with every line.
const MAX_VALUE: usize = 1 << 16;

pub(super) fn modules(tree: &Tree) -> Vec<UsageModule> {
    let files = tree.files().iter().filter(|file| file.path.ends_with(".pc"));
    files.filter_map(|file| module(tree, file)).collect()
}

fn module(tree: &Tree, file: &TreeFile) -> Option<UsageModule> {
    let bytes = std::fs::read(&file.real).ok()?;
    let fields = fields(&encoding_rs::UTF_8.decode(&bytes).0, parent(&file.path));
    let field = |name: &str| fields.get(name).map_or("", String::as_str);
    let arguments = |name: &str| shlex::split(field(name)).unwrap_or_default().into_iter();

    let mut module = UsageModule {
        name: file_name(&file.path).strip_suffix(".pc")?.to_owned(),
        version: fields.get("version").cloned(),
        libraries: arguments("libs").filter_map(|argument| linked_by(&argument)).collect(),
        // The operators and versions between the names match no module.
        requires: field("requires").split([' ', '\t', ',']).map(str::to_owned).collect(),
        ..UsageModule::default()
    };
    let mut cflags = arguments("cflags");
    while let Some(mut flag) = cflags.next() {
        if ["-I", "-isystem", "-D"].contains(&flag.as_str()) {
            flag += &cflags.next().unwrap_or_default();
        }
        match flag.strip_prefix("-I").or(flag.strip_prefix("-isystem")) {
            Some(dir) => module.include_dirs.extend(relocated(tree, dir, &file.path)),
            None => module.flags.push(flag),
        }
    }
    Some(module)
}

/// By their names in lower case, with the variables expanded.
fn fields(text: &str, folder: &str) -> BTreeMap<String, String> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([^}]*)\}").expect("a valid pattern"));
    let mut variables = BTreeMap::from([("pcfiledir".to_owned(), folder.to_owned())]);
    let mut fields = BTreeMap::new();
    for line in text.replace("\r\n", "\n").replace("\\\n", "").lines() {
        let line = line.split('#').next().unwrap_or_default();
        let Some(end) = line.find([':', '=']) else { continue };
        let value_of = |found: &Captures<'_>| variables.get(&found[1]).cloned().unwrap_or_default();
        let (name, value) = (line[..end].trim(), VARIABLE.replace_all(line[end + 1..].trim(), value_of).into_owned());
        if line[end..].starts_with(':') {
            fields.insert(name.to_lowercase(), value);
        } else if value.len() <= MAX_VALUE {
            variables.insert(name.to_owned(), value);
        }
    }
    fields
}
