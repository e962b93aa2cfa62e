"""Which neighbours a search needs to look at, given what the last one found."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from pcmcp_automcp.inference.calls import Call

Leads = dict[str, set[str]]
"""For a tool, those whose coming after it may be part of a routine."""

STRAY_READS = 2
"""How many may fall between two steps."""

_LOOK_BACK = 16  # a routine that a new call completes began among the calls before it


def leads_from(threads: Iterable[Sequence[Call]], new: Container[Call], known: Iterable[Sequence[str]]) -> Leads:
    """A routine is known already, and is judged again, or else has just recurred. Nothing else can have changed."""
    leads: Leads = defaultdict(set)
    for tools in (*known, *(_latest(thread, new) for thread in threads)):
        for at, tool in enumerate(tools):
            leads[tool].update(tools[at + 1 : at + 2 + STRAY_READS])
    return dict(leads)


def _latest(thread: Sequence[Call], new: Container[Call]) -> list[str]:
    first = next((at for at, call in enumerate(thread) if call in new), None)
    return [] if first is None else [call.tool for call in thread[max(first - _LOOK_BACK, 0) :]]
