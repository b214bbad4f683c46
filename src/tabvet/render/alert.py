"""An alert: checks and counts, and never a cell's value."""

import re
from collections import Counter

from tabvet.model.results import CheckResult
from tabvet.model.values import counted
from tabvet.monitoring.alerts import News
from tabvet.monitoring.delivery import Message
from tabvet.render import wording
from tabvet.render.wording import printable

_MOST_LINES = 40
_WORDS = {"error": "could not run", "fail": "failed", "warn": "warned"}


def message(news: News) -> Message:
    failing = sorted(news.failing.items(), key=lambda item: list(_WORDS).index(item[1].outcome))
    lines = [
        f"{check.outcome.upper()} {table} {id}: {counts_of(check)}"
        for (table, id), check in failing
    ]
    lines += [f"RECOVERED {table} {id}" for table, id in news.recovered]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more"]
    outcomes = Counter(check.outcome for _, check in failing)
    parts = [f"{counted(n, 'check')} {_WORDS[outcome]}" for outcome, n in outcomes.items()]
    parts += [f"{counted(len(news.recovered), 'check')} recovered"] * bool(news.recovered)
    tables = list(dict.fromkeys(table for table, _ in (*news.failing, *news.recovered)))
    subject = ", ".join(tables) if len(tables) <= 3 else counted(len(tables), "table")
    return Message(
        printable(f"tabvet: {', '.join(parts)} in {subject}"),
        "\n".join([*map(printable, lines), f"Run of {news.at:%F %H:%M %Z}"]),
        "failure" if outcomes.keys() - {"warn"} else "warning" if outcomes else "success",
    )


def counts_of(check: CheckResult) -> str:
    if check.outcome == "error":
        return wording.finding(check)
    # A minimum, a newest timestamp and a set's members are all some cell's value.
    if check.rule == "freshness" and check.message:
        found = check.message.partition(" (")[0]
    elif _tells_a_statistic(check) and not check.failures:
        found = "out of bounds"
    else:
        found = wording.finding(check) or "failed"
    expected = "one of the listed values" if check.rule == "set" else check.expected
    if check.rule in ("anomaly", "schema") and check.failures:
        found += f" ({', '.join(dict.fromkeys(str(each.column) for each in check.failures))})"
    return f"{found}; expected {expected}"


def _tells_a_statistic(check: CheckResult) -> bool:
    of_values = re.match("(the same )?(sum|mean|min|max) ", check.expected)
    return check.rule == "aggregate" or (check.rule in ("metric", "reconcile") and bool(of_values))
