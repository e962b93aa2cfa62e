import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pcmcp.config.load import load_config
from pcmcp.config.model import BUILTIN_ORIGINS, Command, Config, GrantTerms, Policy, Rate, Remote, Scope, Server

ALL_BUILTINS = dict.fromkeys(BUILTIN_ORIGINS, Policy())
AS_YAML = "# mine\nmcpServers:\n  Café notes v1.2:\n    command: npx\n    args: [-y, né]\n"
AS_JSON = json.dumps(
    {"mcpServers": {"Café notes v1.2": {"command": "npx", "args": ["-y", "né"]}}}, indent="\t", ensure_ascii=False
)
SERVERS = {"Café notes v1.2": Server(Command("npx", ("-y", "né")))}


def test_no_config_means_the_builtins_alone():
    assert load_config(None, environ={}) == Config(builtins=ALL_BUILTINS)


def test_every_example_in_the_manual_loads(load):
    manual = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        load(example)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_encodings_and_line_ends(load, encoding, mark, line_end):
    for name, text in (("c.yaml", AS_YAML), ("c.json", AS_JSON), ("c.yaml", AS_JSON)):
        assert load((mark + text.replace("\n", line_end)).encode(encoding), name).servers == SERVERS


@pytest.mark.parametrize(
    ("name", "text"),
    [("c.yaml", text) for text in ("", "# none\n", "---\n", "{}", "mcpServers:\nbuiltins:\ngrants:\ncatalog:\n")]
    + [("c.json", text) for text in ("", " \n", "// none\n", "{}", '{"mcpServers": {"//": "none yet"}}')],
)
def test_an_empty_file_means_the_defaults(load, tmp_path, name, text):
    assert load(text, name) == Config(builtins=ALL_BUILTINS, files=(tmp_path / name,))


@pytest.mark.parametrize("shape", ['{"servers": %s, "inputs": []}', '{"mcp": {"servers": %s}}', '{"mcp.servers": %s}'])
@pytest.mark.parametrize("name", ["mcp.json", "config.yaml"])
def test_vs_code_files(load, shape, name):
    servers = """{ // mine
        "gh": {"type": "http", "url": "https://h.example/mcp", /* why */ "gallery": true, "version": "1.0",
               "headers": {"Authorization": "Bearer ${input:gh-token}",},},
    }"""
    launch = load(shape % servers, name).servers["gh"].launch
    assert launch == Remote("https://h.example/mcp", {"Authorization": "Bearer ${secret:gh-token}"}, "http")


def test_other_hosts_keys_pass_even_when_repeated(load):
    keys = (
        "autoApprove alwaysAllow description name dev trust tools includeTools oauth auth source watchPaths icon id "
        "tags comment note headersHelper isActive provider sandboxEnabled targetAudience initTimeout timeoutMs"
    )
    entry = {"command": "x", "url": "", "headers": {}, "cwd": None} | dict.fromkeys(keys.split(), 1)
    top = '"globalShortcut": "", "preferences": {"a": 1, "a": 2}, "theme": 1, "theme": 2, "mcp": 1, "gcp": 1'
    assert load(f'{{{top}, "mcpServers": {{"a": {json.dumps(entry)}}}}}').servers == {"a": Server(Command("x"))}


def test_scalars_keep_their_text(server, load):
    launch = server(
        "command: x, args: [1.10, 007, no, on, 1e3, 12:30, null], env: {A: 1.10, B: off, C: , D: null}"
    ).launch
    assert launch.args == ("1.10", "007", "no", "on", "1e3", "12:30", "null")
    assert launch.env == {"A": "1.10", "B": "off", "C": ""}
    config = load('{"servers": {"a": {"command": "x", "args": [1.10, true], "env": {"A": 1E3}}}}', "c.json")
    assert config.servers["a"].launch == Command("x", ("1.10", "true"), {"A": "1E3"})


@pytest.mark.parametrize("switch", ["disabled: true", "enabled: false", "enabled: no", "disabled: 'True'"])
def test_a_server_that_is_switched_off_is_not_read(load, switch):
    assert load(f"mcpServers: {{vault: {{{switch}, type: ws}}}}").servers == {}


@pytest.mark.parametrize(
    ("keys", "transport"),
    [
        ("url: U", "auto"),
        ("serverUrl: U", "auto"),
        ("httpUrl: U", "http"),
        ("url: U, type: streamable-http", "http"),
        ("url: U, type: streamableHttp", "http"),
        ("url: U, transport: streamable_http, type: http", "http"),
        ("url: U, transportType: SSE", "sse"),
    ],
)
def test_spellings_of_a_remote_server(server, keys, transport):
    url = "http://localhost:8000/mcp"
    assert server(keys.replace(": U", f": '{url}'")).launch == Remote(url, transport=transport)


def test_policy_and_protocol(server):
    read = server(
        "command: x, type: stdio, protocol: legacy, allow: none, requires: n.private, precedence: 0, rename: {a: b},"
        "effects: {z: write, 'get_*': read}, callers: [], destructive_labels: [purge], tiers: {a: always},"
        "disabledTools: [rm]"
    )
    assert read.launch == Command("x", protocol="legacy")
    assert list(read.policy.effects.items()) == [("z", "write"), ("get_*", "read")]
    assert read.policy == Policy(
        "none", ("n.private",), 0, read.policy.effects, {"a": "b"}, (), ("purge",), {"a": "always", "rm": "archived"}
    )


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("0.5", 0.5), ("3000", 3000), ("7200", 7200), ("5000", 5), ("600000", 600), ("5000s", 5000), ("2m", 120)],
)
def test_timeout_is_seconds_unless_plainly_milliseconds(server, written, seconds):
    assert server(f"command: x, timeout: {written}").policy.timeout == seconds


def test_anchors_and_merges(load):
    config = load("base: &base {command: x, allow: write}\nmcpServers:\n  a: *base\n  b: {<<: *base, allow: none}")
    assert config.servers == {"a": Server(Command("x"), Policy("write")), "b": Server(Command("x"), Policy("none"))}


def test_builtins_and_catalog(load):
    assert load("builtins: false").builtins == {}
    assert load("builtins: true").builtins == ALL_BUILTINS
    config = load("catalog: full\nbuiltins: {desktop_a11y: {allow: write}, vault: false, uimcp: {enabled: false}}")
    assert config.builtins == {"desktop_a11y": Policy("write"), "automcp": Policy(), "autowebmcp": Policy()}
    assert config.catalog == "full"


def test_grants(load, tmp_path):
    config = load("""
        grants:
          - capability: a.write
          - {capability: a.write, caller: ci, tool: "a:*", arg: [repo=acme/*], url: "https://h.example/*",
             methods: [get, POST], paths: [~/notes, out], max_bytes: 1MB, uses: 5, ttl: 1h, rate: 20/h}
          - {capability: a.read, args: {n: 1}, path: ~}
    """)
    paths = ("/home/ada/notes", str(tmp_path / "out"))
    scope = Scope("a:*", {"repo": "acme/*"}, ("https://h.example/*",), ("GET", "POST"), paths, 1_000_000)
    assert config.grants == (
        GrantTerms("a.write"),
        GrantTerms("a.write", "ci", scope, 5, 3600, Rate(20, 3600)),
        GrantTerms("a.read", scope=Scope(args={"n": "1"}, paths=("/home/ada",))),
    )


def test_a_json_config_imports_nothing_heavy(tmp_path):
    (tmp_path / "c.json").write_text('{"globalShortcut": "", "mcpServers": {"a": {"command": "x", "autoApprove": []}}}')
    script = (
        "import sys, pathlib; from pcmcp.config.load import load_config;"
        "load_config(pathlib.Path(sys.argv[1]), environ={});"
        "assert not {'yaml', 'dotenv', 'rapidfuzz', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "c.json"], check=True)
