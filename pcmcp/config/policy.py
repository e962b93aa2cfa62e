"""Reads what the operator says about one server or built-in. No I/O."""

from collections.abc import Callable, Mapping
from typing import Any, get_args

from msgspec.structs import replace

from pcmcp.config.fields import Field
from pcmcp.config.model import Allow, Effect, Policy, Tier
from pcmcp.config.units import parse_duration

SWITCH_KEYS = ("disabled", "enabled")
# Other hosts' lists of tools to hide. Ignoring them would expose what the person switched off.
HIDDEN_TOOL_KEYS = ("disabledTools", "excludeTools")

_LONGEST_TIMEOUT_OF_HOSTS_THAT_USE_SECONDS = 3600


def is_switched_on(settings: Mapping[str, Field]) -> bool:
    flags = {key: settings[key].flag() for key in SWITCH_KEYS if key in settings and not settings[key].is_null}
    return flags.get("enabled", True) and not flags.get("disabled", False)


def read_policy(settings: Mapping[str, Field]) -> Policy:
    # Emptying a list in YAML leaves a null, which must not quietly admit everyone.
    if (callers := settings.get("callers")) and callers.is_null:
        raise callers.key_mistake("is empty. Name the callers, write [] for none, or remove the key for all.")
    given = {key: field for key, field in settings.items() if not field.is_null}
    policy = Policy(**{key: read(given[key]) for key, read in _READERS.items() if key in given})
    hidden: dict[str, Tier] = {
        tool: "archived" for key in HIDDEN_TOOL_KEYS if key in given for tool in given[key].names()
    }
    return replace(policy, tiers=hidden | policy.tiers)


def _timeout(field: Field) -> float:
    """Seconds, unless it is a round number that only a host that counts milliseconds would write."""
    seconds = field.parsed(parse_duration)
    in_milliseconds = (
        field.text().isdigit() and seconds > _LONGEST_TIMEOUT_OF_HOSTS_THAT_USE_SECONDS and seconds % 1000 == 0
    )
    return seconds / 1000 if in_milliseconds else seconds


def _rename(field: Field) -> dict[str, str]:
    tools_by_new_name: dict[str, str] = {}
    for tool, entry in field.entries().items():
        if (first := tools_by_new_name.setdefault(entry.name(), tool)) != tool:
            raise entry.mistake(f"takes the same new name as {first}. Give each tool its own.")
    return {tool: new_name for new_name, tool in tools_by_new_name.items()}


def _by_tool(words: tuple[str, ...]) -> Callable[[Field], dict[str, str]]:
    return lambda field: {tool: entry.choice(words) for tool, entry in field.entries().items()}


_READERS: dict[str, Callable[[Field], Any]] = {
    "allow": lambda field: field.choice(get_args(Allow)),
    "requires": Field.names,
    "precedence": lambda field: field.integer(minimum=0),
    "effects": _by_tool(get_args(Effect)),
    "rename": _rename,
    "callers": Field.names,
    "destructive_labels": Field.names,
    "tiers": _by_tool(get_args(Tier)),
    "timeout": _timeout,
    "cache": lambda field: {tool: entry.parsed(parse_duration) for tool, entry in field.entries().items()},
    "aliases": lambda field: {
        tool: {alias: argument.name() for alias, argument in entry.entries().items()}
        for tool, entry in field.entries().items()
    },
    "record": Field.flag,
    "exclude_windows": Field.names,
    "per_caller": Field.flag,
    "idle": lambda field: field.parsed(parse_duration),
}
POLICY_KEYS = tuple(_READERS)
