"""What a contract says. The fields of these classes are the keys of `tabvet.yaml`."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta

from tabvet.model.durations import read_duration
from tabvet.model.results import Severity
from tabvet.model.types import Options, Scalar, Spelling
from tabvet.rules.base import Count
from tabvet.sources.options import CsvOptions, Source

CONTRACT_VERSION = 1


class ColumnSpec(Spelling, kw_only=True):
    """A column: its type and spelling, and shorthand for rules about it."""

    optional: bool = False
    description: str | None = None
    not_null: bool = False
    unique: bool = False
    primary_key: bool = False
    min: Scalar | None = None
    max: Scalar | None = None
    min_length: Count | None = None
    max_length: Count | None = None
    set: tuple[Scalar, ...] | None = None
    regex: str | None = None
    kind: Literal["email", "url", "uuid", "ipv4", "ipv6", "json"] | None = None
    increasing: bool = False
    severity: Severity = "error"
    tolerance: int | str = 0
    why: str | None = None

    def shorthand(self, name: str) -> Iterator[dict[str, Any]]:
        """The rules that the options stand for, as they would be written out."""
        shared = {"severity": self.severity, "tolerance": self.tolerance, "why": self.why}

        def rule(kind: str, **options: object) -> dict[str, Any]:
            return {"column": name, "rule": kind, **options, **shared}

        if self.type:
            yield rule("type", type=self.type, format=self.format)
        if self.not_null:
            yield rule("not_null")
        if self.unique:
            yield rule("unique")
        if self.min is not None or self.max is not None:
            yield rule("range", min=self.min, max=self.max)
        if self.min_length is not None or self.max_length is not None:
            yield rule("length", min=self.min_length, max=self.max_length)
        if self.set is not None:
            yield rule("set", values=self.set)
        if self.regex is not None:
            yield rule("regex", pattern=self.regex)
        if self.kind:
            yield rule("kind", of=self.kind)
        if self.increasing:
            yield rule("increasing")


class TableSpec(Options, kw_only=True):
    """A table: where it is, its columns, and further rules."""

    source: str | Source | None = None
    description: str | None = None
    where: str | None = None
    csv: CsvOptions = CsvOptions()
    extra_columns: Literal["warn", "fail", "ignore"] = "warn"
    column_order: bool = False
    columns: dict[str, ColumnSpec] = {}
    rules: list[dict[str, Any]] = []

    @property
    def location(self) -> Source | None:
        return Source(url=self.source) if isinstance(self.source, str) else self.source


class Channel(Options, kw_only=True):
    """Where alerts go: an Apprise URL, or a webhook's. Write secrets in it as `${NAME}`."""

    url: str
    name: str | None = None
    severity: Severity = "warning"  # the least that it is told of
    tables: tuple[str, ...] = ()  # all, by default
    repeat_after: str = "24h"
    timeout: str = "10s"
    retries: Annotated[int, Meta(ge=0, le=10)] = 2

    def __post_init__(self) -> None:
        read_duration(self.repeat_after)
        if not 0 < read_duration(self.timeout).total_seconds() <= 600:
            raise ValueError("'timeout' must be above zero and at most 10m")


class ContractSpec(Options, kw_only=True):
    """What one or more tables should be."""

    version: Literal[1] = 1
    history: bool | str = False  # true, or the path of its file
    alerts: tuple[str | Channel, ...] = ()
    tables: dict[str, TableSpec] = {}

    def __post_init__(self) -> None:
        if str(self.history).lower() in ("yes", "no", "on", "off", ""):
            raise ValueError("'history' must be true, false, or the path of a file")

    @property
    def keeps_history(self) -> bool:
        return str(self.history).lower() != "false"

    @property
    def channels(self) -> list[Channel]:
        return [Channel(url=each) if isinstance(each, str) else each for each in self.alerts]
