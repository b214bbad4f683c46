"""Against a real SMTP server and a real HTTP server, both on loopback."""

import json
import socket
import threading
import time
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller

import tabvet
from tabvet.monitoring import delivery

ENOUGH = {"rule": "rows", "min": 5}
SECRET = "s3cr3t-token"


class Inbox:
    """What a server has accepted. `script` is how it treats the next messages."""

    def __init__(self):
        self.received, self.script = [], []

    def accepts(self, title, body):
        treatment = self.script.pop(0) if self.script else "accept"
        if treatment == "stall":
            time.sleep(1.2)
        if treatment == "accept":
            self.received.append(f"{title}\n{body}")
        return treatment == "accept"

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        accepted = self.accepts(mail["Subject"], mail.get_body(("plain",)).get_content())
        return "250 OK" if accepted else "451 Try again later"


@pytest.fixture(autouse=True)
def no_pauses_or_proxies(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_PAUSE", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def webhook(monkeypatch):
    inbox = Inbox()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200 if inbox.accepts(sent["title"], sent["message"]) else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/{SECRET}")
        inbox.url = "${HOOK}"
        yield inbox
        server.shutdown()


@pytest.fixture
def mail():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    inbox = Inbox()
    inbox.url = f"mailto://127.0.0.1:{port}?from=tabvet@example.org&to=team@example.org&format=text"
    server = Controller(inbox, hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    yield inbox
    server.stop()


@pytest.fixture(params=["webhook", "mail"])
def inbox(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("script", [[], ["refuse"], ["stall"]])
def test_one_message_arrives_even_after_a_refusal_or_a_timeout(project, inbox, script):
    inbox.script += script
    channel = {"url": inbox.url, "timeout": "1s" if "stall" in script else "10s"}
    watched = project(ENOUGH, {"rule": "cols", "min": 2}, alerts=[channel], history=False)
    watched.run(3)
    [message] = inbox.received
    assert message.startswith("tabvet: 2 checks failed in t\n")
    assert "FAIL t rows: found 3; expected at least 5 rows" in message
    assert (watched.report.troubles, inbox.script, Path(".tabvet").exists()) == ((), [], False)


def test_a_failed_delivery_is_reported_and_tried_again_next_run(project, inbox, cli):
    project(ENOUGH, alerts=[{"url": inbox.url, "retries": 1}]).load(3)
    inbox.script += ["refuse"] * 2
    result = cli("check", "--at", "2031-01-01T06:00")
    assert (result.exit_code, inbox.received) == (1, [])
    assert "was not delivered" in result.stderr
    assert SECRET not in result.output
    cli("check", "--at", "2031-01-01T06:05")
    assert len(inbox.received) == 1


def test_a_failure_is_repeated_after_an_interval_and_its_recovery_announced(project, webhook):
    watched = project(ENOUGH, alerts=[{"url": webhook.url, "repeat_after": "3d"}])
    sent = []
    for rows in [9, 3, 3, 4, 3, 9, 9, 3]:
        watched.run(rows)
        sent.append(len(webhook.received))
    assert sent == [0, 1, 1, 1, 2, 3, 3, 4]
    assert "RECOVERED t rows" in webhook.received[2]


def test_an_unreadable_source_alerts_and_ends_no_other_failure(project, webhook, cli):
    watched = project(ENOUGH, alerts=[webhook.url])
    watched.run(3)
    Path(watched.source).unlink()
    assert cli("check").exit_code == 2
    assert "ERROR t structure" in webhook.received[1]
    assert "RECOVERED" not in webhook.received[1]


def test_a_run_that_stops_alerts(project, webhook, cli):
    project({"rule": "assert", "condition": "n > :unbound"}, alerts=[webhook.url]).load(1)
    assert cli("check").exit_code == 2
    assert "could not run" in webhook.received[0]


def test_alerts_are_routed_by_severity(project, webhook, mail):
    channels = [{"url": webhook.url, "severity": "error"}, mail.url]
    rules = [ENOUGH | {"severity": "warning"}, {"rule": "rows", "min": 2, "name": "some"}]
    watched = project(*rules, alerts=channels)
    watched.run(3)
    assert (len(webhook.received), len(mail.received)) == (0, 1)
    watched.run(1)
    assert ["WARN t rows" in each.received[-1] for each in (webhook, mail)] == [False, True]


def test_alerts_carry_no_cell_values(project, webhook):
    rules = [
        {"rule": "set", "column": "word", "values": ["allowed-word"]},
        {"rule": "aggregate", "column": "pay", "of": "max", "max": 5},
        {"rule": "freshness", "column": "day", "max_age": "1d"},
    ]
    watched = project(*rules, columns={"day": {"type": "date"}}, alerts=[webhook.url])
    watched.run(
        {"word": ["allowed-word", "odd-word"], "pay": [1, 987654], "day": ["2020-02-02"] * 2}
    )
    [message] = webhook.received
    assert "1 of 2 rows" in message
    assert not [value for value in ("-word", "987", "2020-02") if value in message]


def test_a_run_that_does_not_record_does_not_alert(project, webhook):
    watched = project(ENOUGH, alerts=[webhook.url])
    watched.run(3, record=False)
    tabvet.check(select=["rows"])
    assert webhook.received == []


@pytest.mark.parametrize(
    ("url", "said"), [("${UNSET_HOOK}", "UNSET_HOOK is not set"), (SECRET, "does not understand")]
)
def test_a_broken_channel_stops_neither_the_verdict_nor_the_others(project, webhook, url, said):
    watched = project(ENOUGH, alerts=[url, webhook.url])
    watched.run(3)
    [trouble] = watched.report.troubles
    assert (said in trouble, SECRET in trouble) == (True, False)
    assert (watched.report.outcome, len(webhook.received)) == ("fail", 1)


def test_a_trial(project, webhook, cli):
    project(alerts=[{"url": webhook.url, "name": "team", "retries": 0}])
    assert cli("alerts", "test").stdout == "team: delivered\n"
    assert "test alert" in webhook.received[0]
    webhook.script.append("refuse")
    result = cli("alerts", "test", "--json")
    assert (result.exit_code, json.loads(result.stdout)["channels"][0]["delivered"]) == (2, False)


def test_no_extreme_of_a_metric_or_a_reconciliation_is_sent(write, webhook):
    rules = [
        {"rule": "metric", "of": "max", "columns": ["n"], "must_be": "< 5"},
        {"rule": "reconcile", "against": "u", "column": "n", "of": "min"},
        {"rule": "reconcile", "against": "u", "of": "count"},
    ]
    columns = {"n": {"type": "int"}}
    tables = {
        "t": {"source": write("t.csv", "n\n987\n"), "columns": columns, "rules": rules},
        "u": {"source": write("u.csv", "n\n654\n655\n"), "columns": columns},
    }
    tabvet.check(contract={"alerts": [webhook.url], "tables": tables})
    [message] = webhook.received
    assert ("3 checks failed" in message, "1 here, and 2 in u" in message) == (True, True)
    assert not [value for value in ("987", "654") if value in message]
