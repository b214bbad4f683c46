"""The check report as SARIF 2.1.0, for code scanning and editors."""

from typing import Any
from urllib.parse import quote

from tabvet import __version__
from tabvet.model.results import Report
from tabvet.render import to_json
from tabvet.render.annotations import Annotation, Place, annotations

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def report(result: Report) -> str:
    found = list(annotations(result))
    rules = {_rule_id(each): _rule(each) for each in found}
    run = {
        "tool": {
            "driver": {"name": "tabvet", "version": __version__, "rules": list(rules.values())}
        },
        "invocations": [{"executionSuccessful": result.exit_code() != 2}],
        "results": list(map(_result, found)),
    }
    return to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule_id(annotation: Annotation) -> str:
    return f"{annotation.table.name}/{annotation.check.id}"


def _rule(annotation: Annotation) -> dict[str, Any]:
    check = annotation.check
    why = {"fullDescription": _message(check.why)} if check.why else {}
    return {
        "id": _rule_id(annotation),
        "shortDescription": _message(f"Expected: {check.expected}"),
        "defaultConfiguration": {"level": check.severity},
        **why,
    }


def _result(annotation: Annotation) -> dict[str, Any]:
    location = {"logicalLocations": [{"name": annotation.table.name, "kind": "resource"}]}
    result = {
        "ruleId": _rule_id(annotation),
        "level": annotation.level,
        "message": _message(annotation.text),
        "locations": [_location(annotation.place) if annotation.place else location],
        "properties": {"failureCount": annotation.check.failure_count},
    }
    if annotation.cell and annotation.rule:
        result["relatedLocations"] = [_location(annotation.rule) | {"message": _message("Rule")}]
    return result


def _location(place: Place) -> dict[str, Any]:
    path = place.path
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    region = {"startLine": place.line}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, `{0}` is a placeholder and `[words](target)` a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", r"\](")}
