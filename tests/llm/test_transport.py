"""The ways in which a server frames its answer, written byte for byte."""

import asyncio
import contextlib
import json
import re

import pytest
from pcmcp_llm.framing import Framing
from pcmcp_llm.messages import ModelError, Request

from tests.llm.rig import ASK, delta

pytestmark = pytest.mark.anyio

OK = b"HTTP/1.1 200 OK\r\n"
EVENT = b"data: %b\n" % json.dumps(delta("stop", content="Hi")).encode()
WHOLE = json.dumps({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}).encode()


def sized(body, head=OK):
    return b"%bcontent-length: %d\r\n\r\n%b" % (head, len(body), body)


@pytest.fixture
async def serving(routing):
    """Of a server that sends these bytes and hangs up. Returns what asks it."""

    async def start(response, host="127.0.0.1", **fields):
        async def answer(reader, writer):
            with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError):
                length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
                await reader.readexactly(int(length[1]))
                writer.write(response)

        server = await servers.enter_async_context(await asyncio.start_server(answer, "127.0.0.1", 0))
        router = routing({"a": {"url": f"http://{host}:{server.sockets[0].getsockname()[1]}", **fields}}, retries=0)
        return lambda: router.complete(router.route("x"), Request(ASK))

    async with contextlib.AsyncExitStack() as servers:
        yield start


@pytest.mark.parametrize(
    "response",
    [
        pytest.param(b"HTTP/1.0 200 OK\r\n\r\n%b\n" % EVENT, id="ends with the connection"),
        pytest.param(b"HTTP/1.1 103 Early Hints\r\nlink: x\r\n\r\n" + sized(EVENT), id="interim response"),
        pytest.param(sized(EVENT + b"\ndata: [DONE]", OK + b"content-type: application/json\r\n"), id="mislabelled"),
        pytest.param(sized(b"\n\n" + WHOLE, OK + b"content-type: text/event-stream\r\n"), id="not a stream"),
        pytest.param(sized(b"\xef\xbb\xbf" + EVENT), id="byte order mark"),
        pytest.param(sized(EVENT + b"\n", OK + b"connection: close\r\n") + b"stray", id="trailing bytes"),
        pytest.param(
            OK
            + b"transfer-encoding: chunked\r\n\r\n"
            + b"2\r\n:\n\r\n" * 60_000
            + b"%x\r\n%b\r\n0\r\n\r\n" % (len(EVENT), EVENT),
            id="faster than it is read",
        ),
    ],
)
async def test_an_answer_however_it_is_framed(serving, response):
    ask = await serving(response, "localhost")
    assert (await ask()).content == "Hi"


async def test_a_connection_that_the_server_has_closed_is_not_used_again(serving):
    ask = await serving(sized(EVENT))
    for _ in range(3):
        assert (await ask()).content == "Hi"


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (b"", "broke off"),
        (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
        (OK + b"x: " + b"y" * 200_000, "headers are too long"),
        (sized(EVENT + b"\n")[:-9], "broke off"),
        (sized(EVENT[:-9]), "before the reply was complete"),
        (sized(b"<html>"), "Check its URL"),
        (sized(b'error: {"code": 400, "message": "Too much"}\n\ndata: [DONE]\n\n'), "reported an error: Too much"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_is_not_a_whole_answer_is_an_error(serving, response, said):
    with pytest.raises(ModelError, match=said):
        await (await serving(response))()


async def test_a_key_cannot_add_a_header(serving):
    with pytest.raises(ModelError, match="not valid HTTP"):
        await (await serving(sized(EVENT), key="k\r\nx-more: 1"))()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_events_are_the_same_wherever_the_body_is_cut(end):
    body = "\ufeff\n: hello\n\nevent: a\ndata: é\u2028\ndata:two\n\ndata:\n\ndata: last\n".replace("\n", end).encode()
    for pieces in ([bytes([byte]) for byte in body], *([body[:at], body[at:]] for at in range(len(body)))):
        framing = Framing()
        assert [data for piece in pieces for data in framing.feed(piece)] + framing.close() == ["é\u2028\ntwo", "last"]
