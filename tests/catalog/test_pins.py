import copy

import pytest
from msgspec import structs

from pcmcp.catalog.pins import Pins, accepted, changes, drift, pinned

TOOL = {
    "name": "note",
    "description": "Takes a note.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "description": {"type": "string", "description": "The text."},
            "style": {"default": {"title": "plain"}, "anyOf": [{"title": "Any"}]},
        },
    },
    "annotations": {"title": "Note", "readOnlyHint": False},
    "_meta": {"description": "ui://note"},
}


def edited(path, value):
    node = tool = copy.deepcopy(TOOL)
    *parents, last = path.split("/")
    for key in parents:
        node = node[int(key) if key.isdigit() else key]
    node[last] = value
    return tool


@pytest.mark.parametrize(
    ("path", "value", "kind"),
    [
        ("execution", {"taskSupport": "forbidden"}, "none"),
        ("description", "Other.", "prose"),
        ("title", "Note", "prose"),
        ("annotations/title", "Other", "prose"),
        ("inputSchema/properties/description/description", "Other.", "prose"),
        ("inputSchema/properties/style/anyOf/0/title", "Other", "prose"),
        ("description", {"hidden": 1}, "structure"),
        ("annotations/readOnlyHint", True, "structure"),
        ("_meta/description", "ui://other", "structure"),
        ("inputSchema/properties/description/type", "number", "structure"),
        ("inputSchema/properties/title", {}, "structure"),
        ("inputSchema/properties/style/default/title", "fancy", "structure"),
        ("inputSchema/required", ["description"], "structure"),
        ("outputSchema", {"type": "object"}, "structure"),
        ("unknown", 1, "structure"),
    ],
)
def test_only_a_change_of_wording_is_prose(path, value, kind):
    assert drift(TOOL, edited(path, value)) == drift(edited(path, value), TOOL) == kind


def test_the_order_of_keys_is_no_change():
    assert drift(TOOL, dict(reversed(TOOL.items()))) == "none"


def test_a_tool_counts_as_added_only_after_a_complete_list():
    pins = pinned(Pins(), {"a": TOOL}, "Be kind.", complete=False)
    pins = pinned(pins, {"b": TOOL}, "Other.", complete=True)
    pins = pinned(pins, {"c": TOOL}, "Other.", complete=True)
    assert (pins.added, pins.instructions) == ({"c"}, "Be kind.")


def test_a_tool_that_leaves_and_returns_changed_is_still_compared():
    returned = {"a": edited("unknown", 1)}
    pins = Pins()
    for tools in ({"a": TOOL}, {}, returned):
        pins = pinned(pins, tools, None, complete=True)
    assert [change.kind for change in changes(pins, returned, None)] == ["structure"]


def test_accepting_leaves_no_change_and_forgets_the_relabelling_of_a_reshaped_tool():
    pins = structs.replace(pinned(Pins(), {"a": TOOL, "b": TOOL}, None, complete=True), relabelled=frozenset("ab"))
    now = {"a": edited("unknown", 1), "b": edited("title", "B"), "c": TOOL}
    pins = accepted(pinned(pins, now, "New.", complete=True), now, "New.")
    assert (list(changes(pins, now, "New.")), pins.relabelled) == ([], {"b"})
