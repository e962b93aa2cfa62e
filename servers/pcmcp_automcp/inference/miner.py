"""One caller's traces, taken in batch by batch, and the macros that they suggest."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

import msgspec

from pcmcp.text import clipped
from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.bindings import as_text, bindings_in
from pcmcp_automcp.checking import macro_from
from pcmcp_automcp.inference.calls import Call, threads
from pcmcp_automcp.inference.dataflow import Flow, Slot, identifier
from pcmcp_automcp.inference.leads import leads_from
from pcmcp_automcp.inference.patterns import MAX_LENGTH, Occurrence, Tools
from pcmcp_automcp.inference.routines import find_routines, frequency
from pcmcp_automcp.model import OWN_PREFIX, Macro, MacroError, Step
from pcmcp_automcp.proposals import Evidence, Finding
from pcmcp_automcp.records import Batch, Survey

MIN_SUCCESS = 0.8
MIN_SCORE = 0.7
MAX_PARAMETERS = 5

_SAMPLES = 30
_EXAMPLES = 3
_EXAMPLE_LENGTH = 200


class Miner:
    def __init__(self) -> None:
        self._batches: dict[str, list[Call]] = {}

    def add(self, key: str, batch: Batch) -> None:
        """A call is parsed and indexed once, however often it is searched."""
        self._batches[key] = [Call(trace, batch.session) for trace in batch.traces]

    def keep(self, keys: Collection[str]) -> list[str]:
        """Forgets any other batch, and names those of these that it lacks."""
        self._batches = {key: self._batches[key] for key in keys if key in self._batches}
        return [key for key in keys if key not in self._batches]

    def search(self, schemas: Mapping[str, Any], last: Survey) -> tuple[list[Finding], Survey]:
        """All that the traces suggest. Of the calls in the `last` survey, only its routines are judged again."""
        batches, searched = [calls for _, calls in sorted(self._batches.items()) if calls], dict(last.spans)
        new = {call for calls in batches for call in calls if call.at > searched.get(calls[0].at, -1)}
        work = list(threads(call for calls in batches for call in calls))
        routines = find_routines(work, leads_from(work, new, last.routines))
        found: dict[Tools, Finding] = {}
        for tools, occurrences in routines.items():
            failures = _abandoned(tools, work, occurrences)
            for finding in _findings(sorted(occurrences, key=lambda calls: calls[0].at), failures, schemas):
                found.setdefault(tuple(finding.macro.tools), finding)
        spans = [(calls[0].at, calls[-1].at) for calls in batches]
        return list(found.values()), Survey(spans=spans, routines=list(routines))


def _abandoned(tools: Tools, work: Sequence[Sequence[Call]], occurrences: Sequence[Occurrence]) -> int:
    """How often it was begun and given up at a failure, which counts against it as any failure does."""
    finished = {call for calls in occurrences for call in calls}
    attempts = [
        thread[start : start + len(tools) - 1]
        for thread in work
        for start, call in enumerate(thread)
        if call.tool == tools[0] and call not in finished
    ]
    given_up = sum(
        any(not call.ok for call, _ in takewhile(lambda pair: pair[0].tool == pair[1], zip(calls, tools, strict=False)))
        for calls in attempts
    )
    return given_up if given_up * 2 >= len(attempts) else 0  # a first tool with other uses fails in those too


def _findings(occurrences: Sequence[Occurrence], failures: int, schemas: Mapping[str, Any]) -> Iterator[Finding]:
    good = [calls for calls in occurrences if all(call.ok for call in calls)]
    success, length = len(good) / (len(occurrences) + failures), len(occurrences[0])
    if success < MIN_SUCCESS or len({call.tool for call in good[0]}) < 2:
        return
    flow = Flow(good[-_SAMPLES:], schemas)
    if length > MAX_LENGTH or len(flow.parameters) > MAX_PARAMETERS:
        for part in _smaller(flow.steps()):
            yield from _findings([calls[part] for calls in occurrences], failures, schemas)
    elif (score := frequency(occurrences) * flow.consistency * success) >= MIN_SCORE:
        evidence = Evidence(
            occurrences=len(occurrences),
            sessions=len({calls[0].session for calls in occurrences}),
            success=round(success, 2),
            score=round(score, 2),
            first_seen=occurrences[0][0].at,
            last_seen=occurrences[-1][-1].at,
            examples=[_example(flow.parameters, row) for row in range(-min(len(good), _EXAMPLES), 0)],
        )
        if macro := _macro(flow, good[0]):
            yield Finding(macro, evidence)


def _smaller(steps: Sequence[Step]) -> list[slice]:
    """What to offer of a routine that is too much for one macro."""
    names = [{step.id, *(binding.name for binding in bindings_in(step.args))} - {""} for step in steps]
    links = [(one, other) for other in range(len(steps)) for one in range(other) if names[one] & names[other]]
    for seam in range(2, len(steps) - 1):
        # Values pass along on both sides and none crosses, so these are two routines that always come together.
        if {(one < seam, other < seam) for one, other in links} == {(True, True), (False, False)}:
            return [slice(seam), slice(seam, None)]
    return [slice(MAX_LENGTH)] if len(steps) > MAX_LENGTH else []  # once approved, it is one step of the rest


def _macro(flow: Flow, calls: Occurrence) -> Macro | None:
    """Named for the first and last things that it changes."""
    acts = [call for call in calls if call.effect != "read"]
    ends = (acts[0], acts[-1]) if len({call.tool for call in acts}) > 1 else (calls[0], calls[-1])
    names = list(dict.fromkeys(identifier(call.tool.partition(":")[2]) for call in ends))
    name = "_and_".join(names) if len(names) > 1 else f"{names[0]}_routine"
    if len(name) > 44 or name.startswith(OWN_PREFIX):
        name = f"do_{names[-1]}"
    description = f"Runs {', then '.join(call.tool for call in calls)}."
    declared = {parameter: flow.schema(slot) for parameter, slot in flow.parameters.items()}
    # A tool's schema may be one that only its own server can read.
    for parameters in (declared, {parameter: _bare(schema) for parameter, schema in declared.items()}):
        try:
            return macro_from(msgspec.to_builtins(Macro(1, name, description, parameters, flow.steps())))
        except MacroError:
            continue
    return None


def _bare(schema: Json) -> Json:
    return {"default": None} if "default" in schema else {}


def _example(parameters: Mapping[str, Slot], row: int) -> Json:
    def shown(slot: Slot) -> Any:
        if slot.is_sensitive:
            return "[withheld]"
        text = as_text(slot.column[row])
        return clipped(text, _EXAMPLE_LENGTH) if len(text) > _EXAMPLE_LENGTH else slot.column[row]

    return {name: shown(slot) for name, slot in parameters.items() if slot.column[row] is not msgspec.UNSET}
