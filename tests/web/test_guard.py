import json
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tabvet.web.routes import ROUTES


def test_every_address_needs_the_token(serve, people):
    app = serve(people)
    id = app.get("/api/workspace").json()["start"]
    calls = [(m, "/api" + r.path.format(table=id)) for r in ROUTES for m in r.methods]
    for header in ("", "Bearer wrong"):
        for method, path in [("GET", "/"), ("GET", "/?token=é"), *calls]:
            assert app.request(method, path, headers={"Authorization": header}).status_code == 401
    assert not Path(".tabvet").exists()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.invalid"},
        {"Host": "localhost.example.invalid"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(serve, headers):
    app = serve()
    assert app.put("/api/settings", json={"auto_scan": False}, headers=headers).status_code == 403
    assert app.get("/api/workspace").json()["auto_scan"]


def test_every_reply_has_the_policy_and_no_cookie(serve):
    app = serve()
    for path in ("/", "/static/main.js", "/static/report.css", "/api/workspace", "/nothing"):
        headers = app.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["referrer-policy"] == "no-referrer"
        assert "set-cookie" not in headers


def test_the_address_for_the_browser_works_once(serve):
    app = serve()
    url, anonymous = app.access.single_use_url(), {"Authorization": ""}
    assert app.access.token not in url
    assert app.get(url, headers=anonymous).headers["location"] == f"/?token={app.access.token}"
    assert app.get(url, headers=anonymous).status_code == 401


def test_a_request_cannot_name_a_file(serve, people):
    app = serve()
    assert app.get("/api/tables/people.csv").status_code == 404
    assert app.get("/static/%2e%2e/guard.py").status_code == 404


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("../up.csv", "up.csv"),
        ("C:\\a\\b.csv", "b.csv"),
        ("..", "data"),
        ("a#${X}*.csv", "a___X__.csv"),
    ],
)
def test_an_upload_stays_in_its_folder(serve, name, kept):
    app = serve()
    offer = app.upload(name, b"a\n1\n").json()
    assert [path.name for path in Path(".tabvet/uploads").glob("*/*")] == [kept]
    assert app.table(offer["id"]).column(0) == ["1"]


def test_an_upload_over_the_limit_leaves_nothing(serve):
    app = serve(upload_limit=100)
    for content in (b"x" * 101, iter([b"x" * 60] * 2)):
        refused = app.upload("big.csv", content)
        assert (refused.status_code, "--max-upload" in refused.text) == (413, True)
    assert not list(Path(".tabvet/uploads").iterdir())
    assert app.upload("fits.csv", b"x" * 100).is_success


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b"\xff", b'{"limit": 1001}', b'{"offset": -1}', b'{"view": {"srot": "id"}}'],
)
def test_a_malformed_request_is_explained(serve, people, body):
    app = serve(people)
    refused = app.post(app.table().base + "/rows", content=body)
    assert (refused.status_code, "malformed" in refused.json()["error"]) == (400, True)


def test_the_command_prints_its_address_and_stops_cleanly(people):
    command = [sys.executable, "-m", "tabvet", "ui", people, "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as app:
        try:
            url = json.loads(app.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            assert "<title>tabvet" in httpx.get(url, trust_env=False, timeout=60).text
        finally:
            app.send_signal(signal.SIGTERM)
        assert (app.wait(), b"Traceback" in app.stderr.read()) == (0, False)


def test_the_command_refuses_what_it_cannot_serve(cli, serve, people):
    for words, cause in [
        (["nothing.csv"], "no such file"),
        ([people, "-c", "nothing.yaml"], "nothing.yaml"),
        (["--table", "orders"], "tabvet.yaml"),
        (["--port", serve().access.port], "cannot listen"),
    ]:
        result = cli("ui", "--no-open", *words)
        assert (result.exit_code, cause in result.stderr) == (2, True)
