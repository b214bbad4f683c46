import json
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import jsonschema
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import checks, contract, failing_rows

import tabvet
from tabvet.contract import document, reference
from tabvet.expr import build, functions
from tabvet.rules import registry

ROOT = Path(__file__).parents[2]
START = "version: 1\ntables:\n  t:\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (
            "    columns:\n      n:\n        type: int\n        minimun: 0",
            7,
            "unknown key 'minimun'. Did you mean 'min'?",
        ),
        ("    colums: {}", 4, "Did you mean 'columns'?"),
        ("    csv:\n      delimeter: ';'", 5, "Did you mean 'delimiter'?"),
        (
            "    rules:\n      - {rule: uniqe, column: n}",
            5,
            "unknown rule 'uniqe'. Did you mean 'unique'?",
        ),
        ("    rules:\n      - {rule: os.system}", 5, "unknown rule"),
        ("    rules:\n      - {rule: range, column: n}", 5, "give 'min', 'max' or both"),
        ("    rules:\n      - {rule: regex, column: n}", 5, "'pattern' is needed"),
        ("    rules:\n      - {rule: rows, min: many}", 5, "'min' must be a whole number"),
        ("    rules:\n      - {rule: rows, min: 1, tolerance: 1}", 5, "unknown key 'tolerance'"),
        (
            "    rules:\n      - {rule: rows, min: 1}\n      - {rule: rows, max: 2}",
            6,
            "Give one of them a 'name'",
        ),
        ("    columns:\n      n: {type: integer}", 5, "type cannot be 'integer'"),
        ("    columns:\n      n: {min: 5, max: 1}", 5, "'min' (5) is above 'max' (1)"),
        ("    columns:\n      n: {not_null: true, tolerance: 0.5}", 5, "a count, or a share"),
        (
            "    columns:\n      n: {type: datetime, timezone: Europe/Berln}",
            5,
            "Did you mean 'Europe/Berlin'?",
        ),
        ("    columns:\n      n: {}\n      n: {}", 6, "'n' is given twice"),
        ("    columns:\n      n: {min: 1}", 5, "Give the column its type"),
        ("    columns:\n      n: {type: int, set: [a]}", 5, "'a' is not a number"),
        ("    columns:\n      n: {regex: '(?=a)b'}", 5, "look-around"),
        ("    columns:\n      n: {regex: '(a)\\1'}", 5, "back-references"),
        ("    columns:\n      n: {regex: 'a)(b'}", 5, "not a valid pattern"),
        (f"    columns:\n      n: {{regex: {'a' * 1025}}}", 5, "1,024 bytes"),
        ('    columns:\n      n: {regex: "\\d+"}', 5, "single quotes"),
        ("    columns:\n      n: {type: date, format: '%Q'}", 5, "'%Q'"),
        ("    columns:\n      n: {type: date, format: DD/MM/YYYY}", 5, "such as %d/%m/%Y"),
    ],
    ids=lambda part: str(part)[-30:],
)
def test_mistakes_are_refused_with_their_line(cli, write, text, line, message):
    write("tabvet.yaml", START + text)
    result = cli("check", write("t.csv", "n\n1\n"))
    assert result.exit_code == 2
    assert f"tabvet.yaml:{line}: " in result.stderr
    assert message in result.stderr


def test_set_values_are_compared_as_written(write):
    write(
        "tabvet.yaml",
        START + "    columns: {c: {type: text, set: [007, NO, 1.50, null, 1e3, true]}}",
    )
    report = tabvet.check(write("t.csv", "c\n007\nNO\n1.50\nnull\n1e3\ntrue\n7\n1.5\nfalse\n"))
    assert failing_rows(report.checks[-1]) == [7, 8, 9]


def test_the_environment_fills_a_source_and_stays_out_of_the_report(write, monkeypatch):
    write("hidden/t.csv", "n\n1\n")
    terms = contract(source="${PLACE}/t.csv")
    assert "PLACE is not set" in tabvet.check(None, terms).checks[0].message
    monkeypatch.setenv("PLACE", "hidden")
    report = tabvet.check(None, terms)
    assert report.outcome == "pass"
    assert "hidden" not in json.dumps(report.to_dict())


def test_the_digest_follows_meaning_and_not_layout(write):
    write(
        "tabvet.yaml",
        START + "    # a comment\n    columns:\n      n: {min: 1, type: int, unique: false}",
    )
    digest = tabvet.Contract.load().digest
    assert digest == tabvet.Contract(contract({"n": {"type": "int", "min": 1}})).digest
    assert digest != tabvet.Contract(contract({"n": {"type": "int", "min": 2}})).digest


@pytest.fixture
def own_rules(monkeypatch):
    registry.all_rules()
    monkeypatch.setattr(registry, "_rules", dict(registry._rules))


@pytest.mark.usefixtures("own_rules")
def test_a_rule_of_ones_own():
    @tabvet.rule("multiple")
    class Multiple(tabvet.ColumnRule):
        """Each value is a multiple of `step`."""

        step: int

        def expectation(self):
            return f"a multiple of {self.step}"

        def holds(self, value):
            return build.eq(functions.remainder(value, self.step), 1 // self.step)

    rules = [
        {"rule": "multiple", "column": "n", "step": 5},
        Multiple(column="n", step=0, name="broken"),
    ]
    found = checks(pl.DataFrame({"n": [10, 11, None]}), None, rules)
    assert (failing_rows(found["multiple:n"]), found["multiple:n"].rows_tested) == ([2], 2)
    assert found["broken"].outcome == "error"


@pytest.mark.usefixtures("own_rules")
def test_a_rule_from_an_installed_package(write, monkeypatch):
    write("site/extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    write("site/extra-1.dist-info/entry_points.txt", "[tabvet.rules]\nfive = extra_rules:Five\n")
    write(
        "site/extra_rules.py",
        "import tabvet\n"
        "class Five(tabvet.ColumnRule):\n"
        "    def expectation(self): return 'five'\n"
        "    def holds(self, value): return tabvet.expr.build.eq(value, 5)\n",
    )
    monkeypatch.syspath_prepend(Path("site").resolve())
    found = checks(pl.DataFrame({"n": [5, 6]}), None, [{"rule": "five", "column": "n"}])
    assert failing_rows(found["five:n"]) == [2]


def test_the_json_schema_takes_good_contracts_and_refuses_bad_ones():
    validator = jsonschema.Draft202012Validator(reference.json_schema())
    validator.validate(tabvet.Contract.load(ROOT / "benchmarks/orders.tabvet.yaml").to_dict())
    assert not validator.is_valid(contract({"n": {"minimun": 0}}))
    assert not validator.is_valid(contract(rules=[{"rule": "regex", "column": "n"}]))


@pytest.mark.parametrize("page", reference.pages())
def test_generated_pages_are_current(page):
    assert (ROOT / "docs" / page).read_text("utf-8") == reference.pages()[page], "run: make docs"


YAML_PARTS = ["a", ": ", " ", "\n", "\n  ", "- ", "[", "]", "{", "}", ", ", " #", "'", '"', "\\"]
YAML_PARTS += ["007", "NO", "null", "é", "\x85", "\u2028", "\ufeff", "\\ud83d\\ude00", "\\/"]


@given(
    st.sampled_from(["k: %s", "k: [%s]", "k: {a: %s}", 'k: "%s"', "k: '%s'"]),
    st.lists(st.sampled_from(YAML_PARTS), max_size=5),
)
@settings(max_examples=400)
def test_both_yaml_parsers_read_the_same(frame, parts):
    def read(with_libyaml):
        document._composed.cache_clear()
        with patch.object(document, "_HAS_LIBYAML", with_libyaml), suppress(tabvet.ContractError):
            return document.read_yaml(frame % "".join(parts), "tabvet.yaml")[0]

    assert read(True) == read(False)
