import threading
from pathlib import Path

import httpx
import pytest

from tabvet.web.catalogue import Catalogue
from tabvet.web.server import Server


class App(httpx.Client):
    """A client of a running app, with its token."""

    def __init__(self, access):
        address, headers = (
            access.url.partition("/?")[0],
            {"Authorization": f"Bearer {access.token}"},
        )
        super().__init__(base_url=address, headers=headers, trust_env=False, timeout=60)
        self.access = access

    def table(self, id=None):
        return Table(self, id or self.get("/api/workspace").json()["start"])

    def upload(self, name, content):
        return self.post("/api/uploads", params={"name": name}, content=content)


class Table:
    def __init__(self, app, id):
        self.app, self.base = app, f"/api/tables/{id}"

    def get(self, path="", **query):
        return self.app.get(self.base + path, params=query)

    def post(self, path, **body):
        return self.app.post(self.base + path, json=body)

    def column(self, at, **view):
        return [row["cells"][at] for row in self.post("/rows", view=view).json()["rows"]]

    def scan(self):
        """The scan, and the findings by detector and column."""
        scan = self.post("/scan").json()
        return scan, {(each["detector"], each["column"]): each for each in scan["findings"]}

    def apply(self, scan, verdicts, **more):
        answered = {key: scan[key] for key in ("digest", "round")}
        return self.post("/apply", **answered | more, verdicts=verdicts)


@pytest.fixture
def serve():
    """Start the app on a free loopback port, in the scratch folder."""
    started = []

    def serve(*named, **options):
        server = Server(Catalogue(Path("tabvet.yaml"), list(map(str, named)), **options))
        thread = threading.Thread(target=server.run)
        thread.start()
        started.append((server, thread, App(server.access)))
        return started[-1][2]

    yield serve
    for server, thread, app in started:
        app.close()
        server.stop()
        thread.join()


@pytest.fixture
def people(write):
    """200 rows, with a fault of each risk. The keys of `faults` are row numbers."""
    faults = {
        **{row: {"score": "n/a"} for row in (4, 90)},
        **{row: {"gender": "MALE"} for row in (7, 61, 133, 199)},
        **{row: {"age": 999} for row in (12, 150, 171)},
        20: {"id": 1019},
        30: {"city": " Oslo"},
        45: {"score": ""},
    }
    rows = (
        {
            "id": 1000 + row,
            "gender": ("Male", "Female")[row % 2],
            "age": 20 + row * 7 % 45,
            "city": ("Oslo", "Lima", "Accra")[row % 3],
            "score": 40 + row * 13 % 59,
        }
        | faults.get(row, {})
        for row in range(1, 201)
    )
    lines = [",".join(map(str, row.values())) for row in rows]
    return write("people.csv", "\n".join(["id,gender,age,city,score", *lines, ""]))
