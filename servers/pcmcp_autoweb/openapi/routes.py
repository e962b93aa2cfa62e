"""Keeps a path value from taking a request to any route but its own."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from pcmcp_net.messages import WebError

PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")

_ENDS_A_SEGMENT = re.compile(r"[/\\?#\x00-\x1f\x7f]")
_DOTS_OR_NOTHING = re.compile(r"[\s.]*+(?:;.*)?", re.DOTALL)  # Java's servers drop all that follows a semicolon
_ENDS_IN_FILE_PATH = re.compile(r"/(\{(?:[^{}/]*(?:path|[+*])|[+*][^{}/]*)\})$", re.IGNORECASE)
_FORMAT_SUFFIX = re.compile(r"\.(?:json|xml)$")  # which Rails and Spring take off before they route
_MAX_DECODINGS = 4


def route_of(path: str) -> str:
    """Some documents tell operations apart by a query or a fragment in the path."""
    return re.split("[?#]", path)[0]


def file_path_in(route: str) -> str | None:
    """The name of a last placeholder such as `{filepath}` or `{proxy+}`, the only kind that may hold slashes."""
    match = _ENDS_IN_FILE_PATH.search(route)
    return match[1][1:-1] if match else None


def check_value(argument: str, encoded: str, *, takes_slashes: bool) -> None:
    """Encoding is not enough, as many servers and proxies decode a path before they route it, some more than once."""
    value = _as_routed(encoded)
    for segment in value.split("/") if takes_slashes else [value]:
        if _ENDS_A_SEGMENT.search(segment) or _DOTS_OR_NOTHING.fullmatch(segment) or unquote(segment) != segment:
            raise WebError(
                f"{argument} is part of the URL's path, so it cannot be empty or only dots, or hold / \\ ? # or a"
                " control character, encoded or not."
            )


def check_route(path: str, rivals: Iterable[str]) -> None:
    segments = [segment.partition(";")[0].strip() for segment in _segments(_as_routed(path))]
    readings = (segments, [*segments[:-1], _FORMAT_SUFFIX.sub("", segments[-1])])
    for rival in rivals:
        patterns = _segments(rival)
        fits = len(patterns) <= len(segments) if file_path_in(rival) else len(patterns) == len(segments)
        if fits and any(all(map(_matches, patterns, reading)) for reading in readings):
            raise WebError(f"These path values would reach {rival}, which is another operation. Use its own tool.")


def climbs(route: str) -> bool:
    return any(segment in (".", "..") for segment in _segments(_as_routed(route).replace("\\", "/")))


@dataclass
class RouteTree:
    """The routes of one method, by segment, so that finding rivals does not compare every pair."""

    literals: dict[str, "RouteTree"] = field(default_factory=dict)
    patterns: dict[str, "RouteTree"] = field(default_factory=dict)
    routes: list[str] = field(default_factory=list)

    def add(self, route: str) -> None:
        tree = self
        for segment in _segments(route):
            tree = (tree.patterns if "{}" in segment else tree.literals).setdefault(segment, RouteTree())
        tree.routes.append(route)

    def rivals(self, route: str) -> tuple[str, ...]:
        """Those that could match the same URL, and that spell out something which `route` leaves to a value."""
        reached = [(self, False)]
        shorter: list[str] = []
        for segment in _segments(route):
            shorter += filter(file_path_in, _narrower_routes(reached))
            reached = [
                (branch, narrower or ("{}" in segment and _literal_length(other) > _literal_length(segment)))
                for tree, narrower in reached
                for other, branch in tree._overlapping(segment)
            ]
        if file_path_in(route):
            for tree, _ in reached:
                reached += [(branch, True) for branch in (*tree.literals.values(), *tree.patterns.values())]
        return tuple(sorted({*shorter, *_narrower_routes(reached)}))

    def _overlapping(self, segment: str) -> list[tuple[str, "RouteTree"]]:
        if "{}" in segment:
            return [*self.patterns.items(), *(item for item in self.literals.items() if _matches(segment, item[0]))]
        same = [(segment, self.literals[segment])] if segment in self.literals else []
        return same + [item for item in self.patterns.items() if _matches(item[0], segment)]


def _narrower_routes(reached: list[tuple[RouteTree, bool]]) -> list[str]:
    return [route for tree, narrower in reached if narrower for route in tree.routes]


def _segments(route: str) -> list[str]:
    """As the most lenient router sees them: in any case, with or without a last slash."""
    return PLACEHOLDER.sub("{}", route).casefold().strip("/").split("/")


def _literal_length(segment: str) -> int:
    return len(segment.replace("{}", ""))


def _matches(pattern: str, segment: str) -> bool:
    """Searches from the left, since a regular expression with many placeholders could backtrack for ever."""
    if "{}" not in pattern:
        return pattern == segment
    first, *middle, last = pattern.split("{}")
    position = len(first)
    for literal in middle:
        if (found := segment.find(literal, position + 1)) < 0:
            return False
        position = found + len(literal)
    return segment.startswith(first) and segment.endswith(last) and position < len(segment) - len(last)


def _as_routed(encoded: str) -> str:
    for _ in range(_MAX_DECODINGS):
        encoded = unicodedata.normalize("NFKC", unquote(encoded))
    return encoded
