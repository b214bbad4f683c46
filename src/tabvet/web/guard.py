"""Who may talk to the app: only its own page, at its own address, with this run's token."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_NAMES = (HOST, "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    """One run's address and secrets. No cookie holds them: every local port would be sent it."""

    def __init__(self, port: int) -> None:
        self.port, self.token = port, secrets.token_urlsafe(24)
        self._ticket: str | None = None

    @property
    def url(self) -> str:
        return self._with(self.token)

    def single_use_url(self) -> str:
        """For a browser's command line, which the machine's other users can read."""
        self._ticket = secrets.token_urlsafe(24)
        return self._with(self._ticket)

    def redeem(self, given: str) -> bool:
        if is_ticket := _equal(given, self._ticket):
            self._ticket = None
        return is_ticket

    def _with(self, secret: str) -> str:
        return f"http://{HOST}:{self.port}/?token={secret}"


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._turned_away(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _turned_away(self, request: Request) -> Response | None:
        # Any port will do, so that an SSH tunnel works. Another name is DNS rebinding.
        host = request.headers.get("host", "")
        if host.partition(":")[0] not in _NAMES:
            return refusal(403, f"the app answers only as {' or '.join(_NAMES)}")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(403, "the app answers only its own page")
        if request.scope["path"].startswith("/static/"):
            return None  # the same for everyone, and module imports can carry no token
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = bearer or request.query_params.get("token", "")
        if _equal(given, self._access.token):
            return None
        if self._access.redeem(given):
            return RedirectResponse(f"/?token={self._access.token}", 303)
        return refusal(401, "open the whole address that `tabvet ui` printed, with its token")


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


def _equal(given: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(given.encode(), secret.encode())
