"""`tabvet.fix` and `tabvet.replay`."""

import os
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tabvet.cleaning import Finding, ScanOptions, Session, gate, replaying, repointing
from tabvet.cleaning.advisor import Model
from tabvet.cleaning.frames import patched_frame, settled
from tabvet.cleaning.options import texts
from tabvet.cleaning.recipe import Recipe, RecipeLike
from tabvet.cleaning.results import Cleaned, Replayed
from tabvet.cleaning.rewriting import natural_suffix, require_format, write_table
from tabvet.cleaning.scanning import scan_table
from tabvet.cleaning.session import Applied
from tabvet.cleaning.subject import Held, Subject
from tabvet.contract.loading import DEFAULT_NAME, ContractLike
from tabvet.model.errors import UsageError
from tabvet.model.files import refuse_overwrite
from tabvet.model.scratch import Scratch
from tabvet.sources.opening import open_table
from tabvet.sources.table import Table

PathLike = str | os.PathLike[str]
# Given the findings that await a verdict, the verdicts by id. Those left out stay pending.
Ask = Callable[[Session, list[Finding]], Mapping[str, str]]
MAX_ROUNDS = 20


def fix(
    data: object = None,
    contract: ContractLike | None = DEFAULT_NAME,
    *,
    table: str | None = None,
    allow: Collection[str] = (),
    skip: Collection[str] = (),
    yes: bool = False,
    ask: Ask | None = None,
    digest: str | None = None,
    output: PathLike | None = None,
    recipe: PathLike | None = None,
    repoint: bool = False,
    options: ScanOptions | None = None,
    csv: dict[str, object] | None = None,
    store: str | None = None,
    llm: Model | None = None,
) -> Cleaned:
    """Apply approved fixes as new versions, round after round. The original is never touched.

    Args:
        data: A path, URL or frame. Of a frame's versions only the last is kept, as `data`.
        contract: As for `scan`.
        table: Which of the contract's tables the data is.
        allow: The ids of findings to fix.
        skip: The ids of findings to leave, even under `yes`.
        yes: Whether to apply `low` fixes, and those that saved rules cover.
        ask: Called in each round for verdicts on the other findings.
        digest: That of the scan which the ids come from. Other data is then refused.
        output: A file to write the result to.
        recipe: A file to save the fixes to, for `replay`.
        repoint: Whether to make the result the source of the contract's table.
        options: What the scans look for.
        csv: Overrides for the contract's `csv` options.
        store: `lakefs://REPOSITORY/BRANCH[/PATH]`, to commit each version there as well.
        llm: A language model that may choose among each finding's fixes.
    """
    frame, advisor = settled(data), llm.advise if llm else None
    session = Session(
        frame, contract, table=table, csv=csv, options=options, store=store, advisor=advisor
    )
    with ExitStack() as stack:
        if session.subject.is_frame:
            session.workspace = stack.enter_context(Scratch())
        # Whatever can be refused is refused before the first version is made.
        if output:
            session.require_writable(output)
        if recipe:
            session.refuse_overwrite(Path(recipe))
        if output and recipe and Path(output).resolve() == Path(recipe).resolve():
            raise UsageError("the result and the recipe need a file each", where=str(output))
        if repoint:
            repointing.original_of(session.subject)
        if digest:
            gate.require_current(digest, session.scan().digest, session.subject.label)
        rounds = list(_rounds(session, texts(allow), texts(skip), yes, ask))
        if repoint:
            session.repoint()
        lazy, is_frame = isinstance(data, pl.LazyFrame), session.subject.is_frame
        result = Cleaned(
            rounds=rounds,
            current=session.version(),
            remaining=session.scan(),
            output=os.fspath(output) if output else None,
            report=None if output else session.check(),
            data=patched_frame(frame, session.patch(), lazy=lazy) if is_frame else None,
        )
        # Last, since a file written into a source folder would be more of the source.
        steps, source = session.recipe(), session.table()
        if output:
            session.write(output)
        if recipe:
            steps.save(recipe)
        if output and session.subject.terms:
            return replace(result, report=session.subject.check(_written(output, source)))
        return result


def _written(output: PathLike, source: Table) -> Table:
    same_format = Path(output).suffix.lower() == natural_suffix(source)
    return open_table(output, source.dialect if same_format else None)


def _rounds(
    session: Session, allow: Collection[str], skip: Collection[str], yes: bool, ask: Ask | None
) -> Iterator[Applied]:
    if both := set(allow) & set(skip):
        raise UsageError(f"{min(both)} is both allowed and skipped")
    scan = session.scan()
    # Naming a fix that has been applied already is no error, and does nothing.
    done = {id for version in session.lineage() for id in version.findings}
    done -= {finding.id for finding in scan.findings}
    verdicts = {id: "allow" for id in allow if id not in done} | dict.fromkeys(skip, "skip")
    seen, answered = set[str](), set[object]()
    while scan.digest not in seen and len(seen) < MAX_ROUNDS:
        seen.add(scan.digest)
        pending = [f for f in scan.findings if f.topic not in answered and f.id not in verdicts]
        grounds = session.preapproved(scan)
        taken = {id for id, why in grounds.items() if yes or (ask and why == "saved rule")}
        automatic = [finding.id for finding in pending if finding.id in taken]
        if ask:
            verdicts |= ask(session, [finding for finding in pending if finding.id not in taken])
        applied = session.apply(scan.digest, verdicts, automatic=automatic)
        if applied.decisions:
            yield applied
        answered |= {each.finding.topic for each in applied.decisions if each.verdict == "skip"}
        scan, verdicts = session.scan(), {}


def replay(
    recipe: RecipeLike,
    data: object,
    output: PathLike | None = None,
    *,
    allow: Collection[str] = (),
    contract: ContractLike | None = DEFAULT_NAME,
    table: str | None = None,
    csv: dict[str, object] | None = None,
    report: bool = False,
) -> Any:
    """Apply a recipe's fixes to other data.

    Args:
        recipe: A file that `fix` saved, a dict or a `Recipe`.
        data: A path, URL or frame.
        output: The file to write. Only a frame can do without.
        allow: The ids of the `high` and `warning` steps to apply. Others of those are left out.
        contract: As for `scan`. The result is checked against it.
        table: Which of the contract's tables the data is.
        csv: Overrides for the contract's `csv` options.
        report: Whether to return a `Replayed` for a frame too, with the frame as its `data`.

    Returns:
        For a frame, one of the same kind. Else a `Replayed`, which says what remains.
    """
    steps, frame = Recipe.load(recipe), settled(data)
    subject = Subject(frame, contract, table, csv)
    source = subject.original().table
    if output:
        files = [
            Path(recipe) if isinstance(recipe, str | os.PathLike) else None,
            subject.contract.path,
        ]
        refuse_overwrite(Path(output), [*source.paths, *filter(None, files)])
        require_format(source, Path(output))
    elif not subject.is_frame:
        raise UsageError("name a file to write the result to")
    patch, outcomes = replaying.plan(steps, source, texts(allow))
    subject.renames, lazy = patch.renames, isinstance(data, pl.LazyFrame)
    cleaned = patched_frame(frame, patch, lazy=lazy) if subject.is_frame else None
    if output:
        write_table(source, patch, Path(output))
    if subject.is_frame and not report:
        if waiting := [each.id for each in outcomes if each.cells and not each.applied]:
            warnings.warn(f"these steps were left out; pass allow={waiting}", stacklevel=2)
        return cleaned
    result = Held(_written(output, source)) if output else Subject(cleaned, None).original()
    return Replayed(
        steps=outcomes,
        remaining=replace(scan_table(subject, result, ScanOptions()), source=result.table.label),
        output=os.fspath(output) if output else None,
        report=subject.check(result.table),
        data=cleaned,
    )
