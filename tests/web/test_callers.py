"""What is common to a site's callers, and what is one's own. tests/team/test_sites.py has them on replicas."""

import shutil

import psutil
import pytest
from pcmcp_autoweb import operations
from pcmcp_autoweb.model import Settings, Visit
from pcmcp_autoweb.placing import sessionless
from pcmcp_net.cookies import Cookie

from pcmcp.runtime import Options, Runtime
from pcmcp.wire.jsonrpc import plain
from pcmcp.wire.requester import Caller, Requester
from tests.support.site import eventually, text
from tests.support.web_server import Reply, redirect

ANN, BOB = Caller("ann"), Caller("bob")
ID = "0123456789abcdef0123"
FORM = '<form method="post" toolname="{}" toolautosubmit><input type="hidden" name="csrf" value="{}"><input name="x">'


@pytest.mark.parametrize(
    ("seen", "kept"),
    [
        ("/in;jsessionid=AB12?next=/", "/in?next=/"),
        ("/in?PHPSESSID=ab12", "/in"),
        (f"/in?s={ID}&page=2", "/in?page=2"),
        (f"/in?page=2&s={ID}", "/in?page=2"),
        ("/in?lang=en&sid=7&", "/in?lang=en&sid=7&"),
    ],
)
def test_a_common_address_holds_no_session(seen, kept):
    cookies = [Cookie("session", ID, "shop.test"), Cookie("lang", "en", "shop.test")]
    assert sessionless(Visit(url=f"http://shop.test{seen}"), cookies).url == f"http://shop.test{kept}"


@pytest.fixture
async def runtime(web):
    async with Runtime.open(Options()) as opened:
        yield opened


def is_worker(process):
    return process.status() != psutil.STATUS_ZOMBIE and "pcmcp_autoweb.worker" in process.cmdline()


async def call(runtime, caller, name, **arguments):
    result = await runtime.service.serve("tools/call", {"name": name, "arguments": arguments}, Requester(caller))
    return text(plain(result))


@pytest.mark.anyio
async def test_callers_come_in_by_the_entrance_and_share_a_view_until_one_finds_a_form(server, runtime):
    def home(request):
        return FORM.format("note", len(server.requests)) if "cookie" in request.headers else Reply("No", 403)

    server.routes["/link"] = redirect("/", headers={"Set-Cookie": "let=in"})
    server.routes |= {"/": home, "/more": FORM.format("more", 1)}
    await operations.add(runtime, "shop", Settings(server.url("/link"), allow_private=True))
    await call(runtime, ANN, "shop_note", x="1")
    await call(runtime, ANN, "shop_navigate")
    assert [request.method for request in server.requests].count("POST") == 1
    assert runtime.directory.catalog(ANN) is runtime.directory.catalog(BOB)
    await call(runtime, ANN, "shop_navigate", url="/more")
    own, common = (runtime.directory.catalog(caller).tools.listed.keys() for caller in (ANN, BOB))
    assert own - common == {"shop_more"}


APP = """<!doctype html><title>Club</title><div id="root"></div><script>
root.innerHTML = '<div><label>User <input id="user"></label> <button id="enter">Enter</button></div><p id="who">';
const draw = () => who.innerText = `Stored: ${localStorage.user}. Cookie: ${document.cookie}.`;
enter.onclick = () => { document.cookie = `user=${localStorage.user = user.value}`; draw() };
draw();
</script>"""


@pytest.mark.anyio
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
async def test_each_caller_has_a_context_in_chromium_until_the_site_is_removed(server, runtime):
    server.routes["/"] = APP
    await operations.add(runtime, "club", Settings(server.url(), allow_private=True))
    (worker,) = (child for child in psutil.Process().children() if is_worker(child))
    assert "Stored: ann. Cookie: user=ann." in await call(runtime, ANN, "club_enter", user="ann")
    assert "Stored: undefined. Cookie: ." in await call(runtime, BOB, "club_navigate")
    assert "Stored: ann. Cookie: user=ann." in await call(runtime, ANN, "club_navigate")
    assert worker.children()
    async with Runtime.open(Options(only="autowebmcp")) as another:
        await operations.remove(another, "club")
    await eventually(lambda: not worker.children())
