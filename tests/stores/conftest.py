import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from servers.launch import HOST


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch, tmp_path):
    """Nothing of the developer's own accounts, keys or agent is in reach."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "SSH_", "HADOOP_", "STORAGE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def web():
    """Serve `answer(request) -> (status, headers, body)` on loopback. Gives `host:port`."""
    servers = []

    def serve(answer, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = answer(self)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

            do_GET = do_HEAD = do_POST = do_DELETE = respond

            def log_message(self, *parts):
                pass

        servers.append(server := ThreadingHTTPServer((HOST, 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"{HOST}:{server.server_port}"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def refusal(cli):
    """The one message that a source is refused with. No secret in it is called anything else."""

    def run(url, *options):
        result = cli("extract", url, "-o", "out", *options)
        assert result.exit_code == 2
        assert len(result.stderr.splitlines()) == 1
        assert "secret" not in result.output
        return result.stderr

    return run
