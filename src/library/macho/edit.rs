//! Rewrites a Mach-O file's load commands inside its header padding, and signs it again.

use goblin::mach::load_command::*;

use super::{Command, FAT_MAGIC, FAT_MAGIC_64, HEADER_SIZE, LOADS_DYLIB, Slice, sign, slices};
use crate::base::logical::file_name;
use crate::content::Content;
use crate::library::Edit;
use crate::library::bytes::{Fault, Parsed, decode, encode, until_nul};

pub(in crate::library) fn edit(content: &Content, edit: &Edit) -> Parsed<Content> {
    let slices = slices(content)?;
    let edited: Vec<Content> = slices.iter().map(|slice| edit_slice(slice, edit)).collect::<Parsed<_>>()?;
    if let ([Slice { fat_alignment: None, .. }], [only]) = (&slices[..], &edited[..]) {
        return Ok(only.clone());
    }
    let wide = edited.iter().map(|slice| slice.len() + (1 << 16)).sum::<u64>() > u32::MAX.into();
    let mut table = [if wide { FAT_MAGIC_64 } else { FAT_MAGIC }, slices.len() as u32].map(u32::to_be_bytes).concat();
    let mut output = Content::zeros(8 + 32 * slices.len() as u64);
    for (slice, content) in slices.iter().zip(edited) {
        let alignment = slice.fat_alignment.unwrap_or(14);
        let (size, offset) = (content.len(), output.append(content, 1 << alignment));
        table.extend([slice.header.cputype, slice.header.cpusubtype].map(u32::to_be_bytes).concat());
        if wide {
            table.extend([offset, size, u64::from(alignment) << 32].map(u64::to_be_bytes).concat());
        } else {
            table.extend([offset as u32, size as u32, alignment].map(u32::to_be_bytes).concat());
        }
    }
    output.patch(0, table);
    Ok(output)
}

impl Command {
    /// A command of `fields`, which start after `cmd` and `cmdsize`, padded to eight bytes.
    fn new(kind: u32, fields: &[u8]) -> Self {
        let size = (8 + fields.len()).next_multiple_of(8);
        let mut bytes = [&kind.to_le_bytes(), &(size as u32).to_le_bytes(), fields].concat();
        bytes.resize(size, 0);
        Self { kind, bytes }
    }

    fn with_path(&self, path: &str) -> Parsed<Self> {
        let start: u32 = decode(&self.bytes, 8, "load command")?;
        let fixed = self.bytes.get(8..start as usize).ok_or(Fault::Damaged("load command"))?;
        Ok(Self::new(self.kind, &[fixed, path.as_bytes(), &[0]].concat()))
    }
}

fn edit_slice(slice: &Slice, edit: &Edit) -> Parsed<Content> {
    let segments = slice.segments()?;
    let named =
        |name: &str| segments.iter().map(|(segment, _)| *segment).find(|segment| until_nul(&segment.segname) == name);
    let (text, mut link_edit) = named("__TEXT").zip(named("__LINKEDIT")).ok_or(Fault::Damaged("set of segments"))?;
    // The signature is the last thing in __LINKEDIT, which is the last thing in the file.
    let code_end = match slice.all(&[LC_CODE_SIGNATURE]).next() {
        Some(command) => u64::from(decode::<LinkeditDataCommand>(&command.bytes, 0, "code signature")?.dataoff),
        None => link_edit.fileoff + link_edit.filesize,
    };
    let is_last = segments.iter().all(|(segment, _)| segment.fileoff <= link_edit.fileoff);
    if !is_last || !(link_edit.fileoff..=slice.content.len()).contains(&code_end) {
        return Err(Fault::Damaged("__LINKEDIT segment"));
    }
    let (identifier, code_size) = (file_name(&edit.soname), code_end.next_multiple_of(16));
    let signature_size = sign::size(identifier, code_size);
    if code_size + signature_size > u32::MAX.into() {
        return Err(Fault::CannotEdit("a signed Mach-O slice cannot reach 4 GiB".to_owned(), "split the library"));
    }
    link_edit.filesize = code_size + signature_size - link_edit.fileoff;
    link_edit.vmsize = link_edit.filesize.next_multiple_of(0x4000);

    let mut commands = Vec::new();
    for command in &slice.commands {
        commands.push(match command.kind {
            LC_RPATH | LC_CODE_SIGNATURE => continue,
            LC_ID_DYLIB => command.with_path(&edit.soname)?,
            LC_SEGMENT_64 if command.bytes.get(8..24) == Some(&link_edit.segname) => {
                Command { kind: command.kind, bytes: [&encode(&[link_edit]), &command.bytes[72..]].concat() }
            }
            kind if LOADS_DYLIB.contains(&kind) => {
                edit.renames.get(&command.path()?).map_or(Ok(command.clone()), |new| command.with_path(new))?
            }
            _ => command.clone(),
        });
    }
    commands.extend(
        edit.runpath.iter().map(|path| Command::new(LC_RPATH, &[&12u32.to_le_bytes(), path.as_bytes(), &[0]].concat())),
    );
    commands.push(Command::new(LC_CODE_SIGNATURE, &encode(&[code_size as u32, signature_size as u32])));
    let bytes: Vec<u8> = commands.iter().flat_map(|command| command.bytes.iter().copied()).collect();

    let sections = segments.iter().flat_map(|(_, sections)| sections).map(|section| u64::from(section.offset));
    let first_data = sections
        .chain(segments.iter().map(|(segment, _)| segment.fileoff))
        .filter(|offset| *offset > 0)
        .min()
        .unwrap_or(0);
    let (needed, old_end) = (HEADER_SIZE + bytes.len() as u64, HEADER_SIZE + u64::from(slice.header.sizeofcmds));
    if old_end > first_data {
        return Err(Fault::Damaged("load commands"));
    }
    if needed > first_data {
        let why = format!("its new load commands need {} more bytes of header padding", needed - first_data);
        return Err(Fault::CannotEdit(why, "link it with -Wl,-headerpad_max_install_names"));
    }
    let mut header = slice.header;
    (header.ncmds, header.sizeofcmds) = (commands.len() as u32, bytes.len() as u32);
    let mut output = slice.content.slice(0..code_end);
    output.erase(0..old_end);
    output.patch(0, [encode(&[header]), bytes].concat());
    output.append(Content::default(), 16);
    let signature = sign::ad_hoc(&output, identifier, &text)?;
    output.append(signature, 1);
    Ok(output)
}
