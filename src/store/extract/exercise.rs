//! The extractor on arbitrary bytes, for the fuzzer and for seeded tests.

use std::fs;
use std::path::Path;

use super::{Extent, extract};
use crate::base::scratch::Scratch;

const LIMIT: Extent = Extent { bytes: 1 << 20, entries: 100 };

/// Says whether the bytes came through as an archive. Panics if unpacking them broke a promise, even if it then failed.
pub fn archive(bytes: &[u8]) -> bool {
    // Few changes to a tar would get past its headers' checksums.
    let bytes = with_tar_checksums_mended(bytes);
    let scratch = Scratch::new().unwrap();
    let into = scratch.path().join("outer/inner/sdk");
    fs::create_dir_all(&into).unwrap();

    let outcome = extract(&bytes[..], "input", &into, LIMIT, None);

    for folder in into.ancestors().skip(1).take(3) {
        assert_eq!(fs::read_dir(folder).unwrap().count(), 1, "an entry landed in {}", folder.display());
    }
    assert!(checked_size(&into, &into) <= LIMIT.bytes, "more was written than the limit allows");
    outcome.is_ok()
}

fn with_tar_checksums_mended(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for block in bytes.chunks_exact_mut(512).filter(|block| &block[257..262] == b"ustar") {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
    bytes
}

/// The bytes in the files below `folder`. Asserts that all else there is a folder, or a link that stays below `top`.
fn checked_size(folder: &Path, top: &Path) -> u64 {
    use std::os::unix::fs::MetadataExt;
    let mut size = 0;
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let found = entry.metadata().unwrap();
        if found.is_dir() {
            size += checked_size(&entry.path(), top);
        } else if found.is_file() {
            assert_eq!(found.mode() & 0o7022, 0, "{} has too many rights", entry.path().display());
            size += found.len() / found.nlink();
        } else {
            assert!(found.is_symlink(), "{} is a special file", entry.path().display());
            if let Ok(target) = entry.path().canonicalize() {
                assert!(target.starts_with(top), "{} leads outside", entry.path().display());
            }
        }
    }
    size
}

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use fastrand::Rng;
    use tar::EntryType;

    /// Few names, so that entries meet.
    fn path(random: &mut Rng) -> String {
        let parts = ["a", "a", "a", "b", "b", "c", ".", ".."];
        let path: Vec<&str> = (0..random.usize(1..4)).map(|_| parts[random.usize(..parts.len())]).collect();
        path.join("/")
    }

    fn random_tar(random: &mut Rng) -> Vec<u8> {
        let kinds = [EntryType::Regular, EntryType::Directory, EntryType::Symlink, EntryType::Symlink, EntryType::Link];
        let mut builder = tar::Builder::new(Vec::new());
        for _ in 0..random.usize(1..5) {
            let mut header = tar::Header::new_gnu();
            let (name, target) = (path(random), path(random));
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(kinds[random.usize(..kinds.len())]);
            header.set_mode(random.u32(..0o10000));
            header.set_size(3);
            header.set_cksum();
            builder.append(&header, &b"abc"[..]).unwrap();
        }
        builder.into_inner().unwrap()
    }

    fn random_zip(random: &mut Rng) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default();
        for _ in 0..random.usize(1..5) {
            // The writer refuses a name that it has already.
            if random.bool() {
                let _ = writer.add_symlink(path(random), path(random), options);
            } else if writer.start_file(path(random), options).is_ok() {
                writer.write_all(&[7; 300]).unwrap();
            }
        }
        writer.finish().unwrap().into_inner()
    }

    fn random_archive(random: &mut Rng) -> Vec<u8> {
        match random.u8(..4) {
            0 => random_zip(random),
            1 => zstd::encode_all(&random_tar(random)[..], 1).unwrap(),
            2 => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(&random_tar(random)).unwrap();
                encoder.finish().unwrap()
            }
            _ => random_tar(random),
        }
    }

    #[test]
    fn no_archive_escapes_whole_or_damaged() {
        const SEEDS: u64 = 600;
        let mut unpacked = 0;
        for seed in 0..SEEDS {
            let mut random = Rng::with_seed(seed);
            let mut bytes = random_archive(&mut random);
            unpacked += u64::from(super::archive(&bytes));
            for _ in 0..3 {
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
            }
            super::archive(&bytes);
        }
        assert!((SEEDS / 20..SEEDS / 2).contains(&unpacked), "{unpacked} were unpacked");
    }
}
