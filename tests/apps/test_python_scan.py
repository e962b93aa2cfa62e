"""Reading Python programs. Where a program can be run, its own parser is the referee."""

import sys
from pathlib import Path

import pytest
from pcmcp_apps.driving.argv import schema_of
from pcmcp_apps.model import AppError
from pcmcp_apps.scanning import scan

from benchmarks.apps_options import installed, tally
from tests.apps.rig import written

VENV = Path(sys.prefix)


def commands(path):
    return {
        element.label: {parameter.name: parameter for parameter in element.command.parameters}
        for element in scan(path).elements
    }


def script(tmp_path, source):
    return written(tmp_path, {"tool.py": source}) / "tool.py"


@pytest.mark.parametrize("program", ["sqlformat", "pygmentize", "dotenv", "uvicorn", "lint-imports", "mcp"])
def test_real_programs_options_are_found(program):
    source, target = installed(VENV, program)
    counts = tally(VENV, target, scan(source).elements)
    assert counts.reported >= 5
    assert counts.recall >= 0.9, counts.missed
    assert (counts.misread, counts.invented) == ([], [])


def test_argparse_through_helpers_loops_classes_and_modules(tmp_path):
    written(
        tmp_path,
        {
            "pyproject.toml": '[project.scripts]\nkit = "kit.cli:main"',
            "src/kit/__init__.py": "",
            "src/kit/options.py": """
                LEVELS = {"low": 1, "high": 2}
                def add_common(parser, *extra, **settings):
                    group = parser.add_argument_group("common")
                    group.add_argument("--level", choices=sorted(LEVELS), default="low", help="Default: %(default)s")
                    for name in extra:
                        group.add_argument(f"--{name.replace('_', '-')}", **settings)
                """,
            "src/kit/cli.py": """
                import argparse
                from . import options

                class Parser(argparse.ArgumentParser):
                    def __init__(self, **settings):
                        super().__init__(**settings)
                        self.add_argument("-v", dest="verbosity", action="count")

                class Command:
                    def register(self, subparsers):
                        self.configure(subparsers.add_parser(self.name, help=self.__doc__, aliases=["x"]))

                class Copy(Command):
                    "Copy files."
                    name = "copy"
                    def configure(self, parser):
                        parser.add_argument("files", nargs="+")
                        parser.add_argument("--jobs", type=int, default=2 * 2)
                        parser.add_argument("--colour", action=argparse.BooleanOptionalAction)
                        options.add_common(parser, "dry_run", "force", action="store_true")

                def main():
                    parser = Parser()
                    subparsers = parser.add_subparsers(required=True)
                    for kind in Command.__subclasses__():
                        kind().register(subparsers)
                    parser.parse_args()
                """,
        },
    )
    (element,) = scan(tmp_path).elements
    assert (element.name, element.help, element.command.launch.target) == ("copy", "Copy files.", "kit.cli:main")
    assert {parameter.name: schema_of(parameter) for parameter in element.command.parameters} == {
        "files": {"type": "array", "items": {"type": "string"}, "minItems": 1},
        "verbosity": {"type": "integer", "minimum": 0, "maximum": 20},
        "verbosity_2": {"type": "integer", "minimum": 0, "maximum": 20},
        "jobs": {"type": "integer", "default": 4},
        "colour": {"type": "boolean"},
        "level": {"type": "string", "enum": ["high", "low"], "default": "low", "description": "Default: low"},
        "dry_run": {"type": "boolean"},
        "force": {"type": "boolean"},
    }


def test_click_groups_shared_options_and_commands_that_register_themselves(tmp_path):
    written(
        tmp_path / "shop",
        {
            "__init__.py": "",
            "__main__.py": "from shop.root import cli\nimport shop.stock\ncli()",
            "root.py": """
                import functools, click

                def paged(function):
                    @click.option("--page", default=1)
                    @functools.wraps(function)
                    def wrapper(**given):
                        return function(**given)
                    return wrapper

                @click.group()
                @click.option("--debug/--no-debug")
                def cli(debug): ...
                """,
            "stock.py": """
                import click
                from .root import cli, paged

                @cli.group
                def stock(): ...

                @stock.command()
                @click.argument("kinds", nargs=-1)
                @click.option("-s", "--sort", type=click.Choice(["name", "price"]), multiple=True)
                @paged
                def list_items_cmd(kinds, sort, page):
                    '''List the items.

                    At length.'''
                """,
        },
    )
    (element,) = scan(tmp_path / "shop").elements
    found = {parameter.name: parameter for parameter in element.command.parameters}
    assert (element.command.words, element.help) == (("stock", "list-items"), "List the items.")
    assert list(found) == ["kinds", "sort", "page", "debug"]
    assert (found["page"].type, found["page"].default, found["page"].level) == ("integer", 1, 2)
    assert (found["sort"].choices, found["sort"].repeats) == (("name", "price"), True)
    assert (found["debug"].negations, found["debug"].level) == (("--no-debug",), 0)


def test_typer_signatures_match_typers_own_reading(tmp_path, monkeypatch):
    source = """
        import enum, typer
        from typing import Annotated, Optional

        class Size(str, enum.Enum):
            small = "s"
            large = "l"

        Loud = Annotated[bool, typer.Option("--loud", "-l", help="Shout.")]
        app, users = typer.Typer(), typer.Typer()
        app.add_typer(users, name="users")

        @users.command()
        def add_user(ctx: typer.Context, name: str, loud: Loud = False, size: Size = Size.small, dry_run: bool = False,
                     age: Optional[int] = typer.Option(None, "--years"), tags: list[str] | None = None): ...

        @app.command("hi")
        def greet(who: Annotated[str, typer.Argument()] = "you", token: str = typer.Option(...)): ...
        """
    written(tmp_path, {"people.py": source, "pyproject.toml": '[tool.poetry.scripts]\npeople = "people:app"'})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert tally(VENV, "people:app", scan(tmp_path).elements) == (6, [], [], [])
    found = commands(tmp_path)
    user, greeting = found["users add-user"], found["hi"]
    assert (user["name"].required, user["years"].type, user["tags"].repeats) == (True, "integer", True)
    assert (user["size"].choices, user["size"].default, user["loud"].help) == (("s", "l"), "s", "Shout.")
    assert (greeting["who"].flags, greeting["who"].required, greeting["token"].required) == ((), False, True)


def test_a_subcommand_named_run_keeps_its_name_and_main_needs_no_guard(tmp_path):
    source = "import argparse\ndef main():\n p = argparse.ArgumentParser(); p.add_subparsers().add_parser('run')"
    found = scan(script(tmp_path, source).parent).elements
    assert {element.name: element.command.words for element in found} == {"run": ("run",), "main": ()}
    assert found[0].command.launch.target == "tool:main"


def test_a_lone_typer_command_has_no_name(tmp_path):
    path = script(tmp_path, "import typer\napp = typer.Typer()\n@app.command()\ndef main(n: int = 1): ...\napp()")
    assert scan(path).elements[0].command.words == ()


def test_commands_that_are_found_by_listing_a_package(tmp_path):
    main = """
        import argparse, importlib, pkgutil
        from . import verbs
        subparsers = (parser := argparse.ArgumentParser()).add_subparsers(required=True)
        for _, name, _ in pkgutil.iter_modules(verbs.__path__):
            importlib.import_module(f"{verbs.__name__}.{name}").add(subparsers.add_parser(name))
        parser.parse_args()
        """
    verb = "def add(parser): parser.add_argument('--{}')"
    files = {"verbs/up.py": verb.format("high"), "verbs/down.py": verb.format("low"), "verbs/__init__.py": ""}
    written(tmp_path / "lift", {"__init__.py": "", "__main__.py": main, **files})
    assert {label: list(found) for label, found in commands(tmp_path / "lift").items()} == {
        "down": ["low"],
        "up": ["high"],
    }


def test_nothing_is_run_and_what_is_computed_is_reported(tmp_path):
    path = script(
        tmp_path,
        f"""
        import argparse, os, pathlib
        pathlib.Path({str(tmp_path / "ran")!r}).touch()
        open({str(tmp_path / "ran")!r}, "w")
        exec("open({str(tmp_path / "ran")!r}, 'w')")
        parser = argparse.ArgumentParser()
        parser.add_argument("--" + os.environ["FLAG"])
        parser.add_argument("--file", choices=os.listdir(), default=os.getcwd())
        def never_called(parser):
            parser.add_argument("--lost")
        parser.parse_args()
        """,
    )
    found = scan(path)
    assert not (tmp_path / "ran").exists()
    assert [schema_of(parameter) for parameter in found.elements[0].command.parameters] == [{"type": "string"}]
    assert found.unresolved == (
        "tool.py:7: the name of an argument is computed when the program runs",
        "tool.py:8: the list of choices for file is computed when the program runs",
        "tool.py:10: this declaration could not be tied to a command",
    )


@pytest.mark.parametrize(
    "preamble",
    [
        "def f(): return f() + f()\nf()",
        "while True: pass",
        "x = 'ab'\nfor _ in range(99): x += x\ny = [x]\nfor _ in range(99): y = [y, y]\nstr(y), y == y, {(1, y): 2}",
        "x = 9\nfor _ in range(99): x *= x\n'%999999999d' % 1, '{:>999999999}'.format(1), list(range(10**15))",
        "x = (1,)\nfor _ in range(99): x = (x, x)\n{x}, {x: 1}, set().add(x), [1].remove(x), sorted([x, x])",
        "class A(A): pass\nclass B(1, 'x'): pass\nB().y.z()(), super().x, [][1], {}['a'], None.x, -'a'",
        "from tool import parser as again, missing\nmissing(again)",
        "for a in range(9999):\n  for b in range(9999):\n    for c in range(9999): pass",
    ],
)
def test_a_program_that_would_never_end_is_still_read(tmp_path, preamble):
    source = f"import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--ok')\n{preamble}\n"
    assert list(commands(script(tmp_path, source))["tool"]) == ["ok"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(tmp_path, encoding):
    source = (
        "import argparse\r\np = argparse.ArgumentParser()\r\np.add_argument('--x', help='café')\r\np.parse_args()\r\n"
    )
    assert commands(script(tmp_path, source.encode(encoding)))["tool"]["x"].help == "café"


def test_several_scripts_and_one_that_does_not_parse(tmp_path):
    good = "import argparse\nif __name__ == '__main__':\n    argparse.ArgumentParser().parse_args()"
    found = scan(written(tmp_path, {"one.py": good, "two.py": good, "bad.py": "import argparse\ndef (:"}))
    assert [element.name for element in found.elements] == ["one", "two"]
    assert found.warnings == ("bad.py:2: skipped: it does not parse (invalid syntax)",)


def test_a_project_whose_only_program_does_not_parse_is_refused_with_the_cause(tmp_path):
    with pytest.raises(AppError, match=r"found nothing to call(?s:.*)tool\.py:2: skipped: it does not parse"):
        scan(script(tmp_path, "import click\nprint 'old'"))
