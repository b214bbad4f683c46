"""Delivering one message to one channel, through Apprise. A URL's secrets are never shown."""

import re
import time
from typing import Any, Literal, NamedTuple

from tabvet.contract.model import Channel
from tabvet.model.durations import read_duration
from tabvet.model.errors import MissingExtraError, TabvetError
from tabvet.sources.options import expand_variables

FIRST_PAUSE = 0.5  # seconds before a retry, doubled each time up to the longest
_LONGEST_PAUSE = 8


class Message(NamedTuple):
    title: str
    body: str
    kind: Literal["info", "success", "warning", "failure"]


def label_of(channel: Channel) -> str:
    """Its name, else the variable or the scheme that its URL starts with."""
    start = re.match(r"\$\{\w+\}|\w+://", channel.url)
    return channel.name or (start[0] if start else "a channel")


def deliver(channel: Channel, message: Message) -> str | None:
    """Why it could not be delivered, or None if it was."""
    seconds = read_duration(channel.timeout).total_seconds()
    try:
        sender = _sender(expand_variables(channel.url), seconds)
    except TabvetError as error:
        return str(error)
    for attempt in range(channel.retries + 1):
        time.sleep(attempt and min(FIRST_PAUSE * 2 ** (attempt - 1), _LONGEST_PAUSE))
        started = time.monotonic()
        # The limit on the whole call stops a server that answers a byte at a time.
        if sender.notify(
            message.body, message.title, message.kind, body_format="text", timeout=2 * seconds
        ):
            return None
    timed_out = time.monotonic() - started >= seconds
    cause = f"no answer within {channel.timeout}" if timed_out else "refused, or not reachable"
    return f"{cause} (attempts: {channel.retries + 1})"


def _sender(url: str, seconds: float) -> Any:
    try:
        import apprise
    except ImportError:
        raise MissingExtraError("Sending alerts", "alerts") from None
    # Apprise knows some services' own webhook addresses. Any other gets its plain JSON.
    service = apprise.Apprise.instantiate(url) or apprise.Apprise.instantiate(
        re.sub("^http(s?)://", r"json\1://", url)
    )
    if service is None:
        raise TabvetError("Apprise does not understand its URL")
    service.socket_connect_timeout = service.socket_read_timeout = seconds
    return apprise.Apprise(service)
