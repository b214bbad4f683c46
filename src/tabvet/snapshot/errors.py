"""Refusals that a program can act on."""

from typing import Any

from tabvet.model.errors import TabvetError

INVALID_INPUT = "INVALID_INPUT"
DATA_INPUT_INVALID = "DATA_INPUT_INVALID"
DATA_INPUT_LIMIT = "DATA_INPUT_LIMIT"
DATA_CONFIG_INVALID = "DATA_CONFIG_INVALID"

_LONGEST_MESSAGE = 1000


class SnapshotError(TabvetError):
    """An error with a `code`. Its message may quote the input, and so is cut short."""

    def __init__(self, code: str, message: str, *, where: str | None = None) -> None:
        super().__init__(message, where=where)
        self.code = code

    def to_dict(self) -> dict[str, Any]:
        message = str(self)[:_LONGEST_MESSAGE].encode(errors="backslashreplace").decode()
        return {"error": {"code": self.code, "message": message}}
