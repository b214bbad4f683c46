"""The official SDK, against a fake of the three calls of lakeFS's REST API that are used."""

import base64
import email
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tabvet.cleaning import Session
from tabvet.cleaning.lakefs import VARIABLES

BRANCH = "/api/v1/repositories/lake/branches/cleaning"
STORE = "lakefs://lake/cleaning/tables/"


class Lake:
    def __init__(self):
        self.staged, self.commits = {}, []

    def __call__(self, request, body):
        url = urlsplit(request.path)
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'key:secret').decode()}":
            return 401, {"message": "error authenticating request"}
        call = request.command, url.path.removeprefix(BRANCH)
        if call == ("GET", "/diff"):
            results = [{"type": "added", "path": p, "path_type": "object"} for p in self.staged]
            page = {
                "has_more": False,
                "next_offset": "",
                "results": len(results),
                "max_per_page": 9,
            }
            return 200, {"pagination": page, "results": results}
        if call == ("POST", "/objects"):
            header = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
            (part,) = email.message_from_bytes(header + body).get_payload()
            (path,) = parse_qs(url.query)["path"]
            self.staged[path] = part.get_payload(decode=True)
            stats = {"physical_address": "s3://lake/1", "checksum": "0", "mtime": 0}
            return 201, {"path": path, "path_type": "object", **stats}
        if call == ("POST", "/commits"):
            self.commits.append(self.staged)
            self.staged = {}
            made = {"parents": [], "committer": "key", "creation_date": 0, "meta_range_id": ""}
            return 201, {"id": f"c{len(self.commits)}", **made, **json.loads(body)}
        return 404, {"message": "branch not found"}


@pytest.fixture
def lake(serve, monkeypatch):
    lake = Lake()
    for name, value in zip(VARIABLES, (serve(lake), "key", "secret"), strict=True):
        monkeypatch.setenv(name, value)
    return lake


def test_each_version_and_undo_is_a_commit(people, lake, cli):
    assert cli("fix", people, "--yes", "--store", STORE).exit_code == 0
    session = Session(people)
    assert session.version().commit == "c1"
    cleaned = session.table().paths[0].read_bytes()
    session.undo()
    assert lake.commits == [{"tables/people.csv": each} for each in (cleaned, people.read_bytes())]


def test_files_that_differ_after_a_dot_do_not_overwrite_each_other(people, write, lake, cli):
    for year in (2024, 2025):
        cli("fix", write(f"people.{year}.csv", people.read_bytes()), "--yes", "--store", STORE)
    assert {"tables/people.2024.csv", "tables/people.2025.csv"} <= set().union(*lake.commits)


@pytest.mark.parametrize(
    ("store", "secret", "staged", "message"),
    [
        (STORE, "hunter2", {}, "401"),
        ("lakefs://lake/other", "secret", {}, "branch not found"),
        (STORE, "secret", {"theirs.csv": b""}, "uncommitted changes"),
        (STORE, "", {}, VARIABLES[2]),
        ("s3://lake/cleaning", "secret", {}, "must be like lakefs://"),
    ],
)
def test_a_refusal_makes_no_version(people, lake, cli, monkeypatch, store, secret, staged, message):
    monkeypatch.setenv(VARIABLES[2], secret)
    lake.staged = staged
    done = cli("fix", people, "--yes", "--store", store)
    assert (done.exit_code, lake.commits, len(Session(people).versions())) == (2, [], 1)
    assert message in done.stderr
    assert "hunter2" not in done.output
