from support import checks, failing_lines


def test_table_where_limits_every_check(write):
    data = write("t.csv", "k,n\na,1\nb,-1\na,-2\n")
    found = checks(
        data, {"n": {"type": "int", "min": 0}}, [{"rule": "rows", "max": 2}], where="k = 'a'"
    )
    assert failing_lines(found["range:n"]) == [4]
    assert found["rows"].observed == 2
