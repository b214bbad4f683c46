from datetime import date
from html.parser import HTMLParser

import polars as pl
import pytest
from support import contract

import tabvet
from tabvet.render import render
from tabvet.render.html import pages

MARKUP = '"><b id="x">&amp;</b></script>'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append((self.lasttag, text.strip()))


@pytest.fixture(scope="module", params=["check", "profile", "diff"])
def result(request):
    a = pl.DataFrame({"id": range(60), MARKUP: [MARKUP] * 60, "day": [date(2026, 1, 1)] * 60})
    if request.param == "check":
        rules = [{"rule": "range", "column": "id", "max": 50, "why": MARKUP}]
        return tabvet.check(a, contract({MARKUP: {"set": ["a"]}}, rules))
    b = a.with_columns(pl.lit("<i>").alias(MARKUP))
    return (
        tabvet.profile(a, None) if request.param == "profile" else tabvet.diff(a, b, None, key="id")
    )


def test_data_stays_text(result):
    for text in (render(result, "html"), pages.notebook(result)):
        page = Page(text)
        assert not {"b", "i"} & set(page.tags)
        assert any(MARKUP in text for _, text in page.texts)


def test_a_page_refers_to_nothing_outside_itself(result):
    page = Page(render(result, "html"))
    links = [value for name, value in page.attributes if name in ("src", "href")]
    assert all(link.startswith("#") for link in links)
    assert page.tags.count("script") == 1


def test_a_body_suits_a_strict_policy(result):
    body = Page(pages.body(result))
    assert not {"script", "style"} & set(body.tags)
    assert not [name for name, _ in body.attributes if name == "style" or name.startswith("on")]
    assert "script" not in Page(pages.notebook(result)).tags


def test_the_verdict_comes_first_and_the_bad_cell_is_marked_in_its_row(write, cli):
    write("t.csv", "name,qty,pin,unlisted\nwidget,-4,4711,private\nbolt,2,x815,private\n")
    columns = "{name: {}, qty: {type: int, min: 0}, pin: {type: int, sensitive: true}}"
    write("tabvet.yaml", f"tables: {{t: {{source: t.csv, columns: {columns}}}}}")
    body = cli("check", "--format", "html").stdout.partition("<main")[2].partition("</main")[0]
    texts = [pair for pair in Page("<main" + body).texts if pair[1]]
    assert texts[0] == ("h1", "Failed")
    assert {("mark", "-4"), ("td", "widget")} <= set(texts)
    assert not any(secret in body for secret in ("4711", "x815", "private"))
