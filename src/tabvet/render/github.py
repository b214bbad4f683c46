"""The check report as GitHub Actions workflow commands, which annotate lines of a pull request."""

from tabvet.model.results import Report
from tabvet.render import wording
from tabvet.render.annotations import Annotation, annotations

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def report(result: Report) -> str:
    # GitHub shows only a step's first ten errors, so every check has a turn before any has two.
    commands = map(_command, sorted(annotations(result), key=lambda each: each.rank))
    return "\n".join([*commands, f"{result.outcome.upper()}  {wording.summary(result)}"])


def _command(annotation: Annotation) -> str:
    place = annotation.place
    properties = {"file": place.path.as_posix(), "line": str(place.line)} if place else {}
    properties["title"] = wording.printable(f"{annotation.table.name} {annotation.check.id}")
    listed = ",".join(f"{key}={text.translate(_IN_PROPERTY)}" for key, text in properties.items())
    return f"::{annotation.level} {listed}::{annotation.text.translate(_IN_MESSAGE)}"
