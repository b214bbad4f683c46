"""Writing a contract in the Open Data Contract Standard, version 3.1."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from tabvet.contract.formats import idioms
from tabvet.contract.formats.exporting import TableWriter, is_plain, options_of
from tabvet.contract.formats.odcs import JAVA_DIRECTIVES, OWN_COLUMN_KEYS, OWN_TABLE_KEYS, TYPES
from tabvet.contract.formats.translation import Note, Terms, given
from tabvet.contract.loading import Contract, TableContract
from tabvet.contract.model import ColumnSpec
from tabvet.contract.options import as_written
from tabvet.model.durations import read_duration
from tabvet.model.values import plain, read_value
from tabvet.rules import Rule

_LOGICAL_TYPES = {ours: theirs for theirs, ours in TYPES.items()} | {"decimal": "number"}
_JAVA = {ours: theirs for theirs, ours in reversed(JAVA_DIRECTIVES.items())} | {"%%": "%"}
_SAID_BY_THE_STANDARD = ("type", "sensitive")
_FORMATS = {"csv": "csv", "parquet": "parquet", "json": "json", "jsonl": "json", "ndjson": "json"}


def document(
    contract: Contract, tables: Sequence[TableContract], folder: Path, notes: list[Note]
) -> Terms:
    writers = [_Writer(contract, terms, notes, [t.name for t in tables]) for terms in tables]
    schema = [writer.table() for writer in writers]
    name = tables[0].name if len(tables) == 1 else contract.workspace.resolve().name or "tables"
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": name, "name": name}
    return head | given(
        {
            "version": "1.0.0",
            "status": "active",
            "servers": _servers(writers, folder),
            "schema": schema,
            "slaProperties": [level for writer in writers for level in writer.levels] or None,
        }
    )


def _servers(writers: Sequence["_Writer"], folder: Path) -> list[Terms] | None:
    """One server holds all the tables, so their files must be named after them alike."""
    paths = {writer.terms.name: writer.local_path(folder) or "" for writer in writers}
    shared = {"{model}".join(path.rsplit(name, 1)) for name, path in paths.items()}
    path, *others = paths.values() if len(paths) == 1 else shared
    format = _FORMATS.get(path.rpartition(".")[2].lower())
    if format and not others and (len(paths) == 1 or "{model}" in path):
        return [{"server": "local", "type": "local", "path": path, "format": format}]
    for writer in writers:
        if writer.spec.source:
            writer.leave_out(f"the source of {writer.terms.name}")
    return None


def as_text(contract: Terms) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(_quoted(contract), text)
    return text.getvalue()


def _quoted(value: Any) -> Any:
    """Readers of YAML 1.1 would take a bare NO for false, and 12:30 for 750."""
    if isinstance(value, dict):
        return {key: _quoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_quoted, value))
    doubtful = isinstance(value, str) and re.fullmatch(r"(?i)y|n|yes|no|on|off|[-+.\d].*", value)
    return SingleQuotedScalarString(value) if doubtful else value


def _own(options: object, keys: Sequence[str], unsaid: Terms | None = None) -> Terms:
    own = (unsaid or {}) | {k: v for k, v in as_written(options).items() if k in keys and v != {}}
    return {"customProperties": [{"property": "tabvet", "value": own}]} if own else {}


class _Writer(TableWriter):
    def __init__(
        self, contract: Contract, terms: TableContract, notes: list[Note], tables: Sequence[str]
    ) -> None:
        super().__init__(contract, terms, notes, tables)
        self.properties = {name: self._property(name, c) for name, c in self.spec.columns.items()}
        self.own: Terms = {}
        self.levels: list[Terms] = []

    def table(self) -> Terms:
        for rule in self.carry_rules():
            custom = {"type": "custom", "engine": "tabvet", "implementation": options_of(rule)}
            self.own.setdefault("quality", []).append(custom)
            text = f"{rule.id} is a custom rule, which only tabvet runs"
            self.notes.append(Note("changed", self.terms.origins[rule.id], text))
        head = given({"name": self.terms.name, "description": self.spec.description})
        own = _own(self.spec, OWN_TABLE_KEYS, {"extra_columns": self.spec.extra_columns})
        return head | {"properties": list(self.properties.values())} | self.own | own

    def _property(self, name: str, column: ColumnSpec) -> Terms:
        logical = _LOGICAL_TYPES.get(column.type or "")
        digits = column.type == "decimal" and "decimal({},{})".format(*column.decimal_digits)
        options = {"format": column.format and _java(column.format)}
        if column.type == "datetime" and column.timezone != "UTC":
            options["defaultTimezone"] = column.timezone
        own = _own(column, [key for key in OWN_COLUMN_KEYS if key not in _SAID_BY_THE_STANDARD])
        written = {
            "name": name,
            "logicalType": logical,
            "physicalType": digits or None,
            "description": column.description,
            "classification": "restricted" if column.sensitive else None,
            "logicalTypeOptions": given(options) or None,
        }
        return given(written) | own

    def _constrain(self, rule: Any, *types: str, **options: Any) -> bool:
        """Say a rule in its column's `logicalTypeOptions`, if the column is of one of `types`."""
        written = self.properties[rule.column]
        before = written.get("logicalTypeOptions", {})
        fits = self.spec.columns[rule.column].type in types and not given(options).keys() & before
        if carried := fits and is_plain(rule):
            written["logicalTypeOptions"] = before | given(options)
            self._note_wording(rule)
        return carried

    def _flag(self, rule: Rule, key: str) -> bool:
        if carried := is_plain(rule) and len(rule.subjects()) == 1:
            self.properties[rule.subjects()[0]][key] = True
            self._note_wording(rule)
        return carried

    def _note_wording(self, rule: Rule) -> None:
        if lost := [key for key in ("name", "why") if getattr(rule, key)]:
            self.leave_out(f"the {' and '.join(lost)} of {rule.id}", rule)

    def _quality(self, rule: Rule, metric: str, test: Terms, **arguments: Any) -> bool:
        home = self.properties[rule.subjects()[0]] if len(rule.subjects()) == 1 else self.own
        written = {
            "name": rule.name,
            "metric": metric,
            "arguments": given(arguments) or None,
            **test,
            "severity": None if rule.severity == "error" else rule.severity,
            "description": rule.why,
        }
        home.setdefault("quality", []).append(given(written))
        return True

    def _counting(self, rule: Any, metric: str, **arguments: Any) -> bool:
        """Say a rule about rows as a limit on how many fail."""
        written = str(rule.tolerance)
        most = plain(read_value(written.rstrip("% "), "real"))
        test: Terms = {"mustBeLessOrEqualTo": most} if most else {"mustBe": 0}
        if most and written.endswith("%"):
            if rule.rule != "not_null":  # the standard's share is of all rows, not those tested
                return False
            test["unit"] = "percent"
        return self._quality(rule, metric, test, **arguments)

    def on_not_null(self, rule: Any) -> bool:
        return self._flag(rule, "required") or self._counting(rule, "nullValues")

    def on_unique(self, rule: Any) -> bool:
        key = list(rule.subjects()) if rule.subjects()[1:] else None
        return self._flag(rule, "unique") or self._counting(rule, "duplicateValues", properties=key)

    def on_primary_key(self, rule: Any) -> bool:
        if not is_plain(rule) or any("primaryKey" in each for each in self.properties.values()):
            return False
        for position, name in enumerate(rule.subjects(), 1):
            self.properties[name] |= {"primaryKey": True, "primaryKeyPosition": position}
        self._note_wording(rule)
        return True

    def on_range(self, rule: Any) -> bool:
        low, high = (
            None if b is None else self.typed(rule.column, b) for b in (rule.min, rule.max)
        )
        # A number with more digits than a float has comes as text, which the standard refuses.
        textual = any(isinstance(bound, str) for bound in (low, high))
        types = ("date", "datetime", "time") if textual else ("int", "real", "decimal")
        return self._constrain(rule, *types, minimum=low, maximum=high)

    def on_length(self, rule: Any) -> bool:
        return self._constrain(rule, "text", minLength=rule.min, maxLength=rule.max)

    def on_kind(self, rule: Any) -> bool:
        return rule.of not in ("url", "json") and self._constrain(rule, "text", format=rule.of)

    def on_regex(self, rule: Any) -> bool:
        pattern = idioms.anchored(rule.pattern)
        return self._constrain(rule, "text", pattern=pattern) or self._counting(
            rule, "invalidValues", pattern=pattern
        )

    def on_set(self, rule: Any) -> bool:
        values = [self.typed(rule.column, value) for value in rule.values]
        return self._counting(rule, "invalidValues", validValues=values)

    def on_rows(self, rule: Any) -> bool:
        # Tools disagree on whether mustBeBetween includes its bounds.
        tests = given({"mustBeGreaterOrEqualTo": rule.min, "mustBeLessOrEqualTo": rule.max})
        tests = {"mustBe": rule.min} if rule.min == rule.max else tests
        for operator, count in tests.items():
            self._quality(rule, "rowCount", {operator: count})
        return True

    def on_foreign_key(self, rule: Any) -> bool:
        other, key = rule.references.table, rule.references.columns or rule.subjects()
        theirs = [key] if isinstance(key, str) else key
        ends = {
            "from": [f"{self.terms.name}.{name}" for name in rule.subjects()],
            "to": [f"{other}.{name}" for name in theirs],
        }
        sayable = all(
            re.fullmatch(r"(?a)(?!\d)\w+\.(?!\d)\w+", n) for e in ends.values() for n in e
        )
        known = other in self.tables and set(theirs) <= set(
            self.contract.tables[other].spec.columns
        )
        if carried := sayable and known and is_plain(rule):
            self.own.setdefault("relationships", []).append({"type": "foreignKey", **ends})
            self._note_wording(rule)
        return carried

    def on_freshness(self, rule: Any) -> bool:
        element = f"{self.terms.name}.{rule.column}"
        if rule.column is None or "," in element or not is_plain(rule) or rule.name:
            return False
        seconds = read_duration(rule.max_age).total_seconds()
        for unit, size in (("d", 86_400), ("h", 3_600), ("m", 60)):
            if seconds % size == 0:
                level = {"property": "latency", "value": int(seconds // size), "unit": unit}
                self.levels.append(level | given({"element": element, "description": rule.why}))
                return True
        return False


def _java(format: str) -> str:
    def translated(part: re.Match[str]) -> str:
        if part[0].startswith("%"):
            return _JAVA.get(part[0].replace("-", ""), "")
        return "'" + part[0].replace("'", "''") + "'"

    return re.sub("%-?.|[A-Za-z']+", translated, format)
