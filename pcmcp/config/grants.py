"""Reads one entry under `grants`. No I/O.

A limit that is left out does not constrain, so a key that is unknown or empty is refused rather than skipped.
"""

from collections.abc import Mapping

from pcmcp.config.document import Items, Pairs
from pcmcp.config.fields import Field, only_one
from pcmcp.config.model import GrantTerms, Scope
from pcmcp.config.units import parse_duration, parse_rate, parse_size
from pcmcp.config.variables import Unavailable, Variables

_KEYS = (
    *("capability", "caller", "tool", "arg", "args", "url", "urls", "method", "methods", "path", "paths"),
    *("max_bytes", "uses", "ttl", "rate"),
)


def read_grant(grant: Field, variables: Variables) -> GrantTerms:
    settings = grant.settings(_KEYS)
    if "capability" not in settings:
        raise grant.mistake("has no `capability`. Add one, such as files.write.")
    for field in settings.values():
        if _is_empty(field):
            raise field.key_mistake("is empty. Give it a value, or remove the key for no limit.")
    try:
        scope = _scope(settings, variables)
    except Unavailable as error:
        raise grant.mistake(f"cannot be expanded: {error}") from error
    return GrantTerms(
        capability=settings["capability"].name(),
        caller=settings["caller"].name() if "caller" in settings else None,
        scope=scope,
        uses=settings["uses"].integer(minimum=1) if "uses" in settings else None,
        ttl=settings["ttl"].parsed(parse_duration) if "ttl" in settings else None,
        rate=settings["rate"].parsed(parse_rate) if "rate" in settings else None,
    )


def _scope(settings: Mapping[str, Field], variables: Variables) -> Scope:
    def listed(singular: str) -> list[str]:
        field = only_one(settings, (singular, f"{singular}s"))
        return [_filled(item, variables) for item in _items(field)] if field else []

    args = only_one(settings, ("arg", "args"))
    return Scope(
        tool=settings["tool"].name() if "tool" in settings else None,
        args={name: variables.expand(glob) for name, glob in _argument_globs(args).items()} if args else {},
        urls=tuple(listed("url")),
        methods=tuple(method.upper() for method in listed("method")),
        paths=tuple(str(variables.folder / path) for path in listed("path")),
        max_bytes=settings["max_bytes"].parsed(parse_size) if "max_bytes" in settings else None,
    )


def _items(field: Field) -> list[Field]:
    return field.items() if isinstance(field.node, Items) else [field]


def _is_empty(field: Field) -> bool:
    match field.node:
        case Items(items=[]) | Pairs(pairs=[]):
            return True
    return field.is_null and field.bare != "~"  # as a path, `~` is the home folder


def _filled(field: Field, variables: Variables) -> str:
    text = variables.expand(field.text())
    if not text.strip():
        raise field.mistake("is empty, or its variable is. Give it a value.")
    return text


def _argument_globs(field: Field) -> dict[str, str]:
    """From a mapping, or from the command line's NAME=GLOB."""
    if isinstance(field.node, Pairs):
        return {name: entry.text() for name, entry in field.entries().items()}
    globs = {}
    for item in _items(field):
        name, equals, glob = item.text().partition("=")
        if not name or not equals:
            raise item.mistake("must be NAME=GLOB, such as repo=acme/*.")
        if name in globs:
            raise item.mistake("names an argument that already has a glob. Write one grant for each.")
        globs[name] = glob
    return globs
