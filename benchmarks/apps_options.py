"""How many of the options that real programs' own parsers report are found by scanning their source.

python -m benchmarks.apps_options [--venv DIR] [--misses] [PROGRAM ...]
"""

import argparse
import json
import subprocess
import sys
import time
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from pcmcp_apps.model import AppError
from pcmcp_apps.scanning import scan

# The scanner was corrected against these.
TUNING = (
    "sqlite-utils black pip-compile pipx pre-commit yamllint isort cookiecutter flask typer codespell mkdocs bandit"
)
PACKAGES = (
    "sqlite-utils black pip-tools pipx pre-commit yamllint isort cookiecutter flask typer codespell mkdocs bandit"
)
_VENV = Path(__file__).resolve().parents[1] / ".tools" / "apps-programs"
_ADDED_BY_TYPER = {"--install-completion", "--show-completion"}


class Tally(NamedTuple):
    reported: int
    missed: list[str]
    misread: list[str]
    """Found, but with other choices, or as a switch when it takes a value, or the reverse."""
    invented: list[str]

    @property
    def recall(self) -> float:
        return 1 - len(self.missed) / self.reported


def installed(venv: Path, program: str) -> tuple[Path, str]:
    """The source of a console script, and its entry point."""
    packages = next(venv.glob("lib/*/site-packages"))
    points = (point for each in distributions(path=[str(packages)]) for point in each.entry_points)
    point = next(point for point in points if point.group == "console_scripts" and point.name == program)
    top = packages / point.module.partition(".")[0]
    return top if top.is_dir() else top.with_suffix(".py"), f"{point.module}:{point.attr}"


def tally(venv: Path, target: str, elements) -> Tally:
    referee = [venv / "bin" / "python", Path(__file__).with_name("apps_referee.py"), target]
    options = json.loads(subprocess.check_output(referee, stdin=subprocess.DEVNULL).splitlines()[-1])
    found = {
        (command.words[: parameter.level], flag): parameter
        for command in (element.command for element in elements if element.command.launch.target == target)
        for parameter in command.parameters
        for flag in parameter.flags
    }
    options = [option for option in options if _ADDED_BY_TYPER.isdisjoint(option["flags"])]
    missed, misread, real = [], [], set()
    for option in options:
        keys = [(tuple(option["words"]), flag) for flag in option["flags"]]
        real.update(keys)
        name = " ".join([*option["words"], option["flags"][-1]])
        parameter = next((found[key] for key in keys if key in found), None)
        if parameter is None:
            missed.append(name)
        elif (parameter.most == 0) != option["switch"] or (
            parameter.choices and set(map(str, parameter.choices)) != set(option["choices"] or ())
        ):
            misread.append(name)
    invented = [" ".join([*words, flag]) for words, flag in found.keys() - real if flag not in ("-h", "--help")]
    return Tally(len(options), missed, misread, invented)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=TUNING.split())
    parser.add_argument("--venv", type=Path, default=_VENV, help="where they are installed")
    parser.add_argument("--misses", action="store_true", help="name what was missed")
    given = parser.parse_args()
    if not given.venv.exists():
        subprocess.run([sys.executable, "-m", "venv", given.venv], check=True)
        subprocess.run([given.venv / "bin" / "pip", "install", "--quiet", *PACKAGES.split()], check=True)
    print("| Program | Options reported | Found | Misread | Invented | Scan |\n| --- | --- | --- | --- | --- | --- |")
    for program in given.programs:
        source, target = installed(given.venv, program)
        began = time.process_time()
        try:
            elements = scan(source).elements
        except AppError:
            elements = ()
        seconds, counts = time.process_time() - began, tally(given.venv, target, elements)
        found = f"{counts.reported - len(counts.missed)} ({counts.recall:.0%})"
        print("", program, counts.reported, found, *map(len, counts[2:]), f"{seconds:.1f} s", "", sep=" | ")
        if given.misses:
            print(*(f"  {kind}: {names[:12]}\n" for kind, names in list(counts._asdict().items())[1:] if names), end="")


if __name__ == "__main__":
    main()
