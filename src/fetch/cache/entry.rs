//! One SDK in the cache: its folder, and the marker files beside it by which processes take turns.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::inventory::{FoundFiles, Inventory};
use crate::base::error::{Error, IoContext, Result};
use crate::base::files::readable_children;
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::base::scratch::Scratch;
use crate::fetch::sdk::UnpackedSdk;
use crate::format::{METADATA_FILE, Metadata, TargetName};
use crate::store::cache::create_area;
use crate::store::extract::top_folder;

/// How often, and how long, to wait for something that holds a folder for a moment only.
const ATTEMPTS: u32 = 10;
const PAUSE: Duration = Duration::from_millis(100);

/// A file named `<digest>.<marker>`.
#[derive(Clone, Copy)]
struct Marker(&'static str);

/// Its lock lets one process download while the others wait. It also proves that a fetch made the folder.
const FILLING: Marker = Marker("filling");
/// The SDK's users share its lock, and its time says when the last one came.
const USED: Marker = Marker("used");
/// sdkpack did not make the archive, so it has no `sdkpack.json`.
const FOREIGN: Marker = Marker("foreign");
/// Holds the folder's [`Inventory`].
const FILES: Marker = Marker("files");
/// Names the crates whose programs point to the folder, one on each line.
const LINKED: Marker = Marker("linked");

#[derive(Clone, Debug)]
pub(in crate::fetch) struct CacheEntry {
    /// The folder of all entries.
    area: PathBuf,
    name: String,
}

/// Keeps an entry from being removed for as long as it lives.
#[derive(Debug)]
pub(in crate::fetch) struct Lease {
    entry: CacheEntry,
    _shared_lock: File,
}

impl Lease {
    /// Notes that programs built with `crate_name` will load their libraries from the entry, so that `prune` keeps it.
    pub(in crate::fetch) fn mark_linked_by(&self, crate_name: &str) -> Result<()> {
        if self.entry.linked_by().iter().any(|known| known == crate_name) {
            return Ok(());
        }
        let mut marker = self.entry.open_marker(LINKED)?;
        marker.write_all(format!("{crate_name}\n").as_bytes()).context("write", self.entry.marker(LINKED))
    }
}

impl CacheEntry {
    pub(super) fn new(area: &Path, name: &str) -> Self {
        Self { area: area.to_owned(), name: name.to_owned() }
    }

    /// The cached SDK. If there is none, `fill` unpacks it into the folder that it is given.
    pub(in crate::fetch) fn get_or_fill(
        &self,
        progress: &dyn Progress,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<UnpackedSdk> {
        if let Some(sdk) = self.get() {
            log::debug!("cache hit for {}", sdk.dir.display());
            return Ok(sdk);
        }
        let _turn = self.wait_for_turn(progress)?;
        if let Some(sdk) = self.get() {
            log::debug!("cache hit for {}, which another fetch has just filled", sdk.dir.display());
            return Ok(sdk);
        }
        log::debug!("cache miss for {}", self.folder().display());

        let scratch = Scratch::inside(&self.area)?;
        let draft = scratch.path().join("draft");
        fs::create_dir(&draft).context("create", &draft)?;
        fill(&draft)?;
        if top_folder(&draft).join(METADATA_FILE).exists() {
            // This refuses a damaged or newer file before it enters the cache.
            Metadata::<TargetName>::read(&top_folder(&draft))?;
        } else {
            self.open_marker(FOREIGN)?;
        }
        let inventory = Inventory::of_unpacked(&draft, &top_folder(&draft))?;
        if self.folder().exists() {
            progress.note(&format!("Restoring the files that were changed or removed in {}", self.folder().display()));
            self.replace_damaged_with(&draft, &inventory)?;
        } else {
            inventory.write(&self.marker(FILES))?;
            rename_folder(&draft, &self.folder()).context("create", self.folder())?;
        }
        self.get().ok_or_else(|| {
            self.bad_archive("does not hold what its sdkpack.json lists", "run `sdkpack verify` on the archive")
        })
    }

    /// The SDK, if every file is as it was unpacked. A cache that is read-only serves too.
    fn get(&self) -> Option<UnpackedSdk> {
        let used = self.open_marker(USED).ok().filter(|used| used.lock_shared().is_ok());
        let inventory = self.inventory().ok()?;
        let dir = inventory.sdk_in(&self.folder());
        let metadata = self.metadata_in(&dir).filter(|_| dir.is_dir())?;
        let found = FoundFiles::below(&self.folder()).ok()?;
        if let Err(path) = inventory.check(&found, &self.marker(FILES)) {
            log::debug!("{path} is gone from {}, or has changed", self.folder().display());
            return None;
        }
        if let Some(used) = &used {
            let _ = used.set_modified(SystemTime::now());
        }
        let lease = used.map(|used| Lease { entry: self.clone(), _shared_lock: used });
        Some(UnpackedSdk { dir, metadata, lease })
    }

    fn wait_for_turn(&self, progress: &dyn Progress) -> Result<File> {
        let filling = self.open_marker(FILLING)?;
        if filling.try_lock().is_err() {
            progress.note("Waiting for another fetch of the same archive");
            filling.lock().context("lock", self.marker(FILLING))?;
        }
        Ok(filling)
    }

    /// Files that someone else has put into the old folder move on to the new one.
    fn replace_damaged_with(&self, draft: &Path, inventory: &Inventory) -> Result<()> {
        let Some(_lock) = self.wait_for_sole_use()? else {
            let fix = "fetch again when the builds that use it have ended";
            return Err(self.bad_archive("has been changed, and is in use", fix));
        };
        let folder = self.folder();
        for file in FoundFiles::below(&folder)?.paths() {
            let new_place = draft.join(file.strip_prefix(&folder).unwrap_or(file));
            if new_place.symlink_metadata().is_err() {
                let parent = new_place.parent().unwrap_or(draft);
                fs::create_dir_all(parent).and_then(|()| fs::hard_link(file, &new_place)).context("keep", file)?;
            }
        }
        self.discard()?;
        inventory.write(&self.marker(FILES))?;
        rename_folder(draft, &folder).context("create", &folder)
    }

    /// Other fetches hold the shared lock for a moment while they look.
    fn wait_for_sole_use(&self) -> Result<Option<File>> {
        let used = self.open_marker(USED)?;
        for _ in 0..ATTEMPTS {
            if used.try_lock().is_ok() {
                return Ok(Some(used));
            }
            std::thread::sleep(PAUSE);
        }
        Ok(None)
    }

    /// Says whether it removed the entry, which it does if no process holds it and none has for `idle`.
    pub(super) fn remove_if_idle_for(&self, idle: Duration) -> Result<bool> {
        let used = self.open_marker(USED)?;
        if used.try_lock().is_err() || self.idle() < idle {
            return Ok(false);
        }
        match self.discard() {
            // Windows does not move a folder while a program has one of its files open.
            Err(Error::Io { source, .. }) if is_held_open(&source) => return Ok(false),
            discarded => discarded?,
        }
        // The two lock files stay, since another process may have them open.
        let _ = fs::remove_file(self.marker(LINKED));
        let _ = fs::remove_file(self.marker(FILES));
        Ok(true)
    }

    /// Renames the folder first, so that a kill cannot leave half of it under its name.
    fn discard(&self) -> Result<()> {
        let bin = Scratch::inside(&self.area)?;
        rename_folder(&self.folder(), &bin.path().join("old")).context("remove", self.folder())
    }

    /// Whether a fetch made the folder, and not someone who also names folders by digests.
    pub(super) fn was_fetched(&self) -> bool {
        self.marker(FILLING).is_file() && self.folder().symlink_metadata().is_ok_and(|found| found.is_dir())
    }

    /// The files that came from no archive, or that someone has changed.
    pub(super) fn foreign_files(&self) -> Result<Vec<PathBuf>> {
        let found = FoundFiles::below(&self.folder())?;
        Ok(self.inventory()?.of_others(&found).into_iter().cloned().collect())
    }

    fn inventory(&self) -> Result<Inventory> {
        if let Some(inventory) = Inventory::read(&self.marker(FILES)) {
            return Ok(inventory);
        }
        let foreign_since = self.marker(FOREIGN).metadata().and_then(|marker| marker.modified()).ok();
        Inventory::recover(&self.folder(), &self.sdk_folder(), foreign_since)
    }

    pub(super) fn linked_by(&self) -> Vec<String> {
        let names = fs::read_to_string(self.marker(LINKED)).unwrap_or_default();
        names.lines().map(str::to_owned).collect()
    }

    pub(super) fn idle(&self) -> Duration {
        let last_used = self.marker(USED).metadata().and_then(|marker| marker.modified());
        last_used.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
    }

    pub(super) fn metadata_in(&self, sdk: &Path) -> Option<Metadata<TargetName>> {
        if self.marker(FOREIGN).exists() {
            return Some(Metadata::default());
        }
        Metadata::read(sdk).ok()
    }

    /// Where the archives were unpacked.
    fn folder(&self) -> PathBuf {
        self.area.join(&self.name)
    }

    /// The archive's own top folder. It is known by its `sdkpack.json` too, since files may have appeared beside it.
    pub(super) fn sdk_folder(&self) -> PathBuf {
        let folder = self.folder();
        if let Some(inventory) = Inventory::read(&self.marker(FILES)) {
            return inventory.sdk_in(&folder);
        }
        if folder.join(METADATA_FILE).exists() || self.marker(FOREIGN).exists() {
            return top_folder(&folder);
        }
        readable_children(&folder)
            .into_iter()
            .find(|child| child.join(METADATA_FILE).exists())
            .unwrap_or_else(|| top_folder(&folder))
    }

    fn marker(&self, marker: Marker) -> PathBuf {
        self.folder().with_extension(marker.0)
    }

    fn open_marker(&self, marker: Marker) -> Result<File> {
        create_area(&self.area).context("create", &self.area)?;
        let path = self.marker(marker);
        File::options().read(true).append(true).create(true).open(&path).context("create", &path)
    }

    fn bad_archive(&self, problem: &str, fix: &str) -> Error {
        Finding::error(Code::BadArchive, format!("{} {problem}", self.folder().display())).fix(fix).rejected()
    }
}

/// On Windows, a virus scanner that reads a new file holds up the folder's rename for a moment.
fn rename_folder(from: &Path, to: &Path) -> io::Result<()> {
    for _ in 1..ATTEMPTS {
        match fs::rename(from, to) {
            Err(error) if is_held_open(&error) => std::thread::sleep(PAUSE),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

fn is_held_open(error: &io::Error) -> bool {
    const ERROR_ACCESS_DENIED: i32 = 5;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
}
