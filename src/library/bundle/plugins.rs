//! Finds libraries of the tree that a member opens by name at run time, and that would not ship.
//!
//! No table lists those, so their names are looked for among the member's string constants. A name that the code puts
//! together from parts is not found.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::locate::{LibrarySearch, spellings_of};
use super::{Bundle, Bundled, Rules, link_name_of, position_of};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::toml_string;
use crate::input::tree::Tree;
use crate::library::{Library, is_declared};

/// How a library's name ends, at the end of a C string.
static EXTENSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\.(so(\.[0-9]+)*|dylib|dll|DLL)\x00").expect("a valid pattern"));

const STEP: u64 = 1 << 20;
/// No file name is longer.
const MAX_NAME: u64 = 256;

impl Bundle {
    pub(crate) fn unshipped_plugins(&self, rules: Rules<'_>, tree: &Tree) -> Result<Vec<Finding>> {
        // One library may hold the name, and have another one open it.
        let mut any_opens_libraries = false;
        for member in &self.members {
            any_opens_libraries |= member.library.opens_libraries()?;
        }
        if !any_opens_libraries {
            return Ok(Vec::new());
        }
        let mut findings = Vec::new();
        let mut seen = BTreeSet::new();
        for (index, member) in self.members.iter().enumerate() {
            let search = LibrarySearch { members: &self.members, needer: index, tree, exclude: rules.exclude };
            for name in library_names_in(&member.library)? {
                let is_left_to_system = member.library.format.is_base_system(&name) || is_declared(rules.system, &name);
                if is_left_to_system || self.has_file(&name) || !seen.insert(name.clone()) {
                    continue;
                }
                if let Some(path) = search.first_match(&name)
                    && self.would_be_new(&path, &name)?
                {
                    findings.push(unshipped(member, &name, &tree_path(tree, &path)));
                }
            }
        }
        Ok(findings)
    }

    pub(super) fn has_file(&self, name: &str) -> bool {
        let format = self.members[0].library.format;
        let mut files = self.members.iter().flat_map(Bundled::names).chain(self.link.files.keys());
        files.any(|file| format.is_same_name(file, name))
    }

    /// Whether `path` is a library for the SDK's target, and none of its members.
    pub(super) fn would_be_new(&self, path: &Path, name: &str) -> Result<bool> {
        let Ok(library) = Library::open(path, name) else { return Ok(false) };
        let is_for_target = library.facts.runs_on(self.members[0].library.facts.target());
        Ok(is_for_target && position_of(&self.members, path, &library)?.is_none())
    }
}

fn library_names_in(library: &Library) -> Result<BTreeSet<String>> {
    let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._+-".contains(byte);
    let parts = library.or_error(library.format.constants(&library.content))?;
    let mut names = BTreeSet::new();
    let mut window = Vec::new();
    for (constants, start) in parts.iter().flat_map(|it| (0..it.len()).step_by(STEP as usize).map(move |at| (it, at))) {
        // Each window starts a little early, so that a name which ends in it is there in full.
        let overlap = start.min(MAX_NAME);
        constants.read_into(start - overlap..start + STEP, &mut window)?;
        for extension in EXTENSION.find_iter(&window).filter(|found| found.end() as u64 > overlap) {
            let stem_length = window[..extension.start()].iter().rev().take_while(|byte| is_of_name(byte)).count();
            if stem_length > 0 {
                let name = &window[extension.start() - stem_length..extension.end() - 1];
                names.insert(String::from_utf8_lossy(name).into_owned());
            }
        }
    }
    Ok(names)
}

/// A file as `library.also` would name it: by the shortest path from the root, if one leads there.
pub(super) fn tree_path(tree: &Tree, path: &Path) -> String {
    let real = path.canonicalize().ok();
    let mut spellings = spellings_of(path, tree);
    spellings.retain(|spelling| tree.layout.root.join(spelling).canonicalize().ok() == real);
    spellings.into_iter().min_by_key(String::len).unwrap_or_else(|| path.display().to_string())
}

fn unshipped(member: &Bundled, name: &str, path: &str) -> Finding {
    let message = format!("{} seems to open {name} at run time, which is in the tree but would not ship", member.file);
    let finding = Finding::warning(Code::UnshippedPlugin, message).about([link_name_of(name)]);
    let (path, name) = (toml_string(path), toml_string(name));
    let fix = format!("add under [library]: also = [{path}]; or, if the consumer supplies it: system = [{name}]");
    finding.fix(fix)
}
