"""ClickHouse's engine, in this process, behind its usual client or a stand-in for its HTTP port."""

import re
import threading
from base64 import b64encode
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from servers import launch
from servers.postgres import PASSWORD


def serve():
    import clickhouse_connect

    return closing(clickhouse_connect.get_client(interface="chdb"))


@contextmanager
def behind_http(client, sent=lambda reply: reply):
    """A URL, and the settings of each request to it, which are noted and not applied.

    `sent` gives the part of a reply that arrives.
    """
    settings, login = [], "Basic " + b64encode(f"app:{PASSWORD}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            settings.append(dict(parse_qsl(urlsplit(self.path).query)))
            sql, format = re.fullmatch(r"(?s)(.*?)(?:\sFORMAT (\w+))?\s*", body).groups()
            known = self.headers["Authorization"] == login
            refusal = b"Code: 516. DB::Exception: app: Authentication failed"
            reply = client.raw_query(sql, fmt=format or "TabSeparated") if known else refusal
            self.send_response(200 if known else 403)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(sent(reply))

        def log_message(self, *arguments):
            pass

    with HTTPServer((launch.HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield (
                f"clickhouse://app:{PASSWORD}@{launch.HOST}:{server.server_port}/default",
                settings,
            )
        finally:
            server.shutdown()
