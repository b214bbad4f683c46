"""From a file's bytes to a stream of UTF-8: decompressed, and decoded where it has an encoding."""

import codecs
import io
import re
import sys
from importlib import import_module
from typing import Any, BinaryIO

from tabvet.model.errors import SourceError
from tabvet.sources.resources import Resource

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# Told by their first bytes, so that standard input and misnamed files work too.
_DECOMPRESSORS = {
    rb"\x1f\x8b\x08": "gzip",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _ZSTD,
    rb"BZh[1-9]1AY&SY": "bz2",
    rb"\xfd7zXZ\x00": "lzma",
}
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz")
_CHUNK_BYTES = 1 << 18

# What does not decode becomes what is not UTF-8 either, so that the reader names its line.
_MARK_UNDECODED = "tabvet.mark"
codecs.register_error(_MARK_UNDECODED, lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def open_text(file: Resource, encoding: str) -> BinaryIO:
    """The file as UTF-8. Unless that is how it is stored, the stream cannot seek."""
    stream = file.open()
    first = stream.read(10)
    stream.seek(0)
    module = next((name for magic, name in _DECOMPRESSORS.items() if re.match(magic, first)), None)
    recoded = codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig")
    if not module and not recoded:
        return stream
    converted = _Converted(stream, module, encoding if recoded else None, file.label)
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


def undecodable(encoding: str) -> str:
    return (
        f"these bytes are not {'UTF-8' if encoding == 'utf-8' else encoding} text. If the file "
        "is text, name its encoding with --encoding or csv: {encoding: ...}, such as cp1252 or "
        "utf-16."
    )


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

    def close(self) -> None:
        self.stored.close()
        super().close()
