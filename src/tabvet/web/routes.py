"""The JSON API: what each address asks of the catalogue, a workbench or its session."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from tabvet.cleaning.ledger import ledger, set_always_allowed
from tabvet.cleaning.results import Log, Timeline
from tabvet.model.errors import UsageError
from tabvet.model.files import write_text
from tabvet.model.scratch import Scratch
from tabvet.render.cleaning import log_csv
from tabvet.web import reports
from tabvet.web.catalogue import Catalogue
from tabvet.web.endpoints import as_json, endpoint
from tabvet.web.settings import load_settings, save_settings
from tabvet.web.uploads import TooLargeError, keep_upload, limited
from tabvet.web.views import Count, Limit
from tabvet.web.workbench import Workbench


def workspace(app: Catalogue) -> object:
    first = app.first()
    with ledger(app.workspace) as records:
        always = records.always_allowed()
    return {
        "folder": app.workspace.resolve().name,
        "tables": [offer.to_dict() for offer in app.offers()],
        "start": first and first.id,
        "auto_scan": load_settings(app.workspace).auto_scan,
        "always_allowed": always,
        "upload_limit": app.upload_limit,
    }


def settings(app: Catalogue, *, auto_scan: bool) -> object:
    save_settings(app.workspace, auto_scan=auto_scan)
    return workspace(app)


def always(app: Catalogue, *, detector: str, allowed: bool) -> object:
    set_always_allowed(app.workspace, [detector], allowed)
    return workspace(app)


async def upload(request: Request) -> Response:
    app: Catalogue = request.app.state.catalogue
    too_large = (
        f"the file is over the limit of {app.upload_limit / 1e6:,g} MB. "
        "Name it on the command line instead, or raise --max-upload."
    )
    if int(request.headers.get("content-length", 0)) > app.upload_limit:
        raise TooLargeError(too_large)
    chunks = limited(request.stream(), app.upload_limit, too_large)
    kept = await keep_upload(app.workspace, request.query_params.get("name", ""), chunks)
    return as_json(app.upload(kept).to_dict())


def reading(bench: Workbench, *, csv: dict[str, Any], part: str | None = None) -> object:
    bench.read_as(csv, part)
    return bench.describe()


def progress(bench: Workbench) -> object:
    return {"progress": bench.progress}


def undo(bench: Workbench, *, digest: Annotated[str, msgspec.Meta(min_length=1)]) -> object:
    with bench.working() as session:
        session.undo(digest=digest)
    return versions(bench)


def versions(bench: Workbench) -> object:
    return Timeline.of(bench.session).to_dict()


def changes(bench: Workbench, *, version: int, offset: Count = 0, limit: Limit = 100) -> object:
    return bench.session.changes(None, version).to_dict(offset, limit)


def log(bench: Workbench) -> object:
    return Log(bench.session.log()).to_dict()


def download(bench: Workbench, *, what: str) -> Response:
    """`recipe`, `log`, or the current version with the extension that `what` is."""
    session = bench.session
    writers: dict[str, tuple[str, Callable[[Path], object]]] = {
        "recipe": (".recipe.yaml", lambda path: write_text(path, session.recipe().to_yaml())),
        "log": (".log.csv", lambda path: write_text(path, log_csv(Log(session.log())) + "\n")),
        **{suffix: (f".clean{suffix}", session.write) for suffix in bench.describe()["downloads"]},
    }
    if what not in writers:
        raise UsageError(f"there is no {what!r} to download. Use {', '.join(writers)}.")
    ending, write = writers[what]
    folder = Scratch()
    write(file := folder.path / f"download{ending}")
    name = (session.subject.stem if bench.offer.data else bench.offer.name) + ending
    return FileResponse(file, filename=name, background=BackgroundTask(folder.remove))


ROUTES = [
    endpoint("GET", "/workspace", workspace),
    endpoint("PUT", "/settings", settings),
    endpoint("PUT", "/always", always),
    Route("/uploads", upload, methods=["POST"]),
    endpoint("GET", "/tables/{table}", Workbench.describe),
    endpoint("PUT", "/tables/{table}/reading", reading),
    endpoint("GET", "/tables/{table}/progress", progress),
    endpoint("POST", "/tables/{table}/rows", Workbench.page),
    endpoint("POST", "/tables/{table}/locate", Workbench.locate),
    endpoint("POST", "/tables/{table}/scan", Workbench.scan),
    endpoint("POST", "/tables/{table}/choose", Workbench.choose),
    endpoint("POST", "/tables/{table}/apply", Workbench.apply),
    endpoint("POST", "/tables/{table}/undo", undo),
    endpoint("GET", "/tables/{table}/versions", versions),
    endpoint("GET", "/tables/{table}/changes", changes),
    endpoint("GET", "/tables/{table}/log", log),
    endpoint("GET", "/tables/{table}/download", download),
    endpoint("GET", "/tables/{table}/profile", reports.profile),
    endpoint("GET", "/tables/{table}/checks", reports.checks),
    endpoint("GET", "/tables/{table}/history", reports.history),
    endpoint("POST", "/tables/{table}/contract", reports.save_contract),
]
