"""Questions about every byte of a text at once, as masks of one bit to a byte.

Importing this costs NumPy's import, which only large inputs repay.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

# 64 bytes to a word, the first in the lowest bit. There is always a bit for one past the end.
Bits = NDArray[np.uint64]
ByteClass = Sequence[range]

_CACHE_BYTES = 1 << 20

# Once glibc has freed a buffer this large, it keeps smaller ones for reuse. Otherwise it hands each
# block's arrays back to the system, and a tenth of the time goes into page faults.
np.empty(30 << 20, np.uint8)


def only(byte: int) -> ByteClass:
    return (range(byte, byte + 1),)


def marks(text: bytes, classes: Sequence[ByteClass]) -> list[Bits]:
    """For each class, where its bytes stand."""
    raw = np.frombuffer(text, np.uint8)
    found = [np.empty(len(raw) // 64 + 1, "<u8") for _ in classes]
    for bits in found:
        bits[-1] = 0
    outputs = [bits.view(np.uint8) for bits in found]
    for at in range(0, len(raw), _CACHE_BYTES):
        piece = raw[at : at + _CACHE_BYTES]
        for ranges, output in zip(classes, outputs, strict=True):
            flags = reduce(np.bitwise_or, [_within(piece, each) for each in ranges])
            packed = np.packbits(flags, bitorder="little")
            output[at // 8 : at // 8 + len(packed)] = packed
    return found


def _within(raw: NDArray[np.uint8], values: range) -> NDArray[np.bool_]:
    if len(values) == 1:
        return np.equal(raw, values.start)
    if values.stop == 128:
        return np.greater_equal(raw.view(np.int8), values.start)
    return np.less(raw - values.start, len(values))  # lower bytes wrap around


def following(bits: Bits) -> Bits:
    """The bytes that follow the marked ones."""
    moved = bits + bits
    moved[1:] |= bits[:-1] >> np.uint64(63)
    return moved


def through(starts: Bits, run: Bits) -> Bits:
    """The starts, and whatever can be reached from one by passing only bytes of `run`.

    Adding the masks, as two long numbers, sends a carry from each start along its run.
    """
    total = (starts & run) + run
    carries = total < run
    if (hands_on := total == ~np.uint64(0)).any():  # a long run fills this word
        carries = carries[np.maximum.accumulate(np.where(hands_on, 0, np.arange(len(run))))]
    total[1:] += carries[:-1]
    return (total ^ run) | starts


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
    if not len(marked):
        return marked
    at = np.flatnonzero(np.unpackbits(bits[marked].view(np.uint8), bitorder="little").view(bool))
    words, offsets = marked[at >> 6], (at & 63).astype(np.uint64)
    so_far = np.bitwise_count(among).cumsum(dtype=np.int64)[words]
    found: NDArray[np.int64] = so_far - np.bitwise_count(among[words] >> offsets)
    return found
