"""Reading a Frictionless Table Schema, Data Resource or Data Package, of version 1 or 2."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any

from tabvet.contract.document import read_yaml
from tabvet.contract.formats import idioms
from tabvet.contract.formats.nodes import Node
from tabvet.contract.formats.translation import Draft, Terms, Translation, given
from tabvet.contract.loading import read_contract_text
from tabvet.model.errors import ContractError, did_you_mean
from tabvet.model.grammar import escape
from tabvet.model.names import usable_names

TYPES = {
    "boolean": "bool",
    "integer": "int",
    "number": "real",
    "date": "date",
    "datetime": "datetime",
    "time": "time",
    "string": "text",
}
# For each `fieldsMatch`: what other columns do, whether order counts, whether fields may be absent.
FIELDS_MATCH = {
    "exact": ("fail", True, False),
    "equal": ("fail", False, False),
    "subset": ("ignore", False, False),
    "superset": ("fail", False, True),
    "partial": ("ignore", False, True),
}

_AMOUNT = r"[0-9]+(?:[.,][0-9]+)?"
_DEGREES = r" *[+-]?(?:{0}(?:\.0+)?|(?:{1})(?:\.[0-9]+)?) *"
_LONGITUDE = _DEGREES.format(180, "1[0-7][0-9]|[0-9]{1,2}")
_LATITUDE = _DEGREES.format(90, "[0-8]?[0-9]")
_OBJECT, _ARRAY = r"\s*\{[\s\S]*", r"\s*\[[\s\S]*"
# Types that tabvet holds as text of a certain shape.
_SHAPES = {
    "object": _OBJECT,
    "geojson": _OBJECT,
    "array": _ARRAY,
    "duration": f"[+-]?P(?:(?:{_AMOUNT}[YMWD])+|(?:{_AMOUNT}[YMWD])*T(?:{_AMOUNT}[HMS])+)",
    "geopoint": f"{_LONGITUDE},{_LATITUDE}",
}
_USUAL_DIALECT = {"quoteChar": '"', "doubleQuote": True, "headerRows": [1], "headerJoin": " "}
_HARMLESS_IN_DIALECT = ("$schema", "csvddfVersion", "lineTerminator", "caseSensitiveHeader", "name")


def read(root: Node, translation: Translation) -> None:
    if "fields" in root:
        _Schema(translation.table(translation.stem, root), root).add_references({})
        return
    schemas = {}
    for resource in root["resources"] or [root]:
        name = resource["name"].text or translation.stem
        if not resource["schema"]:
            translation.leave_out(resource, f"the resource {name}, which has no schema")
            continue
        draft = translation.table(name, resource, description=resource["description"].text)
        _locate(draft, resource)
        for key in ("hash", "bytes"):
            if resource[key]:
                translation.leave_out(resource[key], f"the file's {key}")
        dialect, schema = (_inline(draft, resource[key]) for key in ("dialect", "schema"))
        with draft.carrying(resource["dialect"], "dialect"):
            _add_dialect(draft, dialect, resource["encoding"].text)
        if schema:
            schemas[name] = _Schema(draft, schema, dialect["nullSequence"].text)
    for each in schemas.values():
        each.add_references(schemas)


def is_within_package(path: str) -> bool:
    """The standard forbids other paths, so that a package cannot read its user's files."""
    parsed = PureWindowsPath(path)  # which knows both kinds of separator
    return not (parsed.anchor or ".." in parsed.parts or path.startswith("~") or "://" in path)


def _locate(draft: Draft, resource: Node) -> None:
    paths = (resource["path"] or resource["url"]).names
    if len(paths) != 1:
        draft.withhold(resource, "its data is in several files" if paths else "it has no path")
    elif is_within_package(paths[0]) or re.match("https?://", paths[0]):
        draft.locate(resource["path"], paths[0])
    else:
        draft.withhold(resource["path"], "its path leads outside the package")


def _inline(draft: Draft, node: Node) -> Node:
    """A schema or a dialect, which may stand in a file of its own."""
    if not isinstance(node.value, str):
        return node
    with draft.carrying(node, node.key):
        if not is_within_package(node.value):
            raise ContractError(f"{node.value} is outside the package, and is not fetched")
        path = (draft.translation.path or Path("_")).parent / node.value
        if not path.is_file():
            raise ContractError(f"there is no file {node.value}")
        return Node(*read_yaml(read_contract_text(path), str(path), is_foreign=bool))
    return Node(None, node.origin)


def _add_dialect(draft: Draft, dialect: Node, encoding: str | None) -> None:
    csv = dialect["csv"] or dialect  # frictionless-py nests them
    options: Terms = {"delimiter": csv["delimiter"].text}
    if dialect["header"] and not dialect["header"].flag:
        options["header"] = False
    if encoding and encoding.lower() not in ("utf-8", "utf8", "utf-8-sig"):
        options["encoding"] = encoding
    draft.terms |= given({"csv": given(options) or None})
    if csv["skipInitialSpace"].flag:
        draft.translation.leave_out(csv, "skipInitialSpace: tabvet detects that itself")
    for part in (
        *dialect.unread((*_HARMLESS_IN_DIALECT, "nullSequence")),
        *csv.unread(_HARMLESS_IN_DIALECT),
    ):
        if part.key != "nullSequence" and part.value != _USUAL_DIALECT.get(part.key):
            raise ContractError(f"tabvet has no counterpart of the dialect's {part.key!r}")


class _Schema:
    def __init__(self, draft: Draft, node: Node, null: str | None = None) -> None:
        self.draft, self.node, self.null = draft, node, null
        fields = list(node["fields"])
        written = [field["name"].text or "" for field in fields]
        has_header = draft.terms.get("csv", {}).get("header", True)
        columns = usable_names(written if has_header else [""] * len(fields))
        if not has_header:
            draft.translation.change(node, "with no header, the fields are named V1, V2 and so on")
        self.names = dict(reversed(list(zip(written, columns, strict=True))))
        match = next(iter(node["fieldsMatch"].names), "exact")
        if match not in FIELDS_MATCH:
            raise node["fieldsMatch"].error(f"fieldsMatch must be one of {', '.join(FIELDS_MATCH)}")
        extra, ordered, optional = FIELDS_MATCH[match]
        draft.terms |= given({"extra_columns": extra, "column_order": ordered or None})
        if match == "partial":
            draft.translation.leave_out(node["fieldsMatch"], "that at least one field is there")
        for field, column in zip(fields, columns, strict=True):
            self._field(field, column)
            draft.column(column, field, optional=optional or None)
        self._add_keys()

    def columns(self, key: Node) -> list[str]:
        return [self.names.get(name, name) for name in key.names]

    def _field(self, field: Node, column: str) -> None:
        draft, constraints = self.draft, field["constraints"]
        draft.column(column, field)
        draft.unparsed.add(column)
        with draft.carrying(field, "type", column):
            if draft.column(column, field, **self._type(field, column)):
                draft.unparsed.remove(column)
        options = draft.column(
            column, field, missing=self._missing(field), description=field["description"].text
        )
        for key, rule in (("required", "not_null"), ("unique", "unique")):
            if constraints[key].flag:
                draft.add(constraints[key], rule, column=column)
        if field["type"].text in ("array", "object", "geojson", "list"):
            draft.refuse_unread(constraints, column)  # their lengths count items
        else:
            idioms.add_limits(draft, constraints, column)
            if pattern := constraints["pattern"].text:
                pattern = idioms.with_unicode_words(pattern)
                draft.add(constraints["pattern"], "regex", column=column, pattern=pattern)
            for listed in filter(None, (constraints["enum"], field["categories"])):
                with draft.carrying(listed, "set", column):
                    if column in draft.unparsed and field["type"].text in ("integer", "number"):
                        raise ContractError(f"{column} cannot be read as a number")
                    values = [idioms.canonical(value, options) for value in _values(listed)]
                    draft.add(listed, "set", column=column, values=values)
            draft.refuse_unread(constraints, column)

    def _missing(self, field: Node) -> list[Any] | None:
        listed = field["missingValues"] or self.node["missingValues"]
        codes = _values(listed) if listed else [""]
        if "" not in codes:
            self.draft.translation.change(listed, "an empty CSV field is missing, though unlisted")
        return [code for code in (*codes, self.null) if code not in ("", None)] or None

    def _type(self, field: Node, column: str) -> Terms:
        kind, format = field["type"].text, (field["format"].text or "default").removeprefix("fmt:")
        if format != "default" and kind in ("date", "datetime", "time"):
            if format == "any":
                raise ContractError("tabvet never guesses a date's format. Give the field one")
            return {"type": kind, "format": format}
        if format != "default" and kind in ("string", None):
            named = "base64" if format == "binary" else format
            if not idioms.add_text_format(self.draft, field["format"], column, named):
                raise ContractError(f"unknown format {format!r}")
        elif format != "default" and kind != "geojson":
            raise ContractError(f"tabvet has no counterpart of the {kind} format {format!r}")
        if kind in ("integer", "number"):
            return self._number(field, column, TYPES[kind])
        if kind == "boolean":
            true, false = field["trueValues"].scalars, field["falseValues"].scalars
            if true or false:
                self.draft.translation.change(field, f"the words of {column} match in any case")
            words = {"true_values": true or [True, 1], "false_values": false or [False, 0]}
            return {"type": "bool", **words}
        if kind == "year":
            self.draft.add(field, "range", name=f"year:{column}", column=column, min=0, max=9999)
            return {"type": "int", "leading_zeros": True}
        if kind == "yearmonth":
            return {"type": "date", "format": "%Y-%m"}
        if kind in _SHAPES:
            self._add_shape(field, column, kind)
        elif kind == "list" and field["itemType"].text not in (None, "string"):
            raise ContractError("tabvet does not look inside lists")
        elif kind not in (*TYPES, "list", "any", None):
            raise ContractError(f"unknown type {kind!r}.{did_you_mean(str(kind), TYPES)}")
        return {"type": TYPES[kind]} if kind in TYPES else {}

    def _number(self, field: Node, column: str, kind: str) -> Terms:
        point, comma = field["decimalChar"].text or ".", field["groupChar"].text or None
        if not field["bareNumber"] or field["bareNumber"].flag:
            marks = {"decimal_mark": None if point == "." else point, "thousands": comma}
            return {"type": kind, "leading_zeros": kind == "int" or None, **marks}
        # Any words may stand around it, where tabvet's numbers have one prefix and one suffix.
        digits = f"[0-9]+(?:{escape(comma)}[0-9]+)*" if comma else "[0-9]+"
        fraction = f"(?:{escape(point)}[0-9]+)?(?:[eE][+-]?[0-9]+)?" if kind == "real" else ""
        pattern = f"[^0-9-]*-?{digits}{fraction}[^0-9]*"
        self.draft.add(field, "regex", name=f"number:{column}", column=column, pattern=pattern)
        advice = "To compare its values, import it and give it a type and a 'prefix' or 'suffix'"
        self.draft.translation.change(field, f"{column} is text that holds a number. {advice}")
        return {}

    def _add_shape(self, field: Node, column: str, kind: str) -> None:
        self.draft.add(
            field, "regex", name=f"{kind}:{column}", column=column, pattern=_SHAPES[kind]
        )
        if _SHAPES[kind] in (_OBJECT, _ARRAY):
            self.draft.add(field, "kind", column=column, of="json")
        if kind == "geojson":
            self.draft.translation.change(field, f"{column} is checked as any JSON object")

    def _add_keys(self) -> None:
        if columns := self.columns(self.node["primaryKey"]):
            self.draft.add(self.node["primaryKey"], "primary_key", columns=columns)
        for key in self.node["uniqueKeys"]:
            columns = self.columns(key)
            whole = " and ".join(f"{idioms.identifier(name)} is not null" for name in columns)
            self.draft.add(key, "unique", columns=columns, where=whole if columns[1:] else None)

    def add_references(self, schemas: dict[str, "_Schema"]) -> None:
        for key in self.node["foreignKeys"]:
            with self.draft.carrying(key, "foreign_key"):
                name = key["reference"]["resource"].text
                other = schemas.get(name or "") or (self if name in (None, "", "self") else None)
                if other is None:
                    raise ContractError(f"the resource {name!r} is not in this file")
                theirs = other.columns(key["reference"]["fields"])
                references = {"table": other.draft.name, "columns": theirs}
                ours = self.columns(key["fields"])
                self.draft.add(key, "foreign_key", columns=ours, references=references)


def _values(listed: Node) -> list[Any]:
    """Each may be bare, or have a label."""
    values = ((each["value"] if isinstance(each.value, dict) else each).scalar for each in listed)
    return [value for value in values if value is not None]
