"""Making a pack's folder, and running one."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tabvet.model.display import Displayed
from tabvet.model.errors import UsageError
from tabvet.model.files import replacing_together
from tabvet.packs.config import OVERRIDES, Config, anchored, read_json, source_in
from tabvet.packs.records import Advice, Metric, Record, require_shape
from tabvet.profiling.figures import FIGURES_VERSION
from tabvet.profiling.results import as_plain
from tabvet.sources.options import Source

PACK_RESULT_VERSION = 1
_TEMPLATE = Path(__file__).with_name("template")
_RESULTS = ("metrics", "recommendations", "schemas", "figures")


class PackResult(Displayed, Struct, frozen=True, kw_only=True):
    """What one run of a pack saved."""

    name: str
    source: str
    metrics: list[Record]
    recommendations: list[Record]
    schemas: list[Record]
    measures: dict[str, Record]
    figures: list[Record]

    def to_dict(self) -> dict[str, Any]:
        return {"version": PACK_RESULT_VERSION, **as_plain(self)}


def new_pack(folder: Path) -> list[Path]:
    """Write a small pack that works, and give its files. No file is ever replaced."""
    files = {folder / each.stem: each.read_bytes() for each in sorted(_TEMPLATE.glob("*.txt"))}
    for path, content in files.items():
        # Without main.py, files that are still as in the template are what a kill left.
        if path.exists() and (path.name == "main.py" or path.read_bytes() != content):
            raise UsageError("this is there already. Choose another folder.", where=str(path))
    with replacing_together(folder) as pack:
        for path, content in files.items():
            pack.draft(path).write_bytes(content)
    return list(files)


def run_pack(folder: Path, source: str | None = None, target: str | None = None) -> PackResult:
    """Run the folder's `main.py` there, in a process of its own. What it prints goes to stderr."""
    if not (folder / "main.py").is_file():
        raise UsageError(
            "there is no main.py. Start one with: tabvet pack new DIR", where=str(folder)
        )
    given = {"source_conf": source, "target_conf": target}
    configs = {
        name: msgspec.to_builtins(anchored(Source(url=url), Path.cwd()))
        for name, url in given.items()
        if url
    }
    files = {name: folder / f"{name}.json" for name in _RESULTS}
    before = {name: _stamp(path) for name, path in files.items()}
    environment = os.environ | {OVERRIDES: json.dumps(configs)}
    done = subprocess.run([sys.executable, "-m", "tabvet.packs"], cwd=folder, env=environment)
    if done.returncode:
        raise UsageError(f"main.py stopped with exit code {done.returncode}", where=str(folder))
    # A file that this run did not write is an earlier run's, and says nothing of this source.
    saved = {name: read_json(path) for name, path in files.items() if _stamp(path) != before[name]}
    if not saved:
        raise UsageError(
            "main.py saved nothing. Use `with tabvet.Pack() as pack:`.", where=str(folder)
        )
    figures = saved.get("figures", {})
    if not isinstance(figures, dict) or figures.get("version", 0) > FIGURES_VERSION:
        raise UsageError("this tabvet did not save these figures", where=str(files["figures"]))
    shapes = {"metrics": Metric, "recommendations": Advice, "schemas": Metric}
    lists = {name: require_shape(saved.get(name, []), s, files[name]) for name, s in shapes.items()}
    return PackResult(
        name=folder.resolve().name,
        source=str(Source(url=source)) if source else _own_source(folder / "source_conf.json"),
        measures=figures.get("measures", {}),
        figures=figures.get("figures", []),
        **lists,
    )


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _own_source(path: Path) -> str:
    content = path.exists() and read_json(path)
    return str(source_in(Config(content, path))[0]) if content else ""
