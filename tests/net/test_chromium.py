"""Real Chromium. Every address that a page is given is that of a server or socket which the test opened."""

import asyncio
import gzip
import socket
import sys
from contextlib import aclosing

import pytest
from pcmcp_net.chromium import Chromium, find_browser
from pcmcp_net.chromium import tab as tab_module
from pcmcp_net.chromium.fence import Fence
from pcmcp_net.chromium.proxy import Proxy
from pcmcp_net.cookies import Cookie
from pcmcp_net.guard import AddressRefused
from pcmcp_net.messages import Credentials, WebError

from tests.net.browsing import loopback_only, require_browser
from tests.net.fakes import FakeNetwork
from tests.support.web_server import Reply, reach_of, redirect

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def chromium():
    require_browser()
    with loopback_only() as network:
        async with aclosing(Chromium(network=network)) as chromium:
            yield chromium


@pytest.fixture
async def tab(chromium, server):
    async with aclosing(await chromium.open_tab()) as tab:
        await tab.authorize(reach_of(server), None, [])
        yield tab


def script(code):
    return Reply(code, content_type="text/javascript")


async def test_no_kind_of_request_passes_the_guard(tab, server, other):
    server.routes |= {
        "/": f'<p>Hi<link rel=preconnect href="{other.origin}"><img src="{other.url()}"><iframe src="{other.url()}">',
        "/away": redirect(other.url()),
        "/worker.js": script(f"fetch('{other.url()}').catch(() => postMessage('refused'))"),
        "/service.js": script(
            f"oninstall = event => event.waitUntil(fetch('{other.url()}').catch(() => fetch('/service-refused')))"
        ),
    }
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        await tab.goto(server.url())
        await tab.page.evaluate(
            """async ([other, udp]) => {
                const peer = new RTCPeerConnection({iceServers: [{urls: `stun:${udp}`}]});
                peer.createDataChannel("x");
                await peer.setLocalDescription();
                navigator.sendBeacon(other);
                await navigator.serviceWorker.register("/service.js");
                await Promise.allSettled([
                    fetch(other), fetch("/away"), navigator.serviceWorker.ready, new WebTransport(`https://${udp}`).ready,
                    new Promise(done => new WebSocket(other.replace("http", "ws")).onerror = done),
                    new Promise(done => new Worker("/worker.js").onmessage = done),
                ]);
            }""",
            [other.url(), f"127.0.0.1:{udp.getsockname()[1]}"],
        )
        with pytest.raises(AddressRefused, match="--allow-private"):
            await tab.goto(server.url("/away"))
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert server.last("/service-refused")
    assert not other.connections


async def test_an_allowed_origin_gets_websockets_and_large_bodies(tab, server):
    server.routes["/"] = "Hi"
    await tab.goto(server.url())
    await tab.page.evaluate("fetch('/post', {method: 'POST', body: 'x'.repeat(1e6)})")
    await tab.page.evaluate("new Promise(done => new WebSocket('/socket').onerror = done)")
    assert len(server.last("/post").body) == 1e6
    assert server.last("/socket").headers["upgrade"] == "websocket"
    assert not any(name.startswith("proxy") for request in server.requests for name in request.headers)


async def test_credentials_go_only_to_their_origin(tab, server, other):
    server.routes |= {
        "/": f'<p>Hi<img src="{other.url("/image")}"><img src="/away">',
        "/away": lambda request: redirect(other.url(request.target)),
    }
    await tab.authorize(reach_of(server, other), Credentials(server.origin, {"X-Key": "hush-1"}, {"k": "hush-2"}), [])
    await tab.goto(server.url())
    assert tab.url == server.url()
    await tab.goto(server.url("/away"))
    assert all(each.headers["x-key"] == "hush-1" and each.query["k"] == ["hush-2"] for each in server.requests)
    assert {"/image", "/away"} <= {request.path for request in other.requests}
    assert "hush" not in repr(other.requests)


async def test_cookies_pass_both_ways_except_those_of_the_credentials(tab, server, other):
    server.routes["/"] = Reply(f'<p>Hi<img src="{other.url()}">', headers={"Set-Cookie": "new=2; HttpOnly"})
    credentials = Credentials(server.origin, cookies={"fixed": "hush"})
    await tab.authorize(reach_of(server, other), credentials, [Cookie("old", "1", "127.0.0.1")])
    await tab.goto(server.url())
    assert set(server.last("/").headers["cookie"].split("; ")) == {"old=1", "fixed=hush"}
    assert {cookie.name for cookie in await tab.cookies()} == {"old", "new"}
    assert not other.connections


async def test_a_site_that_asks_for_a_password_is_not_given_the_proxys(tab, server):
    server.routes["/"] = Reply("Who are you?", 401, {"WWW-Authenticate": 'Basic realm="pcmcp"'})
    await tab.goto(server.url())
    assert tab.status == 401
    assert not any("authorization" in request.headers for request in server.requests)


@pytest.mark.parametrize(
    ("path", "cause"), [("/loop", "in a loop"), ("/file", "a download"), ("/bomb", "too large"), ("/shut", "403")]
)
async def test_a_bad_page_names_its_cause(tab, server, monkeypatch, path, cause):
    monkeypatch.setattr(tab_module, "MAX_RESPONSE_BYTES", 2**20)
    server.routes |= {
        "/loop": redirect("/loop"),
        "/shut": Reply(status=403),
        "/file": Reply("x", headers={"Content-Disposition": "attachment"}),
        "/bomb": Reply(gzip.compress(b" " * 8_000_000), headers={"Content-Encoding": "gzip"}),
    }
    with pytest.raises(WebError, match=cause):
        await tab.goto(server.url(path))


async def test_the_proxy_serves_nobody_without_its_password(server):
    fake = FakeNetwork()
    async with aclosing(Proxy(Fence(), fake.network, print)) as proxy:
        await proxy.start()
        reader, writer = await asyncio.open_connection("127.0.0.1", int(proxy.address.rpartition(":")[2]))
        writer.write(b"CONNECT site.test:443 HTTP/1.1\r\nProxy-Authorization: Basic eDp5\r\n\r\n")
        assert (await reader.read()).startswith(b"HTTP/1.1 407")
        writer.close()
    assert not fake.resolved


async def test_without_playwright_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    with pytest.raises(WebError, match="needs the `browser` extra"):
        await Chromium().open_tab()


def test_the_setting_chooses_the_browser(monkeypatch, tmp_path):
    monkeypatch.setenv("CHROME_PATH", sys.executable)
    assert find_browser() == sys.executable
    monkeypatch.setenv("CHROME_PATH", str(tmp_path / "missing"))
    with pytest.raises(WebError, match="needs a browser"):
        find_browser()
