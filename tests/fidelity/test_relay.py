"""Requests and their results."""

import json

import pytest

from tests.support.fidelity_host import KEY

RICH = {
    "content": [
        {"type": "text", "text": "a\nb\r\u2028\u2029\x85 \x00 é 😀", "annotations": {"priority": 0.5, "x-y": 1}},
        {"type": "image", "data": "AAAA", "mimeType": "image/png", "_meta": {"example.com/a": None}},
        {"type": "resource_link", "uri": "file:///a", "name": "a", "x-unknown": []},
    ],
    "structuredContent": {"z": None, "a": [2**70, -0.0, 1e-9, 1.0], "": {}},
    "x-unknown": {"kept": True},
    "_meta": {"example.com/trace": "t", "traceparent": "00-1-2-01"},
}


def payload(result):
    """Less what describes only the last hop."""
    rest = {name: value for name, value in result.items() if name not in ("resultType", "ttlMs", "cacheScope", "_meta")}
    meta = {key: value for key, value in result.get("_meta", {}).items() if key != KEY + "serverInfo"}
    return rest | ({"_meta": meta} if meta else {})


@pytest.mark.usefixtures("every_route")
def test_a_result_arrives_with_its_unknown_fields_meta_and_key_order(route, direct):
    result = payload(route.call("answer", result=RICH))
    assert json.dumps(result) == json.dumps(payload(direct.call("answer", result=RICH))) == json.dumps(RICH)


def test_a_result_has_the_envelope_of_the_hosts_era(route):
    result = route.host.result("resources/read", {"uri": f"{route.child.scheme}://note/1"})
    if route.host.era == "legacy":
        assert result == payload(result)
    else:
        assert (result["resultType"], result["cacheScope"]) == ("complete", "private")
        assert result["ttlMs"] == (5000 if route.child.era == "modern" else 0)
        assert result["_meta"][KEY + "serverInfo"]["name"] == "pcmcp"


@pytest.mark.usefixtures("every_route")
def test_params_arrive_with_their_unknown_fields_and_meta(route):
    arguments, meta = RICH["structuredContent"] | {"text": RICH["content"][0]["text"]}, RICH["_meta"]
    result = route.host.result("tools/call", route.params("echo", **arguments) | {"x-unknown": [1], "_meta": meta})
    received = json.loads(result["content"][0]["text"])["params"]
    envelope = received.pop("_meta")
    assert json.dumps(received) == json.dumps({"name": "echo", "arguments": arguments, "x-unknown": [1]})
    assert meta.items() <= envelope.items()
    if route.child.era == "modern":
        assert envelope[KEY + "clientCapabilities"] == route.host.capabilities
        assert envelope[KEY + "clientInfo"]["name"] == "raw-host"
    else:
        assert envelope.keys() == {*meta, "progressToken"}


def test_a_childs_errors_pass_unchanged(route):
    error = {"code": -31999, "message": "No", "data": {"why": [None]}, "x-unknown": 1}
    assert route.host.error("tools/call", route.params("answer", error=error)) == error
    failed = {"content": [{"type": "text", "text": "It broke"}], "isError": True}
    assert payload(route.call("answer", result=failed)) == failed


def test_structured_content_that_is_no_object_reaches_a_legacy_host_as_text(host):
    result = payload(host.call("stdio_modern:answer", result={"content": [], "structuredContent": [1, 2]}))
    as_text = {"content": [{"type": "text", "text": "[1, 2]"}]}
    assert result == (as_text if host.era == "legacy" else {"content": [], "structuredContent": [1, 2]})


def test_a_large_result_arrives_whole_and_the_same_process_takes_the_next_call(route):
    pid = route.said("echo")["pid"]
    assert route.call("large", length=600_000)["content"][0]["text"] == "é" * 600_000
    assert route.said("echo")["pid"] == pid


def test_what_a_child_spells_wrongly_is_mended(route):
    spelt = b'{"content":[{"type":"text","text":"a\\ud83d b\xff"}],"structuredContent":{"n":NaN}}'
    mended = {"content": [{"type": "text", "text": "a\ufffd b\ufffd"}], "structuredContent": {"n": None}}
    assert payload(route.call("spell", hex=spelt.hex())) == mended


def test_an_unreadable_result_costs_only_its_call(route):
    error = route.host.error("tools/call", route.params("spell", hex=b'{"content":[}'.hex()))
    assert (error["code"], "unreadable" in error["message"]) == (-32603, True)
    assert route.said("echo")["from"] == route.child.name


def test_calls_overlap_and_each_gets_its_own_result(route):
    calls = [route.host.begin("tools/call", route.params("meet", n=n)) for n in range(4)]
    texts = [route.host.response(call)["result"]["content"][0]["text"] for call in calls]
    assert [json.loads(text) for text in texts] == [{"n": n} for n in range(4)]


@pytest.mark.parametrize(
    ("kind", "key"),
    [("tools", "name"), ("prompts", "name"), ("resources", "uri"), ("resourceTemplates", "uriTemplate")],
)
def test_every_page_of_a_list_is_there_with_only_its_names_changed(route, direct, kind, key):
    name = route.child.name
    own = [item for item in route.host.listed(kind) if item.get("_meta") == {"example.com/mark": name}]
    restored = [item | {key: item[key].removeprefix(f"{name}__").removeprefix(f"pcmcp://{name}/")} for item in own]
    assert [item for item in restored if "grown" not in item["name"]] == direct.listed(kind)


def test_resources_are_read_whether_listed_or_from_a_template(route, direct):
    for path in ("note/3", "item/42", "unlisted"):
        params = {"uri": f"{route.child.scheme}://{path}"}
        assert payload(route.host.result("resources/read", params)) == payload(direct.result("resources/read", params))


def test_a_missing_resource_is_an_error_that_the_hosts_era_allows(route):
    uri = f"{route.child.scheme}://item/missing"
    code = -32002 if route.host.era == route.child.era == "legacy" else -32602
    expected = {"code": code, "message": "Resource not found", "data": {"uri": uri}}
    assert route.host.error("resources/read", {"uri": uri}) == expected


def test_prompts_are_filled_in(route, direct):
    params = {"name": f"{route.child.name}_own", "arguments": {"who": "Ada"}}
    assert payload(route.host.result("prompts/get", params)) == payload(direct.result("prompts/get", params))


def test_prompts_and_templates_are_completed(route, direct):
    prompt = {"type": "ref/prompt", "name": f"{route.child.name}_own"}
    for reference in (prompt, {"type": "ref/resource", "uri": f"{route.child.scheme}://item/{{id}}"}):
        request = "completion/complete", {"ref": reference, "argument": {"name": "id", "value": "4"}}
        assert payload(route.host.result(*request)) == payload(direct.result(*request))


def test_colliding_resources_and_prompts_each_reach_their_own_child(route):
    host, name = route.host, route.child.name
    wins = name == "http_legacy"  # the first by name
    prefix, prompt = ("", "shared") if wins else (f"pcmcp://{name}/", f"{name}__shared")
    assert prefix + "shared://readme" in [resource["uri"] for resource in host.listed("resources")]
    for uri in ("shared://readme", "shared://item/7"):
        [content] = host.result("resources/read", {"uri": prefix + uri})["contents"]
        assert (content["uri"], json.loads(content["text"])) == (prefix + uri, [name, uri])

    assert prompt in [listed["name"] for listed in host.listed("prompts")]
    [message] = host.result("prompts/get", {"name": prompt})["messages"]
    assert json.loads(message["content"]["text"]) == [name, "shared", {}]

    for reference, own in (
        ({"type": "ref/prompt", "name": prompt}, "shared"),
        ({"type": "ref/resource", "uri": prefix + "shared://item/{id}"}, "shared://item/{id}"),
    ):
        result = host.result("completion/complete", {"ref": reference, "argument": {"name": "id", "value": ""}})
        assert result["completion"]["values"] == [name, own, ""]
