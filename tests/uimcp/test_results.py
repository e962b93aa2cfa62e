import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcmcp import Gateway
from pcmcp.results.expiring import ExpiringMap
from pcmcp.results.pages import Pages
from pcmcp.runtime import Options, Runtime
from pcmcp.wire.requester import Caller, Requester
from tests.support.site import eventually, refusal, text

pytestmark = pytest.mark.anyio

ME = Caller("me")


async def test_nothing_is_cached_unless_asked(site, shelves):
    shelves(mail={"cache": {"search_*": "1h"}})
    async with Gateway() as gateway:
        await gateway.invoke("peek")
        await gateway.invoke("peek")
    assert len(site.received()) == 2


async def test_a_cached_read_is_still_gated_and_recorded_and_a_write_ends_it(site, shelves):
    shelves(mail={"cache": {"*": "1h"}, "allow": "write"})
    async with Gateway() as gateway:
        first, second = [await gateway.invoke("peek", args) for args in ({"a": 1, "b": 2}, {"b": 2, "a": 1})]
        assert first == second
        assert len(site.received()) == 1
        await gateway.invoke("peek", {"a": 2})
        for name in ("draft_reply", "draft_reply", "peek"):
            await gateway.invoke(name, {"a": 2})
        assert len(site.received()) == 5
        (site.home / "STOP").touch()
        assert refusal(await gateway.invoke("peek", {"a": 2}))["error"] == "kill_switch"
    records = site.json("audit", "list", "--tool", "mail:peek")
    assert [record.get("cached", False) for record in records] == [False, False, True, False]


async def test_a_hosts_label_for_the_call_does_not_defeat_the_cache_but_other_meta_does(site, shelves):
    shelves(mail={"cache": {"*": "1h"}})
    async with site.connect() as client:
        for label in "12":
            await client.call_tool("peek", {}, meta={"claudecode/toolUseId": label, "traceparent": label})
        assert len(site.received()) == 1
        await client.call_tool("peek", {}, meta={"example/userId": "ann"})
        assert len(site.received()) == 2


async def test_one_caller_is_never_given_anothers_cached_result(site, shelves):
    shelves(mail={"cache": {"*": "1h"}})
    async with Runtime.open(Options()) as runtime:
        for caller in ("ann", "bob", "ann"):
            await runtime.service.serve("tools/call", {"name": "peek"}, Requester(Caller(caller)))
    assert len(site.received()) == 2


async def test_the_cache_outlives_another_servers_start_but_not_an_edit(site, shelves):
    shelves(mail={"cache": {"peek": "1h"}})
    async with Gateway() as gateway:
        for name in ("mail:peek", "plant-room:gauge_1", "mail:peek"):
            await gateway.invoke(name)
        assert len(site.received()) == 1
        shelves(mail={"cache": {"peek": "1m"}})
        await gateway.invoke("mail:peek")
    assert len(site.received()) == 2


async def test_a_cached_result_expires(site, shelves):
    shelves(mail={"cache": {"peek": "100ms"}})
    async with Gateway() as gateway:

        async def asked_again():
            await gateway.invoke("peek")
            return len(site.received()) > 1

        assert await eventually(asked_again)


async def test_a_long_result_is_paged_and_nothing_is_lost(site, shelves):
    shelves(page_size="2KB", catalog="full")
    long = "".join(f"línea {number} ✓\n" for number in range(700))
    async with site.connect() as client:
        assert all(listed.output_schema is None for listed in (await client.list_tools()).tools)
        assert text(await client.call_tool("peek", {"reply": "short"})) == "short"
        result, pages = await client.call_tool("list_folders", {"reply": long}), []
        while True:
            pages.append(text(result))
            if not (onward := re.search("{.*", result.content[1].text)):
                break
            result = await client.call_tool("pcmcp_read", json.loads(onward[0]))
    assert "".join(pages) == long
    assert len(pages) > 4
    assert len(site.received()) == 2
    assert site.run("call", "peek", json.dumps({"reply": long})).stdout == long + "\n"


def all_pages(pages, first):
    found = re.search(r'of (\d+).*"handle": "([\w-]+)"', first["content"][1]["text"])
    return [pages.page(ME, found[2], number)["content"][0]["text"] for number in range(1, int(found[1]) + 1)], found[2]


@given(st.text(min_size=40), st.integers(8, 39))
def test_pages_fit_and_join_up(whole, size):
    pages = Pages()
    texts, _ = all_pages(pages, pages.first({"content": [{"type": "text", "text": whole}]}, ME, size))
    assert "".join(texts) == whole
    assert all(len(page.encode()) <= size for page in texts)


@pytest.mark.parametrize("repeated", [True, False])
def test_structured_content_is_paged_once_and_images_stay(repeated):
    pages, rows, image = Pages(), {"rows": list(range(500))}, {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    said = {"type": "text", "text": json.dumps(rows) if repeated else "500 rows"}
    first = pages.first({"content": [said, image], "structuredContent": rows, "_meta": {"k": 1}}, ME, 1000)
    texts, handle = all_pages(pages, first)
    assert json.loads("".join(texts).removeprefix("500 rows")) == rows
    assert (first["content"][2], first["_meta"], "structuredContent" in first) == (image, {"k": 1}, False)
    with pytest.raises(Exception, match="unknown"):
        pages.page(Caller("another"), handle, 1)
    with pytest.raises(Exception, match="pages 1 to"):
        pages.page(ME, handle, 0)


def test_the_oldest_entries_make_room():
    kept = ExpiringMap(most_entries=3, most_size=10)
    for key, size in (("a", 1), ("b", 1), ("c", 1), ("d", 1), ("e", 9), ("huge", 11)):
        kept.put(key, key, size, 60)
    assert [key for key in ("a", "b", "c", "d", "e", "huge") if kept.get(key)] == ["d", "e"]
