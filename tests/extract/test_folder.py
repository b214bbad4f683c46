from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import tabvet

SAMPLE = ".tabvet-manifest-1.file_a.3.308f0d0807b9cd940d13"  # of a.csv, in out


def contents():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


def parts():
    return sorted(path.name for path in Path("out").glob("*.parquet"))


def extract(source="a.csv", **options):
    return tabvet.extract(source, "out", chunk_rows=1, **options)


@pytest.fixture
def three_parts(write):
    write("a.csv", "n\n1\n2\n3\n")
    extract()


def test_stale_parts_go_and_other_files_stay(three_parts, write):
    write("out/file_a_part_9.parquet", "mine")
    write("a.csv", "n\n1\n")
    extract()
    assert parts() == ["file_a_part_1.parquet", "file_a_part_9.parquet"]


def test_a_name_that_another_source_holds_is_refused(three_parts, write):
    write("other/a.csv", "n\n7\n")
    before = contents()
    with pytest.raises(tabvet.TabvetError, match="file_a is held by another source"):
        extract("other/a.csv")
    assert contents() == before
    assert extract("other/a.csv", name="b").paths == [Path("out/file_b_part_1.parquet")]


def test_a_name_is_held_while_any_part_is_left(three_parts, write):
    write("other/a.csv", "n\n7\n")
    Path("out/file_a_part_1.parquet").unlink()
    with pytest.raises(tabvet.TabvetError, match="held by another source"):
        extract("other/a.csv")
    for name in parts():
        Path("out", name).unlink()
    extract("other/a.csv")
    assert pl.read_parquet("out")["n"].to_list() == [7]


def test_other_programs_read_the_folder_as_a_table(three_parts):
    from pyarrow import dataset

    assert pl.read_parquet("out")["n"].to_list() == [1, 2, 3]
    assert dataset.dataset("out").to_table()["n"].to_pylist() == [1, 2, 3]


def test_a_file_that_no_manifest_lists_is_never_replaced(write):
    write("a.csv", "n\n1\n")
    mine = write("out/file_a_part_1.parquet", "mine")
    with pytest.raises(tabvet.TabvetError, match="left alone"):
        extract()
    assert mine.read_text() == "mine"


def test_a_malformed_record_leaves_the_earlier_parts(three_parts, write, cli):
    before = contents()
    write("a.csv", "n,m\n1,2\n3,4\n5,6,7\n8,9\n")
    result = cli("extract", "a.csv", "-o", "out")
    assert result.exit_code == 2
    assert "a.csv:4: malformed: has 3 fields, not 2" in result.stderr
    assert contents() == before


def test_runs_side_by_side_keep_each_others_parts(write):
    names = [write(f"{letter}.csv", "n\n1\n2\n").name for letter in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(extract, names))
    assert pl.read_parquet("out").height == 8


def test_a_version_1_manifest_is_read(write):
    write(f"out/{SAMPLE}", "")
    write("out/file_a_part_3.parquet", "stale")
    write("a.csv", "n\n1\n")
    extract()
    assert parts() == ["file_a_part_1.parquet"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("-1.", "-2.", "newer tabvet"), (".3.", ".x.", "damaged")],
)
def test_a_newer_or_damaged_manifest_is_refused(three_parts, write, old, new, message):
    write(f"out/{SAMPLE.replace(old, new)}", "")
    with pytest.raises(tabvet.TabvetError, match=message):
        extract()


def test_a_url_is_no_folder(write):
    with pytest.raises(tabvet.TabvetError, match="not a URL"):
        tabvet.extract(write("a.csv", "n\n1\n"), "s3://lake/parts")
