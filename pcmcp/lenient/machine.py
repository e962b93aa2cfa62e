"""The state machine. Each state is a method that reads from the tape, waits where it must, and returns the next.

State    Is                                       Goes to
BETWEEN  at the start, or just after a call       TEXT, once something visible comes
TEXT     in prose, visible or reasoning           SPAN, FENCE, RESULT; BETWEEN after a call or reasoning
SPAN     in `backticks`, where no call runs       TEXT
FENCE    in a Markdown fence, where none does     TEXT
RESULT   in an invented result, which is hidden   BETWEEN

A call itself is read in one step, by calls.py or unmarked.py, and leaves only when it is whole.
"""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache

from pcmcp.lenient import bounds, calls, harmony, mentions, unmarked
from pcmcp.lenient.bracketed import Scene
from pcmcp.lenient.calls import Found
from pcmcp.lenient.dialects import CALL_CLOSERS, FRAMES, GEMMA_RESULTS, REASONING, RESULTS, TURN_ENDS, Dialect
from pcmcp.lenient.drafts import TRUNCATED
from pcmcp.lenient.events import Content, Event, InventedResult, Reasoning
from pcmcp.lenient.extents import extent
from pcmcp.lenient.markers import ALL_MARKERS, ANY_MARKER, Markers, any_of, markers
from pcmcp.lenient.outbox import Outbox
from pcmcp.lenient.tape import Reading, Tape
from pcmcp.lenient.toolbox import Toolbox


class State(Enum):
    BETWEEN = auto()
    TEXT = auto()
    SPAN = auto()
    FENCE = auto()
    RESULT = auto()
    END = auto()


_TAGS = ANY_MARKER.all
_WORD_OPENERS = {f"{marker}[": marker for marker in ALL_MARKERS - _TAGS}
_UNMARKED_STARTS = ("\n{", "\n[", '{"name"', '[{"name"')
_IN_SPAN = Markers([*_TAGS, "`", "\n"])
_ANY_REASONING_CLOSER = frozenset(REASONING.values())
# A span or a fence with nothing in it that matters. Passing over these at once is only for speed.
_PLAIN_CODE = rf"(?>[^`<\[]++|(?!{any_of({*_ANY_REASONING_CLOSER, harmony.MESSAGE_END})})[<\[])*+"
_PLAIN_QUOTE = rf"`(?:[^`<\[\]\n]++`(?=[^`])|(?<=\n`)``[a-z]*+\n{_PLAIN_CODE}(?<=\n)```(?=\n))"
_RUNS = {character: re.compile(f"{character}*") for character in "`~"}
_FENCE_INFO = re.compile(r"[^`<\n]*")
_LANGUAGE = re.compile(r"[a-z][\w+#-]*|[A-Z]{2,}")


@lru_cache(maxsize=16)
def _triggers(tool_names: tuple[str, ...]) -> tuple[Markers, Markers]:
    """Whatever can end plain text, and the words that start a call which has lost its opener."""
    heads = [word[:32] for word in (*tool_names, *unmarked.HEAD_WORDS)]
    starts = [*_UNMARKED_STARTS, *(f"\n{head}" for head in heads)]
    return Markers([*_TAGS, *_WORD_OPENERS, *starts, "`", "~~~"], _PLAIN_QUOTE), Markers(heads)


class Machine:
    def __init__(self, toolbox: Toolbox, *, in_reasoning: bool) -> None:
        self._tape = Tape()
        self._scene = Scene(self._tape, toolbox)
        self._out = Outbox(toolbox)
        self._triggers, self._heads = _triggers(tuple(toolbox.schemas))
        self._reasoning_closers: frozenset[str] = frozenset()
        self._draft_start: int | None = None  # of a call that began in reasoning
        self._sure = 0  # how many of the events came before that call
        self._mentioned: set[str] = set()  # closers whose openers were only text
        self._quote = ""  # what opened the span or fence
        self._result_closers = markers()
        self._just_read: Dialect | None = None  # the last call's, until text follows it
        self._gap = ""  # white space between calls, which is shown only if text follows
        if in_reasoning:
            self._reason(_ANY_REASONING_CLOSER)
        self._steps = self._run()

    @property
    def held(self) -> int:
        return self._tape.length - self._tape.kept

    def feed(self, chunk: str) -> list[Event]:
        self._tape.append(chunk)
        next(self._steps)
        events = self._out.events
        if self._draft_start is None:
            self._out.events = []
            return events
        sure = events[: self._sure]
        del events[: self._sure]
        self._sure = 0
        return sure

    def close(self) -> list[Event]:
        self._tape.ended = True
        next(self._steps, None)
        self._out.end_text()
        return self._out.events

    def _run(self) -> Reading[None]:
        states: dict[State, Callable[[], Reading[State]]] = {
            State.BETWEEN: self._between,
            State.TEXT: self._text,
            State.SPAN: self._span,
            State.FENCE: self._fence,
            State.RESULT: self._result,
        }
        state = State.BETWEEN
        while state is not State.END:
            state = yield from states[state]()

    def _between(self) -> Reading[State]:
        tape = self._tape
        self._forget()
        space = yield from tape.space()
        self._gap = (self._gap + space)[: bounds.LOOKAHEAD]
        start, tape.ran_out = tape.at, False
        if marker := (yield from tape.take(ANY_MARKER)):
            if marker in CALL_CLOSERS:
                self._gap = self._gap.removesuffix(space)
            return (yield from self._on_marker(marker))
        if tape.ran_out and not (rest := (yield from tape.peek(ANY_MARKER.longest))):
            return State.END
        if tape.ran_out and self._just_read:  # cut inside a marker
            expected = (self._just_read.call.closer, self._just_read.wrapper.closer, *TURN_ENDS)
            if rest in calls.OPENERS.prefixes and not any(marker.startswith(rest) for marker in expected):
                self._out.events.append(self._scene.toolbox.admit(TRUNCATED, "", rest))
            return State.END
        if (yield from tape.take(markers("to=functions."))):
            tape.rewind(start)
            return (yield from self._on_header("to="))
        return (yield from self._on_unmarked(whole=not (self._out.spoke or self._out.reasoning)))

    def _text(self) -> Reading[State]:
        marker = yield from self._copy_until(self._triggers)
        if not marker:
            return State.END
        if marker[0] in "`~":
            return (yield from self._on_quote(marker))
        if marker in _TAGS:
            return (yield from self._on_marker(marker))
        if marker in _WORD_OPENERS:
            self._tape.rewind(self._tape.at - 1)
            return (yield from self._on_opener(_WORD_OPENERS[marker]))
        self._tape.rewind(self._tape.at - len(marker.removeprefix("\n")))
        self._say("\n" * marker.startswith("\n"))
        return (yield from self._on_unmarked(whole=False, at_least=not marker.startswith("\n")))

    def _span(self) -> Reading[State]:
        """A backtick that is not matched on its line opens nothing, unless a call starts right after it."""
        tape, start, quoted = self._tape, self._tape.at, False
        while marker := (yield from self._copy_until(_IN_SPAN)):
            if marker == "`":
                self._say(ticks := marker + (yield from tape.run(_RUNS["`"])))
                if ticks == self._quote:
                    return State.TEXT
                continue
            at, is_call = tape.at - len(marker), marker in calls.OPENERS.all or marker in harmony.OPENERS
            if not quoted and marker != "\n":
                stops = markers(self._quote, "\n\n" if is_call else "\n")
                quoted = (is_call and at == start) or (yield from tape.until(stops, bounds.LOOKAHEAD))[1] == self._quote
            tape.rewind(at + len(marker) * quoted)
            if not quoted:
                return State.TEXT
            self._say(marker)
        return State.END

    def _fence(self) -> Reading[State]:
        """Models nest fences of one length, so one that names a language opens another."""
        tape, depth = self._tape, 1
        while marker := (yield from self._copy_until(markers(self._quote, *self._reasoning_closers))):
            if marker != self._quote:
                return (yield from self._on_marker(marker))
            at_line_start = self._out.at_line_start
            self._say(marker + (yield from tape.run(_RUNS[marker[0]])))
            info = yield from self._fence_info()
            if at_line_start and info and _LANGUAGE.fullmatch(info):
                depth += 1
            elif at_line_start or info == "":
                depth -= 1
            if not depth:
                return State.TEXT
        return State.END

    def _result(self) -> Reading[State]:
        tape = self._tape
        yield from tape.space()
        start = tape.at
        text, closer = yield from tape.until(self._result_closers, bounds.EXCERPT_CHARACTERS)
        text = text if closer else (yield from tape.peek(bounds.EXCERPT_CHARACTERS + 1))
        self._out.end_text()
        self._out.events.append(InventedResult(bounds.excerpt(text)))
        tape.rewind(start)
        if text.startswith(("{", "[")):
            yield from extent(tape)  # a closer in one of its strings is data
        while not tape.advance(self._result_closers)[1] and not tape.ended:
            self._forget()
            yield
        return State.BETWEEN

    def _on_marker(self, marker: str) -> Reading[State]:
        if marker in self._reasoning_closers:
            self._reason(frozenset())
            return State.BETWEEN
        if marker in harmony.OPENERS:
            self._tape.rewind(self._tape.at - len(marker))
            return (yield from self._on_header(marker))
        if marker in calls.OPENERS.all:
            return (yield from self._on_opener(marker))
        if marker in RESULTS:
            return (yield from self._on_result(marker))
        if not self._just_read and (yield from self._is_mentioned(marker)):
            self._mentioned.update([REASONING[marker]] if marker in REASONING else [])
            return self._say(marker)
        if marker in REASONING:
            self._reason(frozenset({REASONING[marker]}))
        elif marker in _ANY_REASONING_CLOSER and self._out.reasoning:
            return self._say(marker)
        elif marker in _ANY_REASONING_CLOSER:
            self._end_unopened_reasoning(marker)
        elif marker in FRAMES:
            self._reason(frozenset())
        if marker in CALL_CLOSERS:  # a stray one may be in the middle of a call in some unknown dialect
            self._out.end_line()
        else:
            self._out.end_text()
        return State.BETWEEN

    def _on_opener(self, opener: str) -> Reading[State]:
        start, in_sentence = self._tape.at - len(opener), self._out.in_sentence
        wrapper = self._just_read.wrapper.opener if self._just_read else ""
        found = yield from calls.marked(self._scene, opener, in_sentence=in_sentence, wrapper=wrapper)
        if found:
            return self._emit(found, start)
        self._mentioned.update(calls.closers(opener))
        return self._say(opener)

    def _on_header(self, marker: str) -> Reading[State]:
        tape, start = self._tape, self._tape.at
        header = yield from harmony.header(tape)
        if header is None or (self._out.in_sentence and not (header.whole and header.recipient)):
            tape.rewind(start + len(marker))
            return self._say(marker)
        if header.is_result:
            self._result_closers = markers(harmony.MESSAGE_END)
            return State.RESULT
        self._reason(frozenset())
        if header.recipient is not None:
            return self._emit((yield from calls.addressed(self._scene, header)), start)
        if header.is_reasoning:
            self._reason(frozenset({harmony.MESSAGE_END}))
        return State.BETWEEN

    def _on_result(self, opener: str) -> Reading[State]:
        closer, in_sentence = RESULTS[opener], self._out.in_sentence and not self._out.after_colon
        if (yield from mentions.opens_result(self._tape, closer, in_sentence, bool(self._just_read))):
            self._result_closers = markers(closer)
            return State.RESULT
        if opener == GEMMA_RESULTS.opener and self._just_read:
            return State.BETWEEN  # it only ends the turn
        self._mentioned.add(closer)
        return self._say(opener)

    def _on_quote(self, marker: str) -> Reading[State]:
        tape, at_line_start = self._tape, self._out.at_line_start
        self._quote = marker + (yield from tape.run(_RUNS[marker[0]]))
        self._say(self._quote)
        info = (yield from self._fence_info()) if len(self._quote) >= 3 else None
        if info is not None and (at_line_start or _LANGUAGE.fullmatch(info)):
            return State.FENCE
        return State.SPAN if marker == "`" else State.TEXT

    def _fence_info(self) -> Reading[str | None]:
        """The rest of the line, if a fence's first line could end so. Takes nothing."""
        start = self._tape.at
        info = yield from self._tape.run(_FENCE_INFO)
        ends_line = (yield from self._tape.peek()) == "\n"
        self._tape.rewind(start)
        return info.strip() if ends_line else None

    def _on_unmarked(self, *, whole: bool, at_least: int = 0) -> Reading[State]:
        """`at_least` is how much to pass over if there is no call, so as not to stop at the same place again."""
        tape, start = self._tape, self._tape.at
        found: Found | unmarked.Text | None = None
        if (yield from tape.sees(self._heads)):
            found = yield from unmarked.headless(self._scene)
        elif (yield from tape.peek()) in ("{", "[", "`"):
            found = yield from unmarked.literal_calls(self._scene, whole=whole)
        if isinstance(found, Found):
            return self._emit(found, start)
        if found is None:
            tape.rewind(start + at_least)
        self._say(tape.since(start))
        self._quote = "```"
        return State.FENCE if found and found.fenced else State.TEXT

    def _is_mentioned(self, marker: str) -> Reading[bool]:
        if marker in self._mentioned:
            self._mentioned.remove(marker)
            return True
        return (yield from mentions.is_in_prose(self._tape, marker, self._out.in_sentence))

    def _copy_until(self, stops: Markers) -> Reading[str]:
        """Releases text as it comes, up to one of the markers. At the end of the reply, returns ''."""
        while True:
            self._forget()
            text, marker = self._tape.advance(stops)
            if text:
                self._say(text)
            if marker or self._tape.ended:
                return marker
            yield

    def _say(self, text: str) -> State:
        if text:
            self._out.text(self._gap + text)
            self._gap, self._just_read = "", None
        return State.TEXT

    def _emit(self, found: Found, start: int) -> State:
        self._out.end_text()
        if self._out.reasoning and self._draft_start is None:
            self._draft_start, self._sure = start, len(self._out.events)
        self._reason(frozenset())
        self._out.calls(found, self._tape.since(start))
        self._just_read = found.dialect
        self._mentioned.clear()
        return State.BETWEEN

    def _reason(self, closers: frozenset[str]) -> None:
        """Enters reasoning that one of these will close, or with none, leaves it."""
        if closers or self._out.reasoning:
            self._out.end_text()
            self._gap = self._gap if self._out.spoke and closers else ""
        self._reasoning_closers, self._out.reasoning = closers, bool(closers)

    def _end_unopened_reasoning(self, closer: str) -> None:
        """Either the prompt opened it, or a call seemed to end it. If the model wrote on after that call, it was
        still thinking, and the call was only a draft."""
        out = self._out
        out.end_text()
        if self._draft_start is not None and any(isinstance(event, Content) for event in out.events[self._sure :]):
            out.events[self._sure :] = [Reasoning(self._tape.since(self._draft_start).removesuffix(closer))]
        self._draft_start, out.spoke = None, False

    def _forget(self) -> None:
        if self._draft_start is None:
            self._tape.forget()
