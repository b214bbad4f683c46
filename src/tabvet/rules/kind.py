from typing import Literal

from tabvet.expr import Expr, build, functions
from tabvet.model.types import BOOL
from tabvet.rules import ColumnRule, rule

KindName = Literal["email", "url", "uuid", "ipv4", "ipv6", "json"]

_HEX = "[0-9A-Fa-f]"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_LETTER = "0-9A-Za-z\u00a1-\U0010ffff"
_LABEL = f"[{_LETTER}](?:[{_LETTER}-]*[{_LETTER}])?"
_ATOM = f"[{_LETTER}!#$%&'*+/=?^_`{{|}}~-]+"


def _ipv6() -> str:
    """The forms of RFC 3986: eight groups, where `::` stands for one or more that are zero."""
    group = f"{_HEX}{{1,4}}"
    last_two = f"(?:{group}:{group}|{_IPV4})"
    tails = [*(f"(?:{group}:){{{n}}}{last_two}" for n in range(5, -1, -1)), group, ""]
    heads = ["", *(f"(?:(?:{group}:){{0,{n}}}{group})?" for n in range(7))]
    shortened = (f"{head}::{tail}" for head, tail in zip(heads, tails, strict=True))
    return "|".join([f"(?:{group}:){{6}}{last_two}", *shortened])


_HOST = rf"(?:[{_LETTER}_-]+(?:\.[{_LETTER}_-]+)*\.?|\[[0-9A-Fa-f:.]+\])"
PATTERNS = {
    "email": rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+",
    "url": f"[A-Za-z][0-9A-Za-z+.-]*://(?:[^\t-\r /?#@]+@)?{_HOST}(?::[0-9]{{1,5}})?"
    "(?:[/?#][^\t-\r ]*)?",
    "uuid": f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "ipv4": _IPV4,
    "ipv6": _ipv6(),
}
_PHRASES = {
    "email": "an email address",
    "url": "a URL",
    "uuid": "a UUID",
    "ipv4": "an IPv4 address",
    "ipv6": "an IPv6 address",
    "json": "JSON",
}


@rule("kind")
class OfKind(ColumnRule):
    """Each value is an `email`, `url`, `uuid`, `ipv4`, `ipv6` or `json` text.

    Only the form is checked; nothing is looked up. An email address needs a dot in its domain, a
    URL needs a scheme and a host, and a UUID needs its hyphens.

        {rule: kind, column: contact, of: email}
    """

    of: KindName

    def expectation(self) -> str:
        return _PHRASES[self.of]

    def holds(self, value: Expr) -> Expr:
        if self.of == "json":
            return build.call("is_json", BOOL, functions.text(value))
        return functions.shaped(value, PATTERNS[self.of])
