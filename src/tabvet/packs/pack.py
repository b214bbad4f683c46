"""What a pack's own code is given."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import polars as pl

from tabvet.model.errors import UsageError
from tabvet.model.files import replacing_together
from tabvet.packs.config import Given, Job, load_configs, source_in
from tabvet.packs.records import Metrics, Recommendations
from tabvet.packs.scores import Score
from tabvet.profiling.figures import Figures
from tabvet.profiling.saving import json_text
from tabvet.profiling.subjects import short_name
from tabvet.profiling.typed import TypedTable
from tabvet.sources.opening import open_table
from tabvet.sources.options import CsvOptions, Source

Role = Literal["source", "target"]


class Pack:
    """Reads `pack_conf.json`, `source_conf.json` and `target_conf.json` from the current folder.

    `configs` replaces any of them, by name, with another file or a dict. A `with` block that ends
    without an error saves `metrics`, `recommendations`, `schemas` and `figures` to that folder.
    """

    def __init__(self, configs: Mapping[str, Given] | None = None) -> None:
        self._configs = load_configs(configs or {})
        own = self._configs["pack_conf"]
        self.pack_config: dict[str, Any] = own.read_as(dict, own.content)
        self.source_config = self._configs["source_conf"].content
        self.target_config = self._configs["target_conf"].content
        self._job: Job = own.read_as(Job, self.pack_config.get("job") or {})
        self._tables: dict[Role, TypedTable] = {}
        # What metrics of the whole table are said to be of.
        self.dataset = short_name(str(self._source("source")[0])) if self.source_config else "data"
        here = Path.cwd()
        self.metrics = Metrics(here / "metrics.json", self.dataset)
        self.recommendations = Recommendations(here / "recommendations.json", self.dataset)
        self.schemas = Metrics(here / "schemas.json", self.dataset)
        self.figures = Figures(here / "figures.json")

    def scan(self, role: Role = "source") -> pl.LazyFrame:
        """The table, unread. A text file's columns have their inferred types."""
        if role not in self._tables:
            self._tables[role] = TypedTable(open_table(*self._source(role)))
        return self._tables[role].scan()

    def schema(self, role: Role = "source") -> pl.Schema:
        return self.scan(role).collect_schema()

    def load_data(
        self, role: Role = "source", *, table: str | None = None, query: str | None = None
    ) -> list[str]:
        """Copy the table to Parquet parts, as `tabvet.extract` does, and give their paths."""
        source, csv = self._source(role)
        if table or query:
            source = msgspec.structs.replace(source, table=table, query=query)
        # The public functions sit above packs, so this one is found by name.
        extraction = import_module("tabvet.api.extract").extract(
            source,
            self._job.parquet_output_dir,
            chunk_rows=self._job.chunk_rows,
            csv=msgspec.to_builtins(csv),
        )
        return list(map(str, extraction.paths))

    def score(self, *scores: Score, role: Role = "source") -> None:
        """Give the table to each quality score, and keep their metrics and recommendations."""
        for score in scores:
            score.add(self.scan(role))
            metrics, recommendations = score.finalize(self.dataset)
            self.metrics.extend(metrics)
            self.recommendations.extend(recommendations)
            for key, label in score.ratios.items():
                self.figures.declare_measure(key, "ratio", "higher_is_better", label=label)

    def save(self) -> None:
        """Nothing is written unless all four are well formed."""
        lists = (self.metrics, self.recommendations, self.schemas)
        saved: dict[Path, object] = {records.path: records.to_list() for records in lists}
        saved[self.figures.path] = self.figures.to_dict()
        with replacing_together(self.metrics.path.parent) as files:
            for path, data in saved.items():
                files.draft(path).write_bytes(json_text(data).encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error is None:
            self.save()

    def _source(self, role: Role) -> tuple[Source, CsvOptions]:
        if role not in ("source", "target"):
            raise UsageError(f"a pack has a 'source' and a 'target', and no {role!r}")
        source, csv = source_in(self._configs[f"{role}_conf"])
        skipped = getattr(self._job, role).skiprows
        return source, msgspec.structs.replace(csv, skip_rows=skipped) if skipped else csv
