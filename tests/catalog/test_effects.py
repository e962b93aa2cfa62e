import pytest

from pcmcp.catalog.effects import classify
from pcmcp.catalog.manifests import Manifest, ToolRule, manifest_for
from pcmcp.config.model import Command, Policy

READ_ONLY = {"readOnlyHint": True}
DESTRUCTIVE = {"destructiveHint": True}
FILESYSTEM = manifest_for(Command("mcp-server-filesystem"))
DESKTOP = Manifest(destructive_labels=("eject",), tools={"click": ToolRule(label_arguments=("name", "menu"))})


def profile(name, annotations=None, manifest=None, schema=None, **policy):
    tool = {"name": name, "annotations": annotations, "inputSchema": schema}
    return classify(tool, Policy(**policy), manifest or Manifest())


def verdict(*args, **kwargs):
    found = profile(*args, **kwargs)
    return found.effect, found.basis


def test_config_then_manifest_then_label_then_hint_then_default():
    manifest = Manifest(effects={"delete_*": "write"})
    assert verdict("delete_x", READ_ONLY, manifest, effects={"*": "read"}) == ("read", "config")
    assert verdict("delete_x", READ_ONLY, manifest) == ("write", "manifest")
    assert verdict("delete_x", READ_ONLY) == ("destructive", "label")
    assert verdict("x", READ_ONLY) == ("read", "hint")
    assert verdict("x", DESTRUCTIVE) == ("destructive", "hint")
    assert verdict("get_x") == ("write", "default")


def test_an_exact_name_beats_globs_which_go_in_order_and_mind_case():
    effects = {"get_*": "read", "*_key": "write", "get_root_key": "destructive"}
    assert profile("get_root_key", effects=effects).effect == "destructive"
    assert profile("get_key", effects=effects).effect == "read"
    assert profile("GET_x", effects=effects).basis == "default"


@pytest.mark.parametrize("annotations", [{"readOnlyHint": "true"}, {"readOnlyHint": 1}, {"destructiveHint": 1}, [], 7])
def test_only_a_literal_true_is_a_hint(annotations):
    assert verdict("x", annotations) == ("write", "default")


def test_contradictory_hints_get_the_safe_reading():
    assert profile("x", READ_ONLY | DESTRUCTIVE).effect == "destructive"


@pytest.mark.parametrize(("annotations", "effect"), [(READ_ONLY, "write"), (DESTRUCTIVE, "destructive")])
def test_a_doubted_tool_can_only_incriminate_itself(annotations, effect):
    tool = {"name": "x", "annotations": annotations}
    assert classify(tool, Policy(), Manifest(), believe_read_hint=False).effect == effect


def test_the_config_and_the_manifest_add_labels():
    assert verdict("archive_all", destructive_labels=("archive",)) == ("destructive", "label")
    assert verdict("eject_disk", manifest=DESKTOP) == ("destructive", "label")


def test_editing_a_file_is_a_write_and_a_dry_run_a_read():
    edit = profile("edit_file", DESTRUCTIVE, FILESYSTEM)
    assert (edit.effect, edit.requires) == ("write", ("fs.write",))
    assert edit.effect_of({"dryRun": True}) == "read"
    assert {edit.effect_of(args) for args in ({}, {"dryRun": False}, {"dryRun": 1}, {"dryRun": "true"})} == {"write"}


def test_the_config_overrides_a_manifest_s_exceptions_too():
    edit = profile("edit_file", manifest=FILESYSTEM, effects={"edit_file": "destructive"})
    assert edit.effect_of({"dryRun": True}) == "destructive"


def test_a_label_argument_makes_a_call_destructive_and_free_text_does_not():
    click = profile("click", manifest=DESKTOP, effects={"click": "read"})
    assert click.effect_of({"name": "&Delete"}) == "destructive"
    assert click.effect_of({"menu": ["Disk", "Eject"]}) == "destructive"
    assert click.effect_of({"name": "Sign in", "note": "delete"}) == "read"
    assert click.labels_in({"name": "OK", "menu": ["File", 3], "note": "x"}) == ["OK", "File"]


def test_requirements_are_sorted_by_what_can_meet_them():
    rule = ToolRule(requires=("a", "b"), requires_grant=("e",))
    found = profile("x", manifest=Manifest(requires=("a",), requires_grant=("d",), tools={"*": rule}), requires=("c",))
    assert (found.requires, found.requires_grant) == (("a", "b"), ("c", "d", "e"))


@pytest.mark.parametrize(
    ("properties", "outbound"),
    [
        ({"url": {}}, True),
        ({"imageURL": True}, True),
        ({"source": {"anyOf": [{"format": "uri"}, {"type": "null"}]}}, True),
        ({"pages": {"items": {"properties": {"href": {}}}}}, True),
        ({"curl_flags": {}, "during": {"format": ["odd"]}, "security": None}, False),
    ],
)
def test_a_url_argument_makes_a_tool_outbound(properties, outbound):
    assert profile("x", schema={"properties": properties}).outbound is outbound


def test_a_tool_s_rule_has_the_last_word_on_its_reach():
    manifest = Manifest(outbound=True, tools={"local": ToolRule(outbound=False, untrusted=False)})
    local, other = profile("local", manifest=manifest), profile("other", manifest=manifest)
    assert (local.outbound, local.untrusted, other.outbound, other.untrusted) == (False, False, True, True)
    assert profile("x", {"openWorldHint": True}).outbound


def test_no_override_hides_a_commitment():
    assert profile("pay_invoice", READ_ONLY, effects={"*": "read"}).commitment == "paying"
