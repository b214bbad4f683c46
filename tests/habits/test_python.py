import asyncio
import json

import polars as pl
import pytest
from servers.environments import CHECKOUT, environment, run

import tabvet
from tabvet import spec
from tabvet.contract.loading import IMPLICIT_RULES
from tabvet.rules import all_rules
from tabvet.testing import assert_valid

ORDERS = spec.contract(
    orders=spec.Table(
        columns={"id": spec.Column(type="int", unique=True), "qty": spec.Column(type="int", min=0)},
        rules=[spec.Rows(min=1), spec.Assert(name="small", condition="qty < 100")],
    )
)
GOOD, BAD = (pl.DataFrame({"id": [1, 2], "qty": [5, qty]}) for qty in (6, -1))


def test_a_contract_in_python_means_what_its_yaml_does(write):
    assert "- {rule: rows, min: " in repr(ORDERS)
    assert tabvet.Contract.load(write("tabvet.yaml", repr(ORDERS))).digest == ORDERS.digest


def test_spec_has_every_rule_that_a_person_writes():
    offered = {getattr(getattr(spec, name), "rule", None) for name in dir(spec)}
    built_in = {n for n, kind in all_rules().items() if kind.__module__.startswith("tabvet.")}
    assert built_in - offered == {*IMPLICIT_RULES, "unsupported"}


def test_a_wrong_option_is_named():
    with pytest.raises(tabvet.ContractError, match="Did you mean 'int'"):
        spec.contract(t=spec.Table(columns={"id": spec.Column(type="intt")}))


def test_raise_for_failures_says_what_and_where():
    assert tabvet.check(GOOD, ORDERS).raise_for_failures().passed
    with pytest.raises(tabvet.ChecksFailed, match=r'(?s)range:qty.*row 2.*"-1"'):
        tabvet.check(BAD, ORDERS).raise_for_failures()


def test_failing_rows_go_beyond_those_listed():
    frame = pl.DataFrame({"id": range(30), "qty": [-1] * 30})
    assert tabvet.check(frame, ORDERS).failing_rows()["row"].to_list() == list(range(1, 31))


def test_assert_valid():
    assert assert_valid(GOOD, ORDERS).passed
    with pytest.raises(AssertionError, match="range:qty"):
        assert_valid(BAD, ORDERS)


def test_a_guard_returns_what_passes_and_refuses_the_rest():
    @tabvet.guard(ORDERS)
    def load(frame):
        return frame

    assert (load(GOOD) is GOOD, load.__name__) == (True, "load")
    with pytest.raises(tabvet.ChecksFailed):
        load(BAD.lazy())
    with pytest.raises(tabvet.TabvetError, match="returned None"):
        load(None)


def test_a_guard_awaits_a_coroutine():
    @tabvet.guard(ORDERS, table="orders")
    async def load():
        return BAD

    with pytest.raises(tabvet.ChecksFailed):
        asyncio.run(load())


@pytest.mark.service("notebook")
def test_a_notebook_executes_and_shows_results_as_html(tmp_path, write):
    write("orders.csv", "id,qty\n1,5\n2,<b>\n")
    sources = [
        "import tabvet\ntabvet.infer('orders.csv')",
        "terms = {'tables': {'t': {'columns': {'qty': {'type': 'int'}}}}}\n"
        "report = tabvet.check('orders.csv', terms)\nreport",
        "report.failing_rows()",
        "tabvet.profile('orders.csv')",
    ]
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [blank | {"source": source} for source in sources]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    file = write("tour.ipynb", json.dumps(notebook))
    programs = environment(tmp_path / "env", CHECKOUT, "nbclient", "ipykernel")
    homes = dict.fromkeys(("JUPYTER_DATA_DIR", "IPYTHONDIR"), str(tmp_path / "home"))
    run(programs / "jupyter-execute", "--inplace", "--kernel_name=python3", file, env=homes)
    cells = json.loads(file.read_text())["cells"]
    shown = ["".join(cell["outputs"][-1]["data"]["text/html"]) for cell in cells]
    assert all("qty" in html for html in shown)
    assert "lt;b" in shown[1]
