"""The agent writes the arguments, so no input may make a check crash or take more than linear time."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcmcp.config.model import Scope
from pcmcp.gate.detect.arguments import Arguments
from pcmcp.gate.detect.credentials import credential_in, mask_credentials
from pcmcp.gate.detect.git import force_push_in
from pcmcp.gate.detect.injection import injected_instructions
from pcmcp.gate.detect.own_files import OwnFiles
from pcmcp.gate.detect.personal import personal_data_in
from pcmcp.vault.scope import covers
from pcmcp.vault.scrub import Scrubber

PIECES = [
    *"\\\"'/.~$%{[*(`<@:-+ \n\0a1\ud800é",
    *["../", "${", "${a:-", "$(", "{a,b}", "%41", "\\u0041", '\\"', "://", "a://", "a@a.", "file:", "/proc/self/root"],
    *["eyJ-", "sk-", "Bearer ", "-----BEGIN ", "git push ", "git ", "cd a;", "cp a ", "sh -c ", "ignore all ", "**/"],
]
KEYS = ["command", "path", "url", "text", "branch", "code", "other", ""]


@pytest.fixture(scope="module")
def check_everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    own_files = OwnFiles([tmp_path_factory.mktemp("home")])
    scrubber = Scrubber([("slashes", "a" + "\\" * 12 + "1"), ("signs", "%%%%////")])
    scopes = [Scope(urls=("https://*.a.example/*",)), Scope(paths=(str(folder),)), Scope(args={"path": "*a*b*"})]

    def check(values):
        args, raw = Arguments(values), json.dumps(values).encode()
        credential_in(args)
        mask_credentials(args.text)
        force_push_in("git:push", args)
        personal_data_in("db:export", args)
        own_files.touched_by(args, [folder], modifies=True, moves=False)
        injected_instructions(raw)
        scrubber.find(values)
        json.loads(scrubber.raw(raw))
        for scope in scopes:
            covers(scope, "a:b", values, bases=[folder])

    return check


@pytest.mark.parametrize("piece", PIECES, ids=ascii)
def test_repetition_takes_linear_time(check_everything, piece):
    text = piece * (100_000 // len(piece)) + " push"
    started = time.process_time()
    for key in ("command", "path", "url"):
        check_everything({key: text})
    assert time.process_time() - started < 5  # quadratic work on this much text takes far longer


texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
values = st.recursive(
    texts | st.none() | st.booleans() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS) | texts, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.dictionaries(st.sampled_from(KEYS), texts | values, max_size=3))
def test_no_arguments_crash_a_check(check_everything, arguments):
    check_everything(arguments)


def test_the_deepest_nesting_is_walked(check_everything):
    nested = "x"
    for _ in range(128):
        nested = {"a": nested}
    check_everything(nested)
