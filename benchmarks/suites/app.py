import json
import subprocess
import tempfile

from benchmarks.harness import Case, python, tabvet

TITLE = "The app's grid"

# Asks for one page of the first table. Its time includes starting Python.
CLIENT = """
import http.client, json, random, sys
def page(port, token, view, offset):
    server = http.client.HTTPConnection("127.0.0.1", port)
    def call(method, path, body=None):
        server.request(method, f"/api{path}?token={token}", body and json.dumps(body))
        return json.load(server.getresponse())
    table = call("GET", "/workspace")["start"]
    found = call("POST", f"/tables/{table}/rows", {"view": view, "offset": offset})
    print(len(found["rows"]), flush=True)
"""
JUMP = f"""{CLIENT}
port, token, view, rows = sys.argv[1:]
page(int(port), token, json.loads(view), random.randrange(int(rows) - 100))
"""
# The server is in the same process, so that its start and its memory count.
FROM_COLD = f"""{CLIENT}
import os, pathlib, threading
from tabvet.web.catalogue import Catalogue
from tabvet.web.server import Server
data, view, offset = sys.argv[1:]
catalogue = Catalogue(pathlib.Path("tabvet.yaml"), [data])
catalogue.open_named()
server = Server(catalogue)
threading.Thread(target=server.run).start()
page(server.access.port, server.access.token, json.loads(view), int(offset))
os._exit(0)
"""
BY_PRICE = '{"sort": "price"}'


def verify(name, output):
    assert output.strip() == "100", output


def cases(bench):
    data, rows = bench.orders(5_000_000) / "orders.csv", bench.rows(5_000_000)
    with tempfile.TemporaryDirectory() as workspace:

        def case(title, *command, runs=None):
            return Case(
                f"5M-row CSV, {title}", {"tabvet": python(*command)}, verify, runs, workspace
            )

        yield case("from start to the first rows", FROM_COLD, data, "{}", 0)
        yield case("from start to the last rows", FROM_COLD, data, "{}", rows - 100, runs=1)
        yield case("from start to sorted by price", FROM_COLD, data, BY_PRICE, 0, runs=1)
        serve = list(map(str, tabvet("ui", data, "--no-open", "--json", "--quiet")))
        with subprocess.Popen(serve, stdout=subprocess.PIPE, cwd=workspace) as app:
            try:
                address = json.loads(app.stdout.readline())
                jump = JUMP, address["port"], address["token"]
                # Its first, untimed run waits until all the rows are read and sorted.
                yield case("a jump to a random row, sorted", *jump, BY_PRICE, rows, runs=21)
                yield case("a jump to a random row", *jump, "{}", rows, runs=21)
            finally:
                app.terminate()
