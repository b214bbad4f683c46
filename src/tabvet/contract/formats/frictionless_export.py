"""Writing a contract as a Frictionless Table Schema or Data Package, version 2."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from glob import has_magic
from pathlib import Path
from typing import Any

from tabvet.contract.formats.exporting import TableWriter, is_plain
from tabvet.contract.formats.frictionless import TYPES, is_within_package
from tabvet.contract.formats.translation import Note, Terms, given
from tabvet.contract.loading import Contract, TableContract
from tabvet.contract.model import ColumnSpec
from tabvet.contract.options import written_options
from tabvet.model.values import read_value, spell

_PROFILES = "https://datapackage.org/profiles/2.0"
_FIELD_TYPES = {ours: theirs for theirs, ours in TYPES.items()} | {"decimal": "number"}
_UNSAYABLE = ("precision", "scale", "timezone", "sensitive", "prefix", "suffix")


def table_schema(contract: Contract, terms: TableContract, notes: list[Note]) -> Terms:
    writer = _Writer(contract, terms, notes, [terms.name])
    if written_options(terms.spec.csv):
        writer.leave_out(f"the csv options of {terms.name}, which only a Data Package has")
    return {"$schema": f"{_PROFILES}/tableschema.json", **writer.schema()}


def data_package(
    contract: Contract, tables: Sequence[TableContract], folder: Path, notes: list[Note]
) -> Terms:
    names = [terms.name for terms in tables]
    resources = [_Writer(contract, terms, notes, names).resource(folder) for terms in tables]
    return {"$schema": f"{_PROFILES}/datapackage.json", "resources": resources}


def _resource_name(table: str) -> str:
    return re.sub(r"[^-a-z0-9._]", "_", table.lower())


class _Writer(TableWriter):
    def __init__(
        self, contract: Contract, terms: TableContract, notes: list[Note], tables: Sequence[str]
    ) -> None:
        super().__init__(contract, terms, notes, tables)
        self.fields = {name: self._field(name, c) for name, c in self.spec.columns.items()}
        self.keys: Terms = {}

    def resource(self, folder: Path) -> Terms:
        name, path, csv = self.terms.name, self.local_path(folder), self.spec.csv
        if path is None or "${" in path or has_magic(path) or not is_within_package(path):
            path = f"{name}.csv"
            self.leave_out(f"the source of {name}, which must be a file inside the package: {path}")
        for key in sorted(written_options(csv).keys() - {"delimiter", "header", "encoding"}):
            self.leave_out(f"the csv option {key} of {name}")
        dialect = {"delimiter": csv.separator, "header": None if csv.header else False}
        resource = {
            "name": _resource_name(name),
            "type": "table",
            "path": path,
            "description": self.spec.description,
            "encoding": None if csv.encoding == "utf-8" else csv.encoding,
            "dialect": given(dialect) or None,
            "schema": self.schema(),
        }
        return given(resource)

    def schema(self) -> Terms:
        if self.spec.where:
            self.leave_out(f"the 'where' of {self.terms.name}, so its rules cover every row")
        for rule in self.carry_rules():
            self.leave_out(f"the rule {rule.id}, which Table Schema cannot say", rule)
        return {"fields": list(self.fields.values()), "fieldsMatch": self._match(), **self.keys}

    def _match(self) -> str:
        closed = self.spec.extra_columns == "fail"
        optional = [column.optional for column in self.spec.columns.values()]
        if any(optional) and not all(optional):
            self.leave_out(f"which columns of {self.terms.name} must be there")
        if self.spec.column_order and (any(optional) or not closed):
            self.leave_out(f"the order of the columns of {self.terms.name}")
        if any(optional):
            return "superset" if closed else "partial"
        return "subset" if not closed else "exact" if self.spec.column_order else "equal"

    def _field(self, name: str, column: ColumnSpec) -> Terms:
        if lost := [key for key in written_options(column) if key in _UNSAYABLE]:
            self.leave_out(f"the {' and '.join(lost)} of {name}")
        is_bool = column.type == "bool"
        field = {
            "name": name,
            "type": _FIELD_TYPES.get(column.type or "", "any"),
            "format": column.format and column.format.replace("%-", "%"),
            "description": column.description,
            "decimalChar": column.decimal_mark if column.type != "int" else None,
            "groupChar": column.thousands,
            "bareNumber": False if column.prefix or column.suffix else None,
            "trueValues": _cased(column.true_values or [True]) if is_bool else None,
            "falseValues": _cased(column.false_values or [False]) if is_bool else None,
            "missingValues": ["", *map(spell, column.missing)] if column.missing else None,
        }
        return given(field)

    def _constrain(self, rule: Any, *types: str, **constraints: Any) -> bool:
        column = rule.subjects()[0]
        before = self.fields[column].get("constraints", {})
        fits = not types or self.spec.columns[column].type in types
        if carried := fits and is_plain(rule) and not given(constraints).keys() & before:
            self.fields[column]["constraints"] = before | given(constraints)
        return carried

    def _cell(self, column: str, written: object) -> Any:
        """A constraint's value, which for dates and times is written as the cells are."""
        spec = self.spec.columns[column]
        if written is None or spec.type not in ("date", "datetime", "time"):
            return None if written is None else self.typed(column, written)
        value: Any = read_value(spell(written), spec.type)
        if spec.type == "datetime" and type(value) is date:
            value = datetime.combine(value, time())
        return value.strftime(self.fields[column]["format"]) if spec.format else value.isoformat()

    def on_not_null(self, rule: Any) -> bool:
        return self._constrain(rule, required=True)

    def on_unique(self, rule: Any) -> bool:
        if not rule.subjects()[1:]:
            return self._constrain(rule, unique=True)
        if is_plain(rule):
            self.keys.setdefault("uniqueKeys", []).append(list(rule.subjects()))
        return is_plain(rule)

    def on_primary_key(self, rule: Any) -> bool:
        if carried := is_plain(rule) and "primaryKey" not in self.keys:
            self.keys["primaryKey"] = list(rule.subjects())
        return carried

    def on_range(self, rule: Any) -> bool:
        low, high = (self._cell(rule.column, bound) for bound in (rule.min, rule.max))
        ordered = ("int", "real", "decimal", "date", "datetime", "time")
        return self._constrain(rule, *ordered, minimum=low, maximum=high)

    def on_length(self, rule: Any) -> bool:
        return self._constrain(rule, "text", minLength=rule.min, maxLength=rule.max)

    def on_set(self, rule: Any) -> bool:
        values = dict.fromkeys(self._cell(rule.column, value) for value in rule.values)
        return self._constrain(rule, enum=list(values))

    def on_regex(self, rule: Any) -> bool:
        # frictionless-py puts ^ and $ around a pattern without grouping it.
        grouped = f"({rule.pattern})" if "|" in rule.pattern else rule.pattern
        return self._constrain(rule, "text", pattern=grouped)

    def on_kind(self, rule: Any) -> bool:
        field = self.fields[rule.column]
        sayable = rule.of in ("email", "uuid") and field["type"] == "string"
        if carried := sayable and is_plain(rule) and "format" not in field:
            field["format"] = rule.of
        return carried

    def on_foreign_key(self, rule: Any) -> bool:
        other, key = rule.references.table, rule.references.columns or rule.subjects()
        if carried := is_plain(rule) and other in self.tables:
            reference: Terms = {"fields": [key] if isinstance(key, str) else list(key)}
            reference["resource"] = "" if other == self.terms.name else _resource_name(other)
            written = {"fields": list(rule.subjects()), "reference": reference}
            self.keys.setdefault("foreignKeys", []).append(written)
        return carried


def _cased(words: Sequence[object]) -> list[str]:
    """tabvet takes these in any letter case, and Frictionless only as listed."""
    cases = (str, str.lower, str.title, str.upper)
    return list(dict.fromkeys(case(spell(word)) for word in words for case in cases))
