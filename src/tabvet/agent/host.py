"""`tabvet.Host`: one task and run, under the configuration as it stood at the start."""

import json
import os
import re
import threading
import uuid
import weakref
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from tabvet.agent.config import Scope, ToolName, ToolScope, effective_value, load_config, locate
from tabvet.agent.receipts import Receipt, append_receipt, handler_digest, report_digest
from tabvet.agent.scopes import PERMISSION_DENIED, grant_for
from tabvet.agent.tools import MAX_ARGUMENT_BYTES, TOOLS
from tabvet.agent.worker import TOOL_FAILED, Assignment, Worker
from tabvet.model.errors import UsageError, did_you_mean
from tabvet.snapshot.encoding import encode, sha256
from tabvet.snapshot.envelope import parse_json, require_envelope, require_size, serialized
from tabvet.snapshot.errors import INVALID_INPUT, SnapshotError

HOST_CLOSED, UNKNOWN_TOOL = "HOST_CLOSED", "UNKNOWN_TOOL"
DEFAULT_LANE = "default"


class Answer(NamedTuple):
    """A report or an error, the same as JSON text, and the receipt that is kept apart from it."""

    reply: dict[str, Any]
    text: str
    receipt: Receipt


class Host:
    """Runs an agent's calls, one at a time. No argument of a call can widen what it may do.

    Args:
        workspace: The contract, or its folder.
        task: Names the task in receipts.
        run: Names the run in receipts. By default, a new id.
        lane: The role, among the configuration's `lanes`.
        tools: The task's scope: only these tools.
        paths: The task's scope: only these files, folders and URLs, from the workspace.
        network: Whether the task allows the network. Every other level must as well.

    Raises:
        TabvetError: The configuration is not valid, or has no such lane.
    """

    def __init__(
        self,
        workspace: str | os.PathLike[str] = ".",
        *,
        task: str = "default",
        run: str | None = None,
        lane: str | None = None,
        tools: Sequence[str] | None = None,
        paths: Sequence[str | os.PathLike[str]] | None = None,
        network: bool = False,
    ) -> None:
        self.workspace, self._contract = (Path(os.path.realpath(p)) for p in locate(workspace))
        config = load_config(self.workspace)
        lane = DEFAULT_LANE if lane is None and config.lanes else lane
        if lane is not None and lane not in config.lanes:
            known = ", ".join(config.lanes) or "there are none"
            raise UsageError(f"there is no lane {lane!r}. Choose with --lane: {known}")
        self.task, self.run, self.lane = task, run or str(uuid.uuid4()), lane
        self._policy, self._limits = config.snapshot, config.tools
        scope = _task_scope(tools, paths, network)
        # Links are resolved now, so that one that is repointed later widens nothing.
        self._assignments: dict[str, Assignment | SnapshotError] = {}
        for name, tool in TOOLS.items():
            try:
                self._assignments[name] = Assignment(
                    grant=grant_for(name, config, lane, scope, self.workspace),
                    contract=None if name == "data_check" else str(self._contract),
                    policy=encode(self._policy.to_dict()).decode(),
                    memory_mb=config.tools.get(name, ToolScope()).memory_mb or tool.memory_mb,
                )
            except SnapshotError as denied:
                self._assignments[name] = denied
        scopes = [effective_value(config, ""), msgspec.to_builtins(scope)]
        self._scope_digest, self._handler_digest = sha256(encode(scopes)), handler_digest()
        self._lock, self._is_closed = threading.Lock(), False
        self._warm: list[Worker] = []
        self._stop = weakref.finalize(self, _close_all, self._warm)

    @property
    def tools(self) -> list[ToolName]:
        """Those that may run."""
        return [name for name in TOOLS if isinstance(self._assignments[name], Assignment)]

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The tool's report, or `{"error": {"code", "message"}}`."""
        return self.answer(tool, arguments).reply

    def answer(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Answer:
        """Like `call`, with the receipt. Raises `TabvetError` if that cannot be written."""
        with self._lock:
            tool, started, given, worker = str(tool), _now(), None, None
            try:
                given = serialized({} if arguments is None else arguments)
                worker = self._worker(self._admit(tool, arguments, given))
                with nullcontext() if tool == "data_check" else closing(worker):
                    text = worker.ask(tool, given, self._seconds(tool))
            except SnapshotError as error:
                text = encode(error.to_dict())
            except (OSError, UsageError) as error:
                message = f"cannot start a worker: {getattr(error, 'strerror', error)}"
                text = encode(SnapshotError(TOOL_FAILED, message).to_dict())
            reply = json.loads(text)
            code = reply.get("error", {}).get("code")
            refused = "denied" if code in (PERMISSION_DENIED, HOST_CLOSED) else "error"
            receipt = Receipt(
                id=str(uuid.uuid4()),
                run=self.run,
                task=self.task,
                lane=self.lane,
                tool=tool if re.fullmatch(r"\w{1,32}", tool) else "?",
                started_at=started,
                finished_at=_now(),
                input_digest=None if given is None else sha256(given),
                policy_digest=self._policy_digest(tool),
                scope_digest=self._scope_digest,
                report_digest=report_digest(text),
                handler_digest=self._handler_digest,
                isolation=worker.isolation if worker else None,
                outcome=refused if code else reply.get("outcome", "ok"),
                error=code,
            )
            append_receipt(self.workspace, receipt)
            return Answer(reply, text.decode(), receipt)

    def warm_up(self) -> None:
        """Start the worker for `data_check`, so that the first call need not wait for it."""
        with self._lock:
            if isinstance(assignment := self._assignments["data_check"], Assignment):
                self._worker(assignment)

    def close(self) -> None:
        """Calls after this are refused. One that is under way finishes first."""
        self._is_closed = True
        with self._lock:
            self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _admit(self, tool: Any, arguments: object, given: bytes) -> Assignment:
        if self._is_closed:
            raise SnapshotError(HOST_CLOSED, "this run has ended")
        if tool not in TOOLS:
            raise SnapshotError(UNKNOWN_TOOL, f"there is no such tool.{did_you_mean(tool, TOOLS)}")
        if isinstance(assignment := self._assignments[tool], SnapshotError):
            raise SnapshotError(assignment.code, assignment.message)
        if tool == "data_check":
            require_size(given, self._policy.max_bytes)
            require_envelope(arguments if isinstance(arguments, dict) else parse_json(given))
        elif len(given) > MAX_ARGUMENT_BYTES:
            raise SnapshotError(INVALID_INPUT, f"the arguments are over {MAX_ARGUMENT_BYTES} bytes")
        else:
            try:
                msgspec.json.decode(given, type=TOOLS[tool].arguments)
            except msgspec.DecodeError as error:
                raise SnapshotError(INVALID_INPUT, str(error), where="the arguments") from None
        return assignment

    def _worker(self, assignment: Assignment) -> Worker:
        """A tool that reads files gets a new one each time, which sees them as they are now."""
        if assignment.contract:
            return Worker(assignment)
        if not any(worker.is_alive for worker in self._warm):
            _close_all(self._warm)
            self._warm[:] = [Worker(assignment)]
        return self._warm[0]

    def _seconds(self, tool: Any) -> float:
        return self._limits.get(tool, ToolScope()).seconds or TOOLS[tool].seconds

    def _policy_digest(self, tool: str) -> str | None:
        """Of the snapshot policy or, for the other tools, of the contract's file."""
        if tool == "data_check":
            return sha256(encode(self._policy.to_dict()))
        with suppress(OSError):
            return sha256(self._contract.read_bytes())
        return None


def _task_scope(
    tools: Sequence[str] | None, paths: Sequence[str | os.PathLike[str]] | None, network: bool
) -> Scope:
    if isinstance(paths, str):  # its first letter might be `/`
        raise UsageError("paths must be a list")
    given = {
        "tools": tools,
        "paths": paths and [os.fspath(path) for path in paths],
        "network": network,
    }
    try:
        return msgspec.convert({k: v for k, v in given.items() if v is not None}, Scope)
    except msgspec.ValidationError as error:
        raise UsageError(f"{error}. The tools are {', '.join(TOOLS)}.", where="the task") from None


def _close_all(workers: list[Worker]) -> None:
    for worker in workers:
        worker.close()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
