"""Recomputes the page hashes of Mach-O files' ad hoc signatures. Shares no code with sdkpack's signer.

Prints a line for each slice, and exits 1 on the first fault.
"""

import hashlib
import struct
import sys
from pathlib import Path

LC_SEGMENT_64 = 0x19
LC_CODE_SIGNATURE = 0x1D


def require(holds: bool, fault: str) -> None:
    if not holds:
        sys.exit(fault)


def slices(data: bytes) -> list[bytes]:
    magic, count = struct.unpack_from(">II", data)
    if magic != 0xCAFEBABE:
        return [data]
    places = (struct.unpack_from(">II", data, 16 + 20 * index) for index in range(count))
    return [data[start : start + size] for start, size in places]


def find_signature(image: bytes) -> int:
    at, signatures, segments_end = 32, [], 0
    for _ in range(struct.unpack_from("<I", image, 16)[0]):
        kind, size = struct.unpack_from("<II", image, at)
        if kind == LC_CODE_SIGNATURE:
            signatures.append(struct.unpack_from("<II", image, at + 8))
        elif kind == LC_SEGMENT_64:
            segments_end = max(segments_end, sum(struct.unpack_from("<QQ", image, at + 40)))
        at += size
    require(len(signatures) == 1, "not exactly one signature")
    require(sum(signatures[0]) == len(image) == segments_end, "the signature does not end the last segment")
    return signatures[0][0]


def check(image: bytes) -> int:
    start = find_signature(image)
    magic, _, _, slot, offset = struct.unpack_from(">5I", image, start)
    require((magic, slot) == (0xFADE0CC0, 0), "no code directory")
    directory = image[start + offset :]
    magic, _, _, flags, hashes, _, _, pages, limit, width, kind, _, bits = struct.unpack_from(">9I4B", directory)
    require((magic, flags & 2, width, kind) == (0xFADE0C02, 2, 32, 2), "not ad hoc with SHA-256")
    require(limit == start and pages == -(-limit >> bits), "the pages do not cover the code")
    for page in range(pages):
        digest = hashlib.sha256(image[page << bits : min((page + 1) << bits, limit)]).digest()
        require(digest == directory[hashes + 32 * page : hashes + 32 * (page + 1)], f"page {page} has a wrong hash")
    return pages


for path in sys.argv[1:]:
    for one in slices(Path(path).read_bytes()):
        print(f"{path}: {check(one)} pages are right")
