"""The check report as JUnit XML: a suite for each table, and a case for each check."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tabvet.model.results import CheckResult, Report, TableReport
from tabvet.render.annotations import contract_place, describe, headline
from tabvet.render.wording import printable

_TAGS = {"fail": "failure", "error": "error", "skip": "skipped"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def report(result: Report) -> str:
    root = Element("testsuites", {"name": "tabvet", **_totals(result.checks)})
    for table in result.tables:
        attributes = {"name": printable(table.name), **_totals(table.checks)}
        suite = SubElement(root, "testsuite", attributes)
        properties = SubElement(suite, "properties")
        SubElement(properties, "property", name="source", value=printable(table.source))
        suite.extend([_case(table, check) for check in table.checks])
    indent(root)
    body = _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}'


def _totals(checks: Sequence[CheckResult]) -> dict[str, str]:
    counts = Counter(check.outcome for check in checks)
    return {
        "tests": str(len(checks)),
        "failures": str(counts["fail"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skip"]),
    }


def _case(table: TableReport, check: CheckResult) -> Element:
    case = Element("testcase", classname=printable(table.name), name=printable(check.id))
    if place := contract_place(check):
        case.attrib |= {"file": place.path.as_posix(), "line": str(place.line)}
    lines = [headline(check), *([f"why: {printable(check.why)}"] if check.why else [])]
    lines += (describe(table, failure) for failure in check.failures)
    if check.truncated:
        lines.append(f"and {check.failure_count - len(check.failures):,} more")
    if check.outcome in _TAGS:
        SubElement(case, _TAGS[check.outcome], message=lines[0]).text = "\n".join(lines)
    elif check.outcome == "warn":  # JUnit has no warnings
        SubElement(case, "system-out").text = "warning: " + "\n".join(lines)
    return case
