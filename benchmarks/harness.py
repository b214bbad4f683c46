"""Timing whole processes side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
ORDERS_CONTRACT = HERE / "orders.tabvet.yaml"
Command = Sequence[object]


@dataclass
class Case:
    """Commands to compare. The first is tabvet's; `verify` gets each one's name and output."""

    title: str
    commands: dict[str, Command]
    verify: Callable[[str, str], None] = lambda name, output: None
    runs: int | None = None
    cwd: Path | None = None


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mb: float


@dataclass
class Bench:
    """Makes and keeps the data. `scale` shrinks every table, for a quick trial."""

    folder: Path
    scale: float = 1
    all_peers: bool = False

    def rows(self, count: int) -> int:
        return max(int(count * self.scale), min(count, 1000))

    def orders(self, count: int, *flags: str) -> Path:
        """A folder with the reference table as orders.csv and orders.parquet."""
        rows = self.rows(count)
        folder = self.folder / "".join([f"orders-{rows}", *flags])
        if not (folder / "expected.json").exists():
            subprocess.run(
                [sys.executable, HERE / "make_orders.py", str(rows), folder, *flags], check=True
            )
        return folder

    def file(self, name: str, make: Callable[[Path], object]) -> Path:
        """A file or folder that `make` writes, once."""
        path = self.folder / f"scale-{self.scale:g}" / name
        if not path.exists():
            draft = path.with_name(f"draft-{name}")
            draft.parent.mkdir(parents=True, exist_ok=True)
            make(draft)
            draft.rename(path)
        return path


def tabvet(*arguments: object) -> Command:
    return [sys.executable, "-m", "tabvet", *arguments]


def python(code: str, *arguments: object) -> Command:
    return [sys.executable, "-c", code, *arguments]


def peer(name: str, *arguments: object) -> Command:
    """A script in `peers/`, run by the Python of its own environment, so no launcher is timed."""
    script = HERE / "peers" / f"{name}.py"
    return [_environment(script), script, *arguments]


@cache
def _environment(script: Path) -> str:
    uv = [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "sync", "--quiet", "--compile-bytecode", "--script", script], check=True)
    return subprocess.check_output([*uv, "python", "find", "--script", script], text=True).strip()


def race(case: Case, runs: int) -> dict[str, Timing]:
    """Medians, after one verified run that warms the caches. The commands take turns."""
    for name, command in case.commands.items():
        case.verify(name, _run(command, case.cwd)[1])
    rounds = [
        {name: _run(command, case.cwd)[0] for name, command in case.commands.items()}
        for _ in range(case.runs or runs)
    ]
    return {
        name: Timing(*map(statistics.median, zip(*(each[name] for each in rounds), strict=True)))
        for name in case.commands
    }


# A child inherits its parent's peak memory, so a small process starts it and reports its usage.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
with open(sys.argv[1], "w") as out:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak, file=out)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def _run(command: Command, cwd: Path | None) -> tuple[list[float], str]:
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.NamedTemporaryFile("r") as usage:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, usage.name, *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True, env=environment, cwd=cwd)
        # tabvet exits 1 when it finds faults, as it should here.
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
        return list(map(float, usage.read().split())), done.stdout
