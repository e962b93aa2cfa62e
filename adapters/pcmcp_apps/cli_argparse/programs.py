"""The programs that a Python project has, and the interpreter that it is installed for."""

import ast
import configparser
import contextlib
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pcmcp_apps.cli_argparse.modules import Modules, module_of
from pcmcp_apps.model import Launch
from pcmcp_apps.sources import Sources

MENTIONS_PARSER = re.compile(
    r"^[ \t]*(?:from|import)[ \t]+(?:[\w.]+[ \t]*,[ \t]*)*(?:(?:config)?argparse|(?:rich_|async)?click|cloup|typer)\b",
    re.MULTILINE,
)
_RUNS_AS_SCRIPT = re.compile(
    r"""__name__\s*==\s*["']__main__["']|^\S.*\.parse_args\(|^(?:cli|main|app|typer\.run|sys\.exit)\(""", re.MULTILINE
)
_DEFINES_MAIN = re.compile(r"^(?:def (main|cli)\(|(app|cli) = )", re.MULTILINE)
_ENTRY_POINT = re.compile(r"^\s*([\w.-]+)\s*=\s*([\w.]+\s*:\s*[\w.]+)", re.MULTILINE)


def programs_in(modules: Modules) -> list[Launch]:
    """Those that the project declares, else its runnable packages, else its scripts."""
    sources = modules.sources
    roots = dict.fromkeys([module_of(sources.folder / "_.py")[0], sources.folder / "src", sources.folder / "lib"])
    declared = [
        Launch(name, str(root), target.replace(" ", ""))
        for name, target in dict(_declared(modules, next(iter(roots)))).items()
        for root in roots
        if (path := modules.find(target.partition(":")[0].strip(), root)) and path.is_relative_to(sources.path)
    ]
    if declared or not sources.path.is_dir():
        return declared or [_as_script(sources, sources.path)]
    files = sources.files(".py")
    mains = [path for path in files if path.name == "__main__.py"]
    scripts = [path for path in files if path not in mains and _RUNS_AS_SCRIPT.search(sources.text(path))]
    in_packages = {module_of(path)[1].partition(".")[0] for path in mains}
    scripts = [path for path in scripts if module_of(path)[1].partition(".")[0] not in in_packages]
    runnable = [path for path in (*mains, *scripts) if path.name != "setup.py"]
    texts = {path: sources.text(path) for path in files}
    with_main = [path for path, text in texts.items() if MENTIONS_PARSER.search(text) and _DEFINES_MAIN.search(text)]
    return [_as_script(sources, path) for path in runnable or with_main]


def environment_of(path: Path) -> Path | None:
    """The virtual environment that holds an app, or that the app's project holds."""
    around = [folder for folder in (path, *path.parents) if (folder / "pyvenv.cfg").is_file()]
    within = [folder / name for folder in (path, *path.parents[:2]) for name in (".venv", "venv")]
    return next((folder for folder in (*around, *within) if (folder / "pyvenv.cfg").is_file()), None)


def interpreter_for(path: Path) -> str:
    environment = environment_of(path)
    found = [environment / name for name in ("bin/python", "Scripts/python.exe")] if environment else []
    return next((str(python) for python in found if python.exists()), sys.executable)


def click_version(path: Path) -> tuple[int, ...] | None:
    environment = environment_of(path) or Path(sys.prefix)
    for pattern in ("lib/*/site-packages/click-*.dist-info", "Lib/site-packages/click-*.dist-info"):
        for found in environment.glob(pattern):
            return tuple(map(int, re.findall(r"\d+", found.name)[:2]))
    return None


def _as_script(sources: Sources, path: Path) -> Launch:
    """A file that only defines its `main` is started as an entry point would start it."""
    (folder, module), text = module_of(path), sources.text(path)
    defined = _DEFINES_MAIN.search(text)
    if defined and not _RUNS_AS_SCRIPT.search(text) and path.suffix == ".py" and path.stem.isidentifier():
        return Launch(module.partition(".")[0], str(folder), f"{module}:{defined[1] or defined[2]}")
    if "." not in module:
        return Launch(path.parent.name if path.stem == "__main__" else path.stem, str(folder), str(path))
    return Launch(module.removesuffix(".__main__").rpartition(".")[2], str(folder), module)


def _declared(modules: Modules, root: Path) -> Iterator[tuple[str, str]]:
    sources = modules.sources
    if root.name in ("site-packages", "dist-packages") or any(root.glob("*.dist-info")):
        for path in sorted(root.glob("*.*-info/entry_points.txt")):
            yield from _ENTRY_POINT.findall(_section(sources, path, "console_scripts"))
    for project in dict.fromkeys([sources.folder, root, root.parent] if root.name == "src" else [sources.folder, root]):
        yield from _in_pyproject(sources, project / "pyproject.toml")
        scripts = _section(sources, project / "setup.cfg", "options.entry_points").partition("console_scripts =")[2]
        yield from _ENTRY_POINT.findall(scripts)
        for node in ast.walk(modules.tree(project / "setup.py") or ast.Pass()):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield from _ENTRY_POINT.findall(node.value)


def _section(sources: Sources, path: Path, name: str) -> str:
    parser = configparser.RawConfigParser(delimiters=("=",), strict=False)
    parser.optionxform = str  # type: ignore[assignment]
    with contextlib.suppress(configparser.Error):
        parser.read_string(sources.text(path))
        return "\n".join(f"{key} = {value}" for key, value in parser.items(name))
    return ""


def _in_pyproject(sources: Sources, path: Path) -> Iterator[tuple[str, str]]:
    try:
        document = tomllib.loads(sources.text(path))
    except (tomllib.TOMLDecodeError, RecursionError):
        sources.warn(path, "skipped: it does not parse")
        return
    for keys in (("project", "scripts"), ("tool", "poetry", "scripts"), ("tool", "flit", "scripts")):
        table: Any = document
        for key in keys:
            table = table.get(key) if isinstance(table, dict) else None
        for name, target in table.items() if isinstance(table, dict) else ():
            yield from _ENTRY_POINT.findall(f"{name} = {target}")
