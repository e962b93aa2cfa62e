"""Readers for the families whose arguments are literals: envelopes, headed calls and Python calls.

Like those in tagged.py, each starts just after the call's opener. It returns None, having looked only a bounded way
ahead, if the text is not its dialect's. Otherwise it reads to the end of the call, however bad that turns out to be.
"""

import re
from typing import Any, NamedTuple

from pcmcp.lenient import bounds
from pcmcp.lenient.dialects import DIALECTS, ID, NAME, Dialect, Envelope, Headed, Pythonic
from pcmcp.lenient.drafts import TRUNCATED, UNREADABLE, Draft, Drafts, Fault, malformed
from pcmcp.lenient.extents import Extent, extent
from pcmcp.lenient.literals import Malformed, keyword_arguments, literal
from pcmcp.lenient.markers import ANY_MARKER, CALL_OPENERS, markers
from pcmcp.lenient.schemas import Schema
from pcmcp.lenient.tape import Reading, Tape
from pcmcp.lenient.toolbox import Toolbox

NAME_RUN = re.compile(r"[\w.:/-]*")
NAME_KEYS = ("name", "tool_name")
ARGUMENT_KEYS = ("arguments", "parameters")
OTHER_KEYS = ("type", "id", "tool_call_id", "call_id", "index")

_TICKS = re.compile(r"`*")
_LANGUAGE = re.compile(r"[A-Za-z0-9_]*")
_SEPARATORS = re.compile(r"[\s;,]*")
_STRAY_CLOSERS = re.compile(r"[\s};]*")
_KEY_START = re.compile(r"""[\w"'}<$@]?""")
_LIST_OF_SCALARS = re.compile(r"""\[[\d"'\]]""")
_PYTHON_CALL = re.compile(r"\s*([\w.:/-]+)\s*(\(.*)", re.DOTALL)
_CALL_INDEX = re.compile(r":\d+\Z")


class Scene(NamedTuple):
    tape: Tape
    toolbox: Toolbox
    opened: bool = True
    """Whether the call's opener was there."""


def envelope(scene: Scene, dialect: Dialect, family: Envelope) -> Reading[Drafts | None]:
    tape = scene.tape
    fenced = scene.opened and (yield from open_fence(tape))
    listed = (yield from tape.peek()) == "["
    if listed != family.listed and _has_twin(dialect):
        return None
    if not (yield from _opens_object(tape, listed)):
        is_certain = listed and scene.opened and not dialect.call.opener.isalpha()
        if not (is_certain and _LIST_OF_SCALARS.match((yield from tape.peek(2)))):
            return None
    drafts: Drafts = []
    while True:
        found = yield from extent(tape)
        if found.end == "reply":
            return [*drafts, TRUNCATED]
        drafts += _judged(
            found, [_enveloped(text, family, scene) for text in (found.items() if listed else [found.text])]
        )
        end = tape.at
        if listed or found.end != "closed":
            break
        yield from tape.run(_SEPARATORS)
        if not (yield from _opens_object(tape)):
            break
    tape.rewind(end)
    return (yield from _closed(scene, dialect, drafts, found, fenced))


def headed(scene: Scene, dialect: Dialect, family: Headed) -> Reading[Drafts | None]:
    tape, name = scene.tape, ""
    for part in family.head:
        yield from tape.space()
        if part == NAME:
            name = _CALL_INDEX.sub("", (yield from tape.run(NAME_RUN)))
        elif part == ID:
            yield from tape.run(NAME_RUN)
        elif not (yield from tape.take(markers(part))):
            return None
    if not name and family.fenced and (yield from tape.peek()) == "{":
        return None  # the fixed word was itself the name, in a twin dialect
    if family.quote and not scene.opened and not (yield from _is_signed(tape, family.quote, dialect.call.closer)):
        return None
    return (yield from arguments(scene, dialect, name, family.quote))


def arguments(scene: Scene, dialect: Dialect, name: str, quote: str = "") -> Reading[Drafts | None]:
    """The object that follows a head."""
    tape = scene.tape
    fenced = yield from open_fence(tape)
    if name and (yield from tape.take(markers(dialect.call.closer))):
        return [Draft(name, None)]
    if not (yield from _opens_object(tape)) and (yield from tape.peek(2)) not in ('"{', '"'):
        if dialect.call.closer or tape.ran_out or not scene.toolbox.names.spelt(name):
            return None
        yield from extent(tape) if (yield from tape.peek()) in "[\"'" else tape.run(NAME_RUN)
        return [malformed("Its arguments are not an object.")]
    found = yield from extent(tape, quote)
    if found.end == "reply":
        return [TRUNCATED]
    try:
        draft: Draft | Fault = Draft(name, literal(found.text, quote=quote))
    except Malformed as error:
        draft = malformed(error)
    return (yield from _closed(scene, dialect, [draft], found, fenced))


def pythonic(scene: Scene, dialect: Dialect, family: Pythonic) -> Reading[Drafts | None]:
    tape = scene.tape
    yield from tape.space()
    start = tape.at
    listed = bool((yield from tape.take(markers("["))))
    if (family.listed and not listed) or not (name := (yield from _callee(tape))):
        return None
    drafts: Drafts = []
    if listed:
        tape.rewind(start)
    while name:
        found = yield from extent(tape)
        if found.end == "reply":
            return [*drafts, TRUNCATED]
        drafts += _judged(found, [_python_call(text) for text in (found.items() if listed else [name + found.text])])
        end = tape.at
        name = "" if listed else (yield from _callee(tape))
    tape.rewind(end)
    return (yield from _closed(scene, dialect, drafts, found, fenced=False))


def open_fence(tape: Tape) -> Reading[bool]:
    """Takes white space, and the start of a Markdown fence if there is one."""
    yield from tape.space()
    if not (yield from tape.take(markers("```"))):
        return False
    yield from tape.run(_TICKS)
    yield from tape.run(_LANGUAGE)
    yield from tape.space()
    return True


def close_fence(tape: Tape) -> Reading[bool]:
    if not (yield from tape.sees(markers("`"))):
        return False
    yield from tape.space()
    yield from tape.run(_TICKS)
    return True


def _closed(scene: Scene, dialect: Dialect, drafts: Drafts, last: Extent, fenced: bool) -> Reading[Drafts]:
    """Reads on to the closer. The values are complete without it, but not with something else in its place."""
    tape, closer = scene.tape, dialect.call.closer
    if fenced:
        yield from close_fence(tape)
    if not closer:
        return drafts
    closers, end = markers(closer, dialect.wrapper.closer), tape.at
    if last.end != "closed" or isinstance(drafts[-1], Fault):
        yield from tape.seek(closers)  # a marker before it may be in what was meant as a string
        return drafts
    gap = yield from tape.run(_STRAY_CLOSERS)
    if (yield from tape.take(closers)):
        return drafts
    if not tape.ran_out and not (yield from tape.sees(ANY_MARKER)):
        _, marker = yield from tape.until(markers(closer, *CALL_OPENERS), bounds.LOOKAHEAD)
        if marker == closer or "\n" not in gap:
            drafts = [*drafts[:-1], malformed("There is more text after its arguments.")]
        end = tape.at if marker == closer else end
    tape.rewind(end)
    return drafts


def _opens_object(tape: Tape, listed: bool = False) -> Reading[bool]:
    """Whether an object is next, and not a placeholder such as `{...}`. Takes nothing."""
    start, opened = tape.at, True
    for bracket in "[{" if listed else "{":
        if opened := opened and bool((yield from tape.take(markers(bracket)))):
            yield from tape.space()
    opened = opened and bool(_KEY_START.fullmatch((yield from tape.peek())))
    tape.rewind(start)
    return opened


def _callee(tape: Tape) -> Reading[str]:
    yield from tape.run(_SEPARATORS)
    name = yield from tape.run(NAME_RUN)
    return name if (yield from tape.peek()) == "(" else ""


def _is_signed(tape: Tape, *tokens: str) -> Reading[bool]:
    """Whether an object follows that shows one of a dialect's own tokens."""
    start = tape.at
    signed = (yield from _opens_object(tape)) and (yield from tape.until(markers(*tokens), bounds.LOOKAHEAD))[1]
    tape.rewind(start)
    return bool(signed)


def _has_twin(dialect: Dialect) -> bool:
    """Whether one opener serves for both an object and a list, as different dialects."""
    return sum(isinstance(other.family, Envelope) and other.call == dialect.call for other in DIALECTS) > 1


def _judged(found: Extent, drafts: Drafts) -> Drafts:
    if found.end == "closed" or (drafts and isinstance(drafts[-1], Fault)):
        return drafts or [UNREADABLE]
    return [*drafts[:-1], malformed("A bracket is not closed.")]


def _python_call(text: str) -> Draft | Fault:
    try:
        return Draft(call[1], keyword_arguments(call[2])) if (call := _PYTHON_CALL.match(text)) else UNREADABLE
    except Malformed as error:
        return malformed(error)


def _enveloped(text: str, family: Envelope, scene: Scene) -> Draft | Fault:
    try:
        call = literal(text)
    except Malformed as error:
        return malformed(error)
    if not isinstance(call, dict):
        return UNREADABLE
    if isinstance(call.get("function"), dict) and call.keys() <= {"function", *OTHER_KEYS}:
        call = call["function"]
    if family.name_key is None and len(call) == 1 and not isinstance(call.get("name"), str):
        return Draft(*call.popitem())
    return _opened(call, scene)


def _opened(call: dict[str, Any], scene: Scene) -> Draft | Fault:
    names, given = ([call[key] for key in keys if key in call] for keys in (NAME_KEYS, ARGUMENT_KEYS))
    if len(names) != 1 or not isinstance(names[0], str) or len(given) > 1:
        return UNREADABLE
    if strays := call.keys() - {*NAME_KEYS, *ARGUMENT_KEYS, *OTHER_KEYS}:
        schema = scene.toolbox.schemas.get(scene.toolbox.names.corrected(names[0]) or "")
        if not given or not scene.opened or strays & {*Schema(schema).properties}:
            return UNREADABLE  # they may be arguments, astray
    return Draft(names[0], given[0] if given else None)
