//! Archives that would write outside their folder, or without end.

use tar::EntryType::{self, Char, Fifo, Link, Regular, Symlink};

use crate::elixir::client::{Client, in_both_clients};
use crate::fetch::{FETCH, assert_nothing_cached};
use crate::support::Project;

in_both_clients! {
    fetch_and_verify_refuse_them,
    the_index_limits_bytes_and_entries,
    a_zip_has_the_same_guards,
    a_zip_of_another_tool_keeps_its_links_modes_and_times,
    a_zip64_with_a_comment_is_read,
    a_zip_from_windows_has_its_names_in_code_page_437,
    a_zip_with_a_name_twice_or_with_shared_data_is_refused,
}

/// Its kind, its path and its link's target.
pub type Entry<'a> = (EntryType, &'a str, &'a str);

/// The tar crate refuses to write such paths, so they go into the header as bytes.
pub fn archive(entries: &[Entry<'_>]) -> Vec<u8> {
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

fn fetch_and_verify_refuse_them(client: Client) {
    let project = client.of(Project::empty());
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
        (&[(Symlink, "sdk/a", "b"), (Regular, "sdk/./a", "")], "is there twice"),
    ];
    for (entries, message) in cases {
        project.write("bad.tar.gz", archive(entries));
        for command in ["verify bad.tar.gz", "fetch --url bad.tar.gz --sha256 $(sha256sum bad.tar.gz | cut -c-64)"] {
            project.fails(&format!("sdkpack {command}"), 1).says(&["unsafe-archive", message]);
        }
        assert_nothing_cached(&project);
        assert_eq!(project.listing("."), "bad.tar.gz");
    }
}

fn the_index_limits_bytes_and_entries(client: Client) {
    let project = client.released();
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

/// A zip of files of 2000 bytes and of links. The zip crate writes any path that it is given.
fn zip_archive(entries: &[Entry<'_>]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let time = zip::DateTime::from_date_and_time(2024, 3, 1, 12, 30, 10).unwrap();
    let options = zip::write::SimpleFileOptions::default().last_modified_time(time);
    for (kind, path, target) in entries {
        if *kind == Symlink {
            writer.add_symlink(path, target, options).unwrap();
        } else {
            writer.start_file(path, options.unix_permissions(0o755)).unwrap();
            std::io::Write::write_all(&mut writer, &[7; 2000]).unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}

const FETCH_ZIP: &str = "sdkpack fetch --url a.zip --sha256 $(sha256sum a.zip | cut -c-64)";

#[test]
fn the_caller_limits_the_bytes_of_an_archive_without_an_index() {
    let project = Project::empty();
    let entries = [(Regular, "sdk/a", ""), (Regular, "sdk/b", "")];
    let fetch = format!("{FETCH_ZIP} --max-unpacked 3kB");
    project.write("a.zip", zip_archive(&entries)).fails(&fetch, 1).shows_finding("unsafe-archive");
    project.write("a.zip", archive(&entries));
    for command in [&fetch, "sdkpack verify a.zip --max-unpacked 3kB"] {
        project.fails(command, 1).says(&["past the limit of 3000 bytes"]);
    }
    assert_nothing_cached(&project);
}

fn a_zip_has_the_same_guards(client: Client) {
    let project = client.of(Project::empty());
    let outside = project.path("escaped");
    let cases: [(&[Entry<'_>], &str); 6] = [
        (&[(Regular, "sdk/../../../../project/escaped", "")], "leaves the folder"),
        (&[(Regular, r"sdk\..\..\..\..\project\escaped", "")], "leaves the folder"),
        (&[(Regular, outside.to_str().unwrap(), "")], "leaves the folder"),
        (&[(Symlink, "sdk/out", "../../..")], "a link that leaves"),
        (&[(Symlink, "sdk/top", ".."), (Regular, "sdk/top/a", "")], "goes through a link"),
        (&[(Symlink, "sdk/a", "b"), (Regular, "sdk/./a", "")], "is there twice"),
    ];
    for (entries, message) in cases {
        project.write("a.zip", zip_archive(entries)).fails(FETCH_ZIP, 1).says(&["unsafe-archive", message]);
        assert_nothing_cached(&project);
        assert_eq!(project.listing("."), "a.zip");
    }

    // It claims 10 bytes in both of its headers, and holds 2000.
    let mut lying = zip_archive(&[(Regular, "sdk/a", "")]);
    for at in memchr::memmem::find_iter(&lying.clone(), &2000u32.to_le_bytes()) {
        lying[at..at + 4].copy_from_slice(&10u32.to_le_bytes());
    }
    project.write("a.zip", lying).fails(FETCH_ZIP, 1).says(&["bad-archive"]);
    assert_nothing_cached(&project);
}

fn a_zip_of_another_tool_keeps_its_links_modes_and_times(client: Client) {
    let project = client.of(Project::empty());
    project.write("a.zip", zip_archive(&[(Regular, "sdk/lib/tool", ""), (Symlink, "sdk/lib/alias", "tool")]));
    let fetched = project.json(FETCH_ZIP);
    let sdk = fetched["path"].as_str().unwrap();
    project.ok(&format!("test -x {sdk}/lib/tool && test $(readlink {sdk}/lib/alias) = tool"));
    assert_eq!(project.out(&format!("date -u -r {sdk}/lib/tool +%FT%T")), "2024-03-01T12:30:10");
    assert_eq!(fetched["link_flags"], serde_json::json!([format!("-L{sdk}/lib")]));
}

fn a_zip64_with_a_comment_is_read(client: Client) {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    writer.set_raw_zip64_extensible_data_sector(Box::default());
    writer.set_comment("made elsewhere").unwrap();
    writer.start_file("sdk/a.h", zip::write::SimpleFileOptions::default().large_file(true)).unwrap();
    std::io::Write::write_all(&mut writer, b"int a;").unwrap();
    let bytes = writer.finish().unwrap().into_inner();
    assert!(memchr::memmem::find(&bytes, b"PK\x06\x07").is_some(), "the writer made no Zip64 record");

    let project = client.of(Project::empty());
    let sdk = project.write("a.zip", bytes).out(FETCH_ZIP);
    assert_eq!(project.read(&format!("{sdk}/a.h")), "int a;");
}

/// Swaps a part of the names for bytes that the zip crate would not write.
fn with_name_replaced(mut zip: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    for at in memchr::memmem::find_iter(&zip.clone(), old) {
        zip[at..at + new.len()].copy_from_slice(new);
    }
    zip
}

fn a_zip_from_windows_has_its_names_in_code_page_437(client: Client) {
    let project = client.of(Project::empty());
    let zip = with_name_replaced(zip_archive(&[(Regular, r"sdk\cafe.h", "")]), b"cafe", b"caf\x82");
    let sdk = project.write("a.zip", zip).out(FETCH_ZIP);
    assert_eq!(project.listing(&sdk), "café.h");
}

fn a_zip_with_a_name_twice_or_with_shared_data_is_refused(client: Client) {
    let project = client.of(Project::empty());
    let two = zip_archive(&[(Symlink, "sdk/one", "a"), (Symlink, "sdk/two", "b")]);
    project.write("a.zip", with_name_replaced(two, b"two", b"one")).fails(FETCH_ZIP, 1).says(&["one name"]);

    let mut writer = zip::ZipWriter::new_append(std::io::Cursor::new(zip_archive(&[(Regular, "a", "")]))).unwrap();
    writer.shallow_copy_file("a", "b").unwrap();
    project.write("a.zip", writer.finish().unwrap().into_inner()).fails(FETCH_ZIP, 1).says(&["overlap"]);
}
