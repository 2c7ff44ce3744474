//! The two kinds of hash table in which a loader looks a name up.

use crate::library::bytes::encode;

const SYMBOLS_PER_BUCKET: usize = 4;
const BLOOM_BITS_PER_SYMBOL: usize = 12;
/// Each symbol sets two bits of the Bloom filter. The second comes from its hash, shifted by this.
const BLOOM_SHIFT: u32 = 26;

pub(super) fn gnu(name: &[u8]) -> u32 {
    name.iter().fold(5381, |hash: u32, byte| hash.wrapping_mul(33).wrapping_add((*byte).into()))
}

/// The version tables use this one too.
pub(super) fn sysv(name: &[u8]) -> u32 {
    name.iter().fold(0, |hash: u32, byte| {
        let sum = (hash << 4).wrapping_add((*byte).into());
        (sum ^ (sum >> 24 & 0xf0)) & 0x0fff_ffff
    })
}

pub(super) fn bucket_count(symbols: usize) -> u32 {
    (symbols / SYMBOLS_PER_BUCKET) as u32 | 1
}

/// `hashes` are those of the symbols from index `first` on, which are sorted by their buckets.
pub(super) fn gnu_table(first: u32, hashes: &[u32]) -> Vec<u8> {
    let bucket_count = bucket_count(hashes.len());
    let bloom_words = (hashes.len() * BLOOM_BITS_PER_SYMBOL / 64).next_power_of_two();
    let mut bloom = vec![0u64; bloom_words];
    let mut buckets = vec![0u32; bucket_count as usize];
    let mut chains: Vec<u32> = Vec::with_capacity(hashes.len());
    for bucket in hashes.chunk_by(|one, next| one % bucket_count == next % bucket_count) {
        buckets[(bucket[0] % bucket_count) as usize] = first + chains.len() as u32;
        for (position, hash) in bucket.iter().enumerate() {
            bloom[*hash as usize / 64 % bloom_words] |= 1 << (hash % 64) | 1 << ((hash >> BLOOM_SHIFT) % 64);
            let is_last = position + 1 == bucket.len();
            chains.push(hash & !1 | u32::from(is_last));
        }
    }
    let header = [bucket_count, first, bloom_words as u32, BLOOM_SHIFT];
    [encode(&header), encode(&bloom), encode(&buckets), encode(&chains)].concat()
}

/// `hashes` are those of the symbols from index `first` on, in any order.
pub(super) fn sysv_table(first: u32, hashes: &[u32]) -> Vec<u8> {
    let bucket_count = bucket_count(hashes.len());
    let mut buckets = vec![0u32; bucket_count as usize];
    let mut next_in_bucket = vec![0u32; first as usize];
    for (index, hash) in (first..).zip(hashes) {
        next_in_bucket.push(std::mem::replace(&mut buckets[(hash % bucket_count) as usize], index));
    }
    let header = [bucket_count, next_in_bucket.len() as u32];
    [encode(&header), encode(&buckets), encode(&next_in_bucket)].concat()
}
