import json

import pytest

import tabvet


@pytest.fixture
def verdicts(write):
    """Check CSV text against a foreign document: each check that did not pass, and its rows."""

    def check(text, document, **consent):
        written = document if isinstance(document, str) else json.dumps(document, indent="\t")
        contract = tabvet.Contract.load(write("theirs.yaml", written), **consent)
        report = tabvet.check(write("t.csv", text), contract, at="2026-03-10T00:00Z")
        return {
            check.id: [f.row for f in check.failures if f.row] or check.outcome
            for check in report.checks
            if check.outcome != "pass"
        }

    return check


@pytest.fixture
def odcs():
    def document(*properties, table=None, **top):
        head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1.0.0"}
        schema = [{"name": "t", "properties": list(properties), **(table or {})}]
        return head | {"status": "active", "schema": schema, **top}

    return document
