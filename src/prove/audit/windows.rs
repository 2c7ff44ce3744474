//! What only a Windows SDK can get wrong: imports that their DLL lacks, the other compiler's C++, and paths.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::{BinaryFormat, Target};
use crate::library::Library;
use crate::library::mangling::{demangle, is_cxx};

/// Most programs cannot open a path of 260 characters. This leaves 60 of those for the folder that the SDK is in.
const LONGEST_PATH: usize = 200;

/// The main library comes first.
pub(super) fn findings(libraries: &[&Library], target: Target) -> Result<Vec<Finding>> {
    if target.binary_format() != BinaryFormat::Pe {
        return Ok(Vec::new());
    }
    // Every name that an import may ask for, by the name of its DLL.
    let mut exports: Vec<(&str, BTreeSet<String>)> = Vec::new();
    for library in libraries {
        let mut names = BTreeSet::from_iter(library.export_aliases()?);
        library.each_symbol(|symbol| names.extend(symbol.defined.then(|| symbol.name.to_owned())))?;
        exports.push((&library.name, names));
    }
    let exports_cxx = exports.first().is_some_and(|(_, names)| names.iter().any(|name| is_cxx(name)));
    let mut findings = Vec::from_iter(exports_cxx.then(|| wrong_compiler(libraries[0], target)).flatten());
    for library in libraries {
        findings.extend(lacking_imports(library, &exports)?);
    }
    Ok(findings)
}

/// Both compilers can call a C DLL of either. But they share neither C++'s names nor its layouts.
fn wrong_compiler(main: &Library, target: Target) -> Option<Finding> {
    let built_for = main.facts.target();
    if built_for.os == target.os || !main.facts.runs_on(target) {
        return None;
    }
    let message = format!("{} exports C++ for {built_for}, but the SDK is for {target}", main.name);
    Some(Finding::error(Code::WrongTarget, message).fix("build it for that target, or correct `package.target`"))
}

/// Each import names its DLL, and no other can supply it. So this is the same on every host.
fn lacking_imports(importer: &Library, exports: &[(&str, BTreeSet<String>)]) -> Result<Vec<Finding>> {
    let mut lacking: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for import in importer.imports()? {
        let from = import.from.unwrap_or_default();
        if let Some((supplier, names)) = exports.iter().find(|(dll, _)| dll.eq_ignore_ascii_case(&from))
            && !names.contains(&import.name)
        {
            lacking.entry(supplier).or_default().insert(demangle(&import.name));
        }
    }
    let finding = |(supplier, symbols): (&str, BTreeSet<String>)| {
        let message = format!("{} imports {} that {supplier} lacks", importer.name, count(symbols.len(), "symbol"));
        let fix = "build the two together; if the tree holds an older copy, leave that out with `input.exclude`";
        Finding::error(Code::UndefinedSymbol, message).some_notes(symbols).fix(fix)
    };
    Ok(lacking.into_iter().map(finding).collect())
}

/// Warns of the paths of a Windows SDK that Windows cannot hold. Names that differ in case are found earlier.
pub(super) fn check_paths<'a>(target: Target, paths: impl IntoIterator<Item = &'a str>) -> Option<Finding> {
    if target.binary_format() != BinaryFormat::Pe {
        return None;
    }
    let noted = |path: &str| path_problem(path).map(|problem| (path.to_owned(), format!("{path}: {problem}")));
    let subjects: Vec<(String, String)> = paths.into_iter().filter_map(noted).collect();
    let notes: Vec<String> = subjects.iter().map(|(_, note)| note.clone()).collect();
    if notes.is_empty() {
        return None;
    }
    let message = format!("the SDK has {} that Windows cannot hold", count(notes.len(), "path"));
    let fix = "rename them, or leave them out with `input.exclude` if no Windows build includes them";
    Some(Finding::warning(Code::WindowsPath, message).about_noted(subjects).some_notes(notes).fix(fix))
}

fn path_problem(path: &str) -> Option<String> {
    if let Some(forbidden) = path.chars().find(|c| "<>:\"\\|?*".contains(*c) || *c < ' ') {
        return Some(format!("a name cannot hold {forbidden:?}"));
    }
    for name in path.split('/') {
        if is_device(name) {
            return Some(format!("{name} is the name of a device"));
        }
        if name.ends_with(['.', ' ']) {
            return Some("a name cannot end in a dot or a space".to_owned());
        }
    }
    let length = path.encode_utf16().count();
    (length > LONGEST_PATH).then(|| format!("with the SDK's folder, its {length} characters may pass the limit of 260"))
}

/// Windows takes these for devices in every folder, and with any extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let port_number = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    let is_port = port_number.is_some_and(|number| matches!(number.as_bytes(), [b'1'..=b'9']));
    is_port || ["con", "prn", "aux", "nul"].contains(&stem.as_str())
}
