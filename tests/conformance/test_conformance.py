import os
from collections import defaultdict

import pytest

import tabvet
from conformance import homes, support_table
from conformance.cases import AT, SAMPLES, Observed
from tabvet.checking import run
from tabvet.checking.targets import find_targets
from tabvet.engines.measures import Aggregate, Frequencies, ask_all
from tabvet.engines.sql.engine import SqlEngine
from tabvet.engines.studies import engine_for, run_study

ON_DISK = ["csv", "parquet", "polars", "pandas", "sqlite", "duckdb"]
SERVERS = {name: name for name in ("postgres", "mariadb", "mysql", "clickhouse", "trino", "spark")}
SERVERS["streamed"] = "postgres"
HOMES = ON_DISK + [pytest.param(n, marks=pytest.mark.service(s)) for n, s in SERVERS.items()]


def check_id(at, case):
    return case.rule if isinstance(case.rule, str) else f"{at}: {list(case.rule.values())}"


def terms(sample):
    rules = [
        {**case.rule, "name": check_id(at, case)}
        for at, case in enumerate(sample.cases)
        if isinstance(case.rule, dict)
    ]
    return {"columns": sample.columns, "rules": rules, "where": sample.where}


class Trial:
    """Every sample checked in one home, in one run, noting which checks had to stream."""

    def __init__(self, home):
        self.home, self.streamed, self._asked = home, set(), defaultdict(set)
        self.samples = {n: s for n, s in SAMPLES.items() if s.needs not in home.lacks}
        self.data = {name: home.store(name, s.frame) for name, s in self.samples.items()}
        self.contract = {"tables": {name: terms(s) for name, s in self.samples.items()}}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(run, "assessed", self._noting_measures(run.assessed))
            patch.setattr(SqlEngine, "_stream", self._noting_streams(SqlEngine._stream))
            report = tabvet.check(self.data, self.contract, at=AT)
        self.tables = {table.name: table for table in report.tables}

    def _noting_measures(self, assessed):
        def noting(rule, scope, *arguments):
            study, answers = assessed(rule, scope, *arguments), None
            try:
                while True:
                    measures = study.send(answers)
                    for measure in measures:
                        self._asked[tuple(scope.table.schema), measure].add(rule.id)
                    answers = yield measures
            except StopIteration as finished:
                return finished.value

        return noting

    def _noting_streams(self, stream):
        def noting(engine, measures, *arguments):
            table = tuple(engine.table.schema)
            self.streamed.update((table, id) for m in measures for id in self._asked[table, m])
            return stream(engine, measures, *arguments)

        return noting


@pytest.fixture(scope="module", params=HOMES)
def trial(request, tmp_path_factory):
    name = request.param
    place = (
        request.getfixturevalue(SERVERS[name]) if name in SERVERS else tmp_path_factory.mktemp(name)
    )
    with getattr(homes, name)(place) as home:
        yield Trial(home)


def found(check, like):
    if isinstance(like, Observed):
        return Observed(check.observed, check.rows_tested or 0, check.outcome)
    failing = [int(each.key["id"]) if each.key else each.row for each in check.failures]
    return check.outcome, check.rows_tested, check.failure_count, sorted(failing)


def wanted(expected):
    if isinstance(expected, Observed):
        return expected
    tested, failing = (
        len(expected.replace("-", "")),
        [n for n, v in enumerate(expected, 1) if v == "F"],
    )
    return "fail" if failing else "pass" if tested else "skip", tested, len(failing), failing


def test_every_case_has_its_stated_verdict(trial):
    wrong = []
    for name, sample in trial.samples.items():
        table = trial.tables[name]
        assert table.engine == trial.home.engine, table.checks[0].message
        checks = {check.id: check for check in table.checks}
        assert checks["schema"].outcome != "fail"
        for at, case in enumerate(sample.cases):
            check = checks[check_id(at, case)]
            if (got := found(check, case.expected)) != wanted(case.expected):
                wrong.append(f"{name} {check.id}: {got}, not {case.expected} {check.message or ''}")
    assert not wrong, "\n".join(wrong)


def test_frequencies_and_many_quantiles(trial):
    def answers(name, measures_of):
        (target,) = find_targets(tabvet.Contract(trial.contract), [trial.data[name]], name)
        scope = run.scope_of(target, [target], run.Settings())
        return run_study(engine_for(scope.table), ask_all(measures_of(scope.value)))

    (words,) = answers("words", lambda value: [Frequencies(value("s"), 4)])
    assert words == ((("a", 2), ("A", 1), ("Zoë", 1), ("a\n", 1)), 6, 7)
    reals, *eighths = answers(
        "numbers",
        lambda value: [
            Frequencies(value("r"), 2),
            *(Aggregate("quantile", value("id"), fraction=n / 8) for n in range(9)),
        ],
    )
    assert reals == (((0.0, 2), (-2.5, 1)), 4, 5)
    assert [each[()].value for each in eighths] == [1 + 6 * n / 8 for n in range(9)]


def test_the_docs_say_what_runs_in_the_database(trial):
    engine = trial.home.engine
    if engine == "polars":  # it has no column, since nothing runs anywhere else
        return
    places = defaultdict(set)
    for sample in trial.samples.values():
        table = tuple(sample.frame.columns)
        for at, case in enumerate(sample.cases):
            places[case.feature].add((table, check_id(at, case)) in trial.streamed)
    cells = {
        feature: "partly" if len(streams) > 1 else "streams" if True in streams else "SQL"
        for feature, streams in places.items()
        if feature
    }
    if os.environ.get("UPDATE_DOCS"):
        support_table.write(engine, cells)
    assert support_table.read()[engine] == cells
