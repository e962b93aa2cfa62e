"""`pcmcp app`."""

import contextlib
import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, get_args

import click
from pcmcp_apps.model import AppError, Framework, Scan, slug
from pcmcp_net.messages import WebError
from pcmcp_net.origins import Url

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import NAME, Group, Parsed, json_option
from pcmcp.cli.output import print_json, print_list
from pcmcp.errors import PcmcpError
from pcmcp.runtime import Options, Runtime
from pcmcp.text import counted, harmless
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.wire.jsonrpc import Json
from pcmcp_uimcp.apps.clerk import Clerk
from pcmcp_uimcp.apps.library import App
from pcmcp_uimcp.apps.offering import tools_of
from pcmcp_uimcp.apps.opcodes import entry, signature
from pcmcp_uimcp.tools import OWN_NAMES, Uimcp

_NAME_LENGTH = 24
_SHOWN = 10
_OPTIONS: dict[Framework, tuple[str, ...]] = {
    "cli_argparse": ("python", "env"),
    "web_react": ("url", "reach"),
    "android_xml": ("package", "device"),
}


def _matching(pattern: str, expected: str) -> Parsed:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII | re.DOTALL):
            raise ValueError(f"expected {expected}")
        return text

    return Parsed("text", check)


def _url(text: str) -> Url:
    try:
        return Url.parse(text)
    except WebError as error:
        raise ValueError(str(error)) from None


_APP_NAME = _matching(
    rf"[A-Za-z][\w-]{{0,{_NAME_LENGTH - 1}}}", f"a letter, then letters, digits, _ or -: {_NAME_LENGTH} at most"
)
_PACKAGE = _matching(r"[A-Za-z]\w*(\.[A-Za-z]\w*)+", "an id such as org.example.notes")


@click.group(cls=Group)
def app() -> None:
    """Turn an application's source into tools."""


@app.command()
@click.argument("path", type=Path)
@click.option("--name", type=_APP_NAME, help="What its opcodes start with. Default: the folder's name.")
@click.option("--framework", type=click.Choice(get_args(Framework)), help="Default: the likeliest.")
@click.option("--url", type=Parsed("url", _url), help="Where a web app runs. It may be on this machine.")
@click.option("--reach", type=Parsed("url", _url), multiple=True, help="Another private origin that it needs.")
@click.option("--python", metavar="PROGRAM", help="Default: that of the app's virtual environment, else PCMCP's.")
@click.option("--env", type=_matching(r"\w+=.*", "NAME=VALUE"), multiple=True, help="NAME=VALUE, or =${secret:NAME}.")
@click.option("--package", type=_PACKAGE, help="An Android app's id, if not the one in its source.")
@click.option("--device", type=_matching(r"\w[\w.:-]*", "a serial from `adb devices`"), help="Its serial, for adb.")
@password_option
@json_option
async def add(
    path: Path, name: str | None, framework: Framework | None, password_stdin: bool, as_json: bool, **given: Any
) -> None:
    """Scan a React app, a Python program or an Android project. Adding it again scans it again."""
    from pcmcp_apps.scanning import scan

    async with _opened() as (runtime, clerk):
        path = path.expanduser().resolve()
        added = _described((name or _name_for(path)).lower(), path, scan(path, framework), given)
        _check_is_new(added, clerk, is_named=bool(name))
        question = f"Let agents use {added.name} ({added.scan.framework}), from {path}{_means(added)}?"
        await Operator(runtime.vault, password_stdin).confirm(question)
        await clerk.library.save(added, OPERATOR)
    if as_json:
        print_json(_summary(added))
    else:
        _print_app(f"Added {added.name}", added, most=_SHOWN)


@app.command("list")
@click.argument("name", type=NAME, metavar="[APP]", required=False)
@json_option
async def list_apps(name: str | None, as_json: bool) -> None:
    """List the apps, or the opcodes of one and what its scan could not resolve."""
    async with _opened() as (_, clerk):
        apps = [clerk.library.require(name)] if name else list(clerk.library.apps.values())
    if name and not as_json:
        return _print_app(name, apps[0], most=None)
    rows = [_summary(each) | ({} if as_json else {"elements": len(each.scan.elements)}) for each in apps]
    columns = ("name", "framework", "elements", "url", "path")
    return print_list(rows, columns, as_json=as_json, if_empty="No apps. Add one with: pcmcp app add PATH")


@app.command()
@click.argument("name", type=NAME, metavar="APP")
async def remove(name: str) -> None:
    """Remove an app, with its tools. Its source is left alone."""
    async with _opened() as (_, clerk):
        await clerk.library.remove(name, OPERATOR)
    click.echo(f"Removed {name}.")


@contextlib.asynccontextmanager
async def _opened() -> AsyncIterator[tuple[Runtime, Clerk]]:
    async with Runtime.open(Options(only="uimcp")) as runtime:
        uimcp = runtime.builtins.loaded["uimcp"]
        assert isinstance(uimcp, Uimcp)
        try:
            yield runtime, uimcp.clerk
        except AppError as error:
            raise PcmcpError(str(error)) from None


def _name_for(path: Path) -> str:
    stem = (path.parent if path.name in ("src", "__main__.py") else path).name.removesuffix(".py")
    name = re.sub("[^a-z0-9_]", "", slug(stem))[:_NAME_LENGTH].strip("_")
    return name if name[:1].isalpha() else f"app{name}"[:_NAME_LENGTH]


def _described(name: str, path: Path, found: Scan, given: Json) -> App:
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


def _check_is_new(added: App, clerk: Clerk, *, is_named: bool) -> None:
    before = clerk.library.apps.get(added.name)
    if before and before.path != added.path and not is_named:
        raise AppError(f"{added.name} is already the name of the app in {before.path}. Choose one with --name.")
    taken = {*OWN_NAMES, *(name for name, tool in clerk.tools.items() if tool.app.name != added.name)}
    if clash := next((tool.name for tool in tools_of(added) if tool.name in taken), None):
        raise AppError(f"There is already a tool named {clash}. Choose another name for this app with --name.")


def _means(added: App) -> str:
    if added.python:
        return f", run by {added.python}"
    return f", at {' and '.join([added.url, *added.private_origins])}" if added.url else ""


def _summary(shown: App) -> Json:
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


def _print_app(heading: str, shown: App, *, most: int | None) -> None:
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
