"""Python command-line programs that use argparse, click or typer."""

import ast
import re
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from pathlib import Path

from msgspec import structs

from pcmcp.text import unused
from pcmcp_apps.cli_argparse.commands import commands_of
from pcmcp_apps.cli_argparse.for_argparse import Argparse
from pcmcp_apps.cli_argparse.for_click import Click
from pcmcp_apps.cli_argparse.for_typer import Typer
from pcmcp_apps.cli_argparse.modules import Modules, module_of
from pcmcp_apps.cli_argparse.notebook import Notebook
from pcmcp_apps.cli_argparse.programs import MENTIONS_PARSER, click_version, programs_in
from pcmcp_apps.cli_argparse.reflection import Reflection
from pcmcp_apps.cli_argparse.tracer import Tracer
from pcmcp_apps.cli_argparse.values import Class, Draft, Function, Module
from pcmcp_apps.model import Element, Launch, Scan, slug
from pcmcp_apps.sources import Sources

MAX_PROGRAMS = 30
_MAX_COMMANDS = 10_000
_REGISTERS = re.compile(r"\.(?:command|group|add_command|add_typer|callback)\(")
_DECLARES = re.compile(r"\.(?:add_argument|add_parser|add_command|add_typer)\(|@[\w.]+\.(?:option|argument|command)\(")


def detect(sources: Sources) -> float:
    files = sources.files(".py") if sources.path.is_dir() else [sources.path]
    if not any(MENTIONS_PARSER.search(sources.text(path)) for path in files):
        return 0.0
    is_project = any((sources.folder / name).is_file() for name in ("pyproject.toml", "setup.py", "__init__.py"))
    return 0.85 if is_project else 0.5


def scan(sources: Sources) -> Scan:
    modules = Modules(sources)
    for path in sources.files(".py"):
        if MENTIONS_PARSER.search(sources.text(path)):
            modules.tree(path)  # for its warning, should nothing import it
    launches = list({launch.target: launch for launch in reversed(programs_in(modules))}.values())[::-1]
    if len(launches) > MAX_PROGRAMS:
        sources.warn(sources.path, f"only the first {MAX_PROGRAMS} of its {len(launches)} programs were scanned")
    programs: dict[str, list[Element]] = {}
    unresolved: list[str] = []
    reached: set[tuple[Path, int]] = set()
    declared: list[str] = []
    tied: set[str] = set()
    for launch in launches[:MAX_PROGRAMS]:
        notebook = Notebook(Tracer(modules, Path(launch.folder)), sources)
        if root := _trace(notebook, modules, launch):
            tied |= {draft.source for draft in root.family()}
            programs[unused(launch.program, programs)] = list(islice(commands_of(root, launch), _MAX_COMMANDS))
        else:
            unresolved.append(f"{launch.program}: no argparse, click or typer parser was found in this program")
        unresolved += notebook.unresolved
        reached |= notebook.reached
        declared += [draft.source for draft in notebook.drafts if draft.library == "click"]
    unresolved += [f"{place}: this command could not be tied to a program" for place in declared if place not in tied]
    unresolved += _unreached(modules, reached)
    return Scan("cli_argparse", tuple(_named(programs, sources.path.stem)), tuple(dict.fromkeys(unresolved)))


def _trace(notebook: Notebook, modules: Modules, launch: Launch) -> Draft | None:
    """The parser that the program gives its arguments to."""
    tracer, sources, folder = notebook.tracer, modules.sources, Path(launch.folder)
    click = Click(notebook, drops_suffixes=(click_version(sources.folder) or (8, 2)) >= (8, 2))
    for stand_ins in (Reflection(tracer, modules), Argparse(notebook), click, Typer(notebook, click)):
        tracer.library |= stand_ins.library()
    name, _, function = launch.target.partition(":")
    with tracer.attempt():
        if Path(launch.target).is_absolute():
            tracer.load(Path(launch.target), "__main__", as_main=True)
        elif function:
            tracer.call(reduce(tracer.attribute, function.split("."), tracer.imported(name)), [], {})
        elif path := modules.find(name, folder):
            tracer.load(path, name, as_main=True)
    if any(draft.library != "argparse" for draft in notebook.drafts):
        # Importing a module is enough to add its commands to a group, and an unused import is not followed.
        for path in sources.files(".py"):
            if _REGISTERS.search(sources.text(path)) and module_of(path)[0] == folder:
                with tracer.attempt():
                    tracer.load(path, module_of(path)[1])
    click.ask_groups()
    if not any(draft.is_used for draft in notebook.drafts):
        _try_builders(notebook, sources)
    inner = {child for draft in notebook.drafts for _, child in draft.children}
    candidates = [draft for draft in notebook.drafts if draft.is_used or draft not in inner]
    return max(candidates, key=lambda draft: (draft.is_used, _size(draft)), default=None)


def _try_builders(notebook: Notebook, sources: Sources) -> None:
    """The way to the parser was lost, so follow each function that makes one, in the modules that were passed."""
    tracer = notebook.tracer
    for module in list(tracer.loaded.values()):
        for function in _functions(module) if "ArgumentParser" in sources.text(module.path) else ():
            if "ArgumentParser" in ast.dump(function.node):
                with tracer.attempt():
                    tracer.call(function, [], {})


def _functions(module: Module) -> list[Function]:
    values = list(module.names.values())
    values += [member for value in values if isinstance(value, Class) for member in value.attributes.values()]
    return [value for value in values if isinstance(value, Function)]


def _size(root: Draft) -> int:
    return sum(1 + len(draft.parameters) for draft in root.family())


def _unreached(modules: Modules, reached: set[tuple[Path, int]]) -> Iterator[str]:
    sources = modules.sources
    for path in sources.files(".py"):
        tree = modules.tree(path) if _DECLARES.search(sources.text(path)) else None
        lines = sorted(
            node.lineno
            for node in ast.walk(tree or ast.Pass())
            if isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and node.func.attr in ("add_argument", "add_parser", "add_command", "add_typer", "option", "command")
            and (path, node.lineno) not in reached
        )
        if lines:
            more = f" (and {len(lines) - 1} more in this file)" if lines[1:] else ""
            yield f"{sources.place(path, lines[0])}: this declaration could not be tied to a command{more}"


def _named(programs: dict[str, list[Element]], project: str) -> Iterator[Element]:
    """The main program's commands go by their own words. Another's start with its name."""
    main = next((name for name in programs if len(programs) == 1 or slug(name) == slug(project)), None)
    taken: set[str] = set()
    for program, elements in sorted(programs.items(), key=lambda item: item[0] != main):
        # The program by itself is named last, so that a subcommand called `run` keeps that name.
        for element in sorted(elements, key=lambda element: not element.label):
            label = element.label if program == main else f"{program} {element.label}".strip()
            name = unused(re.sub(r"[^a-z0-9_]", "", slug(label)) or ("main" if "run" in taken else "run"), taken)
            taken.add(name)
            yield structs.replace(element, name=name, label=label or program)
