"""A tool runs only through the dispatcher, whoever asks: a front, the console, chat, a macro, a script or a command.

Each layer under the dispatcher has one way in. This reads the source for every use of each, so that a new caller
fails here until someone has seen that it is gated and recorded.
"""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MEMBERS = ("request", "invoke", "invoker", "_invoker", "answer")

# A way in, as it is written in the source, and the only files that may use it.
WAYS_IN = {
    "a child's request": (
        r"(?!jsonrpc\.|inventory\.).*\.request\(|.*child(ren\[.*\])?\.request",  # those two only build a message
        {
            "pcmcp/dispatch.py",
            "pcmcp/service.py",  # which hands it to `Dispatcher.read` to make
            "pcmcp/children/connection.py",
            "pcmcp/children/per_caller.py",
            "pcmcp/children/subscriptions.py",
            "pcmcp/children/supervised.py",
            "pcmcp/children/worker.py",
        },
    ),
    "a built-in's invoke": (
        r"(?!(.*context|gateway|super\(\))\.invoke).*\.invoke",  # the dispatcher's own, the front's, and click's
        {"pcmcp/builtin.py"},
    ),
    "an inline child's function": (r".*\._?invoker", {"pcmcp/children/inline.py"}),
    "what answers for a built-in": (
        r"(?i).*(clerk|librarian|answerer)(\(.*\))?\.answer",
        {"servers/pcmcp_automcp/tools.py", "servers/pcmcp_autoweb/tools.py", "servers/pcmcp_uimcp/tools.py"},
    ),
}


@pytest.fixture(scope="module")
def users():
    """The files in which each member is named. One that is called there is also listed with a bracket after it."""
    found = defaultdict(set)
    for path in (path for folder in ("pcmcp", "adapters", "servers") for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Attribute() if node.attr in MEMBERS:
                    found[ast.unparse(node)].add(path.relative_to(ROOT).as_posix())
                case ast.Call(func=ast.Attribute() as member) if member.attr in MEMBERS:
                    found[f"{ast.unparse(member)}("].add(path.relative_to(ROOT).as_posix())
    return found


@pytest.mark.parametrize(("pattern", "allowed"), WAYS_IN.values(), ids=WAYS_IN)
def test_nothing_goes_round_the_dispatcher(users, pattern, allowed):
    assert {file for member, files in users.items() if re.fullmatch(pattern, member) for file in files} == allowed
