"""Random patterns mean the same in each database as in Polars."""

import random
from contextlib import suppress

import polars as pl
import pytest
from conformance import homes
from support import checks

from tabvet.expr.patterns import portable
from tabvet.model.errors import ContractError

PIECES = r"""a b K é 😀 . - # & ~ ' \. \\ \n \d \W \s \x61 \u00e9 ^ $ | * + ? *? {2} {1,2} (a|)
    (?P<n>a) [a-] [-a] [\w-.] [^\S] []a] [a-c-e] [^a\n] [\D] [#&&~] [é-😀] [\x20-\x2f]
    (?:b\s) () (.|\n)"""
SERVERS = ("postgres", "mariadb", "mysql", "clickhouse")


def patterns(chance):
    for _ in range(200):
        flags = chance.choice(["", "", "(?i)"])
        pattern = flags + "".join(chance.choices([*PIECES.split(), " "], k=chance.randint(1, 3)))
        with suppress(ContractError):
            portable(pattern)
            yield pattern


@pytest.mark.parametrize(
    "name", ["duckdb", *(pytest.param(name, marks=pytest.mark.service(name)) for name in SERVERS)]
)
def test_patterns_agree_with_polars(name, request, tmp_path):
    chance, letters = random.Random(7), "abAkK\u212aéÉ😀.-#&~'\\\n\r 1]"
    texts = ["", *letters, *("".join(chance.choices(letters, k=2 + n % 2)) for n in range(400))]
    frame = pl.DataFrame({"s": texts})
    rules = [
        {"rule": "regex", "name": f"/{each}/", "column": "s", "pattern": each}
        for each in dict.fromkeys(patterns(chance))
    ]

    def counts(data):
        found = checks(data, rules=rules, source="x.db#texts", options={"max_failures": 1})
        return {id: (check.outcome, check.failure_count) for id, check in found.items()}

    place = request.getfixturevalue(name) if name in SERVERS else tmp_path
    with getattr(homes, name)(place) as home:
        assert counts(home.store("texts", frame)) == counts(frame)
