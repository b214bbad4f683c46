"""Lengths of time, as people write them: `25h`, `90 minutes`, `1d 12h`, `PT25H`."""

import re
from datetime import timedelta

_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_UNITS = {
    spelt: seconds for unit, seconds in _SECONDS.items() for spelt in (unit[0], unit, unit + "s")
} | {"hr": 3_600, "hrs": 3_600, "min": 60, "mins": 60, "sec": 1, "secs": 1}
_PART = rf"([0-9]{{1,9}}(?:\.[0-9]+)?) ?({'|'.join(sorted(_UNITS, key=len, reverse=True))})"
_ISO = r"P((?:[0-9.]+[WD])*)(?:T((?:[0-9.]+[HMS])+))?"
_LONGEST = timedelta(days=365_000)


def read_duration(text: str) -> timedelta:
    """Raises `ValueError`. Months and years, whose lengths vary, are refused."""
    iso = re.fullmatch(_ISO, text)
    # Outside ISO 8601, `1M` is as likely to mean a month as a minute.
    parts = "".join(iso.groups("")).lower() if iso else text.strip().replace("M", "?").lower()
    if re.fullmatch(f"(?:{_PART} ?)+", parts):
        seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, parts))
        if seconds <= _LONGEST.total_seconds():
            return timedelta(seconds=seconds)
    raise ValueError(f"{text!r} is not a length of time. Write it like 90m, 25h, 2d or 1w.")


def spell_duration(span: timedelta) -> str:
    """The two largest units, which `read_duration` reads back: `6h`, `25h 30m`, `3d 2h`."""
    left = round(abs(span.total_seconds()))
    units = [unit for unit in "dhms" if left >= _UNITS[unit] * (2 if unit == "d" else 1)]
    parts = []
    for unit in units[:2]:
        count, left = divmod(left, _UNITS[unit])
        parts += [f"{count}{unit}"] if count else []
    return " ".join(parts) or "0s"
