"""Reading the Open Data Contract Standard, version 3: tables, columns, keys and servers."""

import os
import re
from collections import deque
from typing import Any

from tabvet.contract.formats import idioms
from tabvet.contract.formats.nodes import Node
from tabvet.contract.formats.odcs_quality import PLACEHOLDERS, add_quality
from tabvet.contract.formats.translation import VARIABLE, Draft, Terms, Translation
from tabvet.model.durations import read_duration
from tabvet.model.errors import ContractError, did_you_mean
from tabvet.model.types import Spelling

TYPES = {
    "boolean": "bool",
    "integer": "int",
    "number": "real",
    "date": "date",
    "timestamp": "datetime",
    "time": "time",
    "string": "text",
}
# Java's date and time patterns. Contracts often write YYYY and DD for yyyy and dd.
JAVA_DIRECTIVES = {
    "yyyy": "%Y",
    "YYYY": "%Y",
    "uuuu": "%Y",
    "yy": "%y",
    "YY": "%y",
    "MM": "%m",
    "M": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "dd": "%d",
    "d": "%d",
    "DD": "%d",
    "DDD": "%j",
    "EEE": "%a",
    "E": "%a",
    "EEEE": "%A",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "a": "%p",
    "mm": "%M",
    "ss": "%S",
    "T": "T",
    **{"S" * width: "%f" for width in (3, 6, 9, 1, 2)},
    **{mark * width: "%z" for mark in "XxZ" for width in (3, 2, 1)},
}
# What has no place in the standard is exported in a custom property named `tabvet`.
OWN_TABLE_KEYS = ("where", "csv", "extra_columns", "column_order")
OWN_COLUMN_KEYS = (*Spelling.__struct_fields__, "optional")

_DATED = ("date", "datetime")
_NESTED = ("object", "array", "map", "vector")
_OPEN_CLASSIFICATIONS = ("public", "internal", "open", "none", "unclassified", "unrestricted")
_DESCRIPTIVE = """id name businessName tags examples partitioned partitionKeyPosition
    criticalDataElement encryptedName transformSourceObjects transformLogic transformDescription
    authoritativeDefinitions dataGranularityDescription semanticType synonyms deprecated context
    logicalType physicalType physicalName primaryKeyPosition""".split()
_DESCRIPTIVE_AT_TOP = """apiVersion kind id name version status tenant tags dataProduct description
    domain support price team roles authoritativeDefinitions customProperties contractCreatedTs
    slaDefaultElement context""".split()
_SCHEMES = {
    "postgres": "postgresql",
    "sqlserver": "mssql",
    **{name: name for name in ("postgresql", "mysql", "oracle", "trino", "clickhouse")},
}


def read(root: Node, translation: Translation) -> None:
    if root["kind"].text != "DataContract" or not root["apiVersion"].needed.startswith("v3"):
        raise root["apiVersion"].error("only ODCS v3, with 'kind: DataContract', can be read")
    root = Node(_expanded(root.value, translation), root.origin)
    reader = _Reader(translation)
    for table in root["schema"]:
        reader.table(table)
    reader.relate()
    for level in root["slaProperties"]:
        reader.service_level(level, root["slaDefaultElement"])
    for server in root["servers"]:
        for draft in translation.tables.values():
            _locate(draft, server)
    _note_unread(translation, root, _DESCRIPTIVE_AT_TOP)


def _expanded(value: Any, translation: Translation, secret: bool = False) -> Any:
    """With each allowed variable or default filled in. Those of servers are read on connecting."""

    def filled(variable: re.Match[str]) -> str:
        name, default = variable.groups()
        allowed = name in translation.consent.variables and name not in PLACEHOLDERS
        if allowed and name in os.environ:
            return f"${{{name}}}" if secret else os.environ[name]
        return variable[0] if default is None else default

    if isinstance(value, dict):
        return {k: _expanded(v, translation, secret or k == "servers") for k, v in value.items()}
    if isinstance(value, list):
        return [_expanded(item, translation, secret) for item in value]
    return VARIABLE.sub(filled, value) if isinstance(value, str) else value


def _note_unread(translation: Translation, node: Node, descriptive: list[str]) -> None:
    for part in node.unread(descriptive):
        translation.leave_out(part, f"{part.key!r} is not a key that tabvet knows")


def _own(node: Node, keys: tuple[str, ...]) -> Terms:
    ours = (each for each in node["customProperties"] if each["property"].value == "tabvet")
    return {key: each["value"][key].value for each in ours for key in keys if key in each["value"]}


class _Reader:
    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        # Each way to refer to a column, such as `orders.id` or `schema/ID/properties/ID`.
        self.references: dict[str, tuple[Draft, str]] = {}
        self.relationships: list[tuple[Draft, Node, str | None]] = []
        # A property's rules wait until its table's other columns, which they may name, are known.
        self.qualities: deque[tuple[Node, str]] = deque()

    def table(self, node: Node) -> None:
        own = {"extra_columns": "ignore"} | _own(node, OWN_TABLE_KEYS)
        draft = self.translation.table(
            node["name"].needed, node, description=node["description"].text, **own
        )
        draft.stored_name = node["physicalName"].text or draft.name
        key: list[tuple[Any, str]] = []
        names = {}
        for each in node["properties"]:
            column = names[each["name"].needed] = self._property(draft, each, "", True)
            if each["primaryKey"].flag:
                position = each["primaryKeyPosition"]
                key.append((position.number if position else 0, column))
            self._remember(draft, node, each, column)
        if key:
            columns = [column for _, column in sorted(key, key=lambda part: part[0])]
            draft.add(node, "primary_key", columns=columns)
        while self.qualities:
            add_quality(draft, *self.qualities.popleft(), names)
        for quality in node["quality"]:
            add_quality(draft, quality, None, names)
        self.relationships += ((draft, each, None) for each in node["relationships"])
        _note_unread(self.translation, node, _DESCRIPTIVE)

    def _remember(self, draft: Draft, table: Node, node: Node, column: str) -> None:
        for ours in (draft.stored_name, draft.name):
            for theirs in (column, node["name"].needed):
                self.references[f"{ours}.{theirs}"] = draft, column
        for ours in filter(None, (draft.name, table["id"].text)):
            for theirs in filter(None, (node["name"].needed, node["id"].text)):
                self.references[f"schema/{ours}/properties/{theirs}"] = draft, column

    def _property(self, draft: Draft, node: Node, prefix: str, parent_is_required: bool) -> str:
        column = prefix + (node["physicalName"].text or node["name"].needed)
        if column in draft.columns:
            raise node.error(f"two properties are named {column!r}")
        level = (node["classification"].text or "public").lower()
        draft.column(column, node, **self._type(draft, node, column) | _own(node, OWN_COLUMN_KEYS))
        draft.column(
            column,
            node,
            optional=bool(prefix or node["properties"]) or None,
            sensitive=level not in _OPEN_CLASSIFICATIONS or None,
            description=node["description"].text,
        )
        required = node["required"].flag
        if required and not parent_is_required:
            draft.refuse(node["required"], "not_null", "its parent object may be absent", column)
        elif required:
            draft.add(node, "not_null", column=column)
        if node["unique"].flag:
            draft.add(node, "unique", column=column)
        if node["enum"]:
            values = [(v["value"] if isinstance(v.value, dict) else v).value for v in node["enum"]]
            draft.add(
                node["enum"], "set", column=column, values=[v for v in values if v is not None]
            )
        self._options(draft, node["logicalTypeOptions"], column)
        self.qualities += ((quality, column) for quality in node["quality"])
        self.relationships += ((draft, each, column) for each in node["relationships"])
        self._nested(draft, node, column, required and parent_is_required)
        _note_unread(self.translation, node, [*_DESCRIPTIVE, *(() if prefix else ["primaryKey"])])
        return column

    def _nested(self, draft: Draft, node: Node, column: str, required: bool) -> None:
        for child in node["properties"]:
            self._property(draft, child, f"{column}.", required)
        if node["properties"]:
            self.translation.change(node, f"the parts of {column} are checked only if flattened")
        for items in filter(None, (node["items"], node["map"])):
            if _constrains(items.value):
                draft.refuse(items, items.key, "tabvet does not look inside lists", column)
            else:
                self.translation.leave_out(items, f"the types inside {column}")

    def _type(self, draft: Draft, node: Node, column: str) -> Terms:
        logical, options = node["logicalType"].text, node["logicalTypeOptions"]
        physical = idioms.stored_type(node["physicalType"].text)
        if logical in _NESTED:
            return {}
        if logical is not None and logical not in TYPES:
            reason = f"unknown logicalType {logical!r}.{did_you_mean(logical, TYPES)}"
            draft.refuse(node["logicalType"], "type", reason, column)
            return {}
        # There is no logical decimal, and before 3.1 there was no timestamp or time.
        finer = {"number": ("decimal",), "date": ("datetime", "time")}.get(logical or "", ())
        terms = (
            physical if not logical or physical.get("type") in finer else {"type": TYPES[logical]}
        )
        if terms.get("type") in ("date", "datetime", "time"):
            with draft.carrying(options, "format", column):
                terms |= _time_format(options["format"].text, terms["type"])
            if (zone := options["defaultTimezone"].text) not in (None, "UTC", "Etc/UTC"):
                terms["timezone"] = zone
            if options["timezone"] and "%z" not in terms.get("format", ""):
                self.translation.leave_out(options["timezone"], f"whether {column} has offsets")
        return terms

    def _options(self, draft: Draft, options: Node, column: str) -> None:
        idioms.add_limits(draft, options, column)
        kind = draft.columns[column].get("type")
        if pattern := options["pattern"].text:
            draft.add(options["pattern"], "regex", column=column, pattern=idioms.searching(pattern))
        if step := options["multipleOf"]:
            with draft.carrying(step, "multiple_of", column):
                _add_multiple(draft, step, column)
        format = options["format"].text or ""
        if bits := re.fullmatch("([iu])(8|16|32|64|128)", format):
            signed, width = bits[1] == "i", int(bits[2])
            top = 2 ** (width - signed)
            low, high = (-top if signed else 0), (top - 1 if width < 64 else None)
            if high or not signed:
                idioms.add_bounds(draft, options, column, low, high, name=f"{format}:{column}")
        elif kind in ("text", None) and format not in ("", "password", "binary"):
            named = "base64" if format == "byte" else format
            if not idioms.add_text_format(draft, options["format"], column, named):
                self.translation.leave_out(options["format"], f"the format {format!r} of {column}")
        draft.refuse_unread(options, column)

    def relate(self) -> None:
        for draft, node, column in self.relationships:
            with draft.carrying(node, "foreign_key", column):
                if node["type"].text not in (None, "foreignKey"):
                    raise ContractError(f"unknown type of relationship {node['type'].text!r}")
                theirs = [self._resolved(name) for name in node["to"].names]
                ours = [(draft, column)] if column else [*map(self._resolved, node["from"].names)]
                if len({each.name for each, _ in ours}) * len({t.name for t, _ in theirs}) != 1:
                    raise ContractError("'from' and 'to' must each name columns of one table")
                references = {"table": theirs[0][0].name, "columns": [name for _, name in theirs]}
                columns = [name for _, name in ours]
                ours[0][0].add(node, "foreign_key", columns=columns, references=references)

    def _resolved(self, reference: str) -> tuple[Draft, str]:
        tables = list(self.translation.tables)
        ways = [reference.lstrip("#/"), *([f"{tables[0]}.{reference}"] if len(tables) == 1 else [])]
        for way in ways:
            if way in self.references:
                return self.references[way]
        raise ContractError(f"{reference!r} is not a property in this contract")

    def service_level(self, node: Node, default_element: Node) -> None:
        name, tables = node["property"].needed, list(self.translation.tables.values())
        elements = (node["element"] or default_element).text
        if name.lower() not in ("latency", "ly", "freshness"):
            self.translation.leave_out(node, f"the service level {name}")
        elif not tables:
            self.translation.leave_out(node, f"the service level {name}, since there is no table")
        elif elements:
            for element in elements.split(","):
                with tables[0].carrying(node, "freshness"):
                    _add_freshness(*self._resolved(element.strip()), node)
        else:
            for draft in tables:
                with draft.carrying(node, "freshness"):
                    _add_freshness(draft, _only_timestamp(draft, node), node)


def _only_timestamp(draft: Draft, level: Node) -> str:
    dated = [name for name, column in draft.columns.items() if column.get("type") in _DATED]
    if len(dated) != 1:
        raise ContractError("the service level names no column. Give it an 'element'")
    draft.translation.change(level, f"with no 'element', the latency is that of {dated[0]}")
    return dated[0]


def _add_freshness(draft: Draft, column: str, level: Node) -> None:
    if idioms.type_by_example(draft, level, column, "2000-01-01 00:00").get("type") not in _DATED:
        raise ContractError(f"{column} is not a date or a timestamp")
    draft.add(level, "freshness", column=column, max_age=_age(level), why=level["description"].text)


def _constrains(value: Any) -> bool:
    """Whether a nested property says more than its type."""
    if not isinstance(value, dict):
        return isinstance(value, list) and any(map(_constrains, value))
    keys = ("required", "unique", "enum", "quality", "logicalTypeOptions", "relationships")
    return any(value.get(key) for key in keys) or any(map(_constrains, value.values()))


def _add_multiple(draft: Draft, step: Node, column: str) -> None:
    if step.number <= 0:
        raise ContractError("'multipleOf' must be above 0")
    kind = idioms.type_by_example(draft, step, column, step.value).get("type")
    name, size = idioms.identifier(column), format(step.number, "f")
    # As floats, 19.99 is not quite a multiple of 0.01.
    nearly = f"abs({name} - {size} * round({name} / {size})) <= abs({name}) * 1e-14"
    condition = nearly if kind == "real" else f"{name} % {size} = 0"
    draft.add(step, "assert", name=f"multiple_of:{column}", condition=condition)


def _time_format(java: str | None, kind: str) -> Terms:
    parts = []
    for token in re.finditer(r"'([^']*)'|([A-Za-z])\2*|.", java or ""):
        if token[0] in "[]" or (token[2] and token[0] not in JAVA_DIRECTIVES):
            raise ContractError(f"{token[0]!r} in the format {java!r} has no counterpart")
        text = token[0] if token[1] is None else token[1] or "'"
        parts.append(JAVA_DIRECTIVES[text] if token[2] else text.replace("%", "%%"))
    format = "".join(parts)
    if not format or (format, kind) == ("%Y-%m-%d", "date"):
        return {}
    return {"format": format} | ({"type": "datetime"} if kind == "date" and "%M" in format else {})


def _age(node: Node) -> str:
    value, unit = node["value"].needed, (node["unit"].text or "").lower()
    if unit in ("y", "yr", "year", "years"):
        return f"{node['value'].number * 365}d"
    age = value + (unit or ("d" if value[-1].isdigit() else ""))
    try:
        read_duration(age)
    except ValueError as error:
        raise ContractError(str(error)) from None
    return age


def _locate(draft: Draft, server: Node) -> None:
    kind, name = server["type"].needed, server["server"].text
    if "source" in draft.terms:
        draft.translation.leave_out(server, f"the server {name}, since an earlier one is used")
        return
    table = ".".join(filter(None, [server["schema"].text, draft.stored_name]))
    if kind in ("local", "s3", "azure", "sftp"):
        where = (server["path"] or server["location"]).needed
        draft.locate(server, re.sub(r"\$?\{(model|object)\}", lambda _: draft.stored_name, where))
    elif kind == "duckdb":
        draft.locate(server, server["database"].needed, table)
    elif kind in _SCHEMES:
        address = ":".join(filter(None, [server["host"].needed, server["port"].text]))
        database = (server["database"] or server["serviceName"] or server["catalog"]).text or ""
        draft.locate(server, f"{_SCHEMES[kind]}://{address}/{database}", table)
        if "source" in draft.terms:
            draft.translation.change(server, f"the URL of the server {name} lacks a user: add one")
    else:
        draft.withhold(server, f"tabvet makes no URL of a {kind} server")
