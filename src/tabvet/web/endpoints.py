"""Plain functions as JSON endpoints, and errors as replies."""

import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tabvet.cleaning import StaleApprovalError
from tabvet.model.errors import TabvetError, UsageError
from tabvet.web.catalogue import UnknownTableError
from tabvet.web.guard import refusal
from tabvet.web.uploads import TooLargeError, limited

_LARGEST_JSON = 4 << 20
_STATUS: dict[type, int] = {StaleApprovalError: 409, UnknownTableError: 404, TooLargeError: 413}


def endpoint(method: str, path: str, function: Callable[..., object]) -> Route:
    """Serve a function, on a thread. It gets the catalogue, or the workbench of `{table}`.

    Its keyword-only parameters, with their types and defaults, are the query or the JSON body.
    """
    hints = get_type_hints(function, include_extras=True)
    fields = [
        (p.name, hints[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default)
        for p in inspect.signature(function).parameters.values()
        if p.kind is p.KEYWORD_ONLY
    ]
    shape = msgspec.defstruct("Request", fields, kw_only=True, forbid_unknown_fields=True)

    def answer(request: Request, arguments: dict[str, Any]) -> Response:
        app, table = request.app.state.catalogue, request.path_params.get("table")
        result = function(app.bench(table) if table else app, **arguments)
        return result if isinstance(result, Response) else as_json(result)

    async def serve(request: Request) -> Response:
        return await run_in_threadpool(answer, request, await _arguments(request, shape))

    return Route(path, serve, methods=[method])


async def _arguments(request: Request, shape: type[msgspec.Struct]) -> dict[str, Any]:
    try:
        if request.method in ("GET", "HEAD"):
            query = {key: value for key, value in request.query_params.items() if key != "token"}
            return msgspec.structs.asdict(msgspec.convert(query, shape, strict=False))
        chunks = limited(request.stream(), _LARGEST_JSON, "the request is over 4 MiB")
        body = b"".join([chunk async for chunk in chunks]) or b"{}"
        return msgspec.structs.asdict(msgspec.json.decode(body, type=shape))
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f"the request is malformed: {error}") from None


def as_json(result: object) -> Response:
    return Response(msgspec.json.encode(result), media_type="application/json")


def error_reply(request: Request, error: Exception) -> Response:
    if isinstance(error, TabvetError):
        return refusal(_STATUS.get(type(error), 400), str(error))
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    return refusal(500, "tabvet has a bug. The terminal that runs `tabvet ui` has the details.")
