from itertools import product
from pathlib import Path

import msgspec
import pytest

from tabvet.agent.config import Config, Scope
from tabvet.agent.scopes import grant_for


def grant(config, lane=None, **task):
    return grant_for("check", msgspec.convert(config, Config), lane, Scope(**task), Path())


def test_the_network_is_on_only_where_every_level_says_so():
    for levels in product([True, False], repeat=4):
        workspace, lane, tool, task = ({"network": on} for on in levels)
        config = {"workspace": workspace, "lanes": {"a": lane}, "tools": {"check": tool}}
        assert grant(config, "a", **task).network == all(levels)


@pytest.mark.parametrize(
    ("pattern", "path", "allowed"),
    [
        ("data/hr", "data/hr/pay.csv", False),
        ("./data/hr/", "data/HR/pay.csv", False),
        ("data/hr", "data/hrs.csv", True),
        ("*.key", "data/a.key", False),
        ("pay.csv", "data/hr/pay.csv", False),
        ("**/pay.csv", "pay.csv", False),
        ("data/hr", "data/x/../hr/pay.csv", False),
        ("shop", "data/plain.csv", True),
    ],
)
def test_deny_patterns(pattern, path, allowed):
    assert grant({"deny": [{"path": pattern}]}).allows(path) == allowed


def test_a_deny_rule_on_a_link_covers_what_it_points_to():
    Path("shortcut").symlink_to("data")
    assert not grant({"deny": [{"path": "shortcut"}]}).allows("data/plain.csv")


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("s3://lake/open/a.csv", True),
        ("postgresql://app:pw@db/shop#orders", True),
        ("s3://lake/opened/a.csv", False),
        ("s3://lake/open/../a.csv", False),
        ("s3://lake/open/%2e%2e/a.csv", False),
        ("s3://lake/open/hr/a.csv", False),
        ("s3://lake/open/*/a.csv", False),
        ("postgresql://db@other/shop", False),
    ],
)
def test_urls(url, allowed):
    scope = {"paths": ["s3://lake/open/", "postgresql://db/shop"]}
    assert (
        grant({"workspace": scope, "deny": [{"path": "s3://lake/open/hr"}]}).allows(url) == allowed
    )
