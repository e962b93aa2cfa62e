"""Programs that find their commands by looking at themselves. Each has `sync --fast`, which is run to show it."""

import subprocess
import sys
import textwrap

import pytest
from pcmcp_apps.scanning import scan

from tests.apps.rig import written

ARGPARSE = """
import argparse, inspect, sys
parser = argparse.ArgumentParser()
commands = parser.add_subparsers(required=True)
def add(name, flags):
    command = commands.add_parser(name)
    for flag in flags:
        command.add_argument("--" + flag, action="store_true")
{}
parser.parse_args()
"""
CLICK = """
import click, importlib
@click.command()
@click.option("--fast", is_flag=True)
def sync(fast): pass
{}
cli()
"""
WITH_ARGPARSE = {
    "global": """
        name = None
        def choose():
            global name
            name = "sync"
        choose()
        add(name, ["fast"])
        """,
    "nonlocal": """
        def build():
            flags = []
            def more():
                nonlocal flags
                flags = flags + ["fast"]
            more()
            add("sync", flags)
        build()
        """,
    "subclass hook": """
        class Command:
            def __init_subclass__(cls, name, **rest):
                super().__init_subclass__(**rest)
                add(name, cls.flags)
        class Sync(Command, name="sync"):
            flags = ["fast"]
        """,
    "metaclass": """
        known = []
        class Register(type):
            def __new__(cls, name, bases, attributes):
                made = super().__new__(cls, name, bases, attributes)
                if bases:
                    known.append(made)
                return made
        class Command(metaclass=Register): pass
        class Sync(Command):
            flags = ["fast"]
        for kind in known:
            add(kind.__name__.lower(), kind.flags)
        """,
    "methods": """
        class App:
            def do_sync(self, path, fast=False): pass
            def other(self): pass
        for name, method in inspect.getmembers(App(), inspect.ismethod):
            if name.startswith("do_"):
                taken = inspect.signature(method).parameters.values()
                add(name[3:], [each.name for each in taken if each.default is not inspect.Parameter.empty])
        """,
    "globals": """
        def do_sync(fast): pass
        for name in filter(lambda name: name.startswith("do_"), list(globals())):
            add(name[3:], inspect.getfullargspec(globals()[name])[0])
        """,
}
WITH_CLICK = {
    "lazy group": """
        class Lazy(click.Group):
            def list_commands(self, context):
                return super().list_commands(context) + ["sync"]
            def get_command(self, context, name):
                return {"sync": sync}.get(name) or super().get_command(context, name)
        cli = Lazy()
        """,
    "table": 'cli = click.Group()\ncli.commands["sync"] = sync',
    "collection": "cli = click.CommandCollection(sources=[click.Group(commands=[sync])])",
}
PROGRAMS = {
    name: frame.format(textwrap.dedent(source))
    for frame, sources in ((ARGPARSE, WITH_ARGPARSE), (CLICK, WITH_CLICK))
    for name, source in sources.items()
}


@pytest.mark.parametrize("style", PROGRAMS)
def test_its_command_is_found(tmp_path, style):
    path = written(tmp_path, {"tool.py": PROGRAMS[style]}) / "tool.py"
    subprocess.run([sys.executable, path, "sync", "--fast"], check=True)
    found = scan(path)
    assert [(each.label, [one.name for one in each.command.parameters]) for each in found.elements] == [
        ("sync", ["fast"])
    ]
    assert found.unresolved == ()


def test_a_command_that_no_group_is_seen_to_take_is_reported(tmp_path):
    source = CLICK.format(
        "cli = click.Group()\nimportlib.metadata.entry_points()[0].load()(cli, sync)\ncli.command('a')(lambda: 0)"
    )
    found = scan(written(tmp_path, {"tool.py": source}) / "tool.py")
    assert found.unresolved == ("tool.py:3: this command could not be tied to a program",)


def test_choices_from_a_packages_names_are_left_open(tmp_path):
    source = """
        import argparse, formats
        parser = argparse.ArgumentParser()
        parser.add_argument("--to", choices=[name for name in dir(formats) if not name.startswith("_")])
        parser.parse_args()
        """
    files = {"tool.py": source, "formats/__init__.py": "from . import csv as _csv\ntext = 1", "formats/csv.py": ""}
    (element,) = scan(written(tmp_path, files)).elements
    assert element.command.parameters[0].choices == ()
