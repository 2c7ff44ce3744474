//! Copies an SDK's files into a folder that other SDKs may share.
//!
//! An SDK may replace its own files, as a new version does, but not another's. A file in the folder says whose each is.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::Sdk;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::scratch;
use crate::base::text::env;
use crate::format::{BinaryFormat, to_json};

const OWNERS_FILE: &str = ".sdkpack-copies.json";

/// The names of the SDKs that need each file.
type Owners = BTreeMap<String, BTreeSet<String>>;

pub(super) struct RuntimePart {
    /// From the folder that gets the copies.
    pub place: PathBuf,
    pub source: PathBuf,
    /// For a library's further name: the name of its file, in the same folder.
    pub alias_of: Option<String>,
}

/// Gives the copies' paths. If one would replace another SDK's file, nothing is copied.
pub(super) fn install(sdk: &Sdk, parts: &[RuntimePart], folder: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder).context("create", folder)?;
    let owners_path = folder.join(OWNERS_FILE);
    // Cargo runs build scripts side by side.
    let mut owners_file = open_locked(&owners_path).context("write", &owners_path)?;
    let mut owners: Owners = serde_json::from_reader(io::BufReader::new(&owners_file)).unwrap_or_default();

    let name = owner_name(sdk);
    let mut outdated = Vec::new();
    for part in parts {
        let copy = folder.join(&part.place);
        let owners = owners.entry(key_of(&part.place, sdk)).or_default();
        if !copy.exists() {
            owners.clear();
            outdated.push(part);
        } else if !has_same_contents(&part.source, &copy).context("read", &copy)? {
            if let Some(other) = owners.iter().find(|owner| **owner != name) {
                let message = format!("{} is {other}'s, and {name} has another file of that name", copy.display());
                let fix = "give each SDK its own folder, as with SDKPACK_<NAME>_BUNDLE; \
                    if the other no longer needs the file, delete it";
                return Err(Finding::error(Code::PathConflict, message).fix(fix).rejected());
            }
            outdated.push(part);
        }
        owners.insert(name.clone());
    }
    rewrite(&mut owners_file, &to_json(&owners)).context("write", &owners_path)?;
    for part in outdated {
        let copy = folder.join(&part.place);
        match &part.alias_of {
            Some(file) => link_to(Path::new(file), &copy)?,
            None => copy_file(&part.source, &copy)?,
        }
    }
    Ok(parts.iter().map(|part| folder.join(&part.place)).collect())
}

/// The archive of another tool has no name, so the crate that fetches it stands for it.
fn owner_name(sdk: &Sdk) -> String {
    match sdk.name() {
        "" => env("CARGO_PKG_NAME").unwrap_or_else(|| sdk.dir().display().to_string()),
        name => name.to_owned(),
    }
}

fn key_of(place: &Path, sdk: &Sdk) -> String {
    let key = place.to_string_lossy().replace('\\', "/");
    if sdk.binary_format() == Some(BinaryFormat::Elf) { key } else { key.to_lowercase() }
}

fn open_locked(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    Ok(file)
}

fn rewrite(file: &mut File, text: &str) -> io::Result<()> {
    file.rewind()?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)
}

/// Also true of one file under two names: the folder may be the SDK's own, or the build tree of a linked SDK.
fn has_same_contents(one: &Path, other: &Path) -> io::Result<bool> {
    let digest = |file: &mut dyn Read| blake3::Hasher::new().update_reader(file).map(|hasher| hasher.finalize());
    Ok(one.metadata()?.len() == other.metadata()?.len()
        && digest(&mut File::open(one)?)? == digest(&mut File::open(other)?)?)
}

fn copy_file(from: &Path, to: &Path) -> Result<()> {
    scratch::replace(to, |draft| fs::copy(from, draft).map(drop))
}

/// `target` is absolute, or relative to the link's folder.
#[cfg(unix)]
pub(super) fn link_to(target: &Path, link: &Path) -> Result<()> {
    scratch::replace(link, |draft| std::os::unix::fs::symlink(target, draft))
}

#[cfg(not(unix))]
pub(super) fn link_to(target: &Path, link: &Path) -> Result<()> {
    copy_file(&link.parent().unwrap_or(link).join(target), link)
}
