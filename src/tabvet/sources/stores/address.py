"""The parts of a server's URL."""

from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from tabvet.model.errors import SourceError

PATIENCE_SECONDS = 60  # for a server to send its next byte
CONNECT_SECONDS = 10


class Address(NamedTuple):
    scheme: str
    user: str | None
    password: str | None
    host: str
    port: int | None
    path: str  # as written
    query: str

    def authority(self, default_port: int | None = None) -> str:
        """`host:port`, with no login."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{port}" if (port := self.port or default_port) else host


def read_address(url: str, label: str) -> Address:
    try:
        parts = urlsplit(url, allow_fragments=False)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host:
        raise SourceError(
            "this URL has no valid host and port. In a password, write / ? @ as %2F %3F %40.",
            where=label,
        )
    user, password = (part and unquote(part) for part in (parts.username, parts.password))
    # `?` starts a query only before `name=`. Elsewhere it is a wildcard.
    path, query = parts.path, parts.query
    if "?" in url and "=" not in query and parts.scheme not in ("http", "https"):
        path, query = f"{path}?{query}", ""
    return Address(parts.scheme, user, password, host, port, path, query)


def unreachable(error: BaseException, label: str) -> SourceError:
    cause = getattr(error, "verify_message", None) or getattr(error, "strerror", None)
    cause = cause or ("timed out" if isinstance(error, TimeoutError) else "it was cut off")
    return SourceError(f"the connection to the server failed: {cause}", where=label)
