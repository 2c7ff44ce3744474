//! One deflate stream from blocks that were compressed apart, for gzip and for zip.
//!
//! The easy way, a gzip member for each block, is closed to us: `erl_tar` fails on several members. libdeflate is the
//! fastest compressor, but it cannot flush, so each of its streams ends in a deflate block that is marked final.
//! We inflate the stream once to find that mark, which also proves the stream, and then clear it.

use std::io;
use std::ops::Range;

use libdeflater::{CompressionLvl, Compressor};
use libz_rs_sys::{Z_BLOCK, Z_OK, inflate, inflateEnd, inflateInit2_, z_stream, zlibVersion};

pub(super) const LEVEL: i32 = 5;
/// A gzip header: deflate, with no name, no time and an unknown system.
pub(super) const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];
/// An empty final block, which ends a stream that was left open.
const END_OF_STREAM: [u8; 2] = [3, 0];

/// One thread's compressor and memory.
#[derive(Default)]
pub(super) struct Deflater {
    compressor: Option<Compressor>,
    deflated: Vec<u8>,
    inflated: Vec<u8>,
}

impl Deflater {
    /// Gives a deflate stream that is left open, followed by the CRC of `plain`. [`RunningChecksum::add`] parts them.
    pub(super) fn deflate(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let level = CompressionLvl::new(LEVEL).unwrap_or_default();
        let compressor = self.compressor.get_or_insert_with(|| Compressor::new(level));
        self.deflated.resize(compressor.deflate_compress_bound(plain.len()), 0);
        let length = compressor.deflate_compress(plain, &mut self.deflated).map_err(io::Error::other)?;
        let stream = &self.deflated[..length];

        // With a byte to spare, zlib never stops for want of room.
        self.inflated.resize(plain.len() + 1, 0);
        let final_block = match find_final_block(stream, &mut self.inflated) {
            Some(found) if self.inflated[..found.inflated_length] == *plain => found,
            _ => return Err(io::Error::other("a block does not inflate to its input")),
        };

        let mut bytes = left_open(stream, final_block.bits);
        bytes.extend(crc32fast::hash(plain).to_le_bytes());
        Ok(bytes)
    }
}

/// `stream` with no block marked final, and filled up to a whole byte, so that another stream can follow it.
fn left_open(stream: &[u8], final_block_bits: Range<usize>) -> Vec<u8> {
    const BLOCK_HEADER_BITS: usize = 3;
    const ZERO_LENGTH: [u8; 4] = [0, 0, 0xff, 0xff];
    let Range { start, end } = final_block_bits;
    let mut bytes = Vec::with_capacity(stream.len() + 16);
    bytes.extend(&stream[..end.div_ceil(8)]);

    // A block's first bit says whether it is final.
    bytes[start / 8] &= !(1 << (start % 8));

    // Only a stored block ends on a whole byte, so add an empty one: a header of zeros, padding, and its length.
    let used_bits = end % 8;
    if used_bits != 0 {
        bytes[end / 8] &= (1 << used_bits) - 1;
    }
    bytes.resize((end + BLOCK_HEADER_BITS).div_ceil(8), 0);
    bytes.extend(ZERO_LENGTH);
    bytes
}

struct FinalBlock {
    /// Where it lies in the stream.
    bits: Range<usize>,
    /// Of the whole stream.
    inflated_length: usize,
}

/// Inflates `deflated` into `output`, one block at a time. Only zlib's C interface tells the bit at which a block ends.
#[allow(unsafe_code)]
fn find_final_block(deflated: &[u8], output: &mut [u8]) -> Option<FinalBlock> {
    /// The window's size in bits. The sign says that the stream has no header.
    const RAW_DEFLATE: i32 = -15;
    // The parts of `data_type`.
    const AT_BLOCK_END: i32 = 128;
    const IN_FINAL_BLOCK: i32 = 64;
    const UNUSED_BITS: i32 = 63;

    let mut stream = z_stream {
        next_in: deflated.as_ptr(),
        avail_in: deflated.len().try_into().ok()?,
        next_out: output.as_mut_ptr(),
        avail_out: output.len().try_into().ok()?,
        ..z_stream::default()
    };
    // SAFETY: the stream has the default allocator, and its pointers and lengths are those of two live slices.
    let status = unsafe { inflateInit2_(&mut stream, RAW_DEFLATE, zlibVersion(), size_of::<z_stream>() as i32) };
    if status != Z_OK {
        return None;
    }
    let mut block_start = 0;
    let found = loop {
        // SAFETY: the stream was initialised above and has not moved, and only zlib advances its pointers.
        let status = unsafe { inflate(&mut stream, Z_BLOCK) };
        if status != Z_OK || stream.data_type & AT_BLOCK_END == 0 {
            break None;
        }
        let block_end = stream.total_in as usize * 8 - (stream.data_type & UNUSED_BITS) as usize;
        if stream.data_type & IN_FINAL_BLOCK != 0 {
            break Some(FinalBlock { bits: block_start..block_end, inflated_length: stream.total_out as usize });
        }
        block_start = block_end;
    };
    // SAFETY: as above, and the stream is not used again.
    unsafe { inflateEnd(&mut stream) };
    found
}

/// The checksum and length of all blocks so far.
#[derive(Default)]
pub(super) struct RunningChecksum {
    crc: crc32fast::Hasher,
    length: u64,
}

impl RunningChecksum {
    /// Takes what [`Deflater::deflate`] made of `plain_length` bytes, and gives the part to write.
    pub(super) fn add<'a>(&mut self, deflated: &'a [u8], plain_length: u64) -> &'a [u8] {
        let (stream, crc) = deflated.split_last_chunk().expect("a deflated block ends in its CRC");
        self.crc.combine(&crc32fast::Hasher::new_with_initial_len(u32::from_le_bytes(*crc), plain_length));
        self.length += plain_length;
        stream
    }

    pub(super) fn crc(self) -> u32 {
        self.crc.finalize()
    }

    /// What ends a gzip file: the end of the stream, the checksum, and the length modulo 4 GiB.
    pub(super) fn trailer(self) -> Vec<u8> {
        let length = self.length as u32;
        [&END_OF_STREAM[..], &self.crc().to_le_bytes(), &length.to_le_bytes()].concat()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn blocks_of_every_kind_join_into_one_member() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut plain = Vec::new();
        let mut joined = HEADER.to_vec();
        let mut checksum = RunningChecksum::default();
        let mut reused = Deflater::default();
        for round in 0..300 {
            let longest = if round % 30 == 0 { 400_000 } else { 600 };
            let highest_byte = [1, 3, 255][round % 7 % 3];
            let block: Vec<u8> = (0..random.usize(1..longest)).map(|_| random.u8(..=highest_byte)).collect();
            let deflated = reused.deflate(&block).unwrap();
            assert!(deflated == Deflater::default().deflate(&block).unwrap(), "earlier blocks must not show");
            joined.extend(checksum.add(&deflated, block.len() as u64));
            plain.extend(block);
        }
        joined.extend(checksum.trailer());
        let mut inflated = Vec::new();
        flate2::read::GzDecoder::new(&joined[..]).read_to_end(&mut inflated).unwrap();
        assert!(inflated == plain);
    }
}
