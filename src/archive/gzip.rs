//! One gzip member from blocks that were compressed apart. `erl_tar` fails on several members.
//!
//! libdeflate is the fastest compressor, but it cannot flush: each of its streams ends in a final
//! block. So each is inflated once to find that block, which also proves it, and is then left open.

use std::io;

use libdeflater::{CompressionLvl, Compressor};
use libz_rs_sys::{Z_BLOCK, Z_OK, inflate, inflateEnd, inflateInit2_, z_stream, zlibVersion};

pub(super) const LEVEL: i32 = 5;
/// Deflate, with no name, no time and an unknown system.
pub(super) const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];

/// One thread's compressor and memory.
#[derive(Default)]
pub(super) struct Deflater {
    compressor: Option<Compressor>,
    deflated: Vec<u8>,
    inflated: Vec<u8>,
}

impl Deflater {
    /// Deflate blocks that end on a byte border, none of them final, followed by the CRC of `plain`.
    pub(super) fn deflate(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let compressor =
            self.compressor.get_or_insert_with(|| Compressor::new(CompressionLvl::new(LEVEL).unwrap_or_default()));
        self.deflated.resize(compressor.deflate_compress_bound(plain.len()), 0);
        let length = compressor.deflate_compress(plain, &mut self.deflated).map_err(io::Error::other)?;
        self.inflated.resize(plain.len() + 1, 0);
        let last_block = find_last_block(&self.deflated[..length], &mut self.inflated)
            .filter(|found| self.inflated[..found.inflated] == *plain);
        let LastBlock { start, end, .. } =
            last_block.ok_or_else(|| io::Error::other("a block does not inflate to its input"))?;

        let mut bytes = Vec::with_capacity(length + 16);
        bytes.extend(&self.deflated[..end.div_ceil(8)]);
        bytes[start / 8] &= !(1 << (start % 8));
        if end % 8 != 0 {
            bytes[end / 8] &= (1 << (end % 8)) - 1;
        }
        // An empty stored block: three zero bits, padding up to the border, and a length of 0.
        bytes.resize((end + 3).div_ceil(8), 0);
        bytes.extend([0, 0, 0xff, 0xff]);
        bytes.extend(crc32fast::hash(plain).to_le_bytes());
        Ok(bytes)
    }
}

/// In bits, except `inflated`.
struct LastBlock {
    start: usize,
    end: usize,
    inflated: usize,
}

// Only zlib's C interface tells the bit at which a block ends.
#[allow(unsafe_code)]
fn find_last_block(deflated: &[u8], output: &mut [u8]) -> Option<LastBlock> {
    const AT_BLOCK_END: i32 = 128;
    const IN_LAST_BLOCK: i32 = 64;
    let mut stream = z_stream {
        next_in: deflated.as_ptr(),
        avail_in: deflated.len().try_into().ok()?,
        next_out: output.as_mut_ptr(),
        avail_out: output.len().try_into().ok()?,
        ..z_stream::default()
    };
    // SAFETY: the stream has the default allocator, and its pointers and lengths are those of two live slices.
    if unsafe { inflateInit2_(&mut stream, -15, zlibVersion(), size_of::<z_stream>() as i32) } != Z_OK {
        return None;
    }
    let (mut start, mut found) = (0, None);
    // SAFETY: the stream was initialised above and has not moved, and only zlib advances its pointers.
    while found.is_none() && unsafe { inflate(&mut stream, Z_BLOCK) } == Z_OK && stream.data_type & AT_BLOCK_END != 0 {
        let bit = stream.total_in as usize * 8 - (stream.data_type & 63) as usize;
        if stream.data_type & IN_LAST_BLOCK == 0 {
            start = bit;
        } else {
            found = Some(LastBlock { start, end: bit, inflated: stream.total_out as usize });
        }
    }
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
    /// Takes what `deflate` made of `length` bytes, and gives the part to write.
    pub(super) fn add<'a>(&mut self, block: &'a [u8], length: u64) -> &'a [u8] {
        let (bytes, crc) = block.split_last_chunk().unwrap_or((block, &[0; 4]));
        self.crc.combine(&crc32fast::Hasher::new_with_initial_len(u32::from_le_bytes(*crc), length));
        self.length += length;
        bytes
    }

    /// An empty final block, then the checksum and the length modulo 4 GiB.
    pub(super) fn trailer(self) -> Vec<u8> {
        [&[3, 0][..], &self.crc.finalize().to_le_bytes(), &(self.length as u32).to_le_bytes()].concat()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn blocks_of_every_kind_join_into_one_member() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut plain, mut joined, mut member) = (Vec::new(), HEADER.to_vec(), RunningChecksum::default());
        let mut used = Deflater::default();
        for round in 0..300 {
            let (length, alphabet) =
                (random.usize(1..if round % 30 == 0 { 400_000 } else { 600 }), [1, 3, 255][round % 7 % 3]);
            let block: Vec<u8> = (0..length).map(|_| random.u8(..=alphabet)).collect();
            let deflated = used.deflate(&block).unwrap();
            assert!(deflated == Deflater::default().deflate(&block).unwrap(), "earlier blocks must not show");
            joined.extend(member.add(&deflated, length as u64));
            plain.extend(block);
        }
        joined.extend(member.trailer());
        let mut inflated = Vec::new();
        flate2::read::GzDecoder::new(&joined[..]).read_to_end(&mut inflated).unwrap();
        assert!(inflated == plain);
    }
}
