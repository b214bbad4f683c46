import json
import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import tabvet
from tabvet.packs import Completeness, Duplicates, Outliers, Timeliness

EXAMPLE = Path(__file__).parents[2] / "examples" / "pack"


def saved(name):
    return json.loads(Path(f"{name}.json").read_text())


def values(metrics):
    return {(each["key"], each["scope"]["value"]): each["value"] for each in metrics}


def test_a_pack_reads_its_configuration_and_saves_its_results(write):
    write("data/a.csv", "exported by hand\nn,s\n1,x\n2,y\n3,z\n")
    write("conf/source.json", '{"source": "../data/a.csv"}')
    write("target_conf.json", '{"url": "b.csv"}')
    write("b.csv", "m\n1.5\n")
    write("pack_conf.json", '{"job": {"chunk_rows": 2, "source": {"skiprows": 1}, "mine": 7}}')
    with tabvet.Pack(configs={"source_conf": "conf/source.json"}) as pack:
        assert pack.pack_config["job"]["mine"] == 7
        assert pack.schema("source") == {"n": pl.Int64, "s": pl.String}
        assert pack.scan("target").collect().item() == 1.5
        parts = pack.load_data("source")
        pack.metrics.add("distinct", 3, column="n", method="hyperloglog")
        for _ in range(2):
            pack.recommendations.add("Look at n.", column="n")
    assert [Path(part).parent.name for part in parts] == ["parquet"] * 2
    assert pl.read_parquet(parts)["n"].to_list() == [1, 2, 3]
    scope = {"perimeter": "column", "value": "n"}
    assert saved("metrics") == [
        {"key": "distinct", "value": 3, "scope": scope},
        {"key": "distinct_method", "value": "hyperloglog", "scope": scope},
    ]
    assert (len(saved("recommendations")), saved("schemas")) == (1, [])


def test_a_failed_run_leaves_the_earlier_results(write):
    write("metrics.json", "[]")
    with pytest.raises(tabvet.TabvetError, match="malformed"), tabvet.Pack() as pack:
        pack.metrics.data.append({"key": "no scope", "value": 1})
    with pytest.raises(tabvet.TabvetError, match="no source"), tabvet.Pack() as pack:
        pack.metrics.add("rows", 1)
        pack.scan("target")
    assert [path.name for path in Path().iterdir()] == ["metrics.json"]
    assert saved("metrics") == []


def test_scores_take_several_frames_as_one_table():
    frames = [
        pl.DataFrame({"id": [1, 2, 3], "x": [1.0, 2.0, None], "day": [date(2030, 1, 1)] * 3}),
        pd.DataFrame({"id": [3, 4], "x": [2.0, float("nan")]}),
        pl.LazyFrame({"id": [5, 6], "x": [3, 900]}),
    ]
    found, advice = {}, []
    for score in (Completeness(), Duplicates("id"), Outliers(), Timeliness(at="2032-01-01")):
        for frame in frames:
            score.add(frame)
        metrics, recommendations = score.finalize("t")
        found |= values(metrics)
        advice += [(each["type"], each["scope"]["value"]) for each in recommendations]
    assert found["completeness_score", "x"] == pytest.approx(5 / 7)
    assert found["repeated_keys", "t"] == [{"key": {"id": "3"}, "count": 2}]
    assert (found["outliers", "x"], found["upper_fence", "x"]) == (1, 4.5)
    assert (found["age_days", "day"], found["timeliness_score", "t"]) == (730, 0.5)
    assert set(advice) == {
        ("completeness", "x"),
        ("completeness", "day"),
        ("duplicates", "t"),
        ("outliers", "x"),
        ("timeliness", "day"),
    }


@pytest.mark.parametrize("exact", [False, True])
def test_only_an_estimated_metric_has_a_method(exact):
    score = Outliers(exact=exact).add(pl.LazyFrame({"x": range(500_000)}))
    assert (("outliers_method", "x") in values(score.finalize()[0])) != exact


def test_the_example_pack(cli):
    shutil.copytree(EXAMPLE, "pack")
    result = cli("pack", "run", "pack", "--json", "-o", "report.html")
    found = json.loads(result.stdout)
    orders = pl.read_csv("pack/orders.csv")
    revenue = (orders["quantity"] * orders["price"]).sum()
    assert values(found["metrics"])["revenue", "orders.csv"] == pytest.approx(revenue)
    assert len({figure["intent"] for figure in found["figures"]}) == 7
    assert Path("report.html").read_text().count('class="chart"') == 7


def test_a_new_pack_runs_and_is_never_overwritten(write, cli):
    write("t.csv", "a,b\n1,\n2,x\n")
    assert cli("pack", "new", "mine").exit_code == 0
    assert "b is missing in 1 of 2 rows" in cli("pack", "run", "mine", "t.csv").stdout
    write("mine/main.py", "print('nothing saved')")
    assert cli("pack", "new", "mine").exit_code == 2
    stale = cli("pack", "run", "mine", "t.csv")
    assert (stale.exit_code, "saved nothing" in stale.stderr) == (2, True)
