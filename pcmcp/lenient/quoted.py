"""Finds a complete call in text that stayed visible, which is to say one that was quoted."""

from pcmcp.lenient import calls, harmony
from pcmcp.lenient.bounds import excerpt
from pcmcp.lenient.bracketed import Scene
from pcmcp.lenient.drafts import Draft
from pcmcp.lenient.events import UnparsedSyntax
from pcmcp.lenient.markers import Markers
from pcmcp.lenient.tape import Reading, Tape
from pcmcp.lenient.toolbox import Toolbox

# One that is an ordinary word would slow the search, and its calls have a shape that is found anyway.
_OPENERS = Markers([*(opener for opener in calls.OPENERS.all if not opener.isalpha()), *harmony.OPENERS])


def quoted_call(text: str, toolbox: Toolbox) -> UnparsedSyntax | None:
    if "<" not in text and "[T" not in text:
        return None
    tape = Tape()
    tape.append(text)
    tape.ended = True
    try:
        next(_first(Scene(tape, toolbox)))
    except StopIteration as finished:  # at once, since it has all the text
        return UnparsedSyntax("quoted_call", excerpt(finished.value)) if finished.value else None
    return None


def _first(scene: Scene) -> Reading[str]:
    tape = scene.tape
    while opener := (yield from tape.seek(_OPENERS)):
        start, found = tape.at - len(opener), None
        if opener in harmony.OPENERS:
            tape.rewind(start)
            if (header := (yield from harmony.header(tape))) and header.recipient:
                found = yield from calls.addressed(scene, header)
            else:
                tape.rewind(start + len(opener))
        else:
            found = yield from calls.marked(scene, opener, in_sentence=True)
        if found and any(isinstance(draft, Draft) for draft in found.drafts):
            return tape.since(start)
    return ""
