"""The public surface, a line for each thing that a program can rely on.

To pin an addition: python -m tests.promises.surface. That never drops a line.
"""

import asyncio
import inspect
import os
import tempfile
import tomllib
from pathlib import Path
from typing import get_args

import click

import pcmcp
from pcmcp.cli import main
from pcmcp.config import load
from pcmcp.errors import RefusalCode
from pcmcp.gate.toggles import TOGGLES

PINNED = Path(__file__).with_name("surface.txt")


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
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.yaml").write_text("catalog: full\n")
        async with pcmcp.Gateway(home=home) as gateway:
            listed = await gateway.tools()
    lines = []
    for tool in listed:
        name, schema = tool["name"], tool["inputSchema"]
        lines += (f"tool {name} takes {argument}" for argument in schema.get("properties", ()))
        lines.append(f"tool {name} needs only ({', '.join(sorted(schema.get('required', ())))})")
    return lines


def surface():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    return {
        *python_names(pcmcp),
        *commands("pcmcp", main),
        *asyncio.run(tools()),
        *(f"program {name}" for name in project["scripts"]),
        *(f"extra {name}" for name in project["optional-dependencies"]),
        *(f"config {key}" for key in load.TOP_KEYS),
        *(f"config server {key}" for key in load.SERVER_KEYS),
        *(f"refusal {code}" for code in get_args(RefusalCode)),
        *(f"toggle {name}" for name in TOGGLES),
    }


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    os.environ["PCMCP_KEY"] = "A" * 43 + "="
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | surface())))
