"""The process that runs tools, and the host's hold on it.

Messages are a length and that many bytes. A worker stays for the next call, unless it overran.
"""

import json
import os
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

import msgspec
from msgspec import Struct

from tabvet.agent.scopes import Grant
from tabvet.model.scratch import Scratch
from tabvet.snapshot.errors import SnapshotError

MAX_OUTPUT_BYTES = 1 << 20
TIME_LIMIT, OUTPUT_LIMIT, TOOL_FAILED = "TIME_LIMIT", "OUTPUT_LIMIT", "TOOL_FAILED"

_LENGTH = struct.Struct("!Q")
_STARTING_SECONDS = 120
# With the network off a worker needs no credential, and is given none.
_PASSED_ON = ["PATH", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "SYSTEMROOT"]
_PASSED_ON += ["HOME", "USERPROFILE", "APPDATA", "LANG", "LC_ALL", "POLARS_MAX_THREADS"]
_SNAPSHOT_THREADS = 4


class Assignment(Struct, frozen=True, kw_only=True):
    """All that a worker is started with."""

    grant: Grant
    contract: str | None  # None where it runs only `data_check`
    policy: str
    memory_mb: int


class Worker:
    def __init__(self, assignment: Assignment, command: list[str] | None = None) -> None:
        self.isolation: dict[str, Any] | None = None
        self._scratch = Scratch()
        grant, scratch = assignment.grant, str(self._scratch.path)
        environment = {k: v for k, v in os.environ.items() if grant.network or k in _PASSED_ON}
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "POLARS_TEMP_DIR"), scratch)
        if entries := environment.get("PYTHONPATH"):
            absolute = map(os.path.abspath, filter(None, entries.split(os.pathsep)))
            environment["PYTHONPATH"] = os.pathsep.join(absolute)
        environment["OPENBLAS_NUM_THREADS"] = "1"
        if not assignment.contract:  # each thread's stack counts against the memory limit
            environment["POLARS_MAX_THREADS"] = str(min(os.cpu_count() or 1, _SNAPSHOT_THREADS))
        # -P keeps the workspace, which an agent may write to, off the import path.
        command = command or [sys.executable, "-B", "-P", "-m", "tabvet.agent.runner"]
        self._process = subprocess.Popen(
            [*command, msgspec.json.encode(assignment).decode()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a crash may quote cells
            cwd=scratch,
            env=environment,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, tool: str, arguments: bytes, seconds: float) -> bytes:
        self.isolation = self.isolation or json.loads(self._exchange([], _STARTING_SECONDS))
        return self._exchange([tool.encode(), arguments], seconds)

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)
        self._scratch.remove()

    def _exchange(self, messages: list[bytes], seconds: float) -> bytes:
        assert self._process.stdin and self._process.stdout
        late = threading.Event()

        def overdue() -> None:
            late.set()
            self._process.kill()

        timer, answered = threading.Timer(seconds, overdue), False
        timer.start()
        try:
            for message in messages:
                send(self._process.stdin, message)
            reply, answered = receive(self._process.stdout, MAX_OUTPUT_BYTES), True
            return reply
        except (OSError, EOFError, ValueError):
            if late.is_set():
                raise SnapshotError(TIME_LIMIT, f"the call took over {seconds:g} s") from None
            raise SnapshotError(
                TOOL_FAILED, "the worker stopped, most likely at its memory limit"
            ) from None
        finally:
            timer.cancel()
            if not answered:
                self.close()


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(_LENGTH.pack(len(message)))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes], limit: int | None = None) -> bytes:
    def exactly(count: int) -> bytes:
        if len(content := pipe.read(count)) < count:
            raise EOFError
        return content

    (length,) = _LENGTH.unpack(exactly(_LENGTH.size))
    if limit is not None and length > limit:
        raise SnapshotError(OUTPUT_LIMIT, f"the reply is larger than {limit} bytes")
    return exactly(length)
