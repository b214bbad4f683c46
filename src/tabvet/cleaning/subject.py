"""What is being cleaned: the data, its workspace, and its contract if it has one."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from msgspec import structs

from tabvet.checking.run import Settings, check_targets, report_of
from tabvet.checking.targets import Target, find_targets, tables_with_source, with_overrides
from tabvet.cleaning.patch import Patch
from tabvet.cleaning.rewriting import natural_suffix, write_frame, write_table
from tabvet.contract.loading import (
    DEFAULT_NAME,
    Contract,
    ContractLike,
    TableContract,
    contract_path,
)
from tabvet.contract.model import ColumnSpec
from tabvet.model.errors import SourceError, UsageError
from tabvet.model.files import file_digest
from tabvet.model.names import fold, match_names
from tabvet.model.results import Report
from tabvet.model.scratch import Scratch
from tabvet.rules.range import Range
from tabvet.rules.unchanged import Unchanged
from tabvet.sources.catalogue import stem_of
from tabvet.sources.opening import as_source, open_table
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import display_path
from tabvet.sources.table import Table


class Held:
    """A table in local files, with the digest of their bytes."""

    def __init__(self, table: Table) -> None:
        self.table, self._stamps = table, _stamps(table.paths)

    @cached_property
    def _hashing(self) -> Future[str]:
        return ThreadPoolExecutor(1).submit(self.digest_now)

    def start_hashing(self) -> None:
        self._hashing  # noqa: B018

    @property
    def digest(self) -> str:
        return self._hashing.result()

    def digest_now(self) -> str:
        try:
            digests = [file_digest(path) for path in self.table.paths]
        except OSError as error:
            raise SourceError(f"cannot read it: {error.strerror}", where=self.table.label) from None
        joined = "".join(digests)
        return joined if len(digests) == 1 else hashlib.sha256(joined.encode()).hexdigest()

    @property
    def is_stale(self) -> bool:
        return _stamps(self.table.paths) != self._stamps


def _stamps(paths: Iterable[Path]) -> list[tuple[int, int, int]]:
    found = (path.stat() for path in paths if path.exists())
    return [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]


class Subject:
    """With no `data`, it is the contract table's own source or, if repointed, its original."""

    def __init__(
        self,
        data: object = None,
        contract: ContractLike | None = DEFAULT_NAME,
        table: str | None = None,
        csv: dict[str, object] | None = None,
        workspace: Path | None = None,
    ) -> None:
        if contract == DEFAULT_NAME and table is None:
            default = contract_path(workspace or DEFAULT_NAME)
            contract = default if default.exists() else None
        if contract is None and data is None:
            raise UsageError("name the data: there is no contract here to take it from")
        self.contract = Contract({}) if contract is None else Contract.load(contract)
        self.workspace = workspace or self.contract.workspace
        self._overrides, self._base = csv, Path()
        self.terms = self._terms_for(data, table)
        self.data = self._own_source() if data is None else data
        self.csv = with_overrides(self.terms.spec.csv if self.terms else CsvOptions(), csv)
        self.renames: dict[str, str] = {}  # a renamed column stays sensitive
        self._original: Held | None = None
        self._scratch: Scratch | None = None

    def _terms_for(self, data: object, table: str | None) -> TableContract | None:
        contract = self.contract
        if data is None or table is not None:
            targets = find_targets(contract, [], table)
            if len(targets) > 1:
                raise UsageError(
                    f"name the data, or choose with --table: {', '.join(contract.tables)}"
                )
            return targets[0].terms
        if isinstance(data, str | os.PathLike):
            for terms in contract.tables.values():
                if (kept := self.remembered(terms)) and kept.resolve() == Path(data).resolve():
                    return terms
        if not contract.tables:
            return None
        try:
            (target,) = find_targets(contract, [data], None, self._overrides)
        except UsageError:
            return None
        # `check` would hold any data against the only table, but here a contract is optional.
        listed = target.terms.spec.columns
        fits = tables_with_source(contract, data) or not listed
        if fits or len(match_names(listed, target.table.schema)) * 2 >= len(listed):
            return target.terms
        return None

    def _own_source(self) -> object:
        assert self.terms
        if self.terms.spec.location is None:
            raise UsageError(f"table {self.terms.name!r} has no source. Name the data.")
        if kept := self.remembered(self.terms):
            return kept
        self._base = self.contract.workspace
        return self.terms.spec.location

    def remembered(self, terms: TableContract) -> Path | None:
        """The original of a table whose source has been repointed."""
        rules = (rule for rule in terms.rules if isinstance(rule, Unchanged))
        return next((self.contract.workspace / rule.file for rule in rules), None)

    def reload(self) -> None:
        """Read the contract's file again."""
        if self.contract.path:
            self.contract = Contract.load(self.contract.path)
            self.terms = self.terms and self.contract.table(self.terms.name)

    @property
    def is_frame(self) -> bool:
        return type(self.data).__module__.partition(".")[0] in ("polars", "pandas", "pyarrow")

    @cached_property
    def name(self) -> str:
        """What its versions are filed under: a path from the workspace, or a URL less secrets."""
        return self._written(lambda path: _from(self.workspace, path))

    @property
    def stem(self) -> str:
        """For the files that are made of it: `book.xlsx#May` gives `book_May`."""
        file, _, part = self.name.rpartition("/")[2].partition("#")
        words = "_".join(filter(None, [stem_of(file), part]))
        return re.sub(r"[^\w.-]+", "_", words).lstrip(".") or "data"

    @cached_property
    def label(self) -> str:
        return self._written(display_path)

    def _written(self, show: Callable[[Path], str]) -> str:
        source = self.data
        if isinstance(source, str | os.PathLike):
            source = as_source(os.fspath(source), self._base)
        if not isinstance(source, Source):
            return "<frame>"
        if "://" in source.url or "${" in source.url or source.url == "-":
            return str(source)
        return str(structs.replace(source, url=show(self._base / source.url)))

    def original(self) -> Held:
        """Data that is not in local files is copied to one."""
        if self._original is None or self._original.is_stale:
            self._original = self._read()
        return self._original

    def digest_now(self) -> str:
        """From the source itself. If that has changed, it is the original from now on."""
        known = self.original()
        is_file = self._scratch is None and len(known.table.paths) == 1
        digest = known.digest_now() if is_file else self._read().digest
        if digest != known.digest:
            self._original = None
        return digest

    def _read(self) -> Held:
        table = open_table(self.data, self.csv, self._base)
        local = table.paths and (table.repeatable or table.kind == "parquet")
        return Held(table if local else self._copied(table))

    def _copied(self, table: Table) -> Table:
        self._scratch = self._scratch or Scratch()
        copy = self._scratch.path / (os.urandom(4).hex() + natural_suffix(table))
        if self.is_frame:
            write_frame(self.data, copy)
        else:
            write_table(table, Patch(), copy)
        copied = open_table(copy, table.dialect)
        copied.label, copied.notes, copied.sheets = table.label, table.notes, table.sheets
        return copied

    def specs(self, columns: Iterable[str]) -> dict[str, ColumnSpec]:
        """What the contract says of each column."""
        names, is_sensitive = list(columns), self.sensitivity()
        listed = dict(self.terms.spec.columns) if self.terms else {}
        for rule in self.terms.rules if self.terms else ():
            if isinstance(rule, Range) and not rule.where and rule.column in listed:
                listed[rule.column] = structs.replace(
                    listed[rule.column], min=rule.min, max=rule.max
                )
        specs = {stored: listed[name] for name, stored in match_names(listed, names).items()}
        return {
            name: structs.replace(specs.get(name, ColumnSpec()), sensitive=is_sensitive(name))
            for name in names
        }

    def sensitivity(self) -> Callable[[str | None], bool]:
        """A test of a column's name. A name that any table marks is sensitive in all."""
        secret = {
            fold(name)
            for terms in self.contract.tables.values()
            for name, spec in terms.spec.columns.items()
            if spec.sensitive
        }
        secret |= {fold(new) for old, new in self.renames.items() if fold(old) in secret}
        return lambda name: name is not None and fold(name) in secret

    def check(self, table: Table) -> Report | None:
        target = self.target(table)
        return report_of(check_targets([target], Settings())) if target else None

    def target(self, table: Table) -> Target | None:
        return Target(self.contract, self.terms, table) if self.terms else None


def _from(workspace: Path, path: Path) -> str:
    whole, home = path.resolve(), workspace.resolve()
    return (whole.relative_to(home) if whole.is_relative_to(home) else whole).as_posix()
