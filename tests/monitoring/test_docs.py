import re
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import tabvet

DOCS = Path(__file__).parents[2] / "docs"


def block(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.search(rf"^```{language}\n(.*?)^```", text, re.M | re.S)[1]


def test_the_monitoring_example_works_on_its_first_day(cli, write):
    now = datetime.now(UTC)
    stamps = [(now - timedelta(minutes=30 * ago)).isoformat() for ago in range(48 * 20)]
    write("orders.csv", "\n".join(["placed_at", *stamps]))
    write("tabvet.yaml", block("monitoring.md", "yaml"))
    for line in block("monitoring.md", "console").splitlines():
        assert cli(*shlex.split(line)[2:]).exit_code == 0, line
    assert {check.outcome for check in tabvet.check().checks} == {"pass"}
    assert "orders" in Path("history.html").read_text(encoding="utf-8")


def test_the_alerts_example_is_a_contract(write):
    contract = tabvet.Contract.load(write("tabvet.yaml", block("alerts.md", "yaml")))
    assert [channel.severity for channel in contract.spec.channels] == ["warning", "error"]
