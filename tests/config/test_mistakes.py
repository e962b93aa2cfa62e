import os

import pytest
import yaml

from pcmcp.config import yaml_tree
from pcmcp.config.load import load_config
from pcmcp.errors import PcmcpError


@pytest.fixture(params=["libyaml", "python"])
def either_yaml_parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(yaml_tree, "_LOADER", yaml.SafeLoader)


def test_a_mistake_names_the_file_position_place_and_fix(refusal):
    assert refusal("mcpServers:\n  files:\n    command: x\n    alow: none\n") == (
        "config.yaml:4:5: mcpServers.files.alow is not a known key. Did you mean `allow`?"
    )
    assert refusal('{"servers": {\r\n/* one\r\ntwo */ "a b": {"command": "x"},\r\n\t"a b": {}}}', "c.json") == (
        'c.json:4:2: servers."a b" is already given on line 3. Remove or rename one of them.'
    )


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("comand: x", "`command`?"),
        ("command: x, allowed: none", "`allow`?"),
        ("command: x, Callers: [a]", "`callers`?"),
        ("command: x, destructiveLabels: [a]", "`destructive_labels`?"),
        ("command: x, require: [a]", "`requires`?"),
        ("command: x, allow:none", "needs a space"),
        ("command: x, command: y", "already given"),
        ("args: [x]", "no `command` or `url`"),
        ("command: x, url: 'https://h.example'", "both"),
        ("url: 'https://h.example', serverUrl: 'https://h.example'", "Keep only one"),
        ("command: [npx, x]", "must be one value"),
        ('command: "C:\\tools\\new"', "control character"),
        ("command: x, args: -y hunter2", "args must be a list"),
        ('command: x, args: ["hunter2\\0"]', "args[0] holds a NUL"),
        ("command: x, env: [TOKEN=hunter2]", "env must be a mapping"),
        ("command: x, env: {TOKEN=hunter2}", "malformed name"),
        ("command: x, env: {TOKEN:hunter2}", "malformed name"),
        ("command: x, env: {TOKEN: {hunter2}}", "env.TOKEN must be one value"),
        ("command: x, type: sse", "does not suit"),
        ("command: x, type: hunter2", "stdio, http or sse"),
        ("httpUrl: 'https://h.example', type: sse", "contradicts"),
        ("command: x, protocol: new", "auto, legacy or modern"),
        ("command: x, allow: hunter2", "none, read or write"),
        ("command: x, effects: {a: none}", "effects.a must be read, write or destructive"),
        ("command: x, tiers: {a: hidden}", "always, summoned or archived"),
        ("command: x, rename: {a: c, b: c}", "same new name"),
        ("command: x, precedence: 1.5", "whole number"),
        ("command: x, timeout: 0", "above zero"),
        ("command: x, callers: ", "[] for none"),
        ("command: x, disabled: maybe", "true or false"),
        ("url: 'ftp://u:hunter2@h.example'", "http:// or https://"),
        ("url: 'ws://${HOST}'", "http:// or https://"),
        ("url: 'h.example/mcp'", "http:// or https://"),
        ("url: 'https://h.example:hunter2'", "http:// or https://"),
        ("url: 'https://h.example', headers: {A: \"hunter2\\nB: c\"}", "line break"),
        ("url: 'https://h.example', headers: {'Authorization Bearer hunter2'}", "malformed name"),
        ("url: 'https://h.example', headers: {Key: a, key: b}", "already has"),
    ],
)
def test_mistakes_in_a_server(refusal, keys, said):
    message = refusal(f"mcpServers:\n  a: {{{keys}}}")
    assert message.startswith("config.yaml:2:")
    assert said in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[1]", "the file must be a mapping"),
        ("mcpservers: {}", "`mcpServers`?"),
        ("builtin: false", "`builtins`?"),
        ("allow: none", "top level"),
        ("builtins:\nvault: false", "inside `builtins`"),
        ("mcpServers:\nfiles: {command: x}", "inside `mcpServers`"),
        ("mcpServers: {a: {command: x}}\nservers: {a: {command: x}}", "also given as mcpServers.a"),
        ("mcpServers: {vault: {command: x}}", "keeps for itself"),
        ("mcpServers: {raw: {command: x}}", "keeps for itself"),
        ("mcpServers: {'a:b': {command: x}}", "colon"),
        ('mcpServers: {"\\e[2J\\u202e": {command: x}}', r"\x1b[2J\u202e"),
        ("catalog: small", "full, compact or auto"),
        ("builtins: [vault]", "false, or a mapping"),
        ("builtins: {valut: false}", "`vault`?"),
        ("builtins: {vault: {command: x}}", "does not take this key"),
        ("grants: [{tool: x}]", "no `capability`"),
        ("grants: [{capability: a.write, limit: 5}]", "does not take this key"),
        ("grants: [{capability: a.write, uses: 0}]", "1 or more"),
        ("grants: [{capability: a.write, uses: }]", "is empty"),
        ("grants: [{capability: a.write, paths: []}]", "is empty"),
        ("grants: [{capability: a.write, path: '${X:-}'}]", "is empty"),
        ("grants: [{capability: a.write, path: '${X}'}]", "X is not set"),
        ("grants: [{capability: a.write, rate: 20}]", "20/h"),
        ("grants: [{capability: a.write, arg: repo}]", "NAME=GLOB"),
        ("grants: [{capability: a.write, url: a, urls: [b]}]", "Keep only one"),
    ],
)
def test_mistakes_elsewhere(refusal, text, said):
    assert said in refusal(text)


@pytest.mark.parametrize(
    ("text", "where", "said"),
    [
        ("a:\n\tb: hunter2", "2:1", "tab"),
        ("a: 'hunter2\nb: c", "1:4", "never closed"),
        ('a: "C:\\Users\\hunter2"', "1:", "single quotes"),
        ("a: {b: ${hunter2}}", "1:9", "Put quotes"),
        ("a: *hunter2", "1:4", "Put quotes"),
        ("a: &a [*a]", "1:8", "no finished &anchor"),
        ("a: !hunter2", "1:4", "not supported"),
        ("a: !hunter2!x y", "1:4", "not valid YAML"),
        ("a: 1\n---\nb: 2", "3:1", "second YAML document"),
        ("é: 1\nb: é\x1b", "2:5", "control character"),
        ("a:\xa0hunter2\nb: c", "1:3", "no-break space"),
        ("```yaml\na: 1\n```", "1:1", "Markdown fence"),
        ("a: {<<: 1}", "1:5", "mappings only"),
    ],
)
def test_broken_yaml(refusal, either_yaml_parser, text, where, said):
    message = refusal(text)
    assert message.startswith(f"config.yaml:{where}")
    assert said in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("text", "where", "said"),
    [
        ('{"a": "hunter2"\n "b": 1}', "2:2", "comma"),
        ('{"a": hunter2}', "1:7", "double quotes"),
        ("{“a”: 1}", "1:2", "straight"),
        ('{"a" 1}', "1:6", "colon"),
        ('{"a": "C:\\Users\\hunter2"}', "1:7", "backslash"),
        ('{"a": "hunter2\n}', "1:7", "not closed"),
        ('{"a": {"b": 1}', "1:1", "never closed"),
        ("{} /* hunter2", "1:4", "never closed"),
        ("{}}", "1:3", "too many"),
        ('{"servers": {"a": {"command": "\\ud800"}}}', "1:31", "surrogate"),
        (b'{\n"a": "caf\xe9"}', "2:10", "Save the file as UTF-8"),
    ],
)
def test_broken_json(refusal, text, where, said):
    message = refusal(text, "c.json")
    assert message.startswith(f"c.json:{where}:")
    assert said in message
    assert "hunter2" not in message


def test_limits(refusal):
    doubling = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    assert "200,000 values" in refusal(doubling)
    assert "200,000 values" in refusal(f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 100}]")
    assert "200,000 values" in refusal("[" + "1," * 300_000 + "]", "c.json")
    assert "64 levels" in refusal("[" * 1_000_000)
    assert "64 levels" in refusal("[" * 1_000_000, "c.json")
    assert "larger than 8 MiB" in refusal(" " * (8 * 1024 * 1024 + 1))


def test_a_path_that_is_not_a_file(tmp_path):
    with pytest.raises(PcmcpError, match=r"missing\.yaml does not exist"):
        load_config(tmp_path / "missing.yaml", environ={})
    with pytest.raises(PcmcpError, match="not a regular file"):
        load_config(tmp_path, environ={})


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_does_not_block_the_load(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(PcmcpError, match="not a regular file"):
        load_config(tmp_path / "pipe", environ={})
