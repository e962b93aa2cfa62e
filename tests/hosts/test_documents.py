import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pcmcp_hosts.documents import Document, plain

from pcmcp.config.jsonc import parse_jsonc
from pcmcp.config.yaml_tree import parse_yaml

WORDS = st.sampled_from(
    ["a", "b c", "007", "no", "é😀", "x: y", "# z", "// w", "*", '"', "\\", "l\nm", "${V}", "},", "<<"]
)
VALUES = st.recursive(
    WORDS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2), max_leaves=4
)
KEYS = WORDS.filter(str.isprintable)
MAPPINGS = st.dictionaries(KEYS, VALUES, max_size=3)
GAPS = st.sampled_from(["", " ", "\n", "\n  ", "\t", " // note, }\n", "/* note */", "\n\n// note\n"])


def edited(document, model, data):
    """One random edit of the mapping under `s`, made to both."""
    if model and data.draw(st.booleans()):
        key = data.draw(st.sampled_from(sorted(model)))
        del model[key]
        return document.drop(("s", key))
    key = data.draw(KEYS)
    model[key] = data.draw(VALUES)
    return document.put(("s", key), model[key])


@settings(max_examples=120)
@given(MAPPINGS, st.booleans(), st.data())
def test_jsonc_in_any_layout_keeps_its_comments(model, trailing_comma, data):
    tokens = [token for key, value in model.items() for token in (f"{json.dumps(key)}: {json.dumps(value)}", ",")]
    tokens = ["{", '"s":', "{", *(tokens if trailing_comma else tokens[:-1]), "}", ",", '"t": "kept"', "}"]
    document = Document("".join(token + data.draw(GAPS) for token in tokens), is_json=True)
    notes = document.text.count("note")
    for _ in range(3):
        document = edited(document, model, data)
        assert plain(parse_jsonc(document.text)) == {"s": model, "t": "kept"}
        assert document.text.count("note") == notes
    if not (notes or trailing_comma):
        assert json.loads(document.text)["s"] == model


@settings(max_examples=120)
@given(MAPPINGS, st.sampled_from([False, None, True]), st.sampled_from([2, 4]), st.booleans(), st.data())
def test_yaml_in_any_style_keeps_its_comments(model, flow, indent, is_last, data):
    body = yaml.safe_dump({"s": model}, default_flow_style=flow, indent=indent, allow_unicode=True)
    is_last = is_last or body.startswith("{")
    document = Document(f"# note\n{body}" + ("# note" if is_last else "\n# note\nt: kept\n"), is_json=False)
    for _ in range(3):
        document = edited(document, model, data)
        assert plain(parse_yaml(document.text)) == {"s": model} | ({} if is_last else {"t": "kept"})
        assert document.text.count("# note") == 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "s:\n  n:\n    args: [x]\n"),
        ("# mine\n---\n", "# mine\n---\ns:\n  n:\n    args: [x]\n"),
        ("s:  # none yet\nt: 1", "s:  # none yet\n  n:\n    args: [x]\nt: 1"),
        ("s: {}\n", "s:\n  n:\n    args: [x]\n"),
        ("s: {a: 1}\n", "s: {a: 1, n: {args: [x]}}\n"),
        (
            "s:\n    a:\n        run: |\n            ls\n        # allow: write\n\n# next\nt: 1\n",
            "s:\n    a:\n        run: |\n            ls\n        # allow: write\n"
            "    n:\n        args: [x]\n\n# next\nt: 1\n",
        ),
    ],
)
def test_a_new_yaml_entry_looks_like_its_neighbours(before, after):
    assert Document(before, is_json=False).put(("s", "n"), {"args": ["x"]}).text == after
