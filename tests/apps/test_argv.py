"""A value reaches the program as that value, or is refused. The real parsers are the referees."""

import argparse

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pcmcp_apps.driving.argv import argv_for
from pcmcp_apps.model import AppError
from pcmcp_apps.scanning import scan

ARGPARSE = """
import argparse
parser = argparse.ArgumentParser(fromfile_prefix_chars="@", exit_on_error=False)
parser.add_argument("--profile")
parser.add_argument("--danger", action="store_true")
go = parser.add_subparsers(required=True).add_parser("go")
go.add_argument("--name")
go.add_argument("-s", dest="short")
go.add_argument("--many", nargs="+")
go.add_argument("--each", action="append")
go.add_argument("-f", "--force", action="store_true")
go.add_argument("first")
go.add_argument("rest", nargs="*")
"""
CLICK = """
import click
@click.group()
@click.option("--profile")
@click.option("--danger", is_flag=True)
def parser(**given): seen.update(given)
@parser.command()
@click.option("--name")
@click.option("-s", "short")
@click.option("--many", nargs=2)
@click.option("--each", multiple=True)
@click.option("-f", "--force", is_flag=True)
@click.argument("first")
@click.argument("rest", nargs=-1)
def go(**given): seen.update(given)
"""
TRAPS = ["--danger", "--force", "-f", "--", "-", "", "=", "=x", "@args", "--help", "-5", "go", "a b", "$(id);|", "\n"]
word = st.sampled_from(TRAPS) | st.text("-=@ fa'\"", max_size=4)
pair = st.lists(word, min_size=2, max_size=2)
calls = st.fixed_dictionaries(
    {"first": word}, optional={"profile": word, "name": word, "short": word, "many": pair, "each": pair, "rest": pair}
)


@pytest.fixture(scope="module", params=[ARGPARSE, CLICK], ids=["argparse", "click"])
def program(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("argv") / "tool.py"
    path.write_text(request.param)
    names = {"seen": {}}
    exec(request.param, names)

    def parse(argv):
        if isinstance(names["parser"], argparse.ArgumentParser):
            return vars(names["parser"].parse_args(argv))
        assert isinstance(names["parser"], click.Group)
        names["parser"].main(argv, standalone_mode=False)
        return {name: list(value) if isinstance(value, tuple) else value for name, value in names["seen"].items()}

    return scan(path).elements[0].command, parse


@settings(max_examples=400)
@given(args=calls)
def test_a_value_is_never_taken_for_anything_else(program, args):
    command, parse = program
    try:
        argv = argv_for(command, args)
    except AppError:
        values = [each for value in args.values() for each in (value if isinstance(value, list) else [value])]
        assert any(value.startswith(("-", "@")) for value in values)
        return
    assert {name: value for name, value in parse(argv).items() if value not in (None, False, [])} == args


def test_values_that_look_like_flags_are_passed_where_that_is_safe(program):
    command, parse = program
    args = {"profile": "--danger", "name": "--force", "short": "-f", "first": "--help", "rest": ["-f", "x"]}
    assert parse(argv_for(command, args)).items() >= (args | {"danger": False, "force": False}).items()


@pytest.mark.parametrize(
    ("declared", "args", "problem"),
    [
        ("p.add_argument('rest', nargs=argparse.REMAINDER)", {"rest": ["--evil"]}, "could take it for a flag"),
        ("p.add_argument('file'); p.parse_known_args()", {"file": "--evil"}, "could take it for a flag"),
        ("p.add_argument('a', nargs='?'); p.add_argument('b', nargs='?')", {"b": "x"}, "would be taken for `a`"),
        ("p.add_argument('a')", {"a": "x\0y"}, "NUL"),
        (
            "p.add_argument('--to', nargs='+'); p.add_subparsers(required=True).add_parser('go')",
            {"to": ["a", "b"]},
            "swallow",
        ),
    ],
)
def test_what_cannot_be_passed_safely_is_refused(tmp_path, declared, args, problem):
    (tmp_path / "tool.py").write_text(f"import argparse\np = argparse.ArgumentParser()\n{declared}")
    with pytest.raises(AppError, match=problem):
        argv_for(scan(tmp_path / "tool.py").elements[0].command, args)
