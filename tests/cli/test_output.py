"""Tables, and shell completion."""

import os
import subprocess
import sys
from pathlib import Path

from pcmcp.cli import output

ROWS = [
    {"id": "a-0123456789", "name": "天气", "note": "one two three four five six"},
    {"id": "b", "name": "cafe\u0301", "note": None},
]


def table(capsys, monkeypatch, columns):
    monkeypatch.setattr(output, "columns_of", lambda _: columns)
    output.print_table(ROWS, ("id", "name", "note"))
    return capsys.readouterr().out.splitlines()


def test_columns_line_up_in_any_script_and_a_pipe_gets_a_line_a_row(capsys, monkeypatch):
    assert table(capsys, monkeypatch, None) == [
        "ID            NAME  NOTE",
        "a-0123456789  天气  one two three four five six",
        "b             cafe\u0301  -",
    ]


def test_a_narrow_terminal_wraps_prose_and_never_an_id(capsys, monkeypatch):
    assert table(capsys, monkeypatch, 34)[1:3] == ["a-0123456789  天气  one two three", " " * 20 + "four five six"]
    assert table(capsys, monkeypatch, 10) == table(capsys, monkeypatch, None)


def test_bash_completes_commands_options_and_servers(site):
    site.configure({"tracker": {"url": "https://tracker.invalid/mcp"}, "tree": {"command": "x"}})
    script = """
        eval "$(pcmcp completion)"
        tab() { COMP_WORDS=(pcmcp "$@"); COMP_CWORD=$#; COMPREPLY=(); _pcmcp_completion pcmcp; echo "${COMPREPLY[*]}"; }
        tab doc; tab doctor --j; tab login tr
    """
    env = os.environ | {"SHELL": "/bin/bash", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["doctor", "--json", "tracker"], done.stderr


def test_a_path_is_left_to_the_shell_to_complete(site):
    asking = {"_PCMCP_COMPLETE": "bash_complete", "COMP_WORDS": "pcmcp serve --config te", "COMP_CWORD": "3"}
    done = subprocess.run([Path(sys.executable).with_name("pcmcp")], env=os.environ | asking, capture_output=True)
    assert done.stdout == b"file,te\n"


def test_fish_keeps_the_commas_in_a_description(site):
    assert 'string split --max 1 "," $completion' in site.run("completion", "fish").stdout
