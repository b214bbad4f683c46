"""Running studies side by side, so that each round of their measures shares one scan."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol, TypeVar

from tabvet.engines.measures import Measure, Study
from tabvet.model.errors import MeasureError
from tabvet.sources.table import Table

T = TypeVar("T")
DEFAULT_EXAMPLES = 10


class Engine(Protocol):
    """Answers measures about one table."""

    name: str

    def measure(self, measures: Collection[Measure[Any]]) -> dict[Measure[Any], Any]:
        """An answer to each. Raises `SourceError`, or `MeasureError` if a measure is at fault."""


def engine_for(table: Table, examples: int = DEFAULT_EXAMPLES) -> Engine:
    if table.kind == "sql":
        from tabvet.engines.sql.engine import SqlEngine

        return SqlEngine(table, examples)
    from tabvet.engines.local.engine import LocalEngine

    return LocalEngine(table, examples)


def run_studies(engine: Engine, studies: Sequence[Study[T]]) -> list[T]:
    """Each study's result. A measure that fails raises its `MeasureError` inside its study."""
    results: dict[int, T] = {}
    asked: dict[int, Sequence[Measure[Any]]] = {}
    answers: dict[Measure[Any], Any] = {}
    while len(results) < len(studies):
        for at, study in enumerate(studies):
            if at in results:
                continue
            try:
                if at not in asked:
                    asked[at] = next(study)
                    continue
                reply = [answers[measure] for measure in asked[at]]
                error = next((each for each in reply if isinstance(each, MeasureError)), None)
                asked[at] = study.throw(error) if error else study.send(reply)
            except StopIteration as finished:
                results[at] = finished.value
                asked.pop(at, None)
        wanted = dict.fromkeys(m for each in asked.values() for m in each if m not in answers)
        answers |= _measure_apart_on_error(engine, list(wanted))
    return [results[at] for at in range(len(studies))]


def run_study(engine: Engine, study: Study[T]) -> T:
    return run_studies(engine, [study])[0]


def _measure_apart_on_error(
    engine: Engine, measures: Sequence[Measure[Any]]
) -> dict[Measure[Any], Any]:
    """Halve a failing set of measures until the error is pinned on its own measure."""
    try:
        return engine.measure(measures) if measures else {}
    except MeasureError as error:
        if len(measures) == 1:
            return {measures[0]: error}
    half = len(measures) // 2
    first, second = measures[:half], measures[half:]
    return _measure_apart_on_error(engine, first) | _measure_apart_on_error(engine, second)
