"""A real worker, whose handler evaluates what the test sends in place of a tool."""

import json
import socket
import sys
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from servers.launch import HOST

from tabvet.agent.scopes import Grant
from tabvet.agent.worker import MAX_OUTPUT_BYTES, Assignment, Worker
from tabvet.snapshot import SnapshotError

PROBE = """
import ctypes, os, socket, subprocess
from tabvet.agent.runner import serve
libc = ctypes.CDLL(None)
serve(lambda assignment: lambda tool, code: eval(code))
"""


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "secret")
    home = str(Path.cwd().resolve())
    grant = Grant(workspace=home, places=(home,))
    assignment = Assignment(grant=grant, contract=None, policy="{}", memory_mb=256)
    with closing(Worker(assignment, [sys.executable, "-c", PROBE])) as worker:
        yield worker


@pytest.fixture
def listener():
    with socket.create_server((HOST, 0)) as server:
        server.setblocking(False)
        yield server.getsockname()[1]
        with pytest.raises(BlockingIOError):  # nobody came
            server.accept()


def evaluate(worker, code):
    reply = json.loads(worker.ask("probe", code.encode(), 30))
    return reply["error"]["message"].split()[-1] if isinstance(reply, dict) else reply


def test_a_worker_cannot_reach_a_listener(worker, listener):
    assert evaluate(worker, f"socket.create_connection({(HOST, listener)})") == "PermissionError"
    if set(worker.isolation["network_blocked_by"]) & {"namespace", "landlock"}:
        family, port = socket.AF_INET.to_bytes(2, sys.byteorder), listener.to_bytes(2)
        address = family + port + socket.inet_aton(HOST) + bytes(8)
        assert evaluate(worker, f"libc.connect(libc.socket(2, 1, 0), {address}, 16)") == -1


def test_nor_can_a_tool(host, listener):
    reply = host().call("profile", {"path": f"http://{HOST}:{listener}/a.csv"})
    assert "the network is off" in reply["error"]["message"]


def test_a_worker_only_reads_and_only_in_scope(worker):
    inside, outside = (str(Path(p).resolve()) for p in ("data/plain.csv", "../outside.csv"))
    assert evaluate(worker, f"open({inside!r}).read()") == "n\n1\n"
    for code in (f"open({outside!r})", f"open({inside!r}, 'a')", "subprocess.run(['true'])"):
        assert evaluate(worker, code) == "PermissionError"
    assert evaluate(worker, "os.environ.get('API_TOKEN')") is None
    if "landlock" in worker.isolation["files_limited_by"]:
        assert evaluate(worker, f"libc.open({outside.encode()}, 0)") == -1


def test_the_memory_limit(worker):
    found = evaluate(worker, "len(bytearray(300 << 20))")
    assert found == ("MemoryError" if worker.isolation["memory_mb"] else 300 << 20)


def test_the_output_limit(worker):
    assert len(evaluate(worker, f"'x' * {MAX_OUTPUT_BYTES - 2}")) == MAX_OUTPUT_BYTES - 2
    with pytest.raises(SnapshotError) as refused:
        evaluate(worker, f"'x' * {MAX_OUTPUT_BYTES - 1}")
    assert (refused.value.code, worker.is_alive) == ("OUTPUT_LIMIT", False)


def test_a_worker_that_dies(worker):
    with pytest.raises(SnapshotError, match="the worker stopped"):
        evaluate(worker, "os._exit(1)")


def test_with_the_network_on_a_url_in_scope_opens(host):
    handler = partial(SimpleHTTPRequestHandler, directory=Path.cwd())
    with ThreadingHTTPServer((HOST, 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        root, on = f"http://{HOST}:{server.server_port}", {"network": True}
        running = host(
            {"workspace": on | {"paths": [f"{root}/data"]}, "tools": {"profile": on}}, **on
        )
        assert running.call("profile", {"path": f"{root}/data/plain.csv"})["rows"] == 1
        assert "error" in running.call("profile", {"path": f"{root}/tabvet.yaml"})
        server.shutdown()
