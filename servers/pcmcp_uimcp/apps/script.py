"""The script language's grammar: one step to a line. No I/O."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pcmcp.errors import Refusal
from pcmcp.wire.jsonrpc import Json
from pcmcp_uimcp.apps.literals import Arguments, parse_arguments, without_comment
from pcmcp_uimcp.apps.opcodes import Opcode

MAX_LENGTH = 200_000
MAX_STEPS = 200
POLICIES = ("stop", "continue")


class Verb(NamedTuple):
    usage: str
    least: int
    most: int
    """Of its values that have no name."""
    takes_options: bool = True


VERBS = {
    "app": Verb('app "NAME"', 1, 1, takes_options=False),
    "window": Verb('window "TITLE"', 0, 1, takes_options=False),
    "on_error": Verb("on_error stop|continue", 1, 1, takes_options=False),
    "nav": Verb('nav "/route"', 1, 1),
    "click": Verb('click "LABEL"', 1, 1),
    "fill": Verb('fill "FIELD" "VALUE"', 2, 2),
    "check": Verb('check "LABEL"', 1, 1),
    "uncheck": Verb('uncheck "LABEL"', 1, 1),
    "select": Verb('select "LIST" "OPTION"', 2, 2),
    "menu": Verb('menu "File" "Save"', 1, 10),
    "key": Verb('key "Enter"', 1, 1),
    "run": Verb('run "COMMAND" "VALUE" option=VALUE', 1, 1000),
    "wait": Verb('wait SECONDS, or wait "TEXT" timeout=10', 1, 1),
    "wait_gone": Verb('wait_gone "TEXT" timeout=10', 1, 1),
    "assert": Verb('assert "TEXT"', 1, 1),
    "assert_not": Verb('assert_not "TEXT"', 1, 1),
    "assert_value": Verb('assert_value "FIELD" "VALUE"', 2, 2),
    "assert_route": Verb('assert_route "/route"', 1, 1),
}
_SEEK_TEXT = ("wait", "wait_gone", "assert", "assert_not")
_SYNONYMS = {"press": "key", "tap": "click", "type": "fill", "goto": "nav", "sleep": "wait", "wait_for": "wait"}
_FIRST_WORD = re.compile(r"([A-Za-z_]*+)\s*+(.*+)", re.DOTALL)
_AFTER_OPCODE = re.compile(r"\s+on_error=(\w+)$")


class Line(NamedTuple):
    number: int
    text: str
    verb: str
    """Empty for an opcode."""
    arguments: Arguments
    on_error: str | None = None
    opcode: Opcode | None = None


class Fault(NamedTuple):
    line: int
    message: str
    candidates: tuple[str, ...] = ()

    @classmethod
    def of(cls, line: int, error: Exception) -> "Fault":
        candidates = error.details.get("candidates", ()) if isinstance(error, Refusal) else ()
        return cls(line, f"{str(error).rstrip('.')}.", tuple(candidates))

    def as_json(self) -> Json:
        return {key: value for key, value in self._asdict().items() if value}


def parse(script: str) -> Iterator[Line | Fault]:
    if len(script) > MAX_LENGTH:
        yield Fault(1, f"A script may have {MAX_LENGTH:,} characters. Split it.")
        return
    for number, text in enumerate(re.split(r"\r\n|\r|\n", script.removeprefix("\ufeff")), 1):
        if (text := text.strip()) and not text.startswith(("#", "//")):
            try:
                yield _line(number, without_comment(text))
            except (ValueError, Refusal) as error:
                yield Fault.of(number, error)


def _line(number: int, text: str) -> Line:
    policy = _AFTER_OPCODE.search(text[-100:])
    if opcode := Opcode.of(text.removesuffix(policy[0]) if policy else text):
        return Line(number, text, "", opcode.arguments(), policy and checked_policy(policy[1]), opcode)
    word, rest = next(_FIRST_WORD.finditer(text)).groups()
    verb = _SYNONYMS.get(word.lower(), word.lower())
    if verb not in VERBS:
        raise ValueError(f"there is no verb {text.split()[0][:50]!r}. The verbs are: {', '.join(VERBS)}")
    arguments = parse_arguments(_unbracketed(rest))
    has_lists = any(isinstance(value, list) for value in arguments.by_place[: 1 if verb == "run" else None])
    if has_lists or not VERBS[verb].least <= len(arguments.by_place) <= VERBS[verb].most:
        raise ValueError(f"write it as {VERBS[verb].usage}, with quotes around whatever has spaces")
    if arguments.by_name and not VERBS[verb].takes_options:
        raise ValueError(f"write it as {VERBS[verb].usage}, with nothing after it")
    if verb in _SEEK_TEXT and not arguments.by_place[0].strip():
        raise ValueError("give the text to look for")
    on_error = arguments.by_name.pop("on_error", None)
    return Line(number, text, verb, arguments, None if on_error is None else checked_policy(on_error))


def _unbracketed(rest: str) -> str:
    """Models also write `fill("Name", "Ada")`."""
    if not rest.startswith("("):
        return rest
    inner, bracket, after = rest[1:].rpartition(")")
    if not bracket:
        raise ValueError("a bracket is not closed")
    return f"{inner} {after}"


def checked_policy(word: object) -> str:
    if word not in POLICIES:
        raise ValueError(f"on_error is {' or '.join(POLICIES)}")
    return str(word)
