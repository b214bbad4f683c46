"""Column names: making a header usable, and matching a contract's names to it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence


def usable_names(header: Sequence[str]) -> list[str]:
    """An empty name becomes `V<position>` and a repeated one `name_2`. No real name moves."""
    taken = set(header)
    names: dict[str, None] = {}
    repeats: dict[str, int] = defaultdict(lambda: 1)
    for position, written in enumerate(header, 1):
        name = stem = written if written.strip() else f"V{position}"
        while name in names or (name != written and name in taken):
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem]}"
        names[name] = None
    return list(names)


def fold(name: str) -> str:
    return name.strip().casefold()


def match_names(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """Each wanted name's column: by exact name, else the one equal but for case and spaces."""
    wanted, present = dict.fromkeys(wanted), dict.fromkeys(present)
    alike = defaultdict(list)
    for name in present:
        alike[fold(name)].append(name)
    matched = {}
    for name in wanted:
        if name in present:
            matched[name] = name
        elif len(near := alike[fold(name)]) == 1 and near[0] not in wanted:
            matched[name] = near[0]
    return matched
