"""Output for the commands whose callers are programs."""

from collections.abc import Iterator
from contextlib import contextmanager

from tabvet.cli import printing


def print_json(value: object) -> None:
    from tabvet.snapshot.encoding import encode

    printing.show(encode(value))


@contextmanager
def errors_as_json() -> Iterator[None]:
    """A refusal that has a code goes to standard output as well as, in words, standard error."""
    from tabvet.snapshot.errors import SnapshotError

    try:
        yield
    except SnapshotError as error:
        print_json(error.to_dict())
        printing.advise(f"error: {error.to_dict()['error']['message']}")
        raise SystemExit(2) from None
