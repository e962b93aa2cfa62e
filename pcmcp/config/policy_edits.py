"""Splits an edit to one child's policy into what tightens and what loosens. No I/O."""

from typing import get_args

from pcmcp.config.model import Allow, Policy
from pcmcp.config.rule_edits import EFFECTS, TIERS

_LEVELS = get_args(Allow)
_CLOSED_BY_DEFAULT = ("desktop_a11y", "autowebmcp")


def allow_of(origin: str, policy: Policy) -> Allow:
    return policy.allow or ("none" if origin in _CLOSED_BY_DEFAULT else "read")


def tighten_policy(origin: str, running: Policy, edited: Policy) -> tuple[Policy, list[str]]:
    """The running policy with the edit's tightening parts, and a line for each of its other parts."""
    allow, held_allow = _allow(origin, running, edited)
    requires, dropped_needs = _keep_all(running.requires, edited.requires)
    labels, dropped_labels = _keep_all(running.destructive_labels, edited.destructive_labels)
    windows, dropped_windows = _keep_all(running.exclude_windows, edited.exclude_windows)
    callers, held_callers = _callers(running.callers, edited.callers)
    effects, held_effects = EFFECTS.tighten(running.effects, edited.effects)
    tiers, held_tiers = TIERS.tighten(running.tiers, edited.tiers)
    tightened = Policy(
        allow=allow,
        requires=requires,
        precedence=running.precedence,
        effects=effects,
        rename=running.rename,
        callers=callers,
        destructive_labels=labels,
        tiers=tiers,
        timeout=edited.timeout,
        cache=edited.cache,
        aliases=edited.aliases,
        record=running.record and edited.record,
        exclude_windows=windows,
        per_caller=running.per_caller or edited.per_caller,
        idle=edited.idle,
    )
    return tightened, [
        *held_allow,
        *(f"stop requiring {capability}" for capability in dropped_needs),
        *(f"stop treating the label {label} as destructive" for label in dropped_labels),
        *(f"stop excluding the windows {window}" for window in dropped_windows),
        *(["record calls again"] if edited.record and not running.record else []),
        *(["let callers share one process"] if running.per_caller and not edited.per_caller else []),
        *held_callers,
        *held_effects,
        *held_tiers,
        *_naming(running, edited),
    ]


def _allow(origin: str, running: Policy, edited: Policy) -> tuple[Allow | None, list[str]]:
    now, wanted = allow_of(origin, running), allow_of(origin, edited)
    if _LEVELS.index(wanted) > _LEVELS.index(now):
        return running.allow, [f"raise allow from {now} to {wanted}"]
    return edited.allow, []


def _keep_all(running: tuple[str, ...], edited: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    dropped = tuple(item for item in running if item not in edited)
    return edited + dropped, dropped


def _callers(
    running: tuple[str, ...] | None, edited: tuple[str, ...] | None
) -> tuple[tuple[str, ...] | None, list[str]]:
    if running is None:
        return edited, []
    if edited is None:
        return running, ["admit every caller"]
    staying = tuple(caller for caller in edited if caller in running)
    return staying, [f"admit the caller {caller}" for caller in edited if caller not in running]


def _naming(running: Policy, edited: Policy) -> list[str]:
    """No need changes here, but a bare name that the agent or the host trusts could reach another tool."""
    held = [
        f"list {tool} as {edited.rename.get(tool, tool)}"
        for tool in running.rename | edited.rename
        if running.rename.get(tool) != edited.rename.get(tool)
    ]
    if running.precedence != edited.precedence:
        wanted = "its default" if edited.precedence is None else edited.precedence
        held.append(f"set precedence to {wanted}, which may change whose tool a bare name reaches")
    return held
