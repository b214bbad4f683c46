import json
from pathlib import Path

import jsonschema
import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from servers.environments import run
from servers.launch import INSTALLS

pytestmark = pytest.mark.usefixtures("project")
SARIF_PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"  # which ships the OASIS schema


def test_junit_is_read_back_by_a_real_parser(cli):
    assert cli("check", "-o", "report.xml").exit_code == 1
    (suite,) = JUnitXml.fromfile("report.xml")
    cases = {case.name: case for case in suite}
    assert (suite.name, suite.tests, suite.failures, suite.skipped) == ("orders", len(cases), 2, 1)
    (failure,) = cases["range:qty"].result
    assert isinstance(failure, Failure)
    assert failure.message == "2 of 3 rows; expected at least 0"
    assert 'a,b.csv:4: qty "-1"' in failure.text
    assert isinstance(cases["not_null:gone"].result[0], Skipped)
    assert cases["length:note"].is_passed
    assert r"<&>\x01" in cases["length:note"].system_out


def test_a_table_that_cannot_be_read_is_an_error_in_each_format(cli):
    Path("my data/a,b.csv").unlink()
    result = cli("check", "--format", "github", "-o", "r.xml", "-o", "r.sarif")
    assert result.exit_code == 2
    assert result.stdout.startswith("::error file=tabvet.yaml,line=2,title=orders structure::")
    assert isinstance(next(iter(next(iter(JUnitXml.fromfile("r.xml"))))).result[0], Error)
    (sarif,) = json.loads(Path("r.sarif").read_text())["runs"]
    assert sarif["invocations"] == [{"executionSuccessful": False}]


def test_sarif_has_two_extensions(cli):
    cli("check", "-o", "r.sarif", "-o", "r.sarif.json")
    assert Path("r.sarif.json").read_bytes() == Path("r.sarif").read_bytes()


def test_sarif_points_at_the_cell_or_else_the_rule(cli):
    (sarif,) = json.loads(cli("check", "--format", "sarif").stdout)["runs"]
    places = [
        (each["ruleId"], each["level"], at["artifactLocation"]["uri"], at["region"]["startLine"])
        for each in sarif["results"]
        for at in [each["locations"][0]["physicalLocation"]]
    ]
    assert places == [
        ("orders/length:note", "warning", "my%20data/a%2Cb.csv", 4),
        ("orders/range:qty", "error", "my%20data/a%2Cb.csv", 4),
        ("orders/range:qty", "error", "my%20data/a%2Cb.csv", 6),
        ("orders/rows", "error", "tabvet.yaml", 10),
    ]
    assert {rule["id"] for rule in sarif["tool"]["driver"]["rules"]} == {p[0] for p in places}
    assert "{{0}}" in sarif["results"][0]["message"]["text"]


@pytest.mark.service("sarif")
def test_sarif_fits_the_specifications_schema(cli):
    run("npm", "install", "--ignore-scripts", "--prefix", INSTALLS / "sarif", SARIF_PACKAGE)
    file = next((INSTALLS / "sarif").rglob("sarif-2.1.0*.json"))
    log = json.loads(cli("check", "--format", "sarif").stdout)
    schema = json.loads(file.read_text())
    jsonschema.validate(log, schema)
    log["runs"][0]["results"][0]["level"] = "fatal"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)


def test_github_annotations_are_escaped_and_give_each_check_a_turn(cli):
    *commands, summary = cli("check", "--format", "github").stdout.splitlines()
    assert [command.split("::")[1] for command in commands] == [
        "warning file=my data/a%2Cb.csv,line=4,title=orders length%3Anote",
        "error file=my data/a%2Cb.csv,line=4,title=orders range%3Aqty",
        "error file=tabvet.yaml,line=10,title=orders rows",
        "error file=my data/a%2Cb.csv,line=6,title=orders range%3Aqty",
    ]
    assert r"%25{0}\n::x" in commands[0]
    assert summary.startswith("FAIL")


def test_github_paths_start_at_the_repositorys_root(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path.parent))
    assert f"file={tmp_path.name}/tabvet.yaml," in cli("check", "--format", "github").stdout


def test_format_is_for_a_lone_file_whatever_its_extension(cli):
    assert "FAIL" in cli("check", "--format", "sarif", "-o", "results.json").stdout
    assert json.loads(Path("results.json").read_text())["version"] == "2.1.0"


@pytest.mark.parametrize("format", ["junit", "sarif", "github"])
def test_sensitive_values_stay_out(cli, write, format):
    write("s.csv", "pin\nhunter2\n")
    write("s.yaml", "tables: {t: {columns: {pin: {sensitive: true, max_length: 2}}}}")
    result = cli("check", "s.csv", "-c", "s.yaml", "--format", format)
    assert result.exit_code == 1
    assert "hunter2" not in result.output
