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

# Each program, by the release that has it.
PROGRAMS = {
    "alembic": "alembic==1.20.1",
    "autopep8": "autopep8==2.3.2",
    "bandit": "bandit==1.9.4",
    "black": "black==26.12.0",
    "bump-my-version": "bump-my-version==1.8.8",
    "codespell": "codespell==2.4.3",
    "cookiecutter": "cookiecutter==2.7.1",
    "csvcut": "csvkit==2.2.0",
    "deptry": "deptry==0.25.1",
    "djlint": "djlint==1.54.9",
    "flask": "flask==3.1.3",
    "http": "httpie==3.2.4",
    "isort": "isort==9.0.2",
    "llm": "llm==0.36",
    "mkdocs": "mkdocs==1.6.1",
    "papermill": "papermill==2.7.0",
    "pip-audit": "pip-audit==2.10.1",
    "pip-compile": "pip-tools==7.7.0",
    "pipx": "pipx==1.21.8",
    "pre-commit": "pre-commit==4.7.0",
    "pyupgrade": "pyupgrade==3.22.0",
    "rq": "rq==3.1.0",
    "sqlite-utils": "sqlite-utils==4.4",
    "towncrier": "towncrier==26.9.0",
    "twine": "twine==7.0.0",
    "typer": "typer==0.29.5",
    "virtualenv": "virtualenv==21.19.0",
    "vulture": "vulture==2.16",
    "watchmedo": "watchdog==7.1.1",
    "yamllint": "yamllint==1.38.0",
    "yapf": "yapf==0.43.0",
}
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


def programs_venv() -> Path:
    """Installs them at first use."""
    if not (_VENV / "bin" / "yapf").exists():
        subprocess.run([sys.executable, "-m", "venv", _VENV], check=True)
        subprocess.run([_VENV / "bin" / "pip", "install", "--quiet", *PROGRAMS.values()], check=True)
    return _VENV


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
    parser.add_argument("programs", nargs="*", default=list(PROGRAMS))
    parser.add_argument("--venv", type=Path, help="where they are installed")
    parser.add_argument("--misses", action="store_true", help="name what was missed")
    given = parser.parse_args()
    venv = given.venv or programs_venv()
    print(f"{'Program':16} Reported Found       Misread Invented CPU")
    tallies = []
    for program in given.programs:
        source, target = installed(venv, program)
        began = time.process_time()
        try:
            elements = scan(source).elements
        except AppError:
            elements = ()
        seconds = time.process_time() - began
        tallies.append(counts := tally(venv, target, elements))
        found = f"{counts.reported - len(counts.missed):5} {counts.recall:5.0%}"
        print(
            f"{program:16} {counts.reported:8} {found} {len(counts.misread):7} {len(counts.invented):8} {seconds:.1f} s"
        )
        if given.misses:
            print(*(f"  {kind}: {names[:12]}\n" for kind, names in list(counts._asdict().items())[1:] if names), end="")
    reported, missed = sum(each.reported for each in tallies), sum(len(each.missed) for each in tallies)
    good = sum(each.recall >= 0.9 for each in tallies)
    print(f"{reported - missed:,} of {reported:,} options; {good} of {len(tallies)} programs at 90% or more")


if __name__ == "__main__":
    main()
