"""How long a page takes to become tools, beside the time that Python's html.parser needs just to tokenise it.

Run from the repository: python -m benchmarks.web_pages
The pages are those of the tests' Django admin, and two that are generated. It exits non-zero if the target is missed.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from pcmcp_autoweb.model import Seen, Settings, Site
from pcmcp_autoweb.offering import learnt, tools_of
from pcmcp_autoweb.pages.reading import read_forms, read_page

from benchmarks.gateway import report_targets

ROUNDS = 50
URL = "https://site.test/"
SITE = Site("site", Settings(URL), URL.rstrip("/"), URL, "Site", vouched=True, session="")
DJANGO = Path(__file__).parents[1] / "tests/web/django_site.py"
ADMIN_PAGES = {"Django: list of users": "auth/user/", "Django: change a user": "auth/user/1/change/"}


def django_pages() -> dict[str, bytes]:
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(
            [sys.executable, DJANGO, Path(scratch, "db"), "password"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as django,
    ):
        try:
            assert django.stdout
            admin = f"http://127.0.0.1:{int(django.stdout.readline())}/admin/"
            login = browser.open(admin).read()
            (form,) = read_forms(admin, login, "text/html")
            fields = {each.name: each.value for each in form.controls} | {"username": "ada", "password": "password"}
            browser.open(f"{admin}login/", urlencode(fields).encode())
            return {"Django: login": login} | {
                name: browser.open(admin + path).read() for name, path in ADMIN_PAGES.items()
            }
        finally:
            django.kill()


def generated(entries: int) -> bytes:
    entry = "<div class=row><h3>Item {0}</h3><p>Some <b>words</b> about it, and <a href=/{0}>a link</a>.</p></div>"
    field = "<p><label for=f{0}>Field {0}</label><input id=f{0} name=f{0} maxlength=80></p>"
    return "".join(
        [
            "<form action=/find><input type=search name=q></form>",
            *map(entry.format, range(entries)),
            "<form method=post>",
            *map(field.format, range(12)),
            "<select name=s>",
            *map("<option>{}".format, range(30)),
            "</select><button>Save</button></form>",
        ]
    ).encode()


def as_tools(body: bytes) -> int:
    """The page's text too, and each tool's name, schema and effect."""
    seen = [Seen(URL, form) for form in read_page(URL, body, "text/html; charset=utf-8").forms]
    return len(list(tools_of(SITE, learnt(SITE, [], seen), [SITE.name])))


def tokenise(body: bytes) -> None:
    HTMLParser().feed(body.decode())


def milliseconds(read: Callable[[bytes], object], body: bytes) -> float:
    started = time.process_time()
    read(body)
    return (time.process_time() - started) * 1000


def main() -> None:
    typical = django_pages() | {"Generated: 100 entries": generated(100)}
    ours = {}
    print("| Page | KB | Tools | PCMCP, ms | html.parser, ms |\n| --- | --- | --- | --- | --- |")
    for name, body in (typical | {"Generated: 1,000 entries": generated(1000)}).items():
        rounds = [(milliseconds(as_tools, body), milliseconds(tokenise, body)) for _ in range(ROUNDS)]
        ours[name], peer = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {len(body) / 1000:.0f} | {as_tools(body)} | {ours[name]:.1f} | {peer:.1f} |")
    sys.exit(0 if report_targets([("Slowest typical page, ms", max(ours[name] for name in typical), "<=", 10)]) else 1)


if __name__ == "__main__":
    main()
