//! The tar stream, cut into blocks. It has no hard links, which Erlang's `erl_tar` drops.

use tar::{EntryType, Header};

use super::block::{Block, BlockPart};
use super::entries::ArchiveEntry;
use crate::base::error::{IoContext, Result};
use crate::content::Item;

/// Tar pads each header and each file to a multiple of this.
const RECORD: u64 = 512;

pub(super) fn blocks(entries: &[ArchiveEntry<'_>], block_size: u64) -> Result<Vec<Block>> {
    let mut stream = Stream { finished: Vec::new(), current: Block::default(), block_size };
    for entry in entries {
        stream.add(entry)?;
    }
    let end_marker = zeros(2 * RECORD);
    stream.push(end_marker);
    stream.end_block();
    Ok(stream.finished)
}

struct Stream {
    finished: Vec<Block>,
    current: Block,
    block_size: u64,
}

impl Stream {
    fn add(&mut self, entry: &ArchiveEntry<'_>) -> Result<()> {
        self.push(BlockPart::Bytes(header(entry)?));

        // A library has blocks of its own, so that they stay the same, and cached, whatever changes around it.
        let has_own_blocks = matches!(entry.item, Item::Binary { .. });
        if has_own_blocks {
            self.end_block();
        }
        for part in BlockPart::all_of(entry.item, self.block_size) {
            self.push(part);
        }
        if has_own_blocks {
            self.end_block();
        }

        let padding = entry.size().next_multiple_of(RECORD) - entry.size();
        self.push(zeros(padding));
        // The metadata changes with every other file, and should not take the first headers' block with it.
        if entry.is_metadata {
            self.end_block();
        }
        Ok(())
    }

    fn push(&mut self, part: BlockPart) {
        self.current.push(part);
        if self.current.len() >= self.block_size {
            self.end_block();
        }
    }

    fn end_block(&mut self) {
        let block = std::mem::take(&mut self.current);
        if block.len() > 0 {
            self.finished.push(block);
        }
    }
}

fn zeros(length: u64) -> BlockPart {
    BlockPart::Bytes(vec![0; length as usize])
}

/// All that stands before an entry's contents: its header, and the extra records that a long name takes.
fn header(entry: &ArchiveEntry<'_>) -> Result<Vec<u8>> {
    let mut header = Header::new_gnu();
    header.set_entry_type(match entry.item {
        Item::Copy { .. } | Item::Text(_) | Item::Binary { .. } => EntryType::Regular,
        Item::Symlink(_) => EntryType::Symlink,
        Item::Folder => EntryType::Directory,
    });
    header.set_mode(entry.permissions());
    header.set_size(entry.size());
    header.set_mtime(entry.time + entry.extra_seconds());
    header.set_uid(0);
    header.set_gid(0);

    let mut builder = tar::Builder::new(Vec::new());
    let appended = match entry.item {
        Item::Symlink(target) => builder.append_link(&mut header, &entry.path, target),
        _ => builder.append_data(&mut header, &entry.path, std::io::empty()),
    };
    appended.context("archive", &entry.path)?;
    // `into_inner` would add the end marker.
    Ok(std::mem::take(builder.get_mut()))
}
