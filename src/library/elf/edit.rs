//! Sets SONAME, RUNPATH and the names of needed libraries: in place where they fit, else through `grow`.

use std::collections::BTreeMap;
use std::ops::Range;

use goblin::elf64::dynamic::*;

use super::grow::grow;
use super::{DYN_SIZE, Elf, VersionNeed};
use crate::content::Content;
use crate::library::Edit;
use crate::library::bytes::{Fault, Parsed, Strings, encode};

/// The other tags whose value is a string: `DT_CONFIG`, `DT_DEPAUDIT`, `DT_AUDIT`, `DT_AUXILIARY` and `DT_FILTER`.
const OTHER_STRING_TAGS: [u64; 5] = [DT_CONFIG, DT_DEPAUDIT, DT_AUDIT, 0x7fff_fffd, 0x7fff_ffff];

fn holds_string(tag: &Dyn) -> bool {
    [DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH].contains(&tag.d_tag) || OTHER_STRING_TAGS.contains(&tag.d_tag)
}

pub(in crate::library) fn edit(content: &Content, edit: &Edit) -> Parsed<Content> {
    let elf = Elf::parse(content)?;
    let mut strings = Strings::new(&elf.strings);
    let runpath = edit.runpath.join(":");

    // Each tag, with its new text if it gets one.
    let mut tags: Vec<(Dyn, Option<&str>)> = Vec::new();
    let mut dropped: Vec<u64> = Vec::new();
    let mut missing = BTreeMap::from([(DT_SONAME, edit.soname.as_str()), (DT_RUNPATH, &runpath)]);
    missing.retain(|_, text| !text.is_empty());
    for tag in &elf.tags {
        let kind = if tag.d_tag == DT_RPATH { DT_RUNPATH } else { tag.d_tag };
        let old = if holds_string(tag) { strings.get(tag.d_val)? } else { "".into() };
        let new = match kind {
            DT_NEEDED => edit.renames.get(&*old).map(String::as_str),
            DT_SONAME | DT_RUNPATH if !missing.contains_key(&kind) => {
                dropped.push(tag.d_val);
                continue;
            }
            _ => missing.remove(&kind),
        };
        let new = new.filter(|new| *new != old);
        dropped.extend(new.map(|_| tag.d_val));
        tags.push((Dyn { d_tag: kind, ..*tag }, new));
    }
    tags.extend(missing.into_iter().map(|(d_tag, text)| (Dyn { d_tag, d_val: 0 }, Some(text))));

    // The loader matches the names in `.gnu.version_r` against the needed ones, so they change together.
    let mut needs: Vec<(VersionNeed, Option<&str>)> = Vec::new();
    for need in elf.version_needs()? {
        let new = edit.renames.get(&*strings.get(need.file.into())?).map(String::as_str);
        needs.push((need, new));
    }

    let mut used: Vec<u64> = elf
        .symbols()?
        .iter()
        .map(|symbol| symbol.st_name)
        .chain(elf.defined_versions()?.into_iter().flat_map(|(_, names)| names))
        .map(u64::from)
        .collect();
    used.extend(tags.iter().filter(|(tag, new)| holds_string(tag) && new.is_none()).map(|(tag, _)| tag.d_val));
    for (need, new) in &needs {
        used.extend(
            need.versions.iter().map(|version| version.name).chain(new.is_none().then_some(need.file)).map(u64::from),
        );
    }
    let mut table = StringTable::new(&elf.strings, &dropped, used)?;

    let mut output = content.clone();
    for (need, new) in &needs {
        if let Some(new) = new {
            output.patch(need.file_field, table.place(new)?.to_le_bytes().to_vec());
        }
    }
    let mut new_tags = Vec::new();
    for (tag, new) in tags {
        new_tags.push(Dyn { d_val: new.map_or(Ok(tag.d_val), |new| table.place(new).map(u64::from))?, ..tag });
    }
    new_tags.push(Dyn::default());

    let strings_fit = table.content.len() == elf.strings.len();
    if strings_fit {
        output.patch(elf.strings_at, table.content.clone());
    }
    if !strings_fit || new_tags.len() as u64 * DYN_SIZE > elf.dynamic.p_filesz {
        return grow(&elf, output, new_tags, (!strings_fit).then_some(table.content));
    }
    write_tags_in_place(&elf, &mut output, &new_tags);
    Ok(output)
}

pub(super) fn write_tags_in_place(elf: &Elf<'_>, output: &mut Content, tags: &[Dyn]) {
    output.erase(super::segment_extent(&elf.dynamic));
    output.patch(elf.dynamic.p_offset, encode(tags));
}

/// `.dynstr`, with the bytes that nothing uses any longer zeroed and free for new strings.
struct StringTable<'a> {
    content: Content,
    free: Vec<Range<u64>>,
    placed: BTreeMap<&'a str, u32>,
}

impl<'a> StringTable<'a> {
    /// Linkers merge suffixes: a RUNPATH that ends in `/lib` can hold the name of a symbol `lib`, and
    /// can itself be the end of a longer string. So a dropped string is free only up to the first use.
    fn new(old: &Content, dropped: &[u64], mut used: Vec<u64>) -> Parsed<Self> {
        let mut table = Self { content: old.clone(), free: Vec::new(), placed: BTreeMap::new() };
        let mut strings = Strings::new(old);
        let mut dropped = dropped.to_vec();
        dropped.sort_unstable();
        used.push(0);
        used.sort_unstable();
        for start in dropped {
            let after = used.partition_point(|offset| *offset <= start);
            let before = used[after - 1];
            let lies_in_used = before + strings.bytes(before)?.len() as u64 >= start;
            if !lies_in_used && table.free.last().is_none_or(|previous| previous.end <= start) {
                let end = start + strings.bytes(start)?.len() as u64 + 1;
                table.free.push(start..used.get(after).map_or(end, |next| end.min(*next)));
            }
        }
        table.free.iter().for_each(|range| table.content.erase(range.clone()));
        Ok(table)
    }

    fn place(&mut self, text: &'a str) -> Parsed<u32> {
        if let Some(offset) = self.placed.get(text) {
            return Ok(*offset);
        }
        let bytes = [text.as_bytes(), &[0]].concat();
        let length = bytes.len() as u64;
        let offset = match self
            .free
            .iter_mut()
            .filter(|room| room.end - room.start >= length)
            .min_by_key(|room| room.end - room.start)
        {
            Some(room) => {
                self.content.patch(room.start, bytes);
                room.start += length;
                room.start - length
            }
            None => self.content.append(bytes, 1),
        };
        let offset = u32::try_from(offset).map_err(|_| Fault::Damaged("string table"))?;
        self.placed.insert(text, offset);
        Ok(offset)
    }
}
