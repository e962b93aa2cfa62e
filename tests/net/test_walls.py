import pytest
from pcmcp_net.messages import Fetched
from pcmcp_net.walls import wall_in

WIDGET = '<div class="g-recaptcha" data-sitekey="x"></div>'


def wall(status=200, html="", headers=None):
    headers = {"content-type": "text/html", **(headers or {})}
    return wall_in(Fetched("https://a.test/?key=hush", "GET", status, headers, html.encode()))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((401,), "wants a login"),
        ((403,), "403 Forbidden"),
        ((429, "", {"retry-after": "30"}), "in 30 s"),
        ((403, "", {"cf-mitigated": "challenge"}), "bot challenge"),
        ((503, "<title>Just a moment...</title>"), "bot challenge"),
        ((200, f"<script>{'x' * 2000}</script><form>{WIDGET}</form>"), "CAPTCHA"),
        ((200, "<h1>Verify you are human</h1>"), "CAPTCHA"),
    ],
)
def test_a_wall_is_named(answer, words):
    assert words in wall(*answer)
    assert "hush" not in wall(*answer)


def test_ordinary_answers_are_not_walls():
    assert wall(404, "Not found") is None
    assert wall(200, "<p>What is a CAPTCHA?</p>") is None
    assert wall(200, "<p>An article.</p>" * 100 + WIDGET) is None
    assert wall(200, '<form><div class="grecaptcha-badge"></div></form>') is None
    assert wall(200, '{"text": "verify you are human"}', {"content-type": "application/json"}) is None
