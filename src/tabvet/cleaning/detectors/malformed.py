"""Records that cannot be read as rows, and that no other detector therefore sees."""

from collections.abc import Iterator

from tabvet.cleaning.detectors import Survey, Suspicion


def in_table(survey: Survey) -> Iterator[Suspicion]:
    if survey.grid.malformed.total:
        evidence = survey.grid.malformed.describe()
        yield Suspicion(kind="records", column=None, risk="warning", evidence=evidence, fix=None)
