"""The tools as a caller sees them: what each does, and the arguments that it takes."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from tabvet.agent.config import ToolName
from tabvet.model.types import Options
from tabvet.snapshot.encoding import json_schema
from tabvet.snapshot.envelope import Snapshot

MAX_ARGUMENT_BYTES = 64 << 10

_Text = Annotated[str, Meta(min_length=1, max_length=4096, pattern="^[^\\u0000]*$")]


class TableArguments(Options, kw_only=True):
    """Which data: a `path`, a `table` of the contract, or a path to hold against that table."""

    path: Annotated[_Text, Meta(description="A file, folder or glob in the workspace.")] | None = (
        None
    )
    table: Annotated[_Text, Meta(description="A table of the workspace's contract.")] | None = None


class CheckArguments(TableArguments, kw_only=True):
    """Which data to check. With neither `path` nor `table`, every table of the contract."""

    max_failures: Annotated[int, Meta(ge=0, le=100)] = 10


class ProfileArguments(TableArguments, kw_only=True):
    """Which data to describe, and optionally only some of its columns."""

    columns: list[_Text] = []


class HistoryArguments(Options, kw_only=True):
    """Which table of the contract, by default each, and how many of its latest runs."""

    table: _Text | None = None
    last: Annotated[int, Meta(ge=1, le=200)] = 20


class Tool(NamedTuple):
    description: str
    arguments: type[Any]
    seconds: float = 300
    memory_mb: int = 8192

    @property
    def input_schema(self) -> dict[str, Any]:
        return json_schema(self.arguments)


TOOLS: dict[ToolName, Tool] = {
    "data_check": Tool(
        "Check CSV text or JSON rows, given inline, against the workspace's snapshot policy, which "
        "the call cannot change. A pass says only that the configured checks passed.",
        Snapshot,
        seconds=30,
        memory_mb=2048,
    ),
    "check": Tool(
        "Check data against the workspace's contract. Gives exact counts and the first failing "
        "rows of each check, the worst first.",
        CheckArguments,
    ),
    "profile": Tool(
        "Describe each column of a table: type, missing and distinct values, and distribution.",
        ProfileArguments,
    ),
    "infer": Tool("Propose a contract that the data passes. Nothing is written.", TableArguments),
    "scan": Tool(
        "Find dirty cells, and the fix proposed for each kind. You cannot apply a fix: give the "
        "finding's `approve_with` command to a person, who decides whether to run it.",
        TableArguments,
    ),
    "history": Tool("List the recorded runs of the contract's tables.", HistoryArguments),
}
