//! The tar stream, as blocks that can be read in any order. Nothing of the host is in it:
//! no owner, no umask and no time. It has no hard links, which Erlang's `erl_tar` drops.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tar::{EntryType, Header};

use crate::base::error::{IoContext, Result};
use crate::base::logical;
use crate::content::{Content, Item, Items, changed_midway};
use crate::format::METADATA_FILE;

const RECORD: u64 = 512;

enum Part {
    Bytes(Vec<u8>),
    Slice(Content),
    File { path: PathBuf, digest: blake3::Hash },
}

#[derive(Default)]
pub(super) struct Block {
    parts: Vec<Part>,
    length: u64,
}

impl Block {
    pub(super) fn len(&self) -> u64 {
        self.length
    }

    pub(super) fn read_into(&self, buffer: &mut Vec<u8>) -> Result<()> {
        if let [Part::Slice(content)] = &self.parts[..] {
            return content.read_into(0..self.length, buffer);
        }
        buffer.clear();
        for part in &self.parts {
            match part {
                Part::Bytes(bytes) => buffer.extend(bytes),
                Part::Slice(content) => buffer.extend(content.read(0..content.len())?),
                Part::File { path, digest } => {
                    let bytes = std::fs::read(path).context("read", path)?;
                    if blake3::hash(&bytes) != *digest {
                        return Err(changed_midway(path));
                    }
                    buffer.extend(bytes);
                }
            }
        }
        Ok(())
    }
}

struct Stream {
    blocks: Vec<Block>,
    open: Block,
    block_size: u64,
}

impl Stream {
    fn push(&mut self, part: Part, length: u64) {
        self.open.parts.push(part);
        self.open.length += length;
        if self.open.length >= self.block_size {
            self.cut();
        }
    }

    fn push_bytes(&mut self, bytes: Vec<u8>) {
        let length = bytes.len() as u64;
        self.push(Part::Bytes(bytes), length);
    }

    fn cut(&mut self) {
        let block = std::mem::take(&mut self.open);
        self.blocks.extend((block.length > 0).then_some(block));
    }

    fn add(&mut self, path: &str, item: &Item, time: u64) -> Result<()> {
        let (kind, mode, size, time) = match item {
            Item::Copy { size, extra_seconds, .. } => (EntryType::Regular, 0o644, *size, time + extra_seconds),
            Item::Text(text) => (EntryType::Regular, 0o644, text.len() as u64, time),
            Item::Binary { content, executable } => {
                (EntryType::Regular, if *executable { 0o755 } else { 0o644 }, content.len(), time)
            }
            Item::Symlink(_) => (EntryType::Symlink, 0o777, 0, time),
            Item::Folder => (EntryType::Directory, 0o755, 0, time),
        };
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_mtime(time);
        header.set_uid(0);
        header.set_gid(0);
        // The builder writes the header and any long name. The data is ours to add.
        let mut builder = tar::Builder::new(Vec::new());
        match item {
            Item::Symlink(target) => builder.append_link(&mut header, path, target),
            Item::Folder => builder.append_data(&mut header, format!("{path}/"), std::io::empty()),
            _ => builder.append_data(&mut header, path, std::io::empty()),
        }
        .context("archive", path)?;
        self.push_bytes(std::mem::take(builder.get_mut()));
        match item {
            Item::Copy { path, digest, .. } => self.push(Part::File { path: path.clone(), digest: *digest }, size),
            Item::Text(text) => self.push_bytes(text.clone().into_bytes()),
            // A library's blocks start with it, so that they stay the same, and cached, whatever changes before it.
            Item::Binary { content, .. } => {
                self.cut();
                for start in (0..size).step_by(self.block_size as usize) {
                    let slice = content.slice(start..start + self.block_size);
                    let length = slice.len();
                    self.push(Part::Slice(slice), length);
                }
                self.cut();
            }
            Item::Symlink(_) | Item::Folder => {}
        }
        self.push_bytes(vec![0; (size.next_multiple_of(RECORD) - size) as usize]);
        Ok(())
    }
}

pub(super) fn blocks(top: &str, items: &Items, time: u64, block_size: u64) -> Result<Vec<Block>> {
    let mut stream = Stream { blocks: Vec::new(), open: Block::default(), block_size };
    stream.add(top, &Item::Folder, time)?;
    // First, so that a reader need not pass the libraries to learn what they are.
    if let Some(metadata) = items.get(METADATA_FILE) {
        stream.add(&logical::concat(top, METADATA_FILE), metadata, time)?;
        stream.cut();
    }
    let mut written = BTreeSet::from([METADATA_FILE]);
    for (path, item) in items {
        let folders: Vec<&str> = logical::ancestors(path).collect();
        for (path, item) in
            folders.into_iter().rev().map(|folder| (folder, &Item::Folder)).chain([(path.as_str(), item)])
        {
            if written.insert(path) {
                stream.add(&logical::concat(top, path), item, time)?;
            }
        }
    }
    stream.push_bytes(vec![0; 2 * RECORD as usize]);
    stream.cut();
    Ok(stream.blocks)
}
