"""The examples, commands and links in the README and docs/."""

import importlib.metadata
import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click
import pytest
import yaml

from pcmcp.catalog.manifests import read_manifest
from pcmcp.cli import main
from pcmcp.config.load import load_config
from pcmcp.config.policy import POLICY_KEYS
from tests.support.site import tool

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(*languages):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, (language, text) in enumerate(FENCED.findall(page.read_text()))
        if language in languages
    ]


def command_in(words, command=main):
    """The command that these words after `pcmcp` name, and the rest of them."""
    while isinstance(command, click.Group) and words and re.fullmatch("[a-z-]+", words[0]) and words[0][0] != "-":
        command = command.get_command(click.Context(command), words[0])
        assert command, f"there is no command {words[0]}"
        words = words[1:]
    return command, words


@pytest.mark.parametrize("code", examples("python"))
def test_python_runs(code, site):
    site.configure({})
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("text", examples("yaml", "json"))
def test_a_config_manifest_or_macro_loads(text, site, tmp_path):
    (file := tmp_path / "example.yaml").write_text(text)
    example = yaml.safe_load(text)
    if "launched_as" in example:
        assert read_manifest(file).tools
    elif "version" in example:
        site.configure(
            {
                "tracker": site.echo(
                    *(tool(step["tool"].partition(":")[2]) for step in example["steps"] if "tool" in step)
                )
            },
            builtins={},
        )
        assert example["name"] in site.operator("macros", "import", file)
    elif "/path/to/" in text:  # a host's own file
        for entry in (example.get("mcpServers") or example["servers"]).values():
            program = importlib.metadata.entry_points(name=Path(entry["command"]).name)
            command, rest = command_in(entry.get("args", []), next(iter(program)).load())
            command.make_context("pcmcp", rest)
    elif example.keys() & {"run", "tools", "error"}:  # an answer
        json.loads(text)
    else:
        if example.keys() <= set(POLICY_KEYS):
            file.write_text(json.dumps({"mcpServers": {"files": {"command": "files", **example}}}))
        config = load_config(file, environ=defaultdict(str))
        assert len(config.servers) >= len(example.get("mcpServers", ()))


@each_page
def test_each_command_line_is_one_that_pcmcp_takes(page):
    scripts = "\n".join(text for language, text in FENCED.findall(page.read_text()) if language in ("sh", "console"))
    for line in re.findall(r"^(?:\$ )?(?:.*\| )?(?:scripts/)?pcmcp (.*)", scripts.replace("\\\n", ""), re.MULTILINE):
        words = shlex.split(re.split(r" >>? | \| ", line)[0], comments=True)
        command, rest = command_in(words)
        command.make_context("pcmcp", rest)


@each_page
def test_each_command_and_option_that_the_prose_names_exists(page):
    for mention in re.findall(r"`pcmcp ([^`]+)`", FENCED.sub("", page.read_text())):
        command, rest = command_in(mention.partition(" -- ")[0].split())
        options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", " ".join(rest))) <= {*options, "--help"}, mention


@each_page
def test_each_link_and_benchmark_is_there(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", FENCED.sub("", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
    for name in re.findall(r"python -m benchmarks\.(\w+)", text):
        assert (ROOT / "benchmarks" / f"{name}.py").exists(), name


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in PAGES[0].read_text()] == []
