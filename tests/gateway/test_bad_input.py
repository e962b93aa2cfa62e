import json
import subprocess
import time

import pytest

from pcmcp import Gateway, limits
from tests.support.raw_host import HELLO, MODERN, RawHost, request
from tests.support.site import PCMCP, refusal, text, tool, wait_until
from tests.support.unruly import Unruly, answer


@pytest.fixture
def child(site):
    server = Unruly(site, "child")
    site.configure({"child": server.config()})
    return server


@pytest.fixture
def host(site, child):
    with RawHost(site) as host:
        yield host


def call_with(arguments):
    return b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work","arguments":%s}}' % arguments


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


BAD_LINES = [  # and the id and code of the answer
    (b"hello", None, -32700),
    (b'{"jsonrpc":"2.0","id":1,"method":', None, -32700),
    (b"\xff\xfe\x00", None, -32700),
    (b"7", None, -32600),
    (b"null", None, -32600),
    (b"{}", None, -32600),
    (b"[]", None, -32600),
    (b"[%s]" % request(1, "ping"), None, -32600),
    (b'{"jsonrpc":"1.0","id":1,"method":"ping"}', 1, -32600),
    (b'{"jsonrpc":"2.0","id":1,"method":7}', 1, -32600),
    (b'{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}', 1, -32602),
    *((request(bad_id, "ping"), None, -32600) for bad_id in (None, True, 1.5, [1], {})),
    (request(1, "no/such"), 1, -32601),
    (request(1, "initialize", protocolVersion=7), 1, -32602),
    (request(1, "tools/call"), 1, -32602),
    (request(1, "tools/call", name=["work"]), 1, -32602),
    (request(1, "tools/call", name="n" * 100_000), 1, -32602),
    (request(1, "tools/call", name="\x00"), 1, -32602),
    (request(1, "tools/list", cursor="again"), 1, -32602),
    (call_with(b"[]"), 1, -32602),
    (call_with(b'"text"'), 1, -32602),
    (call_with(rb'{"echo":"\ud83d"}'), 1, -32600),
    (call_with(b'{"echo":"\xff"}'), 1, -32600),
    (call_with(b'{"echo":NaN}'), 1, -32600),
    (call_with(b'{"echo":1e999}'), 1, -32602),
    (call_with(b'{"echo":%s}' % (b"9" * 100_000)), 1, -32602),
    (call_with(nested(limits.NESTING + 1).encode()), 1, -32600),
    (call_with(nested(100_000).encode()), 1, -32600),
]


def test_each_bad_line_gets_an_error_and_the_next_call_works(host, child):
    for count, (line, request_id, code) in enumerate(BAD_LINES, 1):
        host.write(line)
        response = host.read()
        assert (response["id"], response["error"]["code"]) == (request_id, code), line[:100]
        assert len(json.dumps(response)) < 2000
        assert answer(host.call("work"))["calls"] == count


def test_no_member_of_a_wrong_type_is_an_internal_error(host):
    methods = [
        *("initialize", "server/discover", "ping", "logging/setLevel", "subscriptions/listen", "completion/complete"),
        *("tools/list", "tools/call", "prompts/get", "resources/read", "resources/subscribe", "resources/unsubscribe"),
    ]
    members = ["name", "uri", "ref", "cursor", "level", "capabilities", "arguments", "requestState", "task", "_meta"]
    for value in (None, True, -1, "", [[]], {"progressToken": {}, "type": [], "name": {}, "approval_id": [1]}):
        for method in methods:
            for member in members:
                for envelope in ({}, {"_meta": MODERN}):
                    response = host.ask(method, **{**HELLO, "name": "pcmcp_invoke", **envelope, member: value})
                    assert response.get("error", {}).get("code") != -32603, (method, member, value)
        stray = {"method": "notifications/cancelled", "params": {"requestId": value}}, {"id": 99, "result": {}}
        host.write(*(json.dumps({"jsonrpc": "2.0", **message}).encode() for message in stray))
    assert answer(host.call("work"))["calls"] == 1


def test_odd_but_valid_input_is_served(host):
    host.write(b"", b" \r", b"\xef\xbb\xbf" + request(2**70, "ping") + b"\r")
    assert host.read() == {"jsonrpc": "2.0", "id": 2**70, "result": {}}
    odd = [10**40, -(2**63) - 1, 1e308, "😀\u2028\x00", json.loads(nested(100))]
    assert answer(host.call("work", echo=odd))["echo"] == odd


def test_an_id_in_use_is_refused_and_the_first_request_is_still_answered(host, child):
    host.write(*[request(1, "tools/call", name="work", arguments={"sleep": 0.2})] * 2)
    assert host.response(1)["error"]["code"] == -32600
    assert answer(host.response(1)["result"])["calls"] == 1
    host.write(request(1, "tools/call", name="work"))
    assert answer(host.response(1)["result"])["calls"] == 2


def test_an_oversized_message_is_refused_in_either_direction(host):
    host.write(call_with(b'{"echo":"%s"}' % (b"x" * limits.MESSAGE_BYTES)))
    assert "larger than 128 MiB" in host.response(1)["error"]["message"]
    assert refusal(host.call("work", size=limits.MESSAGE_BYTES))["error"] == "too_large"
    assert answer(host.call("work"))["calls"] == 2
    assert host.peak_megabytes() < 280


def test_calls_beyond_the_limit_are_refused_until_some_end(host, child):
    child.plan(delay=60)
    host.call("work", exit=0)
    numbers = range(limits.CALLS_IN_FLIGHT + 1)
    host.write(*(request(number, "tools/call", name="work") for number in numbers))
    assert "in flight" in host.response(numbers[-1])["error"]["message"]
    cancel = b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}'
    host.write(*(cancel % number for number in numbers))
    wait_until(lambda: "result" in host.ask("tools/list"))
    host.process.terminate()


def test_a_slow_reader_holds_the_child_back_and_loses_nothing(host):
    host.call("work")
    before = host.peak_megabytes()
    sent = host.send("tools/call", name="work", arguments={"megabytes_of_logs": 100})
    time.sleep(1.5)
    assert host.peak_megabytes() < before + 40
    assert answer(host.response(sent)["result"])["calls"] == 2
    assert len(host.notices) == 100


def test_unread_lists_do_not_fill_memory(site, child):
    child.plan(tool("work", description="word " * 100_000))
    with RawHost(site) as host:
        host.tools()
        before = host.peak_megabytes()
        host.write(*(request(number, "tools/list") for number in range(200)))
        time.sleep(0.5)
        assert sorted(host.read()["id"] for _ in range(200)) == list(range(200))
        assert host.peak_megabytes() < before + 40


@pytest.mark.parametrize("source", ["file", "pipe"])
def test_a_script_gets_its_answers_after_its_input_ends(site, child, source):
    sleep = 3.2 if source == "file" else 0
    script, output = site.folder / "requests", site.folder / "answers"
    calling = request(2, "tools/call", name="work", arguments={"sleep": sleep})
    script.write_bytes(request(1, "initialize", **HELLO) + b"\n" + calling)  # with no last line break
    with script.open() as stdin, output.open("w") as stdout:
        given = {"stdin": stdin} if source == "file" else {"input": script.read_bytes()}
        subprocess.run([*PCMCP, "serve"], stdout=stdout, check=True, **given)
    results = {message["id"]: message["result"] for message in map(json.loads, output.read_text().splitlines())}
    assert answer(results[2])["calls"] == 1


@pytest.mark.parametrize(("redirect", "code"), [("</dev/null", 0), ("<&-", 1), ("</dev/null 2>&-", 0)])
def test_it_ends_cleanly_with_no_input(site, redirect, code):
    done = subprocess.run(["sh", "-c", f'"$@" serve {redirect}', "sh", *PCMCP], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    assert len(done.stderr.splitlines()) == code


@pytest.mark.anyio
@pytest.mark.parametrize("cursor", ["stuck", "endless"])
async def test_a_childs_cursor_that_never_ends_is_cut_short(site, child, cursor, monkeypatch):
    monkeypatch.setattr(limits, "LIST_PAGES", 20)
    child.plan(cursor=cursor)
    async with Gateway() as gateway:
        assert [listed["name"] for listed in await gateway.tools()] == ["work", "pcmcp_invoke"]
        assert answer(await gateway.invoke("work"))["calls"] == 1


def test_a_childs_bad_answer_costs_only_that_call(host):
    assert text(host.call("work", result=r'{"content":[{"type":"text","text":"half \ud83d"}]}')) == "half \ufffd"
    assert host.call("work", result='{"content":[],"n":NaN}') == {"content": [], "n": None}
    # A result is relayed unparsed, as deep as Python can skip over it: in later versions, until the C stack is full.
    for result in ("null", "[]", '"text"', "{oops}", nested(1_000_000)):
        assert "unreadable" in host.ask("tools/call", name="work", arguments={"result": result})["error"]["message"]
    host.write(call_with(json.dumps({"result": f'{{"isError":{"9" * 5000},"_meta":{{"n":1e999}}}}'}).encode()))
    assert b"9" * 5000 in host.process.stdout.readline()
    assert answer(host.call("work"))["calls"] == 9
