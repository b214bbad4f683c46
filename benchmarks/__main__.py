"""Run suites and print their tables; `--write` puts them into docs/performance.md."""

import argparse
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import HERE, Bench, Timing, race

PAGE = HERE.parent / "docs" / "performance.md"
HEAD = "| Case | tabvet | Beside | Its time | Its time ÷ tabvet's |\n|---|---|---|---|---|"


def cell(timing: Timing, cpu: bool) -> str:
    used = f" ({timing.cpu_seconds:.2f} CPU s)" if cpu else ""
    return f"{timing.seconds:.2f} s{used}, {timing.peak_mb:,.0f} MB"


def lines(title: str, timings: dict[str, Timing], cpu: bool) -> list[str]:
    ours, *others = timings.items()
    beside = [f"{n} | {cell(t, cpu)} | {t.seconds / ours[1].seconds:.2f}" for n, t in others]
    firsts = [f"{title} | {cell(ours[1], cpu)}", *[" | "] * len(beside)]
    return [
        f"| {first} | {rest} |" for first, rest in zip(firsts, beside or [" | | "], strict=False)
    ]


def write(name: str, title: str, table: str) -> None:
    page, block = PAGE.read_text(), f"<!-- {name} -->\n{table}\n<!-- /{name} -->"
    page, found = re.subn(f"<!-- {name} -->.*<!-- /{name} -->", lambda _: block, page, flags=re.S)
    PAGE.write_text(page if found else f"{page}\n## {title}\n\n{block}\n")


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(known)}; by default all")
    parser.add_argument("--data", type=Path, default=Path("build/bench"), help="where data is kept")
    parser.add_argument("--scale", type=float, default=1, help="shrink the tables, as with 0.1")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="only cases whose title has this text")
    parser.add_argument("--all-peers", action="store_true", help="the slower peers too")
    parser.add_argument("--cpu", action="store_true", help="show CPU time too")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    bench = Bench(options.data.resolve(), options.scale, options.all_peers)
    for name in options.suites or known:
        suite = import_module(f"benchmarks.suites.{name}")
        table = [HEAD]
        print(f"\n## {suite.TITLE}\n\n{HEAD}", flush=True)
        for case in suite.cases(bench):
            if options.only in case.title:
                table.append("\n".join(lines(case.title, race(case, options.runs), options.cpu)))
                print(table[-1], flush=True)
        if options.write:
            write(name, suite.TITLE, "\n".join(table))


main()
