"""A database's URL: its parts, and keeping its secrets out of messages."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote

from tabvet.sources.options import expand_variables

_VARIABLE = re.compile(r"\$\{\w+\}")
# People type passwords as they are, so one runs to the last `@` that is not among the options.
_URL = re.compile(
    r"""(?P<scheme>[\w.-]+)(?:\+(?P<driver>\w+))?://
        (?:(?P<user>[^:/?]*)(?::(?P<password>(?:(?!/[^@]*[?;]\w+=).)*))?@)?
        (?P<host>[^/?]*)(?:/(?P<path>[^?]*))?(?:\?(?P<query>.*))?""",
    re.VERBOSE | re.DOTALL,
)
_SECRET_OPTION = re.compile(r"(?i)(?:pass|pwd|secret|token|key|credential)\w*=([^&;]+)")


@dataclass(frozen=True, repr=False)
class Address:
    """The parts of a URL. `user` and `password` are decoded; `host` has the port."""

    scheme: str
    driver: str = ""
    user: str = ""
    password: str = ""
    host: str = ""
    path: str = ""
    query: str = ""
    secrets: tuple[str, ...] = field(default=(), compare=False)

    @classmethod
    def parse(cls, written: str, expanded: str) -> "Address":
        """A variable that stands for the user or password may hold any character."""
        if written != expanded and (login := re.match(r".*://.*@", written, re.DOTALL)):
            start = max(login[0].find("://"), 0)
            encoded = _VARIABLE.sub(
                lambda name: quote(expand_variables(name[0]), safe=""), login[0][start:]
            )
            # One variable may be the whole login, `user:password`.
            if ":" not in encoded[3:]:
                encoded = encoded.replace("%3A", ":", 1)
            expanded = expand_variables(written[:start]) + encoded
            expanded += expand_variables(written[login.end() :])
        found = _URL.fullmatch(expanded)
        assert found, "only URLs are sent here"
        parts = found.groupdict("")
        secrets = [parts["password"], *_SECRET_OPTION.findall(expanded)]
        secrets += _SECRET_OPTION.findall(unquote(expanded))
        decoded = {name: unquote(parts[name]) for name in ("user", "password")}
        forms = {form for s in secrets if s for form in (s, unquote(s), quote(unquote(s), safe=""))}
        return cls(
            **(parts | decoded | {"scheme": parts["scheme"].lower()}),
            secrets=tuple(sorted(forms, key=len, reverse=True)),
        )

    @property
    def options(self) -> dict[str, str]:
        return dict(parse_qsl(self.query))

    def url(self, scheme: str) -> str:
        """The URL, properly encoded, under another scheme. It holds the password."""
        login = quote(self.user, safe="")
        login += f":{quote(self.password, safe='')}" if self.password else ""
        path = f"/{self.path}" if self.path else ""
        return (
            f"{scheme}://{login and login + '@'}{self.host}{path}{self.query and '?' + self.query}"
        )


def scrubbed(message: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        # A password of a letter or two would otherwise blot out half of each word.
        pattern = re.escape(secret) if len(secret) > 3 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        message = re.sub(pattern, "***", message)
    return re.sub(r"(://[^:/\s]*:)\S*@", r"\1***@", message)
