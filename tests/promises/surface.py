"""The public surface, a line for each thing that a program can rely on.

To pin an addition: python -m tests.promises.surface. That never drops a line.
"""

import asyncio
import inspect
import json
import pkgutil
import re
import shutil
import tempfile
import tomllib
from pathlib import Path
from typing import get_args

import click
import pytest
from click.testing import CliRunner
from pcmcp_desktop.model import Code
from pcmcp_llm import settings as llm

import pcmcp
from pcmcp.cli import main
from pcmcp.config import grants, load, oidc
from pcmcp.errors import RefusalCode
from pcmcp.gate.toggles import TOGGLES
from pcmcp.store.migrations import MIGRATIONS
from tests.promises.populate import HOMES, KEY
from tests.support.desktop import INHERITED

PINNED = Path(__file__).with_name("surface.txt")
ROOT = Path(__file__).parents[2]
UNLISTED = ("result_page", "ui_apps")
VIEWS = ("approvals", "status", "doctor", "tools", "find secrets", "macros list", "toggle list")
"""Those that a stored home's own record does not pin."""
CONFIG_KEYS = {
    "config": load.TOP_KEYS,
    "config server": load.SERVER_KEYS,
    "config grant": grants._KEYS,
    "config oidc": oidc._KEYS,
    "config llm": llm._KEYS,
    "config llm provider": llm._PROVIDER_KEYS,
    "config llm option": llm._OPTION_KEYS,
}


def python_names(module):
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        yield f"python {path}"
        if inspect.ismodule(value):
            yield from python_names(value)
        elif inspect.isfunction(value):
            yield from parameters(path, value)
        elif inspect.isclass(value) and value.__module__.startswith("pcmcp"):
            if not issubclass(value, Exception):
                yield from parameters(path, value)
            for member in (
                it
                for it in dir(value)
                if not it.startswith("_") and not hasattr(Exception, it) and not hasattr(tuple, it)
            ):
                yield f"python {path}.{member}"
                if inspect.isfunction(method := getattr(value, member)):
                    yield from parameters(f"{path}.{member}", method)


def parameters(path, function):
    found = list(inspect.signature(function).parameters.values())
    for place, it in enumerate(found):
        yield f"python {path} takes {it.name}" + ("" if it.kind is it.KEYWORD_ONLY else f" at {place}")
    yield f"python {path} needs only ({', '.join(it.name for it in found if it.default is it.empty)})"


def commands(path, command):
    yield f"command {path}"
    for parameter in command.params:
        for name in (*parameter.opts, *parameter.secondary_opts) if isinstance(parameter, click.Option) else ():
            yield f"command {path} {name}"
            yield from (f"command {path} {name} {choice}" for choice in getattr(parameter.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(f"{path} {name}", command.get_command(context, name))
    else:
        yield from (
            f"command {path} takes an argument at {place}"
            for place, it in enumerate(command.params)
            if isinstance(it, click.Argument)
        )
        yield f"command {path} needs only {sum(it.required for it in command.params)}"


async def tools():
    listed = []
    async with pcmcp.Gateway() as gateway:
        for tool in await gateway.tools():
            listed.append((tool["name"], tool["inputSchema"]))
        for name in UNLISTED:  # a refusal of its arguments shows a tool's schema
            (refusal,) = (await gateway.invoke(name, {"app": {}, "handle": {}}))["content"]
            listed.append((name, json.loads(refusal["text"])["schema"]))
    lines = []
    for name, schema in listed:
        lines += (f"tool {name} takes {argument}" for argument in schema.get("properties", ()))
        lines.append(f"tool {name} needs only ({', '.join(sorted(schema.get('required', ())))})")
    return lines


def json_fields():
    CliRunner().invoke(main, ["call", "webmcp_list"])  # which is held, so that there is an approval to list
    for view in VIEWS:
        rows = json.loads(CliRunner().invoke(main, [*view.split(), "--json"], catch_exceptions=False).stdout)
        assert rows, view
        yield from (f"json {view} has {field}" for field in set.intersection(*map(set, rows)))


def in_a_populated_home():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        home = Path(shutil.copytree(HOMES / f"format-{len(MIGRATIONS)}", Path(folder, "home")))
        (home / "config.yaml").write_text("catalog: full\nsearch_model: none\n")
        for name, value in {"PCMCP_HOME": home, "HOME": folder, "PCMCP_KEY": KEY, "PCMCP_NOTIFY": 0}.items():
            patch.setenv(name, str(value))
        for name in ("PCMCP_STORE", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", *INHERITED):
            patch.delenv(name, raising=False)
        patch.chdir(folder)
        return [*asyncio.run(tools()), *json_fields()]


def surface():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    sources = "".join(path.read_text() for top in ("pcmcp", "servers") for path in (ROOT / top).rglob("*.py"))
    return {
        *python_names(pcmcp),
        *(line for name, at in project["scripts"].items() for line in commands(name, pkgutil.resolve_name(at))),
        *in_a_populated_home(),
        *(f"program {name}" for name in project["scripts"]),
        *(f"extra {name}" for name in project["optional-dependencies"]),
        *(f"variable {name}" for name in re.findall(r'environ.get\("(PCMCP_\w+)"', sources)),
        *(f"{section} {key}" for section, keys in CONFIG_KEYS.items() for key in keys),
        *(f"refusal {code}" for code in get_args(RefusalCode)),
        *(f"desktop error {code}" for code in get_args(Code)),
        *(f"toggle {name}" for name in TOGGLES),
    }


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | surface())))
