"""What editors and readers are told about contracts, generated from the code that reads them.

`python -m tabvet.contract.reference FOLDER` writes both into the documentation.
"""

import inspect
import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from tabvet.contract.loading import IMPLICIT_RULES
from tabvet.contract.model import ContractSpec
from tabvet.rules import Rule, all_rules

_RULES_PAGE = """# Rules

<!-- Generated from the rules' docstrings by `make docs`. -->

Rules stand under a table's `rules`, and the common ones have a shorthand in its
[columns](contract.md#columns). Every rule takes `name`, `where`, `severity` and `why`, which
[the contract page](contract.md#rules) explains, along with `tolerance` and `by`.
"""


def rule_options(kind: type[Rule]) -> dict[str, bool]:
    """A rule's own options, each with whether it is required."""
    if kind.rule in IMPLICIT_RULES:
        return {}
    fields = msgspec.structs.fields(kind)
    return {f.encode_name: f.required for f in fields if f.name not in Rule.__struct_fields__}


def rule_documentation(kind: type[Rule]) -> str:
    """The docstring, whose first line is a summary, and then the options."""
    options = [f"`{name}`{' (required)' * needed}" for name, needed in rule_options(kind).items()]
    listed = f"\n\nOptions: {', '.join(options)}." if options else ""
    return inspect.cleandoc(kind.__doc__ or "").replace("\n\n{", "\n\n    {") + listed


def rules_page() -> str:
    sections = (f"## {name}\n\n{rule_documentation(kind)}\n" for name, kind in all_rules().items())
    return "\n".join([_RULES_PAGE, *sections])


def json_schema() -> dict[str, Any]:
    """The JSON Schema of `tabvet.yaml`."""
    rules = {name: kind for name, kind in all_rules().items() if name not in IMPLICIT_RULES}
    (root, *references), parts = msgspec.json.schema_components([ContractSpec, *rules.values()])
    for name, reference in zip(rules, references, strict=True):
        part = parts[reference["$ref"].rpartition("/")[2]]
        part["properties"] = {"rule": {"const": name}, **part["properties"]}
    parts["TableSpec"]["properties"]["rules"]["items"] = {
        "type": "object",
        "required": ["rule"],
        # Installed packages may add rules, so the names are offered and not enforced.
        "properties": {"rule": {"anyOf": [{"enum": list(rules)}, {"type": "string"}]}},
        "allOf": [
            {"if": {"properties": {"rule": {"const": name}}}, "then": reference}
            for name, reference in zip(rules, references, strict=True)
        ],
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": parts}


def rule_classes() -> str:
    """A module that imports each built-in rule, since editors complete only what is written."""
    unwritten = {*IMPLICIT_RULES, "unsupported", "assert"}  # `spec` has the last, a keyword
    lines, names = ['"""The rules of `tabvet.spec`. `make docs` writes this file."""', ""], []
    for name, kind in all_rules().items():
        if name not in unwritten and kind.__module__ == f"tabvet.rules.{name}":
            names.append(called := name.title().replace("_", ""))
            renamed = "" if called == kind.__name__ else f" as {called}"
            lines.append(f"from {kind.__module__} import {kind.__name__}{renamed}")
    return "\n".join([*lines, "", "__all__ = [", *(f'    "{name}",' for name in names), "]", ""])


def pages() -> dict[str, str]:
    """By their paths from `docs/`."""
    return {
        "rules.md": rules_page(),
        "tabvet.schema.json": json.dumps(json_schema(), indent=1) + "\n",
        "../src/tabvet/contract/rule_classes.py": rule_classes(),
    }


if __name__ == "__main__":
    for page, content in pages().items():
        Path(sys.argv[1], page).write_text(content, encoding="utf-8")
