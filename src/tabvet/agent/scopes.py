"""What a tool may touch: the part that every level allows, less what is denied."""

import glob
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import reduce
from itertools import takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from msgspec import UNSET, Struct

from tabvet.agent.config import Config, Scope, ToolName, ToolScope
from tabvet.snapshot.errors import SnapshotError

PERMISSION_DENIED = "PERMISSION_DENIED"


class Grant(Struct, frozen=True, kw_only=True):
    """`places` are resolved paths and URLs, each with all that is below it."""

    workspace: str
    places: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    network: bool = False

    def require(self, written: str) -> None:
        """Refuse a path or URL that is out of scope. A relative path starts at the workspace."""
        if "://" in written and not self.network:
            raise denial("the network is off, so no URL can be opened")
        if not self.allows(written):
            raise denial("this path is outside the scope of the call")

    def allows(self, written: str) -> bool:
        place = resolved(written, self.workspace)
        below = [place[len(root) :] for root in self.places if holds(root, place)]
        # `.env`, `.git` and the state folder are in scope only where they are named themselves.
        if all(re.search(r"(^|[/\\])\.", unquote(rest)) for rest in below):
            return False
        if "://" in place:
            return not any(overlap(unquote(place).lower(), rule.lower()) for rule in self.denied)
        # By the name that was given too, so that a denied link stays denied.
        forms = (place, os.path.abspath(os.path.join(self.workspace, written)))
        folded = {f"{Path(form).as_posix()}/".lower() for form in forms}
        return not any(fnmatchcase(form, rule) for rule in self.denied for form in folded)


def denial(message: str) -> SnapshotError:
    return SnapshotError(PERMISSION_DENIED, message)


def resolved(written: str, workspace: str) -> str:
    """A path with its links followed, or a URL less its login, query and `#table`."""
    if "://" not in written:
        return os.path.realpath(os.path.join(workspace, os.path.expanduser(written)))
    scheme, authority, path = re.findall(r"^(.*?)://([^/?#]*)([^?#]*)", written, re.S)[0]
    # Before an `@`, Azure names the container, and others the login.
    host = authority if scheme.lower().startswith("abfs") else authority.rpartition("@")[2]
    return f"{scheme.lower()}://{host.lower()}{PurePosixPath(path) if path else ''}".rstrip("/")


def overlap(url: str, other: str) -> bool:
    """Whether two URLs may share a file. A store is not listed to find out."""
    ours, theirs = (re.split(r"[*?[]", each)[0] for each in (url, other))
    return "://" in theirs and (ours.startswith(theirs) or theirs.startswith(ours))


def grant_for(
    tool: ToolName, config: Config, lane: str | None, task: Scope, workspace: Path
) -> Grant:
    """Raises a denial if the tool cannot run at all."""
    own, home = config.tools.get(tool, ToolScope()), os.path.realpath(workspace)
    levels = {
        "workspace": config.workspace,
        **({f"lane {lane!r}": config.lanes[lane]} if lane is not None else {}),
        "task": task,
        "tool": Scope(paths=own.paths, network=own.network),
    }
    for name, level in levels.items():
        if level.tools is not UNSET and tool not in level.tools:
            raise denial(f"the scope of the {name} does not include {tool}")
    rules = [r for r in config.deny if r.tool in (None, tool) and r.lane in (None, lane)]
    if any(rule.path is None for rule in rules):
        raise denial(f"a deny rule matches {tool}")
    listed = [level.paths for level in levels.values() if level.paths is not UNSET]
    listed += [["."]] if config.workspace.paths is UNSET else []
    places = reduce(_shared, ({resolved(each, home) for each in paths} for paths in listed))
    if not places:
        raise denial("the scopes of the workspace, lane, task and tool have no path in common")
    if tool == "data_check":  # it reads only what it is given
        return Grant(workspace=home)
    return Grant(
        workspace=home,
        places=tuple(sorted(places)),
        denied=tuple(p for rule in rules for p in _patterns(rule.path or "", home, places)),
        network=all(level.network for level in levels.values()),
    )


def _patterns(written: str, workspace: str, places: Iterable[str]) -> list[str]:
    """A deny rule as lower-case patterns for whole paths. It covers all below what it matches."""
    if "://" in written:
        return [written]
    rule = Path(written).expanduser()
    fixed = list(takewhile(lambda part: not glob.has_magic(part), rule.parts))
    start, rest = os.path.join(workspace, *fixed), rule.parts[len(fixed) :]
    whole = [Path(glob.escape(form(start)), *rest) for form in (os.path.abspath, os.path.realpath)]
    if len(rule.parts) == 1:  # a bare name is denied at any depth
        whole += [Path(glob.escape(root), "**", rule) for root in (workspace, *places)]
    texts = [f"{each.as_posix().rstrip('/')}/*".lower() for each in whole]
    return sorted({*texts, *(text.replace("**/", "") for text in texts)})


def _shared(ours: Iterable[str], theirs: Iterable[str]) -> set[str]:
    pairs = [(a, b) for a in ours for b in theirs]
    return {b for a, b in pairs if holds(a, b)} | {a for a, b in pairs if holds(b, a)}


def holds(root: str, place: str) -> bool:
    separator = "/" if "://" in root else os.sep
    return f"{place}{separator}".startswith(root.rstrip(separator) + separator)
