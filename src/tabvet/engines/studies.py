"""Running studies side by side, so that each round of their measures shares one scan."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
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
        """An answer to each. Raises `SourceError`.

        Where a measure is at fault, a `MeasureError` is raised, or given as that measure's answer.
        """


def engine_for(table: Table, examples: int = DEFAULT_EXAMPLES) -> Engine:
    if table.kind in ("sql", "database"):
        from tabvet.engines.sql.engine import SqlEngine

        return SqlEngine(table, examples)
    from tabvet.engines.local.engine import LocalEngine

    return LocalEngine(table, examples)


def run_studies(engine: Engine, studies: Sequence[Study[T]]) -> list[T]:
    """Each study's result. A measure that fails raises its `MeasureError` inside its study."""
    # In a database, every round sees the same rows.
    with getattr(engine, "snapshot", nullcontext)():
        return _run_in_rounds(engine, studies)


def _run_in_rounds(engine: Engine, studies: Sequence[Study[T]]) -> list[T]:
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
        answers |= measure_apart(engine, list(wanted))
    return [results[at] for at in range(len(studies))]


def run_study(engine: Engine, study: Study[T]) -> T:
    return run_studies(engine, [study])[0]


def measure_apart(engine: Engine, measures: Sequence[Measure[Any]]) -> dict[Measure[Any], Any]:
    """Halve a failing set of measures until the error is pinned on its own measure."""
    try:
        return engine.measure(measures) if measures else {}
    except MeasureError as error:
        if len(measures) == 1:
            return {measures[0]: error}
    half = len(measures) // 2
    first, second = measures[:half], measures[half:]
    return measure_apart(engine, first) | measure_apart(engine, second)
