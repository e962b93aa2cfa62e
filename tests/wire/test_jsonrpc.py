import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Malformed, Message, Oversized

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('a"\\\n\ud83d😀', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "code", "message"]), inner),
    max_leaves=5,
)
members = dict.fromkeys(("id", "method", "params", "result", "error"), values)
messages = st.fixed_dictionaries({"jsonrpc": st.just("2.0")}, optional=members).map(lambda m: json.dumps(m).encode())


@given(messages, st.integers(0, 80), st.integers(0, 3), st.binary(max_size=3))
def test_any_bytes_give_something_that_can_be_answered_on_one_line(message, at, cut, inserted):
    for data in (message, message[:at], message[:at] + inserted + message[at + cut :]):
        found = jsonrpc.decode(data)
        if isinstance(found, Malformed):
            said = [found.id, found.reason]
        else:
            said = [found.params, found.result, jsonrpc.plain(found.result or {}), found.failure().body()]
        assert b"\n" not in jsonrpc.encode(said)
        if (mended := jsonrpc.mend(data)) is not None:
            json.loads(mended.decode())


def test_an_error_with_an_empty_message_is_unchanged():
    error = {"code": 5, "message": "", "data": 1}
    assert jsonrpc.decode(json.dumps({"jsonrpc": "2.0", "id": 1, "error": error}).encode()).failure().body() == error


def test_a_result_is_relayed_as_it_was_written():
    result = b'{"n":1.10,"big":1e999,"unknown":{"b": 1, "a":"\\u00e9"}}'
    message = jsonrpc.decode(b'{"jsonrpc":"2.0","id":1,"result":%s}' % result)
    assert isinstance(message, Message)
    assert jsonrpc.encode(message.result) == result


@pytest.mark.parametrize(
    ("head", "tail", "request_id", "is_response"),
    [
        (b'{"jsonrpc":"2.0","id":7,"result":{"a":"x', b'x"}}', 7, True),
        (b'{"result":{"id":1,"a":"x', b'x"},"jsonrpc":"2.0","id":"b"}', "b", True),
        (b'{"method":"m","params":{"id":1,"a":"x', b'x","id":2}}', None, False),
    ],
)
def test_an_oversized_message_is_known_by_its_own_id(head, tail, request_id, is_response):
    found = jsonrpc.decode(Oversized(head, tail))
    assert (found.id, found.is_response, found.too_large) == (request_id, is_response, True)
