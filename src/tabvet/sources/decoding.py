"""What text formats share: a file as a stream of UTF-8, and its lines."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any, BinaryIO

from tabvet.model.errors import SourceError
from tabvet.sources.resources import Resource
from tabvet.sources.table import MAX_RECORD_BYTES

Offsets = Any  # a NumPy array, which small files are read without importing

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_GZIP = "isal.igzip" if find_spec("isal") else "gzip"  # thrice as fast, but not for every processor
# Told by their first bytes, so that standard input and misnamed files work too.
_DECOMPRESSORS = {
    rb"\x1f\x8b\x08": _GZIP,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _ZSTD,
    rb"BZh[1-9]1AY&SY": "bz2",
    rb"\xfd7zXZ\x00": "lzma",
}
_COMPRESSED = re.compile(b"|".join(b"(%s)" % magic for magic in _DECOMPRESSORS))
_CHUNK_BYTES = 1 << 18

# What does not decode becomes what is not UTF-8 either, so that the reader names its line.
_MARK_UNDECODED = "tabvet.mark"
codecs.register_error(_MARK_UNDECODED, lambda error: ("\udcff", error.end))


class UnreadableError(Exception):
    """Reading cannot go on past this line, counted from 0 at the start of what was being read."""

    def __init__(self, line: int, reason: str) -> None:
        self.line, self.reason = line, reason


@contextmanager
def at_line(label: str, first: int) -> Iterator[None]:
    """Name the file and line of an `UnreadableError` in text that starts at line `first`."""
    try:
        yield
    except UnreadableError as error:
        raise SourceError(error.reason, where=f"{label}:{first + error.line}") from None


@contextmanager
def open_text(file: Resource, encoding: str) -> Iterator[BinaryIO]:
    """The file as UTF-8. Unless that is how it is stored, the stream cannot seek."""
    with file.open() as stored, _as_text(stored, encoding, file.label) as stream:
        try:
            yield stream
        except Exception:
            file.require_unchanged()  # if it has changed, that is the cause to name
            raise
    file.require_unchanged()


def _as_text(stream: BinaryIO, encoding: str, label: str) -> BinaryIO:
    magic = _COMPRESSED.match(stream.read(10))
    stream.seek(0)
    module = list(_DECOMPRESSORS.values())[magic.groups().index(magic[0])] if magic else None
    recoded = codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig")
    if not module and not recoded:
        return stream
    converted = _Converted(stream, module, encoding if recoded else None, label)
    return io.BufferedReader(converted, _CHUNK_BYTES)


def skip(stream: BinaryIO, count: int) -> None:
    """Move on by this many bytes."""
    if stream.seekable():
        stream.seek(count, io.SEEK_CUR)
        return
    while count and (passed := len(stream.read(min(count, _CHUNK_BYTES)))):
        count -= passed


def stored_offset(stream: BinaryIO) -> int:
    """How far into the stored file a stream from `open_text` has come."""
    raw = getattr(stream, "raw", None)
    return (raw.stored if isinstance(raw, _Converted) else stream).tell()


def require_text(data: bytes, encoding: str, *, nuls: bool = True, first_line: int = 0) -> None:
    """Zero bytes at the top of a file are UTF-16, or no text at all."""
    bad = -1 if nuls else data.find(0)
    try:
        data.decode()
    except UnicodeDecodeError as error:
        # A line that is refused for its length may be cut inside a character.
        if len(data) <= MAX_RECORD_BYTES or error.end < len(data):
            bad = error.start
    if bad >= 0 and data.startswith(b"PK\x03\x04"):
        raise UnreadableError(
            0, "this is a zip archive. Unpack it or, if a workbook, name it .xlsx."
        )
    if bad >= 0:
        raise UnreadableError(
            first_line + count_lines(data[:bad]),
            f"these bytes are not {'UTF-8' if encoding == 'utf-8' else encoding}. If the file is "
            "text, name its encoding with --encoding or csv: {encoding: ...}, such as cp1252 or "
            "utf-16.",
        )


def count_lines(data: bytes) -> int:
    """Line ends: LF, CRLF or CR."""
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def line_offsets(text: bytes) -> Offsets:
    """0, the offset past each line end, and then the text's length."""
    import numpy as np

    raw = np.frombuffer(text, np.uint8)
    ends = raw == ord("\n")
    if b"\r" in text:
        ends |= (raw == ord("\r")) & ~np.append(ends[1:], False)
    return np.concatenate([[0], np.flatnonzero(ends) + 1, [len(text)]])


class _Converted(io.RawIOBase):
    def __init__(self, stored: BinaryIO, module: str | None, encoding: str | None, label: str):
        self.stored, self._label = stored, label
        self._source = import_module(module).open(stored) if module else stored
        self._decoder = encoding and codecs.getincrementaldecoder(encoding)(_MARK_UNDECODED)
        self._ready, self._ended = memoryview(b""), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready and not self._ended:
            self._ready = memoryview(self._next_chunk())
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count

    def _next_chunk(self) -> bytes:
        try:
            chunk: bytes = self._source.read(_CHUNK_BYTES)
            self._ended = not chunk
            if self._decoder:
                return self._decoder.decode(chunk, self._ended).encode(errors="surrogatepass")
        except SourceError:
            raise
        except Exception as error:  # each decompressor has an error class of its own
            raise SourceError(f"cannot read it to its end: {error}", where=self._label) from None
        return chunk
