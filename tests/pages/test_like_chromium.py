"""What we send is what Chromium sends: method, address, Content-Type, Origin, Referer and every byte of the body."""

import json
import random
import re
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from pcmcp_autoweb.pages.reading import read_forms
from pcmcp_autoweb.pages.submitting import submission

from tests.pages.awkward import CASES
from tests.pages.browser import PAGE_PATH, Case, Recorder, sent_by_chromium

OWNERSHIP = [json.loads(line) for line in Path(__file__).with_name("ownership.jsonl").read_text().splitlines()]
LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic", "--disable-gpu"]


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the browser extra")
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=LOOPBACK_ONLY)
        yield browser.new_page(locale="en-US")
        browser.close()


@pytest.fixture(scope="module")
def home():
    with Recorder() as recorder:
        yield recorder


def sent_by_us(home, case):
    return submission(read_forms(home.origin + PAGE_PATH, case.body, case.content_type)[case.form], case.args)


def comparable(request):
    """Without the multipart boundary, which is the sender's choice."""
    content_type, _, boundary = request.headers.get("Content-Type", "").partition("; boundary=")
    body = request.body.replace(boundary.encode(), b"BOUNDARY") if boundary else request.body
    return request.method, request.url, request.headers | {"Content-Type": content_type}, body


def entries(request):
    return [list(pair) for pair in parse_qsl(urlsplit(request.url).query, keep_blank_values=True)]


@pytest.mark.parametrize("name", CASES)
def test_awkward_forms(tab, home, name):
    assert comparable(sent_by_us(home, CASES[name])) == comparable(sent_by_chromium(tab, home, CASES[name]))


@pytest.mark.parametrize("recorded", OWNERSHIP, ids=lambda recorded: recorded["case"])
def test_malformed_markup(tab, home, recorded):
    for index, fields in enumerate(recorded["chromium_fields_by_form_id"].values()):
        case = Case(recorded["html"], form=index)
        assert entries(sent_by_us(home, case)) == fields
        assert sent_by_us(home, case) == sent_by_chromium(tab, home, case)


@pytest.mark.parametrize("policy", ["", "same-origin", "unsafe-url"])
def test_a_form_sent_to_another_origin(tab, home, policy):
    with Recorder() as other:
        case = Case(f"<meta name=referrer content='{policy}'><form method=post action={other.origin}><input name=a>")
        assert sent_by_us(home, case) == sent_by_chromium(tab, home, case, to=other)


SOUP = re.findall(
    r"\S+",
    "<form> <form> </form> <table> </table> <tr> <td> </td> <div> </div> <p> </p> <li> <span> </span> <template> "
    "</template> <fieldset/disabled> </fieldset> <legend> <!-- -->",
)
FORM_DATA = """pages => pages.map(html => {
    document.open();
    document.write(html);
    document.close();
    return [...document.forms].map(form => [...new FormData(form)]).filter(data => data.length);
})"""


def test_controls_find_the_same_forms_in_random_tag_soup(tab):
    tab.goto("about:blank")
    choose = random.Random(0).choice
    pages = ["".join(choose([*SOUP, *[f"<input name=n{n}>"] * 9]) for n in range(24)) for _ in range(500)]
    for html, expected in zip(pages, tab.evaluate(FORM_DATA, pages), strict=True):
        forms = read_forms("http://site.test/", html.encode(), "text/html")
        assert [entries(submission(form, {})) for form in forms] == expected, html
