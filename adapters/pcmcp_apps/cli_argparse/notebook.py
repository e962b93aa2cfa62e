"""What tracing one program has found, and what the libraries' stand-ins share. No I/O."""

import math
import re
from pathlib import Path
from typing import Any, Literal, TypeGuard

from pcmcp_apps.cli_argparse.tracer import Tracer
from pcmcp_apps.cli_argparse.values import GAP, Draft, Outside, is_literal, items_of, unwrapped
from pcmcp_apps.model import ValueType
from pcmcp_apps.sources import Sources

_HELP_LENGTH = 500
_MAX_CHOICES = 200
_AFTER_PARSING_STEPS = 10_000
_TYPES: dict[str, ValueType] = {
    **dict.fromkeys(("builtins.int", "click.INT", "click.IntRange"), "integer"),
    **dict.fromkeys(("builtins.float", "click.FLOAT", "click.FloatRange"), "number"),
    **dict.fromkeys(("builtins.bool", "click.BOOL"), "boolean"),
}


class Notebook:
    def __init__(self, tracer: Tracer, sources: Sources) -> None:
        self.tracer = tracer
        self.drafts: list[Draft] = []
        self.unresolved: list[str] = []
        self.reached: set[tuple[Path, int]] = set()
        """The calls that led to a parser."""
        self._sources = sources

    def draft(self, library: Literal["argparse", "click", "typer"], **known: Any) -> Draft:
        self.touch()
        self.drafts.append(Draft(library, self._place, **known))
        return self.drafts[-1]

    def touch(self) -> None:
        self.reached.update(self.tracer.calls)
        self.tracer.progress()

    def used(self, draft: Draft | None) -> None:
        """What follows is the program's own work, unless it soon turns to a fuller parser."""
        if draft:
            draft.is_used = True
            self.tracer.progress(_AFTER_PARSING_STEPS)

    def cannot_resolve(self, what: str, of: Draft | None = None) -> None:
        self.touch()
        place = of.source if of and not self.tracer.calls else self._place
        self.unresolved.append(f"{place}: {what} is computed when the program runs")

    def choices(self, given: Any, of: str) -> tuple[Any, ...]:
        if given is None:
            return ()
        choices = [unwrapped(item) for item in items_of(given)]
        if not choices or not all(map(is_scalar, choices)):
            self.cannot_resolve(f"the list of choices for {of}")
            return ()
        return tuple(dict.fromkeys(choices)) if len(choices) <= _MAX_CHOICES else ()

    @property
    def _place(self) -> str:
        return self._sources.place(*self.tracer.calls[-1]) if self.tracer.calls else self._sources.path.name


def is_name(value: Any) -> TypeGuard[str]:
    return isinstance(value, str) and bool(value) and GAP not in value and value.isprintable()


def is_scalar(value: Any) -> bool:
    if isinstance(value, str):
        return GAP not in value and value.isprintable()
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def default_of(value: Any) -> Any:
    """As JSON can hold it, or None."""
    if isinstance(value, list | tuple) and is_literal(value):
        return list(value) if value and all(map(is_scalar, value)) else None
    return unwrapped(value) if is_scalar(unwrapped(value)) else None


def help_of(*candidates: Any) -> str:
    """The first paragraph of the first that is text."""
    text = next((each for each in candidates if isinstance(each, str) and each.replace(GAP, "").strip()), "")
    paragraph = re.split(r"\n\s*\n|\f", text.replace("\b", "").strip())[0]
    return " ".join(paragraph.replace(GAP, "…").split()).encode(errors="replace").decode()[:_HELP_LENGTH]


def type_of(converter: Any, choices: tuple[Any, ...] = ()) -> ValueType:
    if choices and all(type(choice) is int for choice in choices):
        return "integer"
    return _TYPES.get(getattr(converter, "dotted", ""), "string")


def is_outside(value: Any, *names: str) -> bool:
    return isinstance(value, Outside) and value.dotted in names


def name_from(flags: list[str]) -> str:
    """After the first long flag, as both argparse and click choose."""
    flag = next((flag for flag in flags if flag.startswith("--")), max(flags, key=len))
    return re.sub(r"\W+", "_", flag).strip("_") or "flag"
