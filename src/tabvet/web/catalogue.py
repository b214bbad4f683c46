"""The tables that the app may open. Requests choose among them by id, and never name a path."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from tabvet.contract.loading import Contract
from tabvet.model.errors import UsageError
from tabvet.web.uploads import kept_uploads
from tabvet.web.workbench import Offer, Workbench


class UnknownTableError(UsageError):
    """No table on offer has this id."""


@dataclass
class Catalogue:
    """`named` is the data on the command line, which `table` and `csv` are about."""

    contract: Path
    named: Sequence[str] = ()
    table: str | None = None
    csv: dict[str, object] = field(default_factory=dict)
    scanning: dict[str, Any] = field(default_factory=dict)  # a `Session`'s `options` and `advisor`
    upload_limit: int = 2_000_000_000

    def __post_init__(self) -> None:
        self.workspace = self.contract.parent
        self._benches: dict[str, Workbench] = {}
        self._lock = threading.Lock()

    def offers(self) -> list[Offer]:
        tables = Contract.load(self.contract).tables if self.contract.exists() else {}
        return [
            *(_offer("file", data, self.table, self.csv) for data in self.named),
            *(_offer("contract", None, name) for name, t in tables.items() if t.spec.location),
            *map(self.upload, kept_uploads(self.workspace)),
        ]

    def upload(self, path: Path) -> Offer:
        dropped = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
        return _offer("upload", str(path.resolve()))._replace(dropped=dropped)

    def first(self) -> Offer | None:
        """The table to start on, if the command line chose one."""
        if self.named:
            return self.offers()[0]
        return _offer("contract", None, self.table) if self.table else None

    def open_named(self) -> None:
        """Start reading what the command line chose. What cannot be opened is refused here."""
        for offer in self.offers()[1 : len(self.named)]:
            self.bench(offer.id).session.table()
        if first := self.first():
            self.bench(first.id).sheet()

    def bench(self, id: str) -> Workbench:
        with self._lock:
            if id not in self._benches:
                offers = {offer.id: offer for offer in filter(None, [*self.offers(), self.first()])}
                if id not in offers:
                    raise UnknownTableError("there is no such table here. Choose another.")
                self._benches[id] = Workbench(offers[id], self.contract, self.scanning)
            return self._benches[id]


def _offer(
    origin: Literal["file", "contract", "upload"],
    data: str | None,
    table: str | None = None,
    csv: dict[str, object] | None = None,
) -> Offer:
    id = hashlib.sha256(repr((origin, data or table)).encode()).hexdigest()[:12]
    return Offer(id, origin, data, table, csv or {})
