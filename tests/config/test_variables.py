from pathlib import Path

import pytest

from pcmcp.config.model import Command, Remote, Unresolved


@pytest.mark.parametrize(
    ("written", "expanded"),
    [
        ("${A}-${env:A}", "a-a"),
        ("${A:-x} ${UNSET:-x:y} ${EMPTY:-x} ${UNSET:-}${EMPTY}", "a x:y x "),
        ("${UNSET:-${A}}", "a"),
        ("${INDIRECT}", "${PCMCP_KEY}"),
        ("${userHome}${/}${workspaceFolderBasename}", "/home/ada/site"),
        ("${workspaceFolder}", "/src/site"),
        ("${input:api-key} ${secret:token}", "${secret:api-key} ${secret:token}"),
        ("~", "/home/ada"),
        ("~/${A}", "/home/ada/a"),
        ("~ada a~/b", "~ada a~/b"),
        ("$A ${1} ${f%.*} ${ $${A}", "$A ${1} ${f%.*} ${ ${A}"),
    ],
)
def test_expansion(server, written, expanded):
    environ = {"A": "a", "EMPTY": "", "INDIRECT": "${PCMCP_KEY}", "PCMCP_KEY": "hunter2"}
    launch = server(f"command: x, args: ['{written}'], env: {{V: '{written}'}}", workspace=Path("/src/site"), **environ)
    assert launch.launch == Command("x", (expanded,), {"V": expanded})


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("command: '${UNSET}'", "UNSET is not set"),
        ("command: '${UNSET:-}'", "expands to nothing"),
        ("command: x, cwd: '${workspaceFolder}'", "--workspace"),
        ("command: x, args: ['${command:pickFile}']", "only VS Code"),
        ("command: x, env: {K: '${PCMCP_KEY}'}", "never expanded"),
        ("command: x, env: {K: '${env:pcmcp_key:-x}'}", "never expanded"),
        ("command: x, env: {K: '${UNSET:-${PCMCP_KEY}}'}", "never expanded"),
        ("command: x, args: ['${input:API key}']", "Rename it"),
        ("command: x, envFile: missing.env", "does not exist"),
        ("url: '${BROKEN}'", "http:// or https://"),
        ("url: 'https://h.example', headers: {Key: '${BROKEN}'}", "line break"),
    ],
)
def test_what_cannot_be_resolved_disables_only_its_server(load, keys, said):
    text = f"mcpServers: {{a: {{{keys}, allow: write}}, b: {{command: x}}}}"
    servers = load(text, PCMCP_KEY="hunter2", BROKEN="hunter2\nx").servers
    assert said in servers["a"].launch.problem
    assert "hunter2" not in servers["a"].launch.problem
    assert servers["a"].policy.allow == "write"
    assert servers["b"].launch == Command("x")


@pytest.mark.parametrize("url", ["${secret:url}", "https://h.example:${secret:port}/mcp?key=${secret:key}"])
def test_a_url_may_wait_for_its_secrets(server, url):
    assert server(f"url: '{url}'").launch == Remote(url)


def test_cwd_starts_at_the_config_file_or_home(server, tmp_path):
    assert server("command: x, cwd: sub").launch.cwd == str(tmp_path / "sub")
    assert server("command: x, cwd: ~").launch.cwd == "/home/ada"


def test_env_file(load, tmp_path):
    lines = ["# note", "export A=1", 'B="${A} ${C}"', "D=file", "E=${secret:e}", "NO_VALUE"]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode("utf-16"))
    config = load(
        """
        mcpServers:
          a: {command: x, args: ["${A}"], envFile: .env, env: {D: config}}
          b: {url: "https://h.example", headers: {Key: "${D}"}, envFile: .env}
          c: {command: "${A}"}
          d: {command: x, envFile: later.env}
        """,
        C="c",
    )
    assert config.servers["a"].launch == Command("x", ("1",), {"A": "1", "B": "1 c", "D": "config", "E": "${secret:e}"})
    assert config.servers["b"].launch.headers == {"Key": "file"}
    assert isinstance(config.servers["c"].launch, Unresolved)
    assert config.files == (tmp_path / "config.yaml", tmp_path / ".env", tmp_path / "later.env")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("A=1\n\nB='hunter2\n", "line 3 of"),
        ("A=${PCMCP_KEY}", "never expanded"),
        ("A=hunter2\n" + "A=${A}${A}\n" * 60, "1,000,000 characters"),
    ],
)
def test_a_bad_env_file(server, tmp_path, content, said):
    (tmp_path / ".env").write_text(content)
    problem = server("command: x, envFile: .env", PCMCP_KEY="hunter2").launch.problem
    assert said in problem
    assert "hunter2" not in problem
