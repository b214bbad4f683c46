"""Walking another tool's document, keeping each part's line and which keys have been read."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

from tabvet.contract.document import Address, Origin
from tabvet.model.errors import ContractError
from tabvet.model.types import Scalar
from tabvet.model.values import read_value, spell


class Node:
    """A part of a document. One that is absent is false, and so are all its own parts."""

    def __init__(self, value: Any, origin: Origin, address: Address = ()) -> None:
        self.value, self.origin, self.address = value, origin, address
        self._read: dict[str, Node] = {}

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Node":
        if key not in self._read:
            self._read[key] = Node(self._mapping.get(key), self.origin, (*self.address, key))
        return self._read[key]

    def __contains__(self, key: str) -> bool:
        return key in self._mapping

    def __iter__(self) -> Iterator["Node"]:
        """A list's items. A lone scalar stands for a list of one."""
        if isinstance(self.value, dict):
            raise self.error(f"{self.key!r} must be a list")
        if isinstance(self.value, list):
            for at, item in enumerate(self.value):
                yield Node(item, self.origin, (*self.address, at))
        elif self:
            yield self

    @property
    def _mapping(self) -> dict[str, Any]:
        if not isinstance(self.value, dict | None):
            raise self.error(f"expected a mapping under {self.key!r}")
        return self.value or {}

    @property
    def keys(self) -> list[str]:
        return list(self._mapping)

    @property
    def key(self) -> str:
        return next((step for step in reversed(self.address) if isinstance(step, str)), "")

    @property
    def where(self) -> str:
        return self.origin.of(self.address)

    def error(self, message: str) -> ContractError:
        return ContractError(message, where=self.where)

    def unread(self, ignoring: Collection[str] = ()) -> list["Node"]:
        """The parts that say something and that nobody has asked for."""
        keys = [key for key in self._mapping if key not in self._read and key not in ignoring]
        return [self[key] for key in keys if self[key]]

    @property
    def scalar(self) -> Scalar | None:
        if isinstance(self.value, dict | list):
            raise self.error(f"{self.key!r} must be a single value")
        value: Scalar | None = self.value
        return value

    @property
    def text(self) -> str | None:
        return spell(self.scalar) if self else None

    @property
    def needed(self) -> str:
        if not (text := self.text):
            raise self.error(f"{self.key!r} is needed here")
        return text

    @property
    def flag(self) -> bool:
        # These formats' own tools read YAML 1.1, which has more words for true and false.
        word = (self.text or "false").lower()
        if word not in ("true", "yes", "on", "false", "no", "off"):
            raise self.error(f"{self.key!r} must be true or false")
        return word in ("true", "yes", "on")

    @property
    def number(self) -> Decimal:
        try:
            number = Decimal(str(read_value(self.needed, "real")))
        except (ValueError, ArithmeticError):
            raise self.error(f"{self.key!r} must be a number") from None
        if abs(number.adjusted()) > 308:
            raise self.error(f"{self.key!r} is out of range")
        return number

    @property
    def scalars(self) -> list[Scalar]:
        """A list's values, less any null."""
        return [value for item in self if (value := item.scalar) is not None]

    @property
    def names(self) -> list[str]:
        return [item.needed for item in self]
