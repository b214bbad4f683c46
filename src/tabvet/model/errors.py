"""Expected errors. Each says where, what and what to do, and none shows a traceback."""

from collections.abc import Iterable

_MOST_OFFERED = 12


class TabvetError(Exception):
    """Something a user can mend. The command line prints it and exits 2."""

    def __init__(self, message: str, *, where: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.where = where

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


class UsageError(TabvetError):
    """A command or function was called in a way that cannot work."""


class ContractError(TabvetError):
    """The contract is malformed, or asks for something that has no meaning."""


class SourceError(TabvetError):
    """The data could not be reached or read to its end."""


class MeasureError(TabvetError):
    """An engine could read the data but could not compute a measure."""


class MissingExtraError(TabvetError):
    """An optional library is needed and not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(
            f"{purpose} needs the '{extra}' extra. "
            f"Install it from tabvet's checkout: pip install '.[{extra}]'"
        )


def did_you_mean(word: str, known: Iterable[str], *, otherwise: str | None = None) -> str:
    """A sentence, with a leading space, that offers the closest names.

    If none is close it is empty, or lists the known ones after `otherwise`, such as `Use`.
    """
    from difflib import get_close_matches

    from tabvet.model.values import listed

    names = list(known)
    alike = [name for name in names if name.strip().casefold() == word.strip().casefold()]
    close = alike or get_close_matches(word, names, n=1)
    if close:
        return f" Did you mean {' or '.join(map(repr, close))}?"
    return f" {otherwise} {listed(names, _MOST_OFFERED) or 'none'}." if otherwise else ""
