"""The work of `pcmcp app`: making an app's record, and showing one."""

import contextlib
import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

import click
from pcmcp_apps.model import MAX_APP_NAME, AppError, Framework, Scan, slug

from pcmcp.errors import PcmcpError
from pcmcp.runtime import Options, Runtime
from pcmcp.text import counted, harmless
from pcmcp.wire.jsonrpc import Json
from pcmcp_uimcp.apps.clerk import Clerk
from pcmcp_uimcp.apps.library import App
from pcmcp_uimcp.apps.offering import tools_of
from pcmcp_uimcp.apps.opcodes import entry, signature
from pcmcp_uimcp.tools import OWN_NAMES, Uimcp

_OPTIONS: dict[Framework, tuple[str, ...]] = {
    "cli_argparse": ("python", "env"),
    "web_react": ("url", "reach"),
    "android_xml": ("package", "device"),
}


@contextlib.asynccontextmanager
async def opened() -> AsyncIterator[tuple[Runtime, Clerk]]:
    async with Runtime.open(Options(only="uimcp")) as runtime:
        uimcp = runtime.builtins.loaded["uimcp"]
        assert isinstance(uimcp, Uimcp)
        try:
            yield runtime, uimcp.clerk
        except AppError as error:
            raise PcmcpError(str(error)) from None


def name_for(path: Path) -> str:
    stem = (path.parent if path.name in ("src", "__main__.py") else path).name.removesuffix(".py")
    name = re.sub("[^a-z0-9_]", "", slug(stem))[:MAX_APP_NAME].strip("_")
    return name if name[:1].isalpha() else f"app{name}"[:MAX_APP_NAME]


def described(name: str, path: Path, found: Scan, given: Json) -> App:
    from pcmcp_apps.cli_argparse.programs import interpreter_for

    if stray := [option for option, value in given.items() if value and option not in _OPTIONS[found.framework]]:
        raise AppError(f"--{stray[0]} does not apply, since {path} was read by {found.framework}. See --framework.")
    python = None
    if found.framework == "cli_argparse":
        if not (python := shutil.which(given["python"] or interpreter_for(path))):
            raise AppError(f"{given['python']} is not a program that can be run. Give the path of a Python.")
        python = str(Path(python).absolute())  # not resolved: a link is what makes it a virtual environment's
    return App(
        1,
        name,
        str(path),
        found,
        python,
        dict(pair.split("=", 1) for pair in given["env"]),
        given["url"] and str(given["url"]),
        tuple(url.origin for url in given["reach"]),
        given["package"] or found.package,
        given["device"],
    )


def check_is_new(added: App, clerk: Clerk, *, is_named: bool) -> None:
    before = clerk.library.apps.get(added.name)
    if before and before.path != added.path and not is_named:
        raise AppError(f"{added.name} is already the name of the app in {before.path}. Choose one with --name.")
    taken = {*OWN_NAMES, *(name for name, tool in clerk.tools.items() if tool.app.name != added.name)}
    if clash := next((tool.name for tool in tools_of(added) if tool.name in taken), None):
        raise AppError(f"There is already a tool named {clash}. Choose another name for this app with --name.")


def means(added: App) -> str:
    if added.python:
        return f", run by {added.python}"
    return f", at {' and '.join([added.url, *added.private_origins])}" if added.url else ""


def summary(shown: App) -> Json:
    elements = [
        {"tool": f"uimcp:{tool.name}", "opcode": signature(tool), "effect": tool.rule.effect}
        | {key: getattr(tool.element, key) for key in ("kind", "label", "screens", "source")}
        for tool in tools_of(shown)
        if tool.element
    ]
    return {
        "id": shown.name,
        "name": shown.name,
        "framework": shown.scan.framework,
        "path": shown.path,
        "url": shown.url,
        "python": shown.python,
        "package": shown.package,
        "elements": elements,
        "unresolved": shown.scan.unresolved,
        "warnings": [*shown.scan.warnings, *_advice(shown)],
    }


def _advice(shown: App) -> list[str]:
    if shown.scan.framework == "web_react" and not shown.url:
        return ["It cannot be driven until it is added with --url, the address where it runs."]
    if shown.scan.framework == "android_xml" and not shown.package:
        return ["Its id is not in the source, so it will act on whatever app is in front. Add it with --package."]
    return []


def print_app(heading: str, shown: App, *, most: int | None) -> None:
    sections = {
        f"{heading} ({shown.scan.framework}), with {counted(len(shown.scan.elements), 'element')}:": [
            entry(tool) for tool in tools_of(shown) if tool.element
        ],
        "Not resolved from the source:": list(shown.scan.unresolved),
        "Warnings:": [*_advice(shown), *shown.scan.warnings],
    }
    for title, lines in sections.items():
        more = len(lines) - len(lines[:most])
        rest = [f"and {more:,} more: pcmcp app list {shown.name}"] if more else []
        if lines:
            click.echo("\n  ".join(map(harmless, [title, *lines[:most], *rest])))
