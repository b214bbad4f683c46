"""Fixtures for the database servers. Each starts once, however many folders of tests use it."""

import atexit
from contextlib import ExitStack
from functools import cache
from importlib import import_module

import pytest

_running = ExitStack()
atexit.register(_running.close)


@cache
def _started(name):
    return _running.enter_context(import_module(f"servers.{name}").serve())


def _fixture(name):
    return pytest.fixture(lambda: _started(name), scope="session", name=name)


postgres, mariadb, mysql = map(_fixture, ("postgres", "mariadb", "mysql"))
clickhouse, trino, spark = map(_fixture, ("clickhouse", "trino", "spark"))
