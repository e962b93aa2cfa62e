import contextlib
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pcmcp.config.document import Items, Pairs
from pcmcp.config.jsonc import parse_jsonc
from pcmcp.config.yaml_tree import parse_yaml
from pcmcp.errors import PcmcpError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

texts = st.text() | st.text('/*"\\,]} \n\ud800')
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=12,
)
FRAGMENTS = [
    *"{}[],:\"'\\/*&!|>?#%-\n\t \0é1",
    "//",
    "/*",
    "*/",
    '"a"',
    "\\u",
    "true",
    "a: ",
    "- ",
    "<<: ",
    "&a ",
    "*a",
]
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join) | st.text()


def plain(node):
    if isinstance(node, Pairs):
        return {key.text: plain(value) for key, value in node.pairs}
    if isinstance(node, Items):
        return [plain(item) for item in node.items]
    return node.text if node.quoted else json.loads(node.text)


def decorated(value, gap):
    """JSON with the gap between all its tokens, and a comma after every member."""
    if isinstance(value, dict):
        members = (f"{json.dumps(key)}{gap}:{decorated(item, gap)}," for key, item in value.items())
        return gap.join(["", "{", *members, "}", ""])
    if isinstance(value, list):
        return gap.join(["", "[", *(f"{decorated(item, gap)}," for item in value), "]", ""])
    return f"{gap}{json.dumps(value)}{gap}"


@seeded
@given(values, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_jsonc_agrees_with_json(value, indent, ensure_ascii):
    text = json.dumps(value, indent=indent, ensure_ascii=ensure_ascii)
    assert plain(parse_jsonc(text)) == json.loads(text)


@seeded
@given(values, st.sampled_from(["", '// "]\n', '/* // "\n} **/', "\xa0\r\n"]))
def test_comments_and_trailing_commas_change_nothing(value, gap):
    assert plain(parse_jsonc(decorated(value, gap))) == value


@seeded
@given(values.map(json.dumps), st.integers(0, 40), noise)
def test_damage_raises_nothing_but_our_error(document, offset, damage):
    for parse in (parse_jsonc, parse_yaml):
        for text in (damage, document[:offset], document[:offset] + damage + document[offset:]):
            with contextlib.suppress(PcmcpError):
                parse(text)
