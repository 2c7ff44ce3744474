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
use super::versions::VersionNeed;
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, Strings, encode};
use crate::library::repair::LibraryNames;

const DT_AUXILIARY: u64 = 0x7fff_fffd;
const DT_FILTER: u64 = 0x7fff_ffff;
pub(super) const STRING_TAGS: [u64; 9] =
    [DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH, DT_CONFIG, DT_DEPAUDIT, DT_AUDIT, DT_AUXILIARY, DT_FILTER];

/// Something that holds a string's offset, with the text that it gets if that changes.
struct Planned<'a, T> {
    old: T,
    new_text: Option<&'a str>,
}

struct TagPlan<'a> {
    tags: Vec<Planned<'a, Dyn>>,
    /// The offsets of the strings that these tags no longer use.
    released: Vec<u64>,
}

/// The run path goes into a tag of the kind `runpath_tag`, whichever kind held it before.
pub(super) fn edit(elf: &ElfFile<'_>, names: &LibraryNames, runpath_tag: u64) -> Parsed<Content> {
    let runpath = names.runpath.join(":");
    let TagPlan { tags, released } = plan_tags(elf, names, runpath_tag, &runpath)?;
    let needs = plan_version_needs(elf, names)?;
    let mut table = StringTable::new(&elf.strings, released, strings_in_use(elf, &tags, &needs)?)?;

    let mut output = elf.content.clone();
    for Planned { old: need, new_text } in &needs {
        if let Some(text) = new_text {
            output.patch(need.library_field, table.place(text)?.to_le_bytes().to_vec());
        }
    }
    let mut new_tags = Vec::new();
    for Planned { old: tag, new_text } in tags {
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
            plan.tags.push(Planned { old: *tag, new_text: None });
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
        plan.tags.push(Planned { old: Dyn { d_tag: kind, ..*tag }, new_text });
    }
    for (kind, text) in unplaced {
        plan.tags.push(Planned { old: Dyn { d_tag: kind, d_val: 0 }, new_text: Some(text) });
    }
    Ok(plan)
}

/// The loader matches the names in `.gnu.version_r` against the needed ones, so they change together.
fn plan_version_needs<'a>(elf: &ElfFile<'_>, names: &'a LibraryNames) -> Parsed<Vec<Planned<'a, VersionNeed>>> {
    let mut strings = Strings::new(&elf.strings);
    let mut planned = Vec::new();
    for need in elf.version_needs()? {
        let new_text = names.renames.get(&*strings.get(need.library.into())?).map(String::as_str);
        planned.push(Planned { old: need, new_text });
    }
    Ok(planned)
}

/// The offset of every string that stays.
fn strings_in_use(
    elf: &ElfFile<'_>,
    tags: &[Planned<'_, Dyn>],
    needs: &[Planned<'_, VersionNeed>],
) -> Parsed<Vec<u64>> {
    let mut used: Vec<u64> = Vec::new();
    symbols::each_dynamic(elf, |symbol| used.push(symbol.st_name.into()))?;
    for version in elf.defined_versions()? {
        used.extend(version.names.into_iter().map(u64::from));
    }
    for Planned { old: tag, new_text } in tags {
        if new_text.is_none() && STRING_TAGS.contains(&tag.d_tag) {
            used.push(tag.d_val);
        }
    }
    for Planned { old: need, new_text } in needs {
        used.extend(need.versions.iter().map(|version| u64::from(version.name)));
        if new_text.is_none() {
            used.push(need.library.into());
        }
    }
    Ok(used)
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
