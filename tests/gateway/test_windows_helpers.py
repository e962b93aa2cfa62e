"""What can be checked of the Windows paths on any system."""

import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcmcp.children.environment import child_environment
from pcmcp.children.windows import batch_command_line


def as_cmd_reads(line):
    assert not re.search(r'[&|<>()%!"]', re.sub(r"\^.", "", line))
    return re.sub(r"\^(.)", r"\1", line)


@given(st.text('ab \\"&|<>^%!()', max_size=8))
def test_an_argument_is_only_text_both_times_that_cmd_reads_it(arg):
    script, escaped = batch_command_line("npx.cmd", [arg]).split(" ", 1)
    received = as_cmd_reads(as_cmd_reads(escaped))
    assert script == "npx.cmd"
    # The standard library quotes only what holds a space.
    assert '" ' + received[1:] == subprocess.list2cmdline([" " + arg])


def test_a_scripts_path_may_hold_spaces_and_brackets():
    assert batch_command_line(r"C:\Program Files (x86)\npx.cmd", []) == r"C:\Program^ Files^ ^(x86^)\npx.cmd"


def test_a_line_break_is_refused():
    with pytest.raises(OSError, match="line break"):
        batch_command_line("npx.cmd", ["a\nb"])


def test_windows_variables_are_inherited_in_any_case():
    kept = {"Path": "p", "SystemRoot": "s", "ProgramFiles(x86)": "f"}
    assert child_environment(kept | {"Pcmcp_Key": "k", "OneDrive": "o"}, {}) == kept
