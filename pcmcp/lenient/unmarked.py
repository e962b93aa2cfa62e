"""Calls with no opener. One counts if it is the whole reply, or if a marker later in it shows what it is."""

import re
from dataclasses import replace
from typing import NamedTuple

from pcmcp.lenient import bracketed, calls
from pcmcp.lenient.bracketed import ARGUMENT_KEYS, NAME_KEYS, NAME_RUN, OTHER_KEYS, Scene
from pcmcp.lenient.calls import Found
from pcmcp.lenient.dialects import (
    BARE_JSON,
    BARE_PYTHON,
    BY_NAME,
    CALL_CLOSERS,
    DIALECTS,
    Dialect,
    Headed,
    Pair,
    Paired,
)
from pcmcp.lenient.drafts import TRUNCATED, Draft
from pcmcp.lenient.markers import ANY_MARKER, Markers, markers
from pcmcp.lenient.tape import Reading
from pcmcp.lenient.toolbox import Toolbox

HEAD_WORDS = ("call:", "functions.")

_CLOSERS = Markers(CALL_CLOSERS)
_FIRST_KEYS = {*NAME_KEYS, *ARGUMENT_KEYS, *OTHER_KEYS, "function"}
_APERTUS = replace(BY_NAME["apertus"], call=Pair())
_TRAILING = re.compile(r"[\s;]*")
_KEY = re.compile(r"[\w.-]*")
_NAMED = re.compile(r"""\b(?:tool_)?name["']?\s*:\s*["']([^"']{0,256})(.?)""")
_ARGUED = re.compile(r"""\b(?:arguments|parameters)["']?\s*:""")
_DESCRIBED = re.compile(r"""["']?\s*,\s*["']description["']""")
_CALLEE = re.compile(r"[\[,]\s*([\w.-]{1,256})\(")
# Those whose head has a marker of its own. The `>` of `<function=NAME>` is not one.
_HEADLESS = [
    dialect
    for dialect in DIALECTS
    if isinstance(family := dialect.family, Paired)
    or (isinstance(family, Headed) and dialect.name not in ("function_tag", "harmony"))
]


class Text(NamedTuple):
    """What was read is no call. It stays visible, and the markers in its strings stay data."""

    fenced: bool


def headless(scene: Scene) -> Reading[Found | None]:
    """A call that starts at its name, such as `read_file<arg_key>`."""
    tape, start = scene.tape, scene.tape.at
    word = yield from tape.run(NAME_RUN)
    follows = word and (yield from tape.sees(markers("<", "[", "{")))
    tape.rewind(start)
    if not follows or not (word.startswith(HEAD_WORDS) or scene.toolbox.names.spelt(word)):
        return None
    return (yield from calls.first_of(scene._replace(opened=False), _HEADLESS))


def literal_calls(scene: Scene, *, whole: bool) -> Reading[Found | Text | None]:
    """JSON or a Python list, perhaps in a fence. `whole` says that nothing visible came before it."""
    tape, start = scene.tape, scene.tape.at
    found: Found | None = None
    while True:
        end, fenced = tape.at, whole and (yield from bracketed.open_fence(tape))
        if not (more := (yield from _block(scene, fenced))):
            tape.rewind(end)
            break
        found = Found([*found.drafts, *more.drafts], found.dialect) if found else more
        if not fenced:
            break
        if not (yield from bracketed.close_fence(tape)) and not (yield from _is_over(scene)):
            return Text(fenced=True)
    if found is None:
        return None
    if dialect := _closed_by((yield from tape.sees(_CLOSERS)), found.dialect):
        return Found(found.drafts, dialect)
    if whole and (yield from _is_over(scene)) and _is_meant(found, tape.since(start), scene.toolbox):
        return found
    return Text(fenced=False)


def _block(scene: Scene, fenced: bool) -> Reading[Found | None]:
    tape = scene.tape
    if not fenced or not (yield from tape.sees(calls.OPENERS)):
        dialects = yield from _candidates(scene)
        return (yield from calls.first_of(scene._replace(opened=False), dialects))
    found: Found | None = None
    while (yield from tape.sees(calls.OPENERS)):
        opener = yield from tape.seek(calls.OPENERS)
        if not (more := (yield from calls.marked(scene, opener, in_sentence=False))):
            break
        found = Found([*found.drafts, *more.drafts], found.dialect) if found else more
        while (yield from tape.sees(_CLOSERS)):
            yield from tape.seek(_CLOSERS)
    return found


def _candidates(scene: Scene) -> Reading[list[Dialect]]:
    """By the first key or name, so that other JSON is not kept waiting. Takes nothing."""
    tape, start = scene.tape, scene.tape.at
    opening = ""
    for brackets in (markers("["), markers("{"), markers('"', "'")):
        if opening or brackets.all <= {"[", "{"}:
            opening += yield from tape.take(brackets)
            yield from tape.space()
    word = (yield from tape.run(_KEY)) if opening else ""
    tape.rewind(start)
    if "{" not in opening:
        return [BARE_PYTHON] if opening == "[" else []
    if word in _FIRST_KEYS:
        return [BARE_JSON]
    return [_APERTUS] if opening[0] == "[" and scene.toolbox.names.spelt(word) else []


def _is_over(scene: Scene) -> Reading[bool]:
    tape, start = scene.tape, scene.tape.at
    tape.ran_out = False
    yield from tape.run(_TRAILING)
    over = bool((yield from tape.take(ANY_MARKER))) or tape.ran_out
    tape.rewind(start)
    return over


def _is_meant(found: Found, text: str, toolbox: Toolbox) -> bool:
    """Whether a reply that is one literal is a call, good or bad, rather than an answer that happens to be data."""
    if found.dialect.call.opener:
        return True
    if found.dialect is _APERTUS:
        return False
    drafts = [draft for draft in found.drafts if isinstance(draft, Draft)]
    if any(toolbox.names.corrected(draft.name) for draft in drafts):
        return True
    if found.dialect is BARE_PYTHON:
        known = any(map(toolbox.names.spelt, _CALLEE.findall(text)))
        return known or (len(drafts) == len(found.drafts) and any(draft.arguments for draft in drafts))
    if len(drafts) == len(found.drafts):
        return all(isinstance(draft.arguments, dict) for draft in drafts)
    named, argued = _NAMED.search(text), bool(_ARGUED.search(text))
    if named and _DESCRIBED.match(text, named.end()):
        return False  # a tool's definition
    known = bool(named and toolbox.names.corrected(named[1]))
    if found.drafts[-1] != TRUNCATED:
        return known and argued
    begun = bool(named and named[1] and not named[2] and any(name.startswith(named[1]) for name in toolbox.schemas))
    return known or argued or begun


def _closed_by(closer: str, dialect: Dialect) -> Dialect | None:
    """The dialect of the same family that ends so."""
    kin = (other for other in DIALECTS if other.call.closer == closer and type(other.family) is type(dialect.family))
    return next(kin, None) if closer else None
