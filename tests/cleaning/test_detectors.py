import polars as pl
import pytest

import tabvet
from tabvet.model.errors import UsageError

AGES = ["34", "28", "41", "52", "37", "45", "29", "61"]


def scan(contract=None, options=None, **columns):
    """Findings on text columns, beside a row number that keeps the rows distinct."""
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).with_row_index("n")
    return tabvet.scan(frame, contract, **options or {}).findings


def changes(findings):
    return {
        (cell["value"], cell["proposed"]): (each.detector, each.risk)
        for each in findings
        for cell in each.page(0, None)
    }


@pytest.mark.parametrize(
    ("usual", "odd", "proposed", "detector", "risk"),
    [
        (AGES, "n/A", "", "missing", "low"),
        (["2024-01-05", "2024-02-06"], "NULL", "", "missing", "low"),
        (["Oslo", "Bergen", "Tromsø"], "N/A", "", "missing", "medium"),
        (["Ann", "Bob", "Cy"], "Nan", "", "missing", "warning"),
        (AGES, None, "37", "missing", "warning"),
        (AGES, "999", "", "placeholder", "medium"),
        (AGES, "-1", "", "placeholder", "medium"),
        (AGES, "unknown", "", "placeholder", "medium"),
        (["2024-01-05", "2024-02-06"], "1900-01-01", "", "placeholder", "medium"),
        (["2024-01-05", "2024-02-06"], "9999-12-31", "", "placeholder", "warning"),
        (["Male", "Female"] * 2, "MALE", "Male", "label", "medium"),
        (["M", "F"] * 2, "m", "M", "label", "medium"),
        (["Male", "Female"], "Male\u00a0", "Male", "label", "low"),
        (["New York", "Boston"], "New  York", "New York", "label", "medium"),
        (["Oslo", "Bern"], "ZÃ¼rich", "Zürich", "label", "medium"),
        (["California", "Texas"] * 6, "Califronia", "California", "typo", "medium"),
        (
            [f"{n} Station Avenue" for n in range(20)],
            "7 Staiton Avenue",
            "7 Station Avenue",
            "typo",
            "warning",
        ),
        (AGES, "$40", "40", "format", "medium"),
        (["0.05", "0.06", "0.09", "0.04"], "0.07200000000000001%", "0.072", "format", "medium"),
        (["1500", "2300", "900", "700"], "1,200", "1200", "format", "medium"),
        (["1.5", "2.25", "4.75", "3"], "3,50", "3.5", "format", "medium"),
        (
            ["2024-01-05", "2024-02-06", "2024-03-07"],
            "25/12/2023",
            "2023-12-25",
            "format",
            "medium",
        ),
        (
            ["2024-01-05", "2024-02-06", "2024-03-07"],
            "Mar 4, 2024",
            "2024-03-04",
            "format",
            "medium",
        ),
        (["2024-01-05", "2024-02-06", "2024-03-07"], "03/04/2024", None, "format", "warning"),
        (["2024-01-05", "2024-02-06", "2024-03-07"] * 2, "2024-02-30", None, "format", "warning"),
        ([f"AB-{n}" for n in range(1000, 1020)], "AB1021", None, "format", "warning"),
        (AGES, "21 or older", None, "format", "warning"),
        (AGES, "4100", "", "outlier", "warning"),
    ],
)
def test_one_odd_value(usual, odd, proposed, detector, risk):
    assert changes(scan(x=[*usual, odd])) == {(odd, proposed): (detector, risk)}


@pytest.mark.parametrize(
    "columns",
    [
        {"region": ["EU", "NA", "EU", "APAC"]},
        {"damage": ["None", "Minor", "None", "Major"]},
        {"iata": ["OSL", "TBD", "BGO", "UNK"]},
        {"amount": ["1 tbsp"] * 30 + ["1 cup"] * 20 + ["1 tsp"]},
        {"age": [*map(str, range(12, 21)), "21 or older"] * 5},
        {"city": ["Portland"] * 30 + ["Salem"] * 20 + ["Cortland"]},
        {"country": ["Iran"] * 30 + ["Niger"] * 20 + ["Iraq", "Nigeria"]},
        {"grade": ["Stage III"] * 30 + ["Stage II"]},
        {"rating": ["A"] * 30 + ["A+", "A-", "B"]},
        {"town": ["Lafayette", "LaFayette", "Dover", "Salem"]},
        {
            "city": ["Portland"] * 21 + ["Salem", "Boston", "Austin"] * 20,
            "state": ["ME"] + ["OR"] * 20 + ["OR", "MA", "TX"] * 20,
        },
        {"code": ["2010FAIL"] * 40 + ["2011FAIL"] * 30 + ["2010PASS"]},
        {"x": ["3", "0", "-1", "5", "-4", "12", "-1"]},
        {"temperature": ["12", "15", "-1", "20", "18"]},
        {"x": [str(n) for n in range(990, 1005)]},
        {"order_id": list("123456789"), "customer_id": list("123456781")},
        {"share": ["5%", "12%", "7.5%", "40%"]},
        {"price": ["$5", "$1,200", "$7.50"]},
        {"weight": ["5 kg", "12 lb", "7 kg", "9 lb"]},
        {"x": ["0.04", "0.05", "0.06", "0.03", "5%"]},
        {"branch": ["0042", "1200", "42"], "code": ["003.10", "120.5", "3.1"]},
        {"x": []},
    ],
    ids=lambda columns: str(columns)[:40],
)
def test_nothing_is_proposed_for_sound_data(columns):
    assert [each.description for each in scan(**columns) if each.fix] == []


def test_one_unit_however_spelt():
    found = changes(scan(x=["12.0 oz", "16.0 OZ.", "8.40 ounce", "12 oz. Can"]))
    assert {pair: risk for pair, (_, risk) in found.items()} == {
        ("12.0 oz", "12"): "medium",
        ("16.0 OZ.", "16"): "medium",
        ("8.40 ounce", "8.4"): "medium",
        ("12 oz. Can", "12"): "warning",
    }


def test_a_carelessly_typed_column_has_its_short_slips_believed():
    found = changes(scan(x=["Male", "Female"] * 20 + ["Mle", "Mael", "Femle", "emale", "Malke"]))
    assert {after for _, after in found} == {"Male", "Female"}
    assert len(found) == 5


def test_a_spike_of_zeros():
    assert changes(scan(x=["0"] * 4 + [str(n) for n in range(70, 130, 2)])) == {
        ("0", ""): ("placeholder", "warning")
    }


def test_a_dependency_mends_a_conflict_and_fills_a_blank():
    cities = ["Oslo"] * 8 + ["Bergen"] * 8 + ["Bodø"] * 8
    cities[2], cities[10] = "Bergen", None
    findings = scan(zip=["0150"] * 8 + ["5003"] * 8 + ["8001"] * 8, city=cities)
    assert changes(findings) == {
        ("Bergen", "Oslo"): ("dependency", "high"),
        (None, "Bergen"): ("dependency", "high"),
    }


def test_a_loose_majority_only_warns():
    flights = [f"XY{n}" for n in range(6) for _ in range(10)]
    times = [f"{n + 1}:{max(m - 6, 0)}0" for n in range(6) for m in range(10)]
    (finding,) = scan(flight=flights, departs=times)
    assert (finding.risk, finding.count) == ("warning", 18)


@pytest.mark.parametrize("name", ["id", "user_id", "userId", "user.id"])
def test_duplicate_ids(name):
    (finding,) = scan(**{name: list("1234567891")})
    assert (finding.detector, finding.risk, list(finding.rows)) == ("duplicate_id", "high", [10])


def test_dropping_rows_warns_of_an_uneven_loss():
    frame = pl.DataFrame({"key": [*range(20), 1, 3, 5, 7], "sex": ["M", "F"] * 10 + ["F"] * 4})
    (finding,) = tabvet.scan(frame, detectors=["duplicate_row"]).findings
    assert finding.caution == "drops 29% of the rows with 'F' in 'sex', but 0% of the others"


def test_options():
    options = {"missing_tokens": ["TBC"], "placeholders": ["41"], "valid_ranges": {"x": "..60"}}
    assert changes(scan(options=options, x=[*AGES, "tbc"])) == {
        ("tbc", ""): ("missing", "low"),
        ("41", ""): ("placeholder", "medium"),
        ("61", "60"): ("outlier", "warning"),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detectors": ["lable"]}, "Did you mean 'label'"),
        ({"ids": ["X"]}, "no column 'X'"),
        ({"valid_ranges": {"x": "9..1"}}, "must be like"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UsageError, match=message):
        scan(options=options, x=AGES)


def test_the_contract_is_honoured():
    limit = {"rule": "range", "column": "age", "max": 60}
    columns = {
        "plan": {"set": ["Free", "none"]},
        "age": {"type": "int", "missing": ["NA", 999]},
    }
    findings = scan(
        {"tables": {"t": {"columns": columns, "extra_columns": "ignore", "rules": [limit]}}},
        plan=["free", "free", "none", "gold", "Free"],
        age=["NA", "999", "30", "70", "41"],
    )
    assert {(each.detector, each.description) for each in findings} == {
        ("label", "spell each as 'Free'"),
        ("contract", "make 'gold' missing"),
        ("outlier", "clamp to ..60"),
        ("contract", None),
    }


@pytest.mark.parametrize("name", ["*", "^x$", "value", "row", "count", "key", 'size "in"'])
def test_any_column_name(name):
    frame = pl.DataFrame({"k": ["a", "b", "c", "d"], name: ["1", "NA", " 2", "3"]})
    cleaned = tabvet.fix(frame, yes=True).data
    assert cleaned.get_column(name).to_list() == ["1", None, "2", "3"]


def test_a_malformed_record_is_one_finding_even_with_a_contract(write):
    data = write("t.csv", "a,b\n1,2\n3,4,5\n6,7\n")
    write("tabvet.yaml", "tables:\n  t:\n    source: t.csv\n    columns: {a: {}, b: {}}\n")
    assert [finding.detector for finding in tabvet.scan(data).findings] == ["malformed"]
