"""Where a table is and how to read it: the contract's `source` and `csv`."""

import codecs
import os
import re
from typing import Annotated

from msgspec import Meta

from tabvet.model.errors import ContractError
from tabvet.model.types import Options

URL_SCHEME = re.compile(r"([A-Za-z][\w.-]+)(?:\+\w+)?://")
_STRAY_LOGIN = re.compile(r"(?is)(?<=\w\w:/)/?[^:/]*:.*(?=@)|(?<![^\s;?&])(?:password|pwd)\s*=.*")


class Source(Options, kw_only=True):
    """A path, glob, folder or URL, and which part of it is the table."""

    url: str
    table: str | None = None
    query: str | None = None
    sheet: str | None = None

    @property
    def is_garbled_url(self) -> bool:
        """A JDBC or `host=... password=...` string or a mistyped URL, with a password in it."""
        is_url = URL_SCHEME.match(self.url) or self.url.startswith("${")
        return not is_url and bool(_STRAY_LOGIN.search(self.url))

    def __str__(self) -> str:
        """The source as written, `${NAME}` unexpanded, less any password or signature in it."""
        shown = self.url
        if "://" in shown:
            shown = re.sub(r"(://[^:/]*:)(?!\$\{\w+\}@).*@", r"\1***@", shown)
            shown = re.sub(r"[?;].*", "", shown)
        shown = _STRAY_LOGIN.sub("***", shown) if self.is_garbled_url else shown
        part = self.table or self.sheet
        return f"{shown}#{part}" if part else shown


def expand_variables(text: str) -> str:
    """Replace each `${NAME}` from the environment. The result may hold secrets: never show it."""

    def value(match: re.Match[str]) -> str:
        if (found := os.environ.get(match[1])) is None:
            raise ContractError(f"the environment variable {match[1]} is not set")
        return found

    return re.sub(r"\$\{(\w+)\}", value, text)


class CsvOptions(Options, kw_only=True):
    """How delimited text is laid out. What is left out is detected or assumed."""

    delimiter: str | None = None
    header: bool = True
    skip_rows: Annotated[int, Meta(ge=0)] | None = None
    skip_footer: Annotated[int, Meta(ge=0)] = 0
    skip_spaces: bool | None = None
    encoding: str = "utf-8"
    strict: bool = False

    def __post_init__(self) -> None:
        if (mark := self.separator) is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise ValueError(f"the delimiter must be one ASCII character or 'tab', not {mark!r}")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise ValueError(
                f"unknown encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252."
            ) from None

    @property
    def separator(self) -> str | None:
        return "\t" if self.delimiter in ("tab", "\\t") else self.delimiter
