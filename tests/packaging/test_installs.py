import json
import re
import tarfile
import tomllib
import urllib.request
import zipfile
from pathlib import Path

import pytest
from servers.environments import CHECKOUT, environment, repository, run, uv
from servers.launch import HOST, accepts, free_port, running

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--quiet", "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


@pytest.mark.service("wheel")
def test_the_wheel_has_every_file_and_its_metadata(built):
    sdist, wheel = built
    files = (file for file in (CHECKOUT / "src").rglob("*") if file.is_file())
    wanted = {f.relative_to(CHECKOUT / "src").as_posix() for f in files if f.suffix != ".pyc"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted
        metadata = archive.read(next(n for n in archive.namelist() if n.endswith("/METADATA")))
    for field in ("Summary", "License-Expression", "Requires-Python", "Keywords", "Classifier"):
        assert f"\n{field}: ".encode() in metadata
    with tarfile.open(sdist) as archive:
        assert {"LICENSE", "src", "tests", "docs"} <= {n.split("/")[1] for n in archive.getnames()}


@pytest.mark.service("wheel")
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_infers_checks_reports_and_serves(origin, built, tmp_path, write, monkeypatch):
    requirement = built[1]
    if origin == "git":
        repository(tmp_path / "clone")
        requirement = f"git+{(tmp_path / 'clone').as_uri()}"
    programs = environment(tmp_path / "env", requirement)
    tabvet = programs / "tabvet"
    imported = run(programs / "python", "-c", "import tabvet; print(tabvet.__file__)").stdout
    assert Path(imported.strip()).is_relative_to(tmp_path / "env")

    write("orders.csv", "id,price\n1,2.5\n2,4\n")
    run(tabvet, "infer", "orders.csv", "--put")
    assert json.loads(run(tabvet, "check", "--json").stdout)["outcome"] == "pass"
    write("orders.csv", "id,price\n1,2.5\n2,four-ish\n")
    assert run(tabvet, "check", "-o", "report.html", check=False).returncode == 1
    assert "four-ish" in Path("report.html").read_text(encoding="utf-8")

    monkeypatch.delenv("PYTHONPATH", raising=False)
    port = free_port()
    shell = ["sh", "-c", 'exec "$0" ui --no-browser --port "$1" > ui.log 2>&1', tabvet, port]

    def address():
        accepts(port)()
        return re.search(rf"http://\S+:{port}\S*", Path("ui.log").read_text())[0]

    with running(shell, address, patience=60):
        cookies = urllib.request.HTTPCookieProcessor()
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        page = browser.open(address()).read().decode()
        assets = re.findall(r'(?:src|href)="/?([^":]+\.(?:js|css)[^"]*)"', page)
        assert assets
        assert all(browser.open(f"http://{HOST}:{port}/{asset}").read() for asset in assets)


def test_every_dependency_has_a_lower_bound():
    extras = [each for group in PROJECT["optional-dependencies"].values() for each in group]
    unbounded = [each for each in [*PROJECT["dependencies"], *extras] if ">=" not in each]
    assert [each for each in unbounded if not each.startswith(("tzdata", "tabvet["))] == []


@pytest.mark.service("lowest")
def test_the_core_passes_on_the_lowest_declared_versions(tmp_path):
    lowest = ("--resolution", "lowest-direct", "--only-binary", ":all:")
    programs = environment(tmp_path / "env", *lowest, *PROJECT["dependencies"])
    pinned = tmp_path / "lowest.txt"
    pinned.write_text(uv("pip", "freeze", "--python", tmp_path / "env").stdout)
    testing = ("pytest", "hypothesis", "jsonschema", "junitparser", "pandas", "pyarrow", "duckdb")
    uv("pip", "install", "--python", tmp_path / "env", "--constraint", pinned, *testing, CHECKOUT)
    core = [CHECKOUT / "tests" / name for name in ("core", "formats", "ci", "habits")]
    # Generated pages are held to the versions that generated them.
    run(programs / "pytest", "-q", "-p", "no:cacheprovider", "-k", "not generated_pages", *core)
