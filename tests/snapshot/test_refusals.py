import pytest
from jsonschema import Draft202012Validator

import tabvet
from tabvet.snapshot import input_schema, policy_schema
from tabvet.snapshot.encoding import encode

INVALID, LIMIT, CONFIG = "DATA_INPUT_INVALID", "DATA_INPUT_LIMIT", "DATA_CONFIG_INVALID"
SOURCE = {"source_id": "a", "format": "csv", "content": "x\n1"}


def is_valid(schema, document):
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema).is_valid(document)


@pytest.mark.parametrize(
    "given",
    [[], {}, {"sources": {}}, {"sources": []}]
    + [{"sources": [SOURCE], key: {}} for key in ("pack_config", "metadata", "policy")],
)
def test_a_malformed_envelope(code, given):
    assert code(given) == "INVALID_INPUT"
    assert not is_valid(input_schema(), given)


@pytest.mark.parametrize("text", ["", "{", b"\xff", "[" * 100_000], ids=len)
def test_text_that_is_not_json(code, text):
    assert code(text) == "INVALID_INPUT"


@pytest.mark.parametrize(
    "change",
    [{"pack_config": {}}, {"metadata": {}}, {"rows": [{}]}, {"format": "xml"}, {"content": 1}]
    + [{"source_id": id} for id in ("", "-a", "a b", "é", "a/b", "a" * 129, 1)],
)
def test_a_malformed_source(code, change):
    assert code(given := {"sources": [SOURCE | change]}) == INVALID
    assert not is_valid(input_schema(), given)


def test_ids(code):
    assert code(given := {"sources": [SOURCE | {"source_id": "0._:-".ljust(128, "Z")}]}) is None
    assert is_valid(input_schema(), given)
    assert code({"sources": [SOURCE | {"source_id": "a\n"}]}) == INVALID
    assert code({"sources": [SOURCE, SOURCE]}) == INVALID


@pytest.mark.parametrize(
    "content",
    [
        *("", "\ufeff", "a,b", "a,b\r\n", "\na\n1", "a,\n1,2", "a,a\n1,2", '""\n1', "__proto__\n1"),
        *("a,b\n1", "a,b\n1,2,", "a,b\n1,2\n\n", "a,b\n\n1,2", "a,b\r1,2", "a\n1\r2", "a\n1\r"),
        *('a\n5" pipe', 'a\n"x"y', 'a\n"x', 'a\n "x"', 'a"\n1', 'a\n"x" ', "a\n\ud800"),
    ],
    ids=ascii,
)
def test_malformed_csv(code, as_input, content):
    assert code(as_input(content)) == INVALID


@pytest.mark.parametrize(
    "rows",
    [[], [1], [None], [[]], [{"a": []}], [{"a": {}}], [{"constructor": 1}], [{"a": {1, 2}}]]
    + [[{"a": number}] for number in (float("nan"), float("-inf"), 10**309)],
    ids=lambda rows: repr(rows)[:20],
)
def test_malformed_json_rows(code, as_input, rows):
    assert code(as_input(rows)) == INVALID


@pytest.mark.parametrize(
    "policy",
    [
        {"max_row": 1},
        {"max_rows": True},
        {"max_rows": "5"},
        {"unique_columns": "id"},
        {"required_columns": ["prototype"]},
        {"numeric_ranges": [{"column": "a"}]},
        {"numeric_ranges": [{"column": "a", "min": None}]},
        {"numeric_ranges": [{"column": "a", "min": 1, "step": 1}]},
        {"numeric_ranges": [{"column": "__proto__", "min": 1}]},
    ],
)
def test_a_malformed_policy(code, policy):
    assert code({"sources": [SOURCE]}, **policy) == CONFIG
    assert not is_valid(policy_schema(), policy)


@pytest.mark.parametrize(
    "bounds",
    [[{"min": 2, "max": 1}], [{"min": float("nan")}], [{"max": 10**400}], [{"min": 1}, {"max": 2}]],
)
def test_impossible_ranges(code, bounds):
    ranges = [{"column": "a", **each} for each in bounds]
    assert code({"sources": [SOURCE]}, numeric_ranges=ranges) == CONFIG


@pytest.mark.parametrize(
    ("key", "most"),
    [
        ("max_rows", 100_000),
        ("max_columns", 1000),
        ("max_bytes", 4_194_304),
        ("max_reported_failures", 1000),
    ],
)
def test_the_policys_own_limits(code, key, most):
    refused = [code({"sources": [SOURCE]}, **{key: n}) == CONFIG for n in (0, 1, most, most + 1)]
    assert refused == [True, False, False, True]


def test_sixteen_sources(code, as_input):
    assert [code(as_input(*["x\n1"] * n)) for n in (16, 17)] == [None, "INVALID_INPUT"]


@pytest.mark.parametrize("policy", [{}, {"max_rows": 100_000}])
@pytest.mark.parametrize("table", [lambda n: "x" + '\n"\n"' * n, lambda n: [{}] * n])
def test_rows(code, as_input, table, policy):
    most = policy.get("max_rows", 10_000)
    assert [code(as_input(table(n)), **policy) for n in (most, most + 1)] == [None, LIMIT]


@pytest.mark.parametrize(("most", "policy"), [(100, {}), (1000, {"max_columns": 1000})])
def test_columns(code, as_input, most, policy):
    for count, expected in ((most, None), (most + 1, LIMIT), (20_000, LIMIT)):
        names = [f"c{n}" for n in range(count)]
        assert code(as_input((",".join(names) + "\n") * 2), **policy) == expected
        assert code(as_input([{name: 1} for name in names]), **policy) == expected


@pytest.mark.parametrize(("most", "policy"), [(1 << 20, {}), (4 << 20, {"max_bytes": 4 << 20})])
def test_bytes(code, as_input, most, policy):
    room = most - len(encode(as_input("x\né")))
    for extra, expected in ((0, None), (1, LIMIT)):
        given = as_input("x\né" + "a" * (room + extra))
        assert code(given, **policy) == code(encode(given), **policy) == expected
    assert code(b"{" * (most + 1), **policy) == LIMIT


def test_cells(code, as_input):
    wide = [dict.fromkeys(map(str, range(1000)), 1)]
    found = [code(as_input(wide + [{}] * n), max_columns=1000) for n in (1999, 2000)]
    assert found == [None, LIMIT]


def listed(report):
    return [len(check["failures"]) for source in report["sources"] for check in source["checks"]]


def test_each_check_lists_up_to_its_share(run):
    reports = [run([{"a": None}] * n, not_null_columns=["a"]) for n in (100, 101)]
    checks = [report["sources"][0]["checks"][0] for report in reports]
    assert [(len(each["failures"]), each["truncated"]) for each in checks] == [
        (100, False),
        (100, True),
    ]


def test_a_thousand_failures_in_all_and_counts_are_never_shed(run):
    table = "a,b\n1,1\n" + ",\n" * 400
    report = run(table, table, not_null_columns=["b", "a"], max_reported_failures=1000)
    assert listed(report) == [400, 400, 200, 0]
    last = report["sources"][1]["checks"][1]
    assert (last["failure_count"], last["first_failure_row"], last["truncated"]) == (400, 2, True)


def test_the_report_is_halved_to_fit(run):
    policy = {"unique_columns": ["x"], "max_reported_failures": 1000, "max_bytes": 4 << 20}
    report = run([{"x": "\x01" * 256}] * 1002, **policy)
    assert (report["reported_failure_limit"], listed(report)) == (500, [500])


def test_a_report_of_exactly_900_000_bytes(run, code, as_input):
    def padded(size):
        """An absent column's name stands in the report three times, and in the id's place once."""
        spare = size - len(encode(run("x\n1", required_columns=["n"])))
        given = as_input("x\n1")
        given["sources"][0]["source_id"] += "_" * (spare % 3)
        return given, {"required_columns": ["n" * (1 + spare // 3)]}

    reports = [tabvet.check_snapshot(*padded(size)) for size in (900_000, 900_001, 900_004)]
    assert len(encode(reports[0])) == 900_000
    # `500` is a byte shorter than `1000`.
    found = [(report["reported_failure_limit"], *listed(report)) for report in reports]
    assert found == [(1000, 1), (500, 1), (0, 0)]
    assert code(as_input("x\n1"), required_columns=["n" * 450_000]) == LIMIT
