import json
import shutil
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from servers.environments import CHECKOUT, commit_all, repository, run, tool
from servers.launch import conda

ACTION = YAML(typ="safe").load(CHECKOUT / "action.yml")
CONTRACT = "tables: {t: {source: 'days/*.csv', columns: {id: {unique: true}}}}"


def test_the_hook_checks_whole_tables_and_passes_over_other_files(cli, write):
    write("tabvet.yaml", CONTRACT)
    for name in ("days/1.csv", "days/2.csv", "other.csv"):
        write(name, "id\n1\n")
    assert cli("hook", "other.csv").exit_code == 0
    assert cli("hook", "other.csv", "days/2.csv").exit_code == 1
    assert cli("hook", "tabvet.yaml").exit_code == 1


@pytest.mark.service("precommit")
def test_the_hook_runs_under_pre_commit(tmp_path, write):
    revision = repository(tmp_path / "tabvet")
    hooks = {"repo": str(tmp_path / "tabvet"), "rev": revision, "hooks": [{"id": "tabvet"}]}
    write("work/.pre-commit-config.yaml", json.dumps({"repos": [hooks]}))
    write("work/tabvet.yaml", CONTRACT)
    write("work/days/1.csv", "id\n1\n")
    commit_all("work")

    def staged(name, content):
        write(f"work/{name}", content)
        run("git", "add", name, cwd="work")
        home = {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
        return run(tool("pre-commit", "pre-commit>=4"), "run", cwd="work", env=home, check=False)

    passed = staged("days/2.csv", "id\n2\n")
    assert (passed.returncode, "Passed" in passed.stdout) == (0, True), passed.stdout
    failed = staged("days/3.csv", "id\n1\n")
    assert (failed.returncode, "days/3.csv:2" in failed.stdout) == (1, True), failed.stdout


@pytest.mark.usefixtures("project")
def test_the_actions_script_annotates_summarises_and_fails(tmp_path, write):
    program = write("tabvet.sh", f'#!/bin/sh\nexec "{sys.executable}" -m tabvet "$@"\n')
    program.chmod(0o755)
    variables = {
        "PYTHONPATH": str(CHECKOUT / "src"),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": "outputs",
        "GITHUB_STEP_SUMMARY": "summary",
        "TABVET": str(program.resolve()),
        "DATA": "my data/a,b.csv\n",
        "CONTRACT": "tabvet.yaml",
        "ARGS": "--select qty",
    }
    script = ACTION["runs"]["steps"][-1]["run"]
    done = run("bash", "-eo", "pipefail", "-c", script, env=variables, check=False)
    assert (done.returncode, done.stdout.count("::error file=my data/")) == (1, 2), done.stderr
    assert "range:qty" in Path("summary").read_text()
    outputs = dict(line.split("=") for line in Path("outputs").read_text().splitlines())
    assert all(Path(outputs[name]).stat().st_size for name in ACTION["outputs"])


@pytest.mark.service("actionlint")
def test_a_workflow_that_uses_the_action_passes_actionlint(write):
    def lint(inputs):
        steps = [{"uses": "./tabvet", "with": inputs}]
        workflow = {"on": "push", "jobs": {"data": {"runs-on": "ubuntu-latest", "steps": steps}}}
        write(".github/workflows/data.yml", json.dumps(workflow))
        return run(conda("actionlint") / "bin" / "actionlint", check=False)

    run("git", "init", "--quiet")
    shutil.copy(CHECKOUT / "action.yml", write("tabvet/action.yml", ""))
    assert (done := lint(dict.fromkeys(ACTION["inputs"], "x"))).returncode == 0, done.stdout
    assert "contarct" in lint({"contarct": "x"}).stdout
