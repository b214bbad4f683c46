"""Questions about every byte of a text at once, as masks of one bit to a byte."""

import numpy as np
from numpy.typing import NDArray

import tabvet.analytics.arrays  # noqa: F401  (has glibc keep each block's arrays for reuse)

# 64 bytes to a word, the first in the lowest bit.
Bits = NDArray[np.uint64]

_CACHE_BYTES = 1 << 20


def marks(text: bytes, sought: bytes) -> dict[int, Bits]:
    """Where each sought byte stands."""
    raw = np.frombuffer(text, np.uint8)
    found = {byte: np.empty(len(raw) // 64 + 1, "<u8") for byte in sought}
    for bits in found.values():
        bits[-1] = 0
    for at in range(0, len(raw), _CACHE_BYTES):
        for byte, bits in found.items():
            packed = np.packbits(raw[at : at + _CACHE_BYTES] == byte, bitorder="little")
            bits.view(np.uint8)[at // 8 : at // 8 + len(packed)] = packed
    return found


def following(bits: Bits) -> Bits:
    """The bytes that follow the marked ones."""
    moved = bits + bits
    moved[1:] |= bits[:-1] >> np.uint64(63)
    return moved


def between_pairs(bits: Bits) -> Bits:
    """Each odd mark and what follows it, up to the next mark: a running exclusive or."""
    inside, scratch = bits + bits, np.empty_like(bits)
    inside ^= bits
    for distance in (2, 4, 8, 16, 32):
        inside ^= np.left_shift(inside, np.uint64(distance), out=scratch)
    ends_inside = np.right_shift(inside.view(np.int64), 63, out=scratch.view(np.int64))
    inside[1:] ^= np.bitwise_xor.accumulate(ends_inside)[:-1].view(np.uint64)
    return inside


def count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum(dtype=np.uint32))


def ranks(bits: Bits, among: Bits) -> NDArray[np.int64]:
    """For each mark of `bits`, how many marks of `among` come before it."""
    marked = np.flatnonzero(bits != 0)
    at = np.flatnonzero(np.unpackbits(bits[marked].view(np.uint8), bitorder="little").view(bool))
    words, offsets = marked[at >> 6], (at & 63).astype(np.uint64)
    so_far = np.bitwise_count(among).cumsum(dtype=np.int64)[words]
    found: NDArray[np.int64] = so_far - np.bitwise_count(among[words] >> offsets)
    return found
