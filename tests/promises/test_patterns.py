"""Patterns that every supported Python matches alike.

Before 3.11.5 (Debian 12 has 3.11.2), a possessive repeat of a group keeps what its last, failed round consumed. An
atomic group gives that back, and means the same, so the source writes `(?>a|b)*+` for `(?:a|b)*+`.
"""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_POSSESSIVE = r"(?:[*+?]|\{[\d,]+\})\+"
_TOKEN = re.compile(rf"\\.|\(\)|\[\^?\]?(?:\\.|[^\]\\])*\]|(\((?:\?>)?)|(\))({_POSSESSIVE})?", re.DOTALL)


def texts(source):
    """Each string, with a group standing for whatever an f-string puts in."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr):
            yield node.lineno, "".join(part.value if isinstance(part, ast.Constant) else "(x)" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.lineno, node.value


def is_portable(pattern):
    openers = []
    for opener, closer, possessive in _TOKEN.findall(pattern):
        if opener:
            openers.append(opener)
        elif closer and openers and openers.pop() != "(?>" and possessive:
            return False
    return True


@pytest.mark.parametrize(
    ("pattern", "portable"),
    [
        ("(?:ab)*+", False),
        ("(a(?>b)){1,3}+", False),
        (r"(?:[(]|\()?+", False),
        ("(?>(?:a)|b)++", True),
        (r"(?:a)*[)]++\)*+", True),
        ("'()*+,", True),
    ],
)
def test_the_check_tells_them_apart(pattern, portable):
    assert is_portable(pattern) == portable


def test_only_an_atomic_group_is_repeated_possessively():
    assert not {
        f"{path.relative_to(ROOT)}:{line}"
        for folder in ("pcmcp", "adapters", "servers")
        for path in (ROOT / folder).rglob("*.py")
        for line, text in texts(path.read_bytes())
        if not is_portable(text)
    }
