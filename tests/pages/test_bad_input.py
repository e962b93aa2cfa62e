"""Any input gives a result or a WebError, and soon."""

import time
from contextlib import suppress

import msgspec
import pytest
import webencodings
from hypothesis import given, settings
from hypothesis import strategies as st
from pcmcp_autoweb.pages.model import Page
from pcmcp_autoweb.pages.reading import read_forms, read_html, read_page
from pcmcp_autoweb.pages.submitting import submission
from pcmcp_net.messages import WebError

from tests.pages.awkward import CASES

URL = "https://site.test/"
HTML = "text/html; charset=utf-8"
FORMS = [form for case in CASES.values() for form in read_forms(URL, case.body, case.content_type)]

any_text = st.text(st.characters(exclude_categories=()), max_size=8)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["filename", "content", "base64"]), inner),
    max_leaves=4,
)
fragments = st.sampled_from([case.body for case in CASES.values()]).flatmap(
    lambda body: st.slices(len(body)).map(lambda part: body[part.start : part.stop])
)


def numbered(template, count):
    return "".join(map(template.format, range(count)))


@settings(max_examples=150)
@given(
    st.lists(fragments | st.binary(max_size=12), max_size=6).map(b"".join),
    st.sampled_from(["", HTML, "text/plain"]) | any_text.map("text/html; charset={}".format),
)
def test_any_bytes_give_a_page(body, content_type):
    with suppress(WebError):
        page = read_page(URL, body, content_type)
        assert msgspec.json.decode(msgspec.json.encode(page), type=Page) == page
        assert len({form.key for form in page.forms}) == len(page.forms)
        for form in page.forms:
            submission(form, {})


@settings(max_examples=150)
@given(st.sampled_from([form for form in FORMS if form.schema["properties"]]), st.data())
def test_any_arguments_give_a_request(form, data):
    args = data.draw(st.dictionaries(st.sampled_from(list(form.schema["properties"])), any_json, max_size=2))
    with suppress(WebError):
        assert submission(form, args).url.isascii()


def test_every_encoding_reads_any_byte_and_sends_any_character():
    for charset in set(webencodings.LABELS.values()):
        read_page(URL, bytes(range(256)), f"text/html; charset={charset}")
        form = read_html(URL, "<form><input name=a value=\ud800>", charset).forms[0]
        assert "?a=a" in submission(form, {"a": "aé€\ud800😀"}).url


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (lambda: " " * 10_000_001, "bytes"),
        (lambda: "<!>" * 200_001, "tags"),
        (lambda: "<div>" * 100_000, "nesting"),
        (lambda: "<li><dd>" * 50_000, "nesting"),
        (lambda: "<div><object></div></object>" * 40_000, "nesting"),
        (lambda: f"<p {numbered('a{} ', 50_000)}>", "attributes on one"),
        (lambda: numbered("<body a{}>", 50_000), "different names"),
        (lambda: f"<div>{numbered('<b a={}>', 500)}</div>" + "<p>x" * 50_000, "unclosed formatting"),
        (lambda: "<form></form>" * 1_001, "forms"),
        (lambda: "<input>" * 20_001, "controls"),
        (lambda: "<form><select name=a>" + "<option>" * 50_001, "options"),
        (lambda: "<form>" + numbered("<input name=a pattern={}>", 501), "patterns"),
        (lambda: f"<base href=/{'a' * 4_000}/>" + "<a href=b>x</a>" * 6_000, "characters of text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(build, limit):
    with pytest.raises(WebError, match=limit):
        read_page(URL, build().encode(), HTML)


@pytest.mark.parametrize(
    "row",
    ["<tr><td><font size=2><b>{}", "<li><a href=/{}>x", "<p><span>{}", "<dt>{}<dd><p>x", "<svg><path d={} /></svg>"],
)
def test_sloppy_markup_is_not_taken_for_deep(row):
    assert read_html(URL, "<table>" + numbered(row, 1_500) + "end").text.count("end") == 1


def test_nesting_deeper_than_python_recurses():
    page = read_html(URL, "<form>" + "<div>" * 990 + "deep<input name=a>")
    assert (page.text, len(page.forms)) == ("deep", 1)


def test_a_typical_page_becomes_forms_within_ten_milliseconds():
    article = numbered("<div class=row><h3>Item {0}</h3><p>Some <b>words</b> <a href=/{0}>here</a>.</p></div>", 100)
    fields = numbered("<p><label for=f{0}>Field {0}</label><input id=f{0} name=f{0} maxlength=80></p>", 12)
    body = f"{article}<form method=post>{fields}<select name=s>{numbered('<option>{}', 30)}</select></form>".encode()

    def seconds():
        start = time.thread_time()
        read_forms(URL, body, HTML)
        return time.thread_time() - start

    assert min(seconds() for _ in range(20)) < 0.010
