from hypothesis import given
from hypothesis import strategies as st

from pcmcp.wire.jsonrpc import Oversized
from pcmcp.wire.lines import LineBuffer

LIMIT = 6
streams = st.lists(st.sampled_from([b"a", b"b", b"cdefg", b" ", b"\r", b"\n", "é".encode()]), max_size=25).map(b"".join)


def lines_of(chunks):
    buffer = LineBuffer(LIMIT)
    return [line for chunk in chunks for line in buffer.feed(chunk)] + buffer.close()


@given(streams)
def test_the_lines_are_the_same_wherever_the_stream_is_split(stream):
    expected = [
        Oversized(line[:LIMIT], line) if len(line) > LIMIT else line
        for line in stream.split(b"\n")
        if line.strip() or len(line) > LIMIT
    ]
    for point in range(len(stream) + 1):
        assert lines_of([stream[:point], stream[point:]]) == expected
    assert lines_of([bytes([byte]) for byte in stream]) == expected


def test_only_the_ends_of_an_endless_line_are_kept():
    oversized, after = lines_of([b"start ", *[b"x" * 1000] * 1000, b" end\nnext"])
    assert (oversized.head, oversized.tail[-5:], after) == (b"start ", b"x end", b"next")
    assert len(oversized.tail) < 1000
