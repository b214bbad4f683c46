"""HTTP and HTTPS: one file by its URL, and the requests that other connectors make."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import PurePosixPath
from typing import IO, Any, BinaryIO
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote
from urllib.request import HTTPRedirectHandler, Request, build_opener

from tabvet import __version__
from tabvet.model import progress
from tabvet.model.errors import SourceError
from tabvet.sources.catalogue import FORMATS
from tabvet.sources.resources import Resource
from tabvet.sources.stores.address import PATIENCE_SECONDS, Address, unreachable
from tabvet.sources.stores.store import Downloaded, Entry

OPENS = ("http://", "https://")
# For a URL whose path does not tell the format.
_SUFFIX_OF_TYPE = {
    "application/json": ".json",
    "application/x-ndjson": ".jsonl",
    "application/vnd.apache.parquet": ".parquet",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
}
_ADVICE = {401: " Check the login in the URL.", 403: " Check the login, and what it may read."}


class RefusedError(SourceError):
    """The server answered with an error. `reply` is its body, where that is a JSON object."""

    def __init__(self, error: HTTPError, label: str) -> None:
        self.status = error.code
        self.reply: dict[str, Any] = {}
        with error, suppress(ValueError, TypeError, OSError, HTTPException):
            self.reply = dict(json.loads(error.read(1 << 20)))
        phrase = next((f" {each.phrase}" for each in HTTPStatus if each == error.code), "")
        advice = _ADVICE.get(error.code, "")
        super().__init__(f"the server answered {error.code}{phrase}.{advice}", where=label)


class _NoDowngrade(HTTPRedirectHandler):
    def redirect_request(self, req: Request, fp: IO[bytes], *rest: Any) -> Request | None:
        follow = super().redirect_request(req, fp, *rest)
        if follow and follow.type not in (req.type, "https"):
            raise SourceError(f"it redirects from {req.type} to {follow.type}, which is refused")
        return follow


def basic_login(address: Address) -> dict[str, str]:
    pair = f"{address.user}:{address.password or ''}".encode()
    return {"Authorization": f"Basic {b64encode(pair).decode()}"} if address.user else {}


def send(
    url: str, label: str, login: Mapping[str, str], body: object = None, method: str | None = None
) -> HTTPResponse:
    """Certificates are verified, and `login` does not follow a redirect. A `body` goes as JSON."""
    request = Request(url, headers={"User-Agent": f"tabvet/{__version__}"}, method=method)
    if body is not None:
        request.data = json.dumps(body).encode()
        request.add_header("Content-Type", "application/json")
    for name, value in login.items():
        request.add_unredirected_header(name, value)
    with _network(label):
        response: HTTPResponse = build_opener(_NoDowngrade).open(request, timeout=PATIENCE_SECONDS)
    return response


def read_json(response: HTTPResponse, label: str) -> Any:
    with response, _network(label):
        content = response.read()
    try:
        return json.loads(content)
    except ValueError:
        raise SourceError("the server's reply is not JSON. Check the port.", where=label) from None


def copy_body(response: HTTPResponse, into: BinaryIO, label: str) -> None:
    size = response.length
    with response:
        while True:
            with _network(label):
                chunk = response.read(1 << 20)
            if not chunk:
                return
            into.write(chunk)
            progress.report(label, into.tell(), size)


def files(address: Address, label: str) -> list[Resource]:
    target = quote(f"{address.path}?{address.query}".removesuffix("?"), safe="%/?&=:+,;@!$'()*[]")
    with send(
        f"{address.scheme}://{address.authority()}{target}", label, basic_login(address)
    ) as reply:
        headers, modified = reply.headers, None
        if headers.get_content_type() == "text/html":
            raise SourceError(
                "this is a web page, not a data file. Use the link to the raw file.", where=label
            )
        name = PurePosixPath(headers.get_filename() or unquote(address.path)).name or "download"
        if not FORMATS.keys() & PurePosixPath(name.lower()).suffixes:
            name += _SUFFIX_OF_TYPE.get(headers.get_content_type(), "")
        with suppress(ValueError):
            stamp = parsedate_to_datetime(headers["Last-Modified"])
            modified = stamp if stamp.tzinfo else None
        entry = Entry(name, reply.length, modified)
        return [Downloaded(entry, label, lambda into: copy_body(reply, into, label))]


@contextmanager
def _network(label: str) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        raise SourceError(error.message, where=label) from None
    except HTTPError as error:
        raise RefusedError(error, label) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise unreachable(cause if isinstance(cause, Exception) else error, label) from None
