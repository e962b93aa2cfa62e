"""`pcmcp app`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from pcmcp_apps.model import MAX_APP_NAME, Framework

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import NAME, PATH, Group, Parsed, json_option
from pcmcp.cli.output import print_json, print_list

if TYPE_CHECKING:
    from pcmcp_net.origins import Url

_SHOWN = 10


def _matching(pattern: str, expected: str) -> Parsed:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII | re.DOTALL):
            raise ValueError(f"expected {expected}")
        return text

    return Parsed("text", check)


def _url(text: str) -> "Url":
    from pcmcp_net.messages import WebError
    from pcmcp_net.origins import Url

    try:
        return Url.parse(text)
    except WebError as error:
        raise ValueError(str(error)) from None


_APP_NAME = _matching(
    rf"[A-Za-z][\w-]{{0,{MAX_APP_NAME - 1}}}", f"a letter, then letters, digits, _ or -: {MAX_APP_NAME} at most"
)
_PACKAGE = _matching(r"[A-Za-z]\w*(\.[A-Za-z]\w*)+", "an id such as org.example.notes")


@click.group(cls=Group)
def app() -> None:
    """Turn an application's source into tools."""


@app.command()
@click.argument("path", type=PATH)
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

    from pcmcp.vault.audit.chain import OPERATOR
    from pcmcp_uimcp.apps import keeping

    async with keeping.opened() as (runtime, clerk):
        path = path.expanduser().resolve()
        added = keeping.described((name or keeping.name_for(path)).lower(), path, scan(path, framework), given)
        keeping.check_is_new(added, clerk, is_named=bool(name))
        question = f"Make tools of {added.name} ({added.scan.framework}), from {path}{keeping.means(added)}?"
        await Operator(runtime.vault, password_stdin).confirm(question)
        await clerk.library.save(added, OPERATOR)
    if as_json:
        print_json(keeping.summary(added))
    else:
        keeping.print_app(f"Added {added.name}", added, most=_SHOWN)


@app.command("list")
@click.argument("name", type=NAME, metavar="[APP]", required=False)
@json_option
async def list_apps(name: str | None, as_json: bool) -> None:
    """List the apps, or the opcodes of one and what its scan could not resolve."""
    from pcmcp_uimcp.apps import keeping

    async with keeping.opened() as (_, clerk):
        apps = [clerk.library.require(name)] if name else list(clerk.library.apps.values())
    if name and not as_json:
        return keeping.print_app(name, apps[0], most=None)
    rows = [keeping.summary(each) | ({} if as_json else {"elements": len(each.scan.elements)}) for each in apps]
    columns = ("name", "framework", "elements", "url", "path")
    return print_list(rows, columns, as_json=as_json, if_empty="No apps. Add one with: pcmcp app add PATH")


@app.command()
@click.argument("name", type=NAME, metavar="APP")
async def remove(name: str) -> None:
    """Remove an app, with its tools. Its source is left alone."""
    from pcmcp.vault.audit.chain import OPERATOR
    from pcmcp_uimcp.apps import keeping

    async with keeping.opened() as (_, clerk):
        await clerk.library.remove(name, OPERATOR)
    click.echo(f"Removed {name}.")
