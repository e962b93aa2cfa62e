"""A slip on the command line is pointed out, and never passes for success."""

import os
import subprocess

import pytest

from pcmcp import Gateway, PcmcpError
from tests.support.site import PASSWORD, PCMCP, tool


@pytest.mark.parametrize("words", ["grants", "secret list", "audit list", "revoke g-1", "remove app"])
def test_a_mistyped_config_does_not_mean_the_local_store(site, words):
    assert "team.yml does not exist" in site.run(*words.split(), "--config", "team.yml", ok=False).stderr


def test_a_stop_with_a_mistyped_config_holds_here_and_says_that_it_went_no_further(site):
    site.configure({"app": site.echo(tool("get", "read"))})
    assert [row["kill_switch"] for row in site.json("status")] == [False]
    assert "team.yml does not exist" in site.run("stop", "--config", "team.yml").stderr
    assert [row["kill_switch"] for row in site.json("status")] == [True]


def test_a_grant_that_could_admit_nothing_is_pointed_out(site):
    site.set_password()
    site.configure({"files": site.echo(tool("write_file"), requires=["notes.private"])})
    site.run("tools")

    def caveat(words, ok=True):
        return site.run("grant", *words.split(" "), "--password-stdin", input=PASSWORD, ok=ok).stderr

    assert "Did you mean files.write?" in caveat("file.write")
    assert "NAME.read and NAME.write" in caveat("files")
    assert "Did you mean files:write_file?" in caveat("files.write --tool writ_file")
    assert "it is empty" in caveat("files.write --path ", ok=False)
    assert [caveat(words) for words in ("files.write --tool write_*", "notes.private", "ui.screenshot")] == [""] * 3


def test_trusting_an_unknown_server_fails(site):
    site.configure({"files": {"command": "files"}})
    assert "Did you mean files?" in site.run("trust", "fiels", "--dry-run", ok=False).stderr
    assert "Nothing is waiting" in site.run("trust", "files", "--dry-run").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("secret set name <&-", "at least 8 characters"),
        ("call tool - <&-", "not JSON"),
        ("grants >&-", ""),
        ("find \"$(printf 'caf\\351')\"", "not valid UTF-8"),
    ],
)
def test_a_closed_stream_or_another_encoding_gets_one_line(line, said):
    done = subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *PCMCP], capture_output=True, text=True)
    assert said in done.stderr
    assert len(done.stderr.splitlines()) == done.returncode == bool(said)


def test_a_program_is_held_to_the_same_names_for_a_caller():
    with pytest.raises(PcmcpError, match="Invalid caller"):
        Gateway(caller="")
