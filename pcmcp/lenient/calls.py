"""From a place where a call may start to the calls that are written there. What follows an opener picks the dialect."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from pcmcp.lenient import bounds, bracketed, tagged
from pcmcp.lenient.bracketed import Scene
from pcmcp.lenient.dialects import DIALECTS, HARMONY, Dialect, Envelope, Headed, Nested, Pair, Paired, Pythonic, Tagged
from pcmcp.lenient.drafts import TRUNCATED, UNREADABLE, Draft, Drafts, Fault, Tags, malformed
from pcmcp.lenient.harmony import Header
from pcmcp.lenient.markers import CALL_OPENERS, Markers, markers
from pcmcp.lenient.tape import Reading

OPENERS = Markers(CALL_OPENERS - {HARMONY.call.opener})

_READERS: dict[type, Callable[[Scene, Dialect, Any], Reading[Drafts | None]]] = {
    Envelope: bracketed.envelope,
    Headed: bracketed.headed,
    Pythonic: bracketed.pythonic,
    Tagged: tagged.tagged,
    Paired: tagged.paired,
    Nested: tagged.nested,
}
_PROSE = re.compile(r""" +[^\W\d]|[.,;:!?)'"`*…]""")
_WORDS = re.compile(r"[\w-]+")


class Found(NamedTuple):
    drafts: Drafts
    dialect: Dialect


def marked(
    scene: Scene, opener: str, *, in_sentence: bool, wrapper: str = "", nested: bool = False
) -> Reading[Found | None]:
    """From just after an opener. None, with the tape where it was, if the opener is only mentioned."""
    tape, start = scene.tape, scene.tape.at
    dialects = _opened_by(opener, wrapper)
    tape.ran_out = False
    if found := (yield from first_of(scene, dialects)):
        if not (in_sentence and _is_placeholder(found.drafts[0], scene)):
            return found
        tape.rewind(start)
        return None
    ran_out, wrapped = tape.ran_out, _wrapped_by(opener)
    if wrapped and not nested:
        yield from tape.space()
        if (inner := (yield from tape.take(OPENERS))) and _opened_by(inner, opener):
            if found := (yield from marked(scene, inner, in_sentence=in_sentence, wrapper=opener, nested=True)):
                return found
            tape.ran_out = False
        ran_out |= tape.ran_out
        tape.rewind(start)
    dialect = (dialects or wrapped)[0]
    if opener.isalpha():
        return None  # an ordinary word
    if ran_out:
        return (yield from _cut_short(scene, dialect, in_sentence))
    if not in_sentence and (yield from _is_closed(scene, opener)):
        return Found([UNREADABLE], dialect)
    return None


def closers(opener: str) -> set[str]:
    return {*(it.call.closer for it in _opened_by(opener, "")), *(it.wrapper.closer for it in _wrapped_by(opener))} - {
        ""
    }


def first_of(scene: Scene, dialects: Iterable[Dialect]) -> Reading[Found | None]:
    start = scene.tape.at
    for dialect in dialects:
        if drafts := (yield from _READERS[type(dialect.family)](scene, dialect, dialect.family)):
            return Found(drafts, dialect)
        scene.tape.rewind(start)
    return None


def addressed(scene: Scene, header: Header) -> Reading[Found]:
    """The body of a Harmony message that has a recipient. It is complete when its JSON is."""
    tape = scene.tape
    if not header.whole:
        return Found([TRUNCATED], HARMONY)
    ends, start = markers(HARMONY.call.closer, "<|end|>"), tape.at
    drafts = None
    if not (yield from tape.sees(ends)):
        drafts = yield from bracketed.arguments(scene, replace(HARMONY, call=Pair()), header.recipient or "")
    if not drafts or not isinstance(drafts[0], Draft):
        closed = yield from tape.seek(ends)
        if not drafts and closed and tape.since(start).strip() == closed:
            drafts = [Draft(header.recipient or "", None)]
        drafts = drafts or [malformed("Its arguments are not an object.") if closed else TRUNCATED]
    return Found(drafts, HARMONY)


def _cut_short(scene: Scene, dialect: Dialect, in_sentence: bool) -> Reading[Found | None]:
    """The reply ends before the dialect is clear. That is a cut call, unless it reads as the end of a sentence."""
    tape, start = scene.tape, scene.tape.at
    yield from tape.seek(markers())
    rest = tape.since(start)
    names_a_tool = any(map(scene.toolbox.names.spelt, _WORDS.findall(rest)))
    if names_a_tool or not (in_sentence or _reads_as_prose(rest)):
        return Found([TRUNCATED], dialect)
    tape.rewind(start)
    return None


def _is_closed(scene: Scene, opener: str) -> Reading[bool]:
    """Whether a closer comes soon, after something that is neither prose nor another call. If so, takes it."""
    tape, start, ends = scene.tape, scene.tape.at, closers(opener)
    if not ends or (opener.endswith(">") and _reads_as_prose((yield from tape.peek(2)))):
        return False
    _, marker = yield from tape.until(markers(*ends, *OPENERS.all), bounds.LOOKAHEAD)
    if marker in ends:
        return True
    tape.rewind(start)
    return False


def _reads_as_prose(text: str) -> bool:
    return bool(_PROSE.match(text)) and "=" not in text


def _is_placeholder(draft: Draft | Fault, scene: Scene) -> bool:
    """As in "write <tool_call>NAME</tool_call>": no arguments, and no tool of that name."""
    if not isinstance(draft, Draft) or draft.arguments != Tags([]) or scene.toolbox.names.corrected(draft.name):
        return False
    return not draft.name.islower() or "name" in draft.name or "_" not in draft.name


@cache
def _opened_by(opener: str, wrapper: str) -> list[Dialect]:
    dialects = [dialect for dialect in DIALECTS if dialect.call.opener == opener]
    return sorted(dialects, key=lambda dialect: bool(wrapper) and dialect.wrapper.opener != wrapper)


@cache
def _wrapped_by(opener: str) -> list[Dialect]:
    return [dialect for dialect in DIALECTS if dialect.wrapper.opener == opener]
