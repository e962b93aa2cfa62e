"""Which of an app's tools a name or a label means. No I/O."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pcmcp_apps.model import HOLE, Element, slug, squeezed

from pcmcp.catalog.labels import commitment, destructive_label
from pcmcp.errors import Refusal
from pcmcp.text import clipped
from pcmcp.wire.jsonrpc import Json
from pcmcp_uimcp.apps.offering import Tool

MAX_LABEL = 300
_CANDIDATES = 8
_MAX_HOLES = 3


class Match(NamedTuple):
    tool: Tool
    args: Json
    """What the label gave for its holes."""


def resolve(
    tools: Sequence[Tool], wanted: str, *, what: str = "element", screen: str = "", labels: Sequence[str] = ()
) -> Match:
    """A name, a whole label, or else a part of only one label, if that is harmless. Raises a Refusal with candidates.

    Of several with the same label, the one on `screen` is meant. `labels` are the operator's destructive ones.
    """
    shown = repr(clipped(wanted, 100))
    for found in _exact(tools, wanted) if len(wanted) <= MAX_LABEL else ():
        if len(found := _narrowed(found, screen)) == 1:
            return found[0]
        if found:
            raise _undecided(f"{shown} is the label of more than one {what}.", [match.tool for match in found])
    parts = [Match(tool, {}) for tool in tools if tool.element and _is_part(wanted, tool.element)]
    if len(parts) == 1 and _is_harmless(parts[0].tool, labels):
        return parts[0]
    if parts:
        why = "fits more than one label" if parts[1:] else "is only part of a destructive label"
        raise _undecided(f"{shown} {why}.", [match.tool for match in parts])
    raise _undecided(f"There is no {what} {shown}.", _resembling(tools, wanted))


def is_on(element: Element, screen: str) -> bool:
    """`screen` is a route as the app shows it, or a layout's name."""
    path = screen.partition("?")[0]
    return any(each == screen or route_values(each, path) is not None for each in element.screens)


def route_values(route: str, path: str) -> Json | None:
    ours, theirs = route.strip("/").split("/"), path.strip("/").split("/")
    pairs = list(zip(ours, theirs, strict=False))
    if len(ours) != len(theirs) or any(own != given and not HOLE.fullmatch(own) for own, given in pairs):
        return None
    return {own[1:-1]: given for own, given in pairs if own != given} if all(theirs) or not any(ours) else None


def _exact(tools: Sequence[Tool], wanted: str) -> Iterator[list[Match]]:
    """The matches of each strictness, strictest first."""
    elements = [(tool, tool.element) for tool in tools if tool.element]
    yield [Match(tool, {}) for tool in tools if tool.short_name == wanted or (len(tools), wanted) == (1, "")]
    yield [Match(tool, {}) for tool, element in elements if wanted and element.label == wanted]
    yield [Match(tool, {}) for tool, element in elements if wanted and squeezed(element.label) == squeezed(wanted)]
    yield [Match(tool, {}) for tool in tools if tool.short_name == slug(wanted)]
    yield [Match(tool, {}) for tool, element in elements if wanted and wanted in element.marks.values()]
    filled = [(tool, _filled(element, wanted)) for tool, element in elements if element.holes]
    matches = [Match(tool, values) for tool, values in filled if values]
    fewest = min((len(str(list(match.args.values()))) for match in matches), default=0)
    yield [match for match in matches if len(str(list(match.args.values()))) == fewest]  # the most specific


def _filled(element: Element, wanted: str) -> Json | None:
    """A label that is all hole would match any slip, so it is reached only by its name."""
    if element.kind == "route":
        return route_values(element.label, wanted)
    pieces = HOLE.split(element.label)
    if not slug("".join(pieces[::2])) or len(pieces[1::2]) > _MAX_HOLES:
        return None
    found = re.fullmatch("(.+?)".join(map(re.escape, pieces[::2])), " ".join(wanted.split()), re.IGNORECASE)
    return dict(zip(pieces[1::2], found.groups(), strict=True)) if found else None


def _narrowed(found: list[Match], screen: str) -> list[Match]:
    """Those on the screen, and a button before a link. Namesakes that never meet are one, as the label finds any."""
    pairs = [(match, match.tool.element) for match in found if match.tool.element]
    pairs = [(match, element) for match, element in pairs if is_on(element, screen)] or pairs
    pairs = [(match, element) for match, element in pairs if element.kind != "link"] or pairs
    elements = [element for _, element in pairs]
    are_namesakes = len({(each.kind, squeezed(each.label), each.choices) for each in elements}) == 1
    screens = [screen for each in elements for screen in each.screens]
    never_meet = all(each.label and each.screens for each in elements) and len(screens) == len(set(screens))
    return [match for match, _ in (pairs[:1] if are_namesakes and never_meet else pairs)] or found


def _is_part(wanted: str, element: Element) -> bool:
    part = slug(wanted)
    return bool(part) and any(f"_{part}" in f"_{slug(text)}" for text in (HOLE.sub("", element.label), element.name))


def _is_harmless(tool: Tool, labels: Sequence[str]) -> bool:
    act = tool.rule.own_name or ""
    return tool.rule.effect != "destructive" and not (destructive_label(act, labels) or commitment(act))


def _resembling(tools: Sequence[Tool], wanted: str) -> list[Tool]:
    from rapidfuzz import fuzz, process, utils

    titles = [tool.element.title if tool.element else tool.short_name for tool in tools]
    found = process.extract(
        wanted[:MAX_LABEL], titles, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=55
    )
    return [tools[at] for _, _, at in found]


def _undecided(problem: str, tools: Sequence[Tool]) -> Refusal:
    advice = "Use one of `candidates`." if tools else "ui_apps lists what there is."
    return Refusal("tool_not_found", f"{problem} {advice}", candidates=[tool.opcode for tool in tools[:_CANDIDATES]])
