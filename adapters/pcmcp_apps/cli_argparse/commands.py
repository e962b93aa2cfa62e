"""From a tree of parsers to one element for each command that can be run. No I/O."""

from collections.abc import Iterator

from msgspec import structs

from pcmcp.text import unused
from pcmcp_apps.cli_argparse.values import Draft, is_literal
from pcmcp_apps.model import Command, Element, Launch, Parameter

_RESERVED = ("stdin", "cwd")  # every command takes these
_MAX_DEPTH = 8


def commands_of(root: Draft, launch: Launch) -> Iterator[Element]:
    if root.library == "typer" and not root.is_group and len(root.children) == 1:
        root = root.children[0][1]  # typer gives a lone command no name
    yield from _below([root], (), launch)


def _below(drafts: list[Draft], words: tuple[str, ...], launch: Launch) -> Iterator[Element]:
    draft = drafts[-1]
    children = {name: child for name, child in _children(draft, 0) if child not in drafts}
    if not children or draft.settings.get("runs_alone"):
        command = Command(
            launch,
            words,
            _parameters(drafts),
            "argparse" if draft.library == "argparse" else "click",
            "".join(sorted({"-", *_setting(drafts, "prefix_chars")})),
            "".join(sorted(set(_setting(drafts, "fromfile_prefix_chars")))),
        )
        yield Element("command", " ".join(words), source=draft.source, help=draft.help, command=command)
    for name, child in children.items() if len(words) < _MAX_DEPTH else ():
        yield from _below([*drafts, child], (*words, name), launch)


def _children(draft: Draft, depth: int) -> Iterator[tuple[str, Draft]]:
    for given, child in draft.children:
        if name := given or child.name:
            yield name, child
        elif depth < _MAX_DEPTH:  # a typer app that is added without a name lends its commands
            yield from _children(child, depth + 1)


def _parameters(drafts: list[Draft]) -> tuple[Parameter, ...]:
    """The command's own come first, and so keep their names."""
    found: dict[str, Parameter] = {}
    for level, draft in reversed(list(enumerate(drafts))):
        passes_on = any(each.settings.get("passes_on") for each in drafts[: level + 1])
        for parameter in sorted(draft.parameters, key=lambda parameter: bool(parameter.flags)):
            name = unused(parameter.name, {*_RESERVED, *found})
            is_passed_on = parameter.is_passed_on or (passes_on and not parameter.flags)
            found[name] = structs.replace(parameter, name=name, level=level, is_passed_on=is_passed_on)
    return tuple(found.values())


def _setting(drafts: list[Draft], name: str) -> str:
    values = (draft.settings.get(name) for draft in drafts)
    return "".join(value for value in values if isinstance(value, str) and is_literal(value))
