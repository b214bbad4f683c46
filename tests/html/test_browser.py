import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest
from servers.browser import serve

from tabvet.render.html import shell
from tabvet.render.html.charts import Point, trend_chart

pytestmark = pytest.mark.service("browser")
EXAMPLE = Path(__file__).parents[2] / "examples" / "pack"


@pytest.fixture(scope="module")
def browser():
    with serve() as chromium:
        yield chromium


def drawn_charts(browser, file, width, scheme):
    """How many charts are drawn, in a page that complained of nothing and fits its window."""
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", requests.append)
    page.goto(Path(file).resolve().as_uri())
    charts = page.locator(".chart").all()
    for chart in charts:
        chart.scroll_into_view_if_needed()
        chart.locator("svg path").first.wait_for(state="attached")
        chart.hover()
    assert (complaints, len(requests)) == ([], 1)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return len(charts)


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (375, "dark")])
def test_every_intent_and_the_profile_are_drawn(browser, cli, width, scheme):
    shutil.copytree(EXAMPLE, "pack")
    cli("pack", "run", "pack", "-o", "pack.html")
    cli("profile", "pack/orders.csv", "-o", "profile.html")
    assert drawn_charts(browser, "pack.html", width, scheme) == 7
    assert drawn_charts(browser, "profile.html", width, scheme) == 4


def test_a_trend_in_its_band(browser, write):
    days = [date(2026, 1, 1) + timedelta(days) for days in range(20)]
    points = [Point(day, day.day % 7, -1, 5, flagged=day.day % 7 > 5) for day in days]
    write("trend.html", shell.page("Rows", trend_chart("rows", points)))
    assert drawn_charts(browser, "trend.html", 800, "light") == 1
