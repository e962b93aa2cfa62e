import gzip
import itertools
import time
import tracemalloc
import zlib
from urllib.parse import quote

import pytest
from pcmcp_net.bodies import Body
from pcmcp_net.client import WebClient
from pcmcp_net.guard import AddressRefused
from pcmcp_net.messages import Credentials, Outgoing, WebError

from tests.support.web_server import Reply, reach_of, redirect

pytestmark = pytest.mark.anyio

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def send(server, other):
    async def send(method="GET", target="/", headers=None, body=None, credentials=None, **options):
        async with WebClient(reach_of(server, other), credentials=credentials) as client:
            return await client.send(Outgoing(method, server.url(target), headers or {}, body), **options)

    return send


@pytest.mark.parametrize(
    ("method", "status", "then"),
    [("POST", 301, "GET"), ("POST", 302, "GET"), ("PUT", 302, "PUT"), ("PUT", 303, "GET"), ("POST", 307, "POST")],
)
async def test_redirects_change_the_method_as_in_a_browser(server, send, method, status, then):
    server.routes["/"] = redirect("next", status)
    fetched = await send(method, "/#part", FORM, b"a=1")
    arrived = server.last("/next")
    assert (fetched.url, fetched.method, fetched.status) == (server.url("/next#part"), then, 404)
    assert (arrived.body, "content-type" in arrived.headers) == ((b"", False) if then == "GET" else (b"a=1", True))


async def test_a_redirect_is_guarded_again(server, other):
    server.routes["/"] = redirect(other.url())
    async with WebClient(reach_of(server)) as client:
        with pytest.raises(AddressRefused):
            await client.send(Outgoing("GET", server.url()))
    assert not other.connections


async def test_cookies_follow_redirects_and_outlive_the_client(server):
    server.routes["/login"] = redirect("/home", headers={"Set-Cookie": ["id=1; HttpOnly", "b=2; Path=/else"]})
    async with WebClient(reach_of(server)) as client:
        await client.send(Outgoing("POST", server.url("/login")))
    async with WebClient(reach_of(server), cookies=client.cookies) as later:
        await later.send(Outgoing("GET", server.url("/else/x")))
    assert [request.headers.get("cookie") for request in server.requests] == [None, "id=1", "b=2; id=1"]


async def test_credentials_stay_with_their_origin_even_when_echoed(server, other, send):
    credentials = Credentials(server.origin, {"X-Key": "hush-1"}, {"key": "hush/2"}, {"sid": "hush-3"})
    server.routes["/"] = lambda request: redirect(other.url(f"{request.target}&next={quote(request.target)}"))
    other.routes["/"] = redirect(server.url("/back?page=2"))
    fetched = await send(target="/?a=1", credentials=credentials)
    assert other.last("/").target == "/?a=1"
    assert "hush" not in repr(other.requests) + fetched.url
    for request in server.requests:
        assert request.query["key"] == ["hush/2"]
        assert (request.headers["x-key"], request.headers["cookie"]) == ("hush-1", "sid=hush-3")


async def test_another_origin_learns_only_where_the_request_came_from(server, other, send):
    server.routes["/"] = redirect(other.url(), 307)
    private = {"Authorization": "hush", "Cookie": "a=hush", "X-Api-Key": "hush", "Referer": server.url("/hush#x")}
    await send("POST", headers=private | {"Origin": server.origin}, body=b"a=1")
    assert server.last("/").headers["referer"] == server.url("/hush")
    assert "hush" not in repr(other.requests)
    assert (other.last("/").headers["referer"], other.last("/").headers["origin"]) == (server.url(), "null")


@pytest.mark.parametrize(
    ("target", "body", "status", "location"),
    [
        ("/", b"password=open+sesame", 307, "/"),
        ("/", b"password=open+sesame", 303, "/?p=open%2520sesame"),
        ("/", b'{"password": "open sesame"}', 303, "/open%20sesame"),
        ("/?password=open+sesame", None, 302, "/?password=open+sesame"),
    ],
)
async def test_a_confined_request_is_not_passed_on(server, other, send, target, body, status, location):
    server.routes["/"] = redirect(other.url(location), status)
    with pytest.raises(WebError, match="holds a secret") as refusal:
        await send("POST", target, body=body, confined=True)
    assert not other.connections
    assert "sesame" not in str(refusal.value)


async def test_a_confined_request_follows_redirects_that_carry_nothing_away(server, other, send):
    server.routes |= {"/": redirect("/login", 307), "/login": redirect(other.url("/welcome"), 303)}
    assert (await send("POST", body=b"password=sesame", confined=True)).body == b"other"


@pytest.mark.parametrize("headers", [{"X-A": "hush\r\nX-B: 1"}, {"X-A: hush\r\nX-B": "1"}, {"X-A": "hush\x00"}])
async def test_header_injection_is_refused_unquoted(server, send, headers):
    with pytest.raises(WebError, match="nothing was sent") as refusal:
        await send(headers=headers)
    assert "hush" not in str(refusal.value)
    assert not server.connections


async def test_the_caller_cannot_change_the_framing(server, send):
    await send("POST", headers={"Host": "else", "Content-Length": "1", "Transfer-Encoding": "chunked"}, body=b"abc")
    assert (server.last("/").headers["host"], server.last("/").body) == (f"127.0.0.1:{server.port}", b"abc")


def drip():
    while True:
        time.sleep(0.02)
        yield b"."


BAD_ANSWERS = {
    "in a loop": lambda request: redirect("/"),
    "more than 20 times": lambda request: redirect(request.path + "x"),
    "cannot be followed": redirect("file:///etc/hosts"),
    "too large: it is": lambda _: Reply(itertools.repeat(b"x" * 1000)),
    "limit of 5000 bytes": Reply(headers={"Content-Length": "99999999999"}),
    "corrupt": Reply(b"\x1f\x8bnonsense", headers={"Content-Encoding": "gzip"}),
    "cut short": Reply(gzip.compress(b"hello")[:-9], headers={"Content-Encoding": "gzip"}),
    "not asked for": Reply(b"x", headers={"Content-Encoding": "gzip, gzip"}),
    "hung up early": Reply(b"x", headers={"Content-Length": "9", "Connection": "close"}),
}


@pytest.mark.parametrize("cause", BAD_ANSWERS)
async def test_a_bad_answer_names_its_cause(server, send, cause):
    server.routes["*"] = BAD_ANSWERS[cause]
    with pytest.raises(WebError, match=cause) as failure:
        await send(target="/?token=hush", max_bytes=5000)
    assert "hush" not in str(failure.value)


async def test_a_dripping_body_meets_the_deadline(server, send):
    server.routes["/"] = Reply(drip())
    with pytest.raises(WebError, match="too slow"):
        await send(timeout=0.2)


async def test_a_bomb_is_refused_in_bounded_memory(server, send):
    server.routes["/"] = Reply(gzip.compress(bytes(50_000_000)), headers={"Content-Encoding": "gzip"})
    await send(target="/warm-up")
    tracemalloc.start()
    try:
        with pytest.raises(WebError, match="decompresses to more than the limit of 1 MB"):
            await send(max_bytes=2**20)
        assert tracemalloc.get_traced_memory()[1] < 5 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("encoding", "data"),
    [
        ("gzip", gzip.compress(b"hel") + gzip.compress(b"lo") + b"\0\0\0"),
        ("deflate", zlib.compress(b"hello")),
        ("deflate", zlib.compress(b"hello", wbits=-15)),
        ("utf-8", b"hello"),
    ],
    ids=["members", "zlib", "bare", "mislabelled"],
)
def test_a_body_decodes_however_it_is_split(encoding, data):
    for size in range(1, len(data) + 1):
        body = Body("http://a", {"content-encoding": encoding}, 100)
        for start in range(0, len(data), size):
            body.feed(data[start : start + size])
        assert body.finish() == b"hello"
