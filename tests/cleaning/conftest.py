import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

PEOPLE = (
    "id,name,sex,age,city\r\n"
    '1,"Ann",Female,34,Oslo\r\n'
    "2,Bob,Male,N/A,Oslo\r\n"
    '3,"Cy, Jr",male,999, Bergen\r\n'
    "3,Di,Female,28,Bergen\r\n"
    '5,"Ed\nEdson",MALE,41,Oslo\r\n'
    "6,Flo,Female,,Oslo\r\n"
    "7,Gus,Male,52,Bergen"
)


@pytest.fixture
def people(write):
    """A small file with one fault of each risk."""
    return write("people.csv", PEOPLE)


@pytest.fixture
def serve():
    """Answer requests on loopback with `answer(request, body) -> (status, JSON)`. Gives the URL."""
    servers = []

    def serve(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply = answer(self, body)
                with suppress(OSError):  # a client may have stopped waiting
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.end_headers()
                    self.wfile.write(json.dumps(reply).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
