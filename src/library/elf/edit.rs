//! Sets the SONAME, the run path and the names of needed libraries: in place where they fit, else through `grow`.
//!
//! Each of these is a tag that holds an offset into `.dynstr`. So the edit decides which tags get a new text, frees the
//! strings that nothing uses any longer, and then finds room for the new ones.

use std::collections::BTreeMap;
use std::ops::Range;

use goblin::elf64::dynamic::*;

use super::file::{ElfFile, TAG_SIZE, segment_extent};
use super::grow::grow;
use super::symbols;
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, Strings, encode};
use crate::library::repair::LibraryNames;

const DT_AUXILIARY: u64 = 0x7fff_fffd;
const DT_FILTER: u64 = 0x7fff_ffff;
pub(super) const STRING_TAGS: [u64; 9] =
    [DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH, DT_CONFIG, DT_DEPAUDIT, DT_AUDIT, DT_AUXILIARY, DT_FILTER];

struct TagPlan<'a> {
    /// Each with the text that it gets, if that changes.
    tags: Vec<(Dyn, Option<&'a str>)>,
    /// The offsets of the strings that these tags no longer use.
    released: Vec<u64>,
}

/// The run path goes into a tag of the kind `runpath_tag`, whichever kind held it before.
pub(super) fn edit(elf: &ElfFile<'_>, names: &LibraryNames, runpath_tag: u64) -> Parsed<Content> {
    let runpath = names.runpath.join(":");
    let TagPlan { tags, released } = plan_tags(elf, names, runpath_tag, &runpath)?;
    // The loader matches the names in `.gnu.version_r` against the needed ones, so they change together.
    let versions = elf.versions()?;
    let (renamed, kept): (Vec<_>, Vec<_>) =
        versions.needed.iter().partition(|need| names.renames.contains_key(&need.library));

    let mut in_use = versions.name_offsets;
    in_use.extend(kept.iter().map(|need| need.library_offset));
    let kept_tags = tags.iter().filter(|(tag, new_text)| new_text.is_none() && STRING_TAGS.contains(&tag.d_tag));
    in_use.extend(kept_tags.map(|(tag, _)| tag.d_val));
    symbols::each_dynamic(elf, |symbol| in_use.push(symbol.st_name.into()))?;
    let mut table = StringTable::new(&elf.strings, released, in_use)?;

    let mut output = elf.content.clone();
    for need in renamed {
        output.patch(need.library_field, encode(&[table.place(&names.renames[&need.library])?]));
    }
    let mut new_tags = Vec::new();
    for (tag, new_text) in tags {
        new_tags.push(match new_text {
            Some(text) => Dyn { d_val: table.place(text)?.into(), ..tag },
            None => tag,
        });
    }
    new_tags.push(Dyn { d_tag: DT_NULL, d_val: 0 });

    if table.content.len() > elf.strings.len() {
        return grow(elf, output, new_tags, Some(table.content));
    }
    output.patch(elf.strings_offset, table.content);
    if !tags_fit(elf, &new_tags) {
        return grow(elf, output, new_tags, None);
    }
    write_tags_in_place(elf, &mut output, &new_tags);
    Ok(output)
}

fn plan_tags<'a>(
    elf: &ElfFile<'_>,
    names: &'a LibraryNames,
    runpath_tag: u64,
    runpath: &'a str,
) -> Parsed<TagPlan<'a>> {
    let mut strings = Strings::new(&elf.strings);
    let mut plan = TagPlan { tags: Vec::new(), released: Vec::new() };
    // The first tag of each of these kinds takes the text, and any further one is dropped.
    let mut unplaced = BTreeMap::from([(DT_SONAME, names.soname.as_str()), (runpath_tag, runpath)]);
    unplaced.retain(|_, text| !text.is_empty());
    for tag in &elf.tags {
        let kind = if [DT_RPATH, DT_RUNPATH].contains(&tag.d_tag) { runpath_tag } else { tag.d_tag };
        if ![DT_NEEDED, DT_SONAME, runpath_tag].contains(&kind) {
            plan.tags.push((*tag, None));
            continue;
        }
        let is_repeat = kind != DT_NEEDED && !unplaced.contains_key(&kind);
        if is_repeat {
            plan.released.push(tag.d_val);
            continue;
        }
        let old_text = strings.get(tag.d_val)?;
        let wanted = match kind {
            DT_NEEDED => names.renames.get(&*old_text).map(String::as_str),
            _ => unplaced.remove(&kind),
        };
        let new_text = wanted.filter(|wanted| *wanted != old_text);
        if new_text.is_some() {
            plan.released.push(tag.d_val);
        }
        plan.tags.push((Dyn { d_tag: kind, ..*tag }, new_text));
    }
    for (kind, text) in unplaced {
        plan.tags.push((Dyn { d_tag: kind, d_val: 0 }, Some(text)));
    }
    Ok(plan)
}

pub(super) fn tags_fit(elf: &ElfFile<'_>, tags: &[Dyn]) -> bool {
    tags.len() as u64 * TAG_SIZE <= elf.dynamic.p_filesz
}

pub(super) fn write_tags_in_place(elf: &ElfFile<'_>, output: &mut Content, tags: &[Dyn]) {
    output.erase(segment_extent(&elf.dynamic));
    output.patch(elf.dynamic.p_offset, encode(tags));
}

/// `.dynstr`, with the bytes that nothing uses any longer zeroed and free for new strings.
struct StringTable<'a> {
    content: Content,
    free: Vec<Range<u64>>,
    placed: BTreeMap<&'a str, u32>,
}

impl<'a> StringTable<'a> {
    /// Linkers merge suffixes: a run path that ends in `/lib` can hold the name of a symbol `lib`, and
    /// can itself be the end of a longer string. So a released string is free only up to the first use.
    fn new(old: &Content, mut released: Vec<u64>, mut used: Vec<u64>) -> Parsed<Self> {
        released.sort_unstable();
        used.push(0);
        used.sort_unstable();
        let mut strings = Strings::new(old);
        let mut free: Vec<Range<u64>> = Vec::new();
        for start in released {
            let (earlier, later) = used.split_at(used.partition_point(|offset| *offset <= start));
            let previous_use = earlier[earlier.len() - 1];
            let ends_a_used_string = previous_use + strings.bytes(previous_use)?.len() as u64 >= start;
            let is_free_already = free.last().is_some_and(|previous| start < previous.end);
            if !ends_a_used_string && !is_free_already {
                let end = start + strings.bytes(start)?.len() as u64 + 1;
                free.push(start..later.first().map_or(end, |next_use| end.min(*next_use)));
            }
        }
        let mut content = old.clone();
        for range in &free {
            content.erase(range.clone());
        }
        Ok(Self { content, free, placed: BTreeMap::new() })
    }

    /// Puts `text` into the smallest gap that holds it, or else at the end, and gives its offset.
    fn place(&mut self, text: &'a str) -> Parsed<u32> {
        if let Some(offset) = self.placed.get(text) {
            return Ok(*offset);
        }
        let bytes = [text.as_bytes(), &[0]].concat();
        let length = bytes.len() as u64;
        let gaps = self.free.iter_mut().filter(|gap| gap.end - gap.start >= length);
        let offset = match gaps.min_by_key(|gap| gap.end - gap.start) {
            Some(gap) => {
                let offset = gap.start;
                self.content.patch(offset, bytes);
                gap.start += length;
                offset
            }
            None => self.content.append(bytes, 1),
        };
        let offset = u32::try_from(offset).map_err(|_| Fault::Damaged("string table"))?;
        self.placed.insert(text, offset);
        Ok(offset)
    }
}
