"""Tells a marker that is being used from one that is being talked about, by what stands on either side of it."""

import re

from pcmcp.lenient import bounds
from pcmcp.lenient.dialects import CALL_CLOSERS, FRAMES, REASONING, SEQUENCE_END, TURN_ENDS
from pcmcp.lenient.markers import markers
from pcmcp.lenient.tape import Reading, Tape

_PUNCTUATION = frozenset(".,;:!?)'\"*`/…”\u2019")
_NO_RESULT = markers(*TURN_ENDS)
_JOINING_WORDS = re.compile(r"\s*(?:and|or|to|until|\.\.\.|…)\s*|.*\b(?:and|with|by|the)\s+")


def is_in_prose(tape: Tape, marker: str, in_sentence: bool) -> Reading[bool]:
    """For a marker that needs no body: one of reasoning, a closer, or the end of a turn."""
    if not in_sentence and (marker in REASONING or marker in REASONING.values() or marker in FRAMES):
        return False
    following = yield from tape.peek()
    if marker == SEQUENCE_END:
        return bool(following)
    if following == " ":
        word_start = (yield from tape.peek(2))[1:]
        return word_start.islower() or (in_sentence and word_start in ("(", "-", "—", "<", "|"))
    return in_sentence and (following in _PUNCTUATION or (marker in CALL_CLOSERS and following in "\r\n"))


def opens_result(tape: Tape, closer: str, in_sentence: bool, after_call: bool) -> Reading[bool]:
    """From just after a result's opener. Takes nothing."""
    start = tape.at
    gap = yield from tape.space()
    first = yield from tape.peek()
    if not first or (yield from tape.sees(_NO_RESULT)):
        opens = False
    elif after_call or first in "{[":
        opens = True
    elif first == "<":
        opens = not in_sentence or not (yield from tape.sees(markers(closer)))
    elif "\n" in gap:
        is_wrapped_prose = in_sentence and (first.islower() or gap.count("\n") > 1)
        opens = not is_wrapped_prose or (yield from tape.until(markers(closer), bounds.LOOKAHEAD))[1] == closer
    elif not gap:
        opens = first not in _PUNCTUATION or (first == '"' and not in_sentence)
    elif in_sentence and (first.islower() or first == "|"):
        opens = False
    else:
        body, stop = yield from tape.until(markers(closer, "\n"), bounds.NAME_CHARACTERS)
        opens = not _JOINING_WORDS.fullmatch(body) if stop == closer else not (in_sentence or first.islower())
    tape.rewind(start)
    return opens
