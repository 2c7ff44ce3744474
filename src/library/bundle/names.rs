//! What each library is called in the SDK. Bazel mangles a library's path into its name, and that is undone here.

use std::collections::BTreeMap;
use std::path::Path;

use super::Bundled;
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, file_name};
use crate::format::is_plain_name;
use crate::input::tree::plain_repo_name;
use crate::library::{Library, elf};

/// `foo` for `libfoo.so.1`, `libfoo.1.dylib`, `libfoo.a` and `foo.dll`.
pub(crate) fn link_name_of(file: &str) -> &str {
    let stem = without_extension(file);
    stem.strip_prefix("lib").filter(|name| !name.is_empty()).unwrap_or(stem)
}

fn without_extension(file: &str) -> &str {
    match file.rsplit_once('.') {
        Some((stem, "so" | "a")) => stem,
        Some((stem, extension)) if extension == "dylib" || extension.eq_ignore_ascii_case("dll") => {
            without_version(stem)
        }
        _ => file.split_once(".so.").map_or(file, |(stem, _version)| stem),
    }
}

/// macOS and Windows put the version before the extension.
fn without_version(stem: &str) -> &str {
    match stem.split_once('.') {
        Some((name, version)) if version.starts_with(|c: char| c.is_ascii_digit()) => name,
        _ => stem,
    }
}

/// Undoes Bazel's mangling: `libexternal_Sfoo_Slibfoo.so` gives `external/foo/libfoo.so`.
pub(super) fn unmangle(name: &str) -> Option<String> {
    let mut parts = name.strip_prefix("lib")?.split('_');
    let mut path = parts.next()?.to_owned();
    for part in parts {
        let (escape, rest) = part.split_at_checked(1)?;
        path.push(match escape {
            "U" => '_',
            "S" => '/',
            "B" => '\\',
            "C" => ':',
            "A" => '@',
            _ => return None,
        });
        path.push_str(rest);
    }
    (path.contains('/') && file_name(&path).starts_with("lib")).then_some(path)
}

pub(super) fn file_name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The name that a library gives itself, if it can keep that in the SDK.
pub(super) fn own_load_name(library: &Library) -> Option<&str> {
    let name = library.facts.soname.as_ref()?.strip_prefix(library.format.search_prefix())?;
    (library.format.can_rename() && is_plain_name(name) && unmangle(name).is_none()).then_some(name)
}

/// What to call a `library` that was found under the name `needed`, beside the `members` that are there.
pub(super) fn plain_name(needed: &str, library: &Library, members: &[Bundled]) -> String {
    let needed = file_name(needed);
    let Some(original) = unmangle(needed).filter(|_| library.format.can_rename()) else { return needed.to_owned() };
    let name = file_name(&original);
    let is_taken = members.iter().flat_map(Bundled::names).any(|taken| taken == name);
    if !is_taken && !elf::shadows_base_system(name) {
        return name.to_owned();
    }
    // Two packages may each have a libutil.so. The repository's folder differs between Bazel versions.
    let folders = logical::parent(&original).split('/').filter(|folder| *folder != "external");
    let package: Vec<&str> = folders.map(plain_repo_name).collect();
    format!("lib{}-{}", package.join("-"), &name["lib".len()..])
}

/// `libfoo.so.1.2`, if that is what the link at `path` leads to and `name` is `libfoo.so.1`.
pub(super) fn versioned_name(path: &Path, name: &str) -> Option<String> {
    let real_name = file_name_of(&path.canonicalize().ok()?);
    real_name.starts_with(&format!("{name}.")).then_some(real_name)
}

/// Fails if a name cannot stand in a link line, or if two libraries would share one on a file system that ignores case.
pub(super) fn ensure_usable(members: &[Bundled]) -> Result<()> {
    let mut owners: BTreeMap<String, &Bundled> = BTreeMap::new();
    for member in members {
        for name in member.names() {
            if !is_plain_name(name) {
                let problem = format!("the library name \"{name}\" cannot be linked");
                return Err(Error::usage(problem, "rename it, with letters, digits and . _ + - only"));
            }
            let owner = *owners.entry(name.to_lowercase()).or_insert(member);
            if owner.path != member.path {
                let folder = member.library.facts.os.binary_format().library_folder();
                let message = format!("{folder}/{name} would be two different libraries");
                let paths = [owner, member].map(|member| member.path.display().to_string());
                let finding = Finding::error(Code::PathConflict, message).some_notes(paths);
                return Err(finding.fix("rename one of them").rejected());
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_plain() {
        assert_eq!(unmangle("libexternal_Sfoo_Slibfoo_Ubar.so").as_deref(), Some("external/foo/libfoo_bar.so"));
        assert_eq!(unmangle("libmy_Solver.so"), None);
        assert_eq!(unmangle("libtensorflow_cc.so.2"), None);
        assert_eq!(
            ["libfoo.so.1.2", "libfoo.1.dylib", "foo.so", "libfoo.socket.so", "foo.2.DLL"].map(link_name_of),
            ["foo", "foo", "foo", "foo.socket", "foo"]
        );
    }
}
