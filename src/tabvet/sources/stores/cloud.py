"""S3, Azure Blob Storage and Google Cloud Storage. Files stream in ranges, and touch no disk."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, BinaryIO

from tabvet.model.errors import MissingExtraError, SourceError
from tabvet.model.threads import ahead
from tabvet.sources.resources import Resource
from tabvet.sources.stores.address import CONNECT_SECONDS, PATIENCE_SECONDS, Address
from tabvet.sources.stores.providers import provider_of
from tabvet.sources.stores.store import Entry, Remote, Store, find_remote

OPENS = ("s3://", "s3a://", "az://", "azure://", "abfs://", "abfss://", "gs://", "gcs://")
# A header or a single record needs only the first range. A scan goes on to large ones, in parallel.
FIRST_RANGE_BYTES = 256 << 10
RANGE_BYTES = 4 << 20
RANGES_AT_ONCE = 4
RETRIES = 4
_CAUSES = {
    "NoSuchBucket|ContainerNotFound": "there is no such bucket or container",
    "redirect without LOCATION|AuthorizationHeaderMalformed": (
        "the bucket is in another region. Set AWS_REGION."
    ),
    "Connection refused": "the connection to the server failed: Connection refused",
    "dns error": "the connection to the server failed: its name is not known",
    "(?i)certificate": "the connection to the server failed: its certificate is not trusted",
    "(?i)timed ?out": "the connection to the server failed: timed out",
}
_REFUSAL = "(?i)status code: 40[13]|token request|credential|access key|SAS"


class Bucket(Store):
    def __init__(self, address: Address, label: str) -> None:
        self.label, self.provider = label, provider_of(address, label)
        try:
            from obstore.store import from_url
        except ImportError:
            raise MissingExtraError(f"{address.scheme}://", self.provider.extra) from None
        # Whoever sets an http:// endpoint means it.
        self._plain = any(v.startswith("http://") for v in self.provider.settings.values())
        options: dict[str, Any] = {
            "config": self.provider.settings,
            "credential_provider": self.provider.keys,
            "retry_config": {"max_retries": RETRIES},
            "client_options": {
                "allow_http": self._plain,
                "connect_timeout": timedelta(seconds=CONNECT_SECONDS),
                "timeout": timedelta(seconds=PATIENCE_SECONDS),
            },
        }
        with self._errors(label):
            self._client = from_url(self.provider.root, **options)

    def stat(self, key: str) -> Entry | None:
        with self._errors(self.label), suppress(FileNotFoundError):
            entry = _entry(self._client.head(key))
            # In a hierarchical account, a folder answers as an empty file.
            return entry if entry.size or not any(self.walk(key, None)) else None
        return None

    def walk(self, folder: str, depth: int | None) -> Iterator[Entry]:
        with self._errors(self.label):
            if depth == 1:
                pages: Any = [self._client.list_with_delimiter(folder or None)["objects"]]
            else:
                pages = self._client.list(folder or None, chunk_size=1000)
            entries = [_entry(each) for page in pages for each in page]
        # Consoles and Hadoop mark a folder with an empty object of its name.
        folders = {folder, *(entry.key.rpartition("/")[0] for entry in entries)}
        return (entry for entry in entries if entry.size or entry.key not in folders)

    def resource(self, entry: Entry, label: str) -> Resource:
        return _Object(self, entry, label)

    def read(self, file: Remote, start: int, end: int) -> memoryview:
        """Bytes of the version that was found, or an error."""
        options: Any = {"range": (start, end), "if_match": file.entry.version}
        with self._errors(file.label):
            return memoryview(self._client.get(file.entry.key, options=options).bytes())

    def polars_options(self) -> dict[str, Any]:
        keys = self.provider.keys

        def renewed() -> tuple[dict[str, str], int]:
            assert keys
            current = keys()
            expiry = int(current.pop("expires_at").timestamp())
            current["session_token"] = current.pop("token")
            return {f"aws_{name}": value for name, value in current.items() if value}, expiry

        settings = self.provider.settings | {"allow_http": str(self._plain).lower()}
        return {"storage_options": settings, "credential_provider": keys and renewed}

    @contextmanager
    def _errors(self, label: str) -> Iterator[None]:
        from obstore import exceptions

        try:
            yield
        except exceptions.PreconditionError:
            message = "it changed while it was being read. Try again once it is written."
        except (exceptions.BaseError, OSError, ValueError) as error:
            message = self._explained(error)
        else:
            return
        raise SourceError(message, where=label)

    def _explained(self, error: Exception) -> str:
        said = re.sub(r'https?://\S+|path: ".*"|location \S+', "", str(error))
        for pattern, cause in _CAUSES.items():
            if re.search(pattern, said):
                return cause
        code = re.search(r"<Code>(\w+)</Code>|status code: (\d+)", said)
        detail = f" ({code[1] or code[2]})" if code else ""
        if re.search(_REFUSAL, said):
            return f"access was refused{detail}. {self.provider.advice}"
        if isinstance(error, FileNotFoundError):
            return "no such file"
        if isinstance(error, ValueError) or "Path" in type(error).__name__:
            return "this path is not valid in an object store"
        return f"the store failed{detail}" if code else "the connection to the server was lost"


class _Object(Remote):
    def __init__(self, bucket: Bucket, entry: Entry, label: str) -> None:
        super().__init__(entry, label)
        self._bucket, self._read_by_polars = bucket, False

    def has_changed(self) -> bool:
        """Our own ranges ask for the version that was found. Polars' take whichever is there."""
        if not self._read_by_polars:
            return False
        now = self._bucket.stat(self.entry.key)
        # A listing and a single request may differ in the quotes around a version.
        return now is None or str(now.version).strip('"') != str(self.entry.version).strip('"')

    def open(self) -> BinaryIO:
        return io.BufferedReader(_Stream(self))

    def polars_source(self) -> tuple[str, dict[str, Any]]:
        self._read_by_polars = True
        return f"{self._bucket.provider.root}/{self.entry.key}", self._bucket.polars_options()

    def ranges(self, start: int) -> Iterator[memoryview]:
        size = self.size or 0

        def read(offset: int, length: int = RANGE_BYTES) -> memoryview:
            return self._bucket.read(self, offset, min(offset + length, size))

        if start < size:
            yield read(start, FIRST_RANGE_BYTES)
        offsets = range(start + FIRST_RANGE_BYTES, size, RANGE_BYTES)
        for _, fetched in ahead(read, offsets, RANGES_AT_ONCE):
            yield fetched.result()


class _Stream(io.RawIOBase):
    def __init__(self, file: _Object) -> None:
        self._file, self._position = file, 0
        self._held, self._held_from, self._rest = memoryview(b""), 0, file.ranges(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size or 0)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not 0 <= self._position - self._held_from < len(self._held):
            if self._position != self._held_from + len(self._held):
                self._rest = self._file.ranges(self._position)
            self._held, self._held_from = next(self._rest, memoryview(b"")), self._position
        chunk = self._held[self._position - self._held_from :][: len(buffer)]
        buffer[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)


def _entry(found: Any) -> Entry:
    return Entry(found["path"], found["size"], found["last_modified"], found["e_tag"])


def files(address: Address, label: str) -> list[Resource]:
    return find_remote(Bucket(address, label), address.path)
