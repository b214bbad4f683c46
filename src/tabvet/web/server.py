"""Serving the app on loopback."""

import logging
import mimetypes
import socket
import threading
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tabvet.model.errors import TabvetError, UsageError
from tabvet.render.html import shell
from tabvet.web.catalogue import Catalogue
from tabvet.web.endpoints import error_reply
from tabvet.web.guard import HOST, Access, Guard
from tabvet.web.routes import ROUTES

STATIC = Path(__file__).with_name("static")
_SCRIPT, _STYLE = "text/javascript", "text/css"


class Server:
    """Takes connections from the moment it is made, and answers them once it runs."""

    def __init__(self, catalogue: Catalogue, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            raise UsageError(
                f"cannot listen on port {port}: {error.strerror}. Leave --port out for a free one."
            ) from None
        # Accepted sockets inherit it. Without it each small reply waits 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.access = Access(self._socket.getsockname()[1])
        config = uvicorn.Config(
            Guard(_application(catalogue), self.access),
            log_level="error",
            access_log=False,  # it would hold the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        """Until Ctrl-C or `stop`."""
        # On the main thread, uvicorn would take Ctrl-C itself, and wait for a scan to end.
        serving = threading.Thread(target=self._uvicorn.run, args=[[self._socket]], daemon=True)
        serving.start()
        with suppress(KeyboardInterrupt):
            while serving.is_alive():
                serving.join(0.5)  # on Windows, an endless wait cannot be interrupted
        # A scan that is under way now loses its temporary files, and nobody waits for its answer.
        logging.getLogger("uvicorn.error").disabled = True

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _application(catalogue: Catalogue) -> Starlette:
    # Windows' registry can give these other types, which browsers then refuse.
    mimetypes.add_type(_SCRIPT, ".js")
    mimetypes.add_type(_STYLE, ".css")
    errors = (TabvetError, HTTPException, ClientDisconnect, Exception)
    app = Starlette(
        routes=[
            Route("/", lambda _: FileResponse(STATIC / "index.html")),
            Route("/static/report.css", lambda _: Response(shell.stylesheet(), media_type=_STYLE)),
            Route("/static/charts.js", lambda _: Response(shell.script(), media_type=_SCRIPT)),
            Mount("/static", StaticFiles(directory=STATIC)),
            Mount("/api", routes=ROUTES),
        ],
        exception_handlers=dict.fromkeys(errors, error_reply),
    )
    app.state.catalogue = catalogue
    return app
