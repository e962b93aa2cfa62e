import shlex
from pathlib import Path

import pytest

from pcmcp.catalog.manifests import Manifest, builtin_manifests, manifest_for, read_manifest
from pcmcp.config.model import BUILTIN_ORIGINS, Command, Remote, Unresolved
from pcmcp.errors import PcmcpError

FILESYSTEM = "@modelcontextprotocol/server-filesystem"
LAUNCHES = {
    "filesystem": [
        f"npx -y {FILESYSTEM} ~/notes",
        f"npx --registry https://npm.example --yes {FILESYSTEM}@2026.8.31 mcp-server-git",
        f"npx -p {FILESYSTEM} mcp-server-filesystem .",
        f"npm exec --yes -- {FILESYSTEM}@latest",
        f"pnpm dlx {FILESYSTEM}",
        f"bunx {FILESYSTEM}",
        f"deno run -A npm:{FILESYSTEM}@1",
        f"node --max-old-space-size=512 /app/node_modules/{FILESYSTEM}/dist/index.js /data",
        f"node node_modules/.pnpm/x/node_modules/{FILESYSTEM}/dist/index.js",
        r"'C:\Program Files\nodejs\node.exe' 'C:\node_modules\@modelcontextprotocol\server-filesystem\dist\index.js'",
        "/app/node_modules/.bin/mcp-server-filesystem /data",
        "node /app/node_modules/.bin/mcp-server-filesystem",
        r"'C:\npm\mcp-server-filesystem.CMD'",
        "docker run -i --rm --mount type=bind,src=/a,dst=/b -e X mcp/filesystem /b",
        "podman run -i docker.io/mcp/filesystem:1.0@sha256:abc",
        f"cmd /c npx.cmd -y {FILESYSTEM}",
        f"cmd.exe /d /C 'npx -y {FILESYSTEM} C:/notes'",
        f"bash -lc 'cd notes && DEBUG=1 exec npx {FILESYSTEM} .'",
        f"env DEBUG=1 npx {FILESYSTEM}",
        f"wsl -d Ubuntu npx {FILESYSTEM}",
    ],
    "git": [
        "uvx mcp-server-git --repository mcp-server-time",
        "uvx --python 3.12 mcp-server-git==2026.10.19",
        "uvx --from git+https://git.example/servers mcp-server-git",
        "uv --directory src/git run mcp-server-git",
        "uv tool run mcp-server-git@latest",
        "uv run python -m mcp_server_git",
        "pipx run mcp_server_git",
        "/venv/bin/python3.11 -X utf8 -m mcp_server_git",
        "py -3 -m mcp_server_git",
    ],
    "time": ["/venv/bin/mcp-server-time --local-timezone UTC"],
    "fetch": ["uvx mcp-server-fetch"],
    "memory": ["npx @modelcontextprotocol/server-memory"],
    "everything": ["npx @modelcontextprotocol/server-everything stdio"],
    "": [
        "other-server mcp-server-filesystem",
        f"npx -y other-server {FILESYSTEM}",
        f"node server.js /app/node_modules/{FILESYSTEM}",
        f"node /app/node_modules/{FILESYSTEM}/node_modules/.bin/other",
        "node /src/mcp-server-filesystem/other.js",
        "python server.py /src/mcp-server-git",
        "python -c 'import other' mcp-server-git",
        "uv --directory mcp-server-git run other",
        "uv pip mcp-server-git",
        "npx @stranger/mcp-server-filesystem",
        f"npx {FILESYSTEM}-plus",
        "docker run -v mcp/filesystem other",
        "docker run registry.example/mcp/filesystem",
        'sh -c "echo \'unclosed mcp-server-git"',
        "npx -p",
        "npx",
        "''",
    ],
}


@pytest.mark.parametrize(("line", "name"), [(line, name) for name, lines in LAUNCHES.items() for line in lines])
def test_a_server_is_known_by_what_is_run_and_never_by_its_arguments(line, name):
    command, *args = shlex.split(line)
    assert manifest_for(Command(command, tuple(args))).name == name


@pytest.mark.parametrize("launch", [Remote("https://host.example/mcp-server-git"), Unresolved("no variable")])
def test_only_commands_are_recognised(launch):
    assert manifest_for(launch) == Manifest()


def test_built_ins_are_the_manifests_with_an_entry():
    for name, manifest in builtin_manifests().items():
        assert name in BUILTIN_ORIGINS
        assert manifest.entry.count(":") == 1


def test_no_two_bundled_manifests_claim_one_program():
    files = (Path(__file__).parents[2] / "manifests").glob("*.yaml")
    claims = [claim for file in files for claim in read_manifest(file).launched_as]
    assert claims
    assert len(claims) == len(set(claims))


@pytest.mark.parametrize(
    ("text", "fault"),
    [("efects: {}", "efects"), ("tools: {a: {effect: harmless}}", "harmless"), ("a: [", "line"), ("", "null")],
)
def test_a_faulty_manifest_is_named_with_its_fault(tmp_path, text, fault):
    (path := tmp_path / "broken.yaml").write_text(text)
    with pytest.raises(PcmcpError, match=rf"(?s)broken\.yaml.*{fault}"):
        read_manifest(path)
