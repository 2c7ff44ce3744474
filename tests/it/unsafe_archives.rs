//! Archives that would write outside their folder, or without end.

use tar::EntryType::{self, Char, Fifo, Link, Regular, Symlink};

use crate::fetch::{FETCH, assert_nothing_cached, released};
use crate::support::Project;

/// Its kind, its path and its link's target.
type Entry<'a> = (EntryType, &'a str, &'a str);

/// The tar crate refuses to write such paths, so they go into the header as bytes.
fn archive(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (kind, path, target) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(if *kind == Regular { 2000 } else { 0 });
        header.set_cksum();
        builder.append(&header, &[0; 2000][..header.size().unwrap() as usize]).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

#[test]
fn fetch_and_verify_refuse_them() {
    let project = Project::empty();
    let outside = project.path("escaped");
    let (folder, outside) = (project.dir.to_str().unwrap(), outside.to_str().unwrap());
    let cases: [(&[Entry<'_>], &str); 10] = [
        (&[(Regular, "sdk/../../../../project/escaped", "")], "leaves the folder"),
        (&[(Regular, outside, "")], "leaves the folder"),
        (&[(Symlink, "sdk/out", folder), (Regular, "sdk/out/escaped", "")], "a link that leaves"),
        (&[(Symlink, "sdk/out", "../../..")], "a link that leaves"),
        (&[(Symlink, "sdk/top", ".."), (Symlink, "sdk/out", "top/..")], "a link that leaves"),
        (&[(Symlink, "sdk/top", ".."), (Symlink, "sdk/top/out", "..")], "goes through a link"),
        (&[(Link, "sdk/hard", outside)], "leaves the folder"),
        (&[(Char, "sdk/device", "")], "a device"),
        (&[(Fifo, "sdk/pipe", "")], "special file"),
        (&[(Regular, "sdk/a", ""), (Regular, "sdk/b", "")], "past the limit of 3000 bytes"),
    ];
    for (entries, message) in cases {
        project.write("bad.tar.gz", archive(entries));
        for command in ["verify bad.tar.gz", "fetch --url bad.tar.gz --sha256 $(sha256sum bad.tar.gz | cut -c-64)"] {
            project.fails(&format!("sdkpack {command} --max-unpacked 3kB"), 1).says(&["unsafe-archive", message]);
        }
        assert_nothing_cached(&project);
        assert_eq!(project.listing("."), "bad.tar.gz");
    }
}

#[test]
fn the_index_limits_bytes_and_entries() {
    let project = released();
    let index = project.json_file("dist/index.json");
    for (field, unit) in [("unpacked_size", "bytes"), ("entries", "entries")] {
        let mut lowered = index.clone();
        lowered["archives"].as_array_mut().unwrap().iter_mut().for_each(|entry| entry[field] = 5.into());
        project
            .write("dist/index.json", lowered.to_string())
            .fails(FETCH, 1)
            .says(&[&format!("past the limit of 5 {unit}")]);
        assert_nothing_cached(&project);
    }
}
