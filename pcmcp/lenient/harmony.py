"""The header of a Harmony message, which says whether the message is a call, reasoning, or text for the user."""

import re
from typing import NamedTuple

from pcmcp.lenient import bounds
from pcmcp.lenient.markers import markers
from pcmcp.lenient.tape import Reading, Tape

OPENERS = ("<|start|>", "<|channel|>")
MESSAGE_END = "<|end|>"

_STARTS = markers(
    *("<|start|>assistant", "<|start|>functions.", "to=functions."),
    *(f"<|channel|>{channel}" for channel in ("analysis", "commentary", "final")),
)
_WORDS = re.compile(r"[\w .=:/-]*")
_JOINTS = markers("<|channel|>", "<|constrain|>", "<|message|>")
_ADDRESS = re.compile(r"(?:^|[\s>])to=([\w.:/-]*)")


class Header(NamedTuple):
    text: str
    whole: bool
    """False if the reply ended inside it."""

    @property
    def recipient(self) -> str | None:
        return found[1] if (found := _ADDRESS.search(self.text)) and found[1] != "assistant" else None

    @property
    def is_reasoning(self) -> bool:
        return "<|channel|>analysis" in self.text

    @property
    def is_result(self) -> bool:
        return self.text.startswith("<|start|>functions.")


def header(tape: Tape) -> Reading[Header | None]:
    """From its first marker."""
    start, tape.ran_out = tape.at, False
    joint = yield from tape.take(_STARTS)
    while joint and joint != "<|message|>" and tape.at - start < 2 * bounds.NAME_CHARACTERS:
        yield from tape.run(_WORDS)
        if not (joint := (yield from tape.take(_JOINTS))) and tape.ran_out:
            yield from tape.seek(markers())
            return Header(tape.since(start), whole=False)
    return Header(tape.since(start), whole=True) if joint == "<|message|>" else None
