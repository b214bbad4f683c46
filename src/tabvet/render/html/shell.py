"""The templates, the assets, and the page that holds a report in one file."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from tabvet import __version__
from tabvet.model.values import brief, counted, shortened, spell
from tabvet.render import numbers
from tabvet.render.wording import printable

TEMPLATES = Path(__file__).with_name("templates")
ASSETS = Path(__file__).with_name("assets")
_LONGEST_VALUE = 200


def shown(value: object) -> str:
    """A user's value as it is, with hidden characters spelt out and a long text cut."""
    text = f"{value:.15g}" if isinstance(value, float) else spell(value)
    return printable(shortened(text, _LONGEST_VALUE))


def environment(*folders: Path) -> Environment:
    """Escapes everything. Templates in `folders` may import `macros.html` and use the filters."""
    jinja = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    jinja.filters |= {"counted": counted, "shown": shown, "grouped": "{:,}".format}
    jinja.filters |= {f.__name__: f for f in (brief, numbers.rounded, numbers.percent)}
    return jinja


_own_environment = cache(environment)


def fragment(template: str, /, **context: Any) -> Markup:
    return Markup(_own_environment().get_template(template).render(context))


def stylesheet() -> str:
    return _asset("report.css")


def script() -> str:
    """Draws each `.chart` in the page. After adding more, call `tabvetCharts.draw(element)`."""
    licences = f"/*!\n{_asset('vendor/echarts.LICENSE.txt')}*/"
    return "\n".join([licences, _asset("vendor/echarts.min.js"), _asset("charts.js")])


def page(title: str, body: Markup, kind: str = "report") -> str:
    """One file that works offline. Its own policy lets it load nothing, and run nothing else."""
    css, js = stylesheet(), script() if "data-option" in body else ""
    policy = f"default-src 'none'; style-src {_digest(css)}; script-src {_digest(js)}"
    parts = {"css": Markup(css), "js": Markup(js), "policy": policy, "version": __version__}
    return str(fragment("page.html", title=title, body=body, kind=kind, **parts))


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
