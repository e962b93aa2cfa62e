"""The approved macros, and the tools that they become."""

from collections.abc import Iterator, Mapping
from typing import get_args

from msgspec import structs, to_builtins

from pcmcp.catalog.catalog import Catalog
from pcmcp.catalog.effects import Profile
from pcmcp.catalog.entries import Entry
from pcmcp.catalog.manifests import ToolRule
from pcmcp.catalog.pins import drift
from pcmcp.config.model import Effect
from pcmcp.locker import Locker
from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.bindings import bindings_in
from pcmcp_automcp.checking import macro_from
from pcmcp_automcp.model import LOCAL, MAX_NESTING, Macro, MacroError, Step
from pcmcp_automcp.records import MACROS, Record, Sighting, decoded
from pcmcp_automcp.steps import Known, fault_in_part

_SEVERITY = get_args(Effect).index


class Saved(Record):
    macro: Macro
    pins: dict[str, Sighting]
    """Each step's tool, as it was when the macro was approved."""
    approved_at: float
    caller: str = LOCAL
    """Whose catalog its tools were found in."""
    stale: str = ""
    """Why its last run was refused, until it is approved again or the tool changes back."""


class Library:
    def __init__(self, saved: Mapping[str, Saved]) -> None:
        self.saved = saved

    @classmethod
    async def load(cls, locker: Locker) -> "Library":
        records = [decoded(data, Saved) for data in (await locker.read(MACROS)).values()]
        return cls({record.macro.name: record for record in records})

    def definition(self, name: str) -> Json:
        macro, rule = self.saved[name].macro, self.rule(name)
        return {
            "name": name,
            "description": macro.description or f"Runs {', then '.join(macro.tools)}.",
            "inputSchema": macro.input_schema,
            "annotations": {
                "readOnlyHint": rule.effect == "read",
                "destructiveHint": rule.effect == "destructive",
                "openWorldHint": bool(rule.outbound),
            },
        }

    def rule(self, name: str) -> ToolRule:
        """The union of what its steps need and do."""
        calls = list(self._calls(name, depth=0))
        profiles, callers = [profile for _, profile in calls], self.saved[name].macro.callers
        return ToolRule(
            composite=True,
            effect=max((worst_effect(step, profile) for step, profile in calls), key=_SEVERITY, default="read"),
            requires=tuple(sorted({need for profile in profiles for need in profile.requires})),
            requires_grant=tuple(sorted({need for profile in profiles for need in profile.requires_grant})),
            label_arguments=self._label_parameters(name),
            outbound=any(profile.outbound for profile in profiles),
            callers=tuple(callers) if callers else None,
        )

    def users_of(self, name: str) -> list[str]:
        return [user for user, saved in self.saved.items() if name in saved.macro.inner_macros]

    def check_nesting(self, name: str, above: tuple[str, ...] = ()) -> None:
        trail = (*above, name)
        if name in above:
            raise MacroError(f"A macro cannot lead back to itself, as this one would: {' > '.join(trail)}.")
        if len(trail) > MAX_NESTING:
            raise MacroError(f"Macros may be nested {MAX_NESTING} deep at most: {' > '.join(trail)}.")
        for inner in self.saved[name].macro.inner_macros:
            if inner in self.saved:
                self.check_nesting(inner, trail)

    def check_callers(self, name: str) -> None:
        """Whoever has a macro must have those that it calls."""
        macro = self.saved[name].macro
        for inner in (self.saved[it].macro for it in sorted(macro.inner_macros) if it in self.saved):
            if inner.callers and not (macro.callers and all(map(inner.is_for, macro.callers))):
                only = ", ".join(inner.callers)
                raise MacroError(f"{name} calls {inner.name}, which only {only} can. Change the `callers` of one.")

    def _calls(self, name: str, depth: int) -> Iterator[tuple[Step, Profile]]:
        """With those of the macros that it calls, as they are now."""
        saved = self.saved[name]
        yield from ((step, saved.pins[step.tool].profile) for step in saved.macro.steps if step.tool)
        for inner in saved.macro.inner_macros:
            if inner in self.saved and depth < MAX_NESTING:
                yield from self._calls(inner, depth + 1)

    def _label_parameters(self, name: str) -> tuple[str, ...]:
        """Those that end up as the text of a button."""
        saved = self.saved[name]
        labels = [
            step.args.get(argument)
            for step in saved.macro.steps
            if step.tool
            for argument in saved.pins[step.tool].profile.label_arguments
        ]
        return tuple(sorted({binding.name for binding in bindings_in(labels)} & saved.macro.parameters.keys()))


def pinned(macro: Macro, catalog: Catalog, seen: Mapping[str, Sighting]) -> tuple[Macro, dict[str, Sighting]]:
    """With each tool under its full name, and as it is now. `seen` speaks for the servers that the catalog lacks."""
    steps, pins = [], {}
    for number, step in enumerate(macro.steps, 1):
        if entry := catalog.tools.routes.get(step.tool):
            step = structs.replace(step, tool=entry.id)
            pins[entry.id] = Sighting.of(entry.definition, entry.profile)
        elif step.tool in seen and step.tool.partition(":")[0] not in catalog.offers:
            pins[step.tool] = seen[step.tool]
        elif step.tool:
            near = ", ".join(catalog.candidates(step.tool))
            advice = f"Did you mean one of these? {near}" if near else "See: pcmcp tools"
            raise MacroError(f"{step.title(number)}: there is no such tool. {advice}")
        if step.tool:
            fixed, bound = Known({}, {}).arguments(step, None)
            if fault := fault_in_part(pins[step.tool].schema, fixed, bound):
                raise MacroError(f"{step.title(number)}: its arguments are invalid: {fault}.")
        steps.append(step)
    return macro_from(to_builtins(structs.replace(macro, steps=steps))), pins


def staleness(step: Step, pin: Sighting, entry: Entry) -> str | None:
    """How a step's tool differs from what was approved, if in a way that matters. New wording does not."""
    if entry.drift == "structure":
        return "its definition has changed, and waits for `pcmcp trust`"
    if drift(pin.schemas, Sighting.of(entry.definition, entry.profile).schemas) == "structure":
        return "its schema has changed"
    effect = worst_effect(step, entry.profile)
    return f"it is now {effect}" if _SEVERITY(effect) > _SEVERITY(worst_effect(step, pin.profile)) else None


def worst_effect(step: Step, profile: Profile) -> Effect:
    """A step is a read only if it is one whatever its bindings stand for."""
    bound = {name for name, template in step.args.items() if any(bindings_in(template))}
    effect = profile.effect_of({name: value for name, value in step.args.items() if name not in bound})
    deciding = {*profile.label_arguments, *(case.argument for case in profile.cases if case.effect != "read")}
    return "write" if effect == "read" and bound & deciding else effect
