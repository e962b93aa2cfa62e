"""A page's text, and what else is read from it."""

import pytest
from pcmcp_autoweb.pages.reading import read_html, read_page
from pcmcp_net.messages import WebError

URL = "https://site.test/dir/page"
TEXTS = {
    "<h2> A\n title </h2><p>One<br>two</p><div>three</div>": "## A title\n\nOne\ntwo\n\nthree",
    "<a href='x?a=1'> Here </a>or <a href=//site.test.other.test/>there</a>": (
        "[Here](/dir/x?a=1) or [there](https://site.test.other.test/)"
    ),
    "<a href=/a><img alt=Logo></a> <a href=/b title=Edit></a><a href=/c></a> <a href='javascript:x'>go</a>": (
        "[Logo](/a) [Edit](/b) go"
    ),
    "<ol start=3><li><p>a</p><ul><li>b</ul><li>c<li></ol>d": "3. a\n  - b\n4. c\n\nd",
    "<table><tr><th>a<th>b<tr><td><td><p>1<p>2</table>": "| a | b |\n| --- | --- |\n| | 1 2 |",
    "<table><tr><td><h1>Layout</h1><table><tr><td>x</table></table>": "# Layout\n\n| x |\n| --- |",
    "<pre>a\n  <b>b</b></pre>": "```\na\n  b\n```",
    "<ul class=errorlist><li>Wrong password.</ul>": "- Wrong password.",
    "a<script>1</script><style>2</style><p hidden>3</p><p style='DISPLAY: none'>4</p><dialog>5</dialog><!--6-->": "a",
    "<p class=hidden>1</p><p class='hidden md:block'>2</p>": "2",
    "<input type=PassWord value=1><input type=hidden value=2><input value=3><input type=checkbox checked>": "[3] [x]",
    "<select><option>a<option selected>b</select><button>Go</button>": "[b] [Go]",
    "<p>key_<b>a*b</b><wbr>[c]|d&amp;e</p>": "key_a*b[c]|d&e",
}


@pytest.mark.parametrize("html", TEXTS)
def test_text(html):
    assert read_html(URL, html).text == TEXTS[html]


def test_long_text_is_neither_cut_nor_wrapped():
    words = "word " * 50_000 + "x" * 5_000
    assert read_html(URL, f"<p>{words}").text == words


def test_the_title_is_not_an_icons():
    assert read_html(URL, "<svg><title>Icon</title></svg><title> A  page </title>").title == "A page"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<div id=root></div><script src=app.js></script><noscript>Enable it</noscript>", True),
        ("<p>Loading…</p><script type=module src=app.js></script>", True),
        ("<nav>Acme</nav><div id=app></div><script>start()</script>", True),
        ("<form><input name=a></form><script>document.modelContext.registerTool({})</script>", True),
        ("<p>Saved.</p><script src=stats.js></script>", False),
        ("<form><input name=a></form><script src=stats.js></script>", False),
        ("<script type=application/ld+json>{}</script>", False),
        ("<p>Call document.modelContext.registerTool</p>", False),
    ],
)
def test_script_built(html, expected):
    assert read_html(URL, html).is_script_built is expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0; URL='../next'", "https://site.test/next"),
        ("2.5,next", "https://site.test/dir/next"),
        ("5", None),
        ("0;url=page", None),
        ("1800;url=/logout", None),
        ("0;url=javascript:x", None),
    ],
)
def test_refresh(content, expected):
    assert read_html(URL, f'<meta http-equiv=Refresh content="{content}">').refresh_url == expected


def test_other_text_is_passed_through():
    page = read_page(URL, '{"a": "<form>é"}'.encode(), "application/problem+json")
    assert (page.text, page.forms) == ('{"a": "<form>é"}', ())


def test_what_is_not_text_is_refused():
    with pytest.raises(WebError, match="image/png"):
        read_page(URL, b"\x89PNG", "image/png")
