"""Small helpers that keep tests about their subject."""

import tabvet


def contract(columns=None, rules=(), **table):
    """A contract with one table, `t`."""
    return {
        "version": 1,
        "tables": {"t": {"columns": columns or {}, "rules": list(rules), **table}},
    }


def checks(data, columns=None, rules=(), *, options=None, **table):
    """Check data, and give the results by id. `options` go to `tabvet.check`."""
    report = tabvet.check(data, contract(columns, rules, **table), **(options or {}))
    return {check.id: check for check in report.checks}


def failing_rows(check):
    return [failure.row for failure in check.failures]


def failing_lines(check):
    return [failure.line for failure in check.failures]
