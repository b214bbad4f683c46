"""Inside a worker: isolate, warm up, and answer calls until the host hangs up."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tabvet.agent.isolation import isolate
from tabvet.agent.worker import TOOL_FAILED, Assignment, receive, send
from tabvet.model.errors import TabvetError
from tabvet.model.workspace import state_path
from tabvet.snapshot.encoding import encode
from tabvet.snapshot.errors import SnapshotError
from tabvet.snapshot.policy import Policy

Handler = Callable[[str, bytes], dict[str, Any]]

_REHEARSAL = b"""{"sources": [{"source_id": "a", "format": "json", "rows": [{"n": 1}]},
    {"source_id": "b", "format": "csv", "content": "n\\n1\\n1\\n"}]}"""
_REHEARSED = {"unique_columns": ["n"], "numeric_ranges": [{"column": "n", "max": 0}]}


def serve(prepare: Callable[[Assignment], Handler]) -> None:
    assignment = msgspec.json.decode(sys.argv[-1], type=Assignment)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints is taken for a reply
    state = str(state_path(Path(assignment.grant.workspace)))
    own = [assignment.contract, state] if assignment.contract else []
    in_force = isolate(assignment.grant, own, os.getcwd(), assignment.memory_mb)
    handle = prepare(assignment)
    send(replies, encode(in_force))
    with suppress(EOFError):
        while True:
            tool, arguments = receive(sys.stdin.buffer).decode(), receive(sys.stdin.buffer)
            send(replies, encode(_answer(handle, tool, arguments)))


def _answer(handle: Handler, tool: str, arguments: bytes) -> dict[str, Any]:
    try:
        return handle(tool, arguments)
    except SnapshotError as error:
        return error.to_dict()
    except TabvetError as error:
        return SnapshotError(TOOL_FAILED, str(error)).to_dict()
    except Exception as error:  # its text may quote cells
        return SnapshotError(TOOL_FAILED, f"the tool raised {type(error).__name__}").to_dict()


def _prepare(assignment: Assignment) -> Handler:
    if assignment.contract:
        from tabvet.agent.tables import TableTools

        os.chdir(assignment.grant.workspace)
        return TableTools(assignment.grant, Path(assignment.contract)).call
    from tabvet.api.snapshot import check_snapshot

    policy = msgspec.json.decode(assignment.policy, type=Policy)
    check_snapshot(_REHEARSAL, _REHEARSED)
    return lambda tool, arguments: check_snapshot(arguments, policy)


if __name__ == "__main__":
    serve(_prepare)
