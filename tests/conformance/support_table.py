"""The docs' table of what runs in each database. UPDATE_DOCS=1 rewrites the columns under test."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "databases.md"
TITLES = {
    "postgresql": "PostgreSQL",
    "mariadb": "MariaDB",
    "mysql": "MySQL",
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "clickhouse": "ClickHouse",
    "trino": "Trino",
    "spark": "Spark",
}
_BLOCK = re.compile(r"(?<=<!-- support -->\n).*?(?=<!-- /support -->)", re.DOTALL)


def read():
    """For each engine, each feature's cell."""
    lines = _BLOCK.search(PAGE.read_text(encoding="utf-8"))[0].splitlines()[2:]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    return {engine: {row[0]: row[at] for row in rows} for at, engine in enumerate(TITLES, 1)}


def write(engine, cells):
    columns = read() | {engine: cells}
    features = sorted(cells, key=lambda feature: not re.match(r"`\w+`(:|$| with)", feature))
    rows = [["", *TITLES.values()], ["---"] * (len(TITLES) + 1)]
    rows += [[name, *(columns[each].get(name, "") for each in TITLES)] for name in features]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    page = _BLOCK.sub(lambda _: table, PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
