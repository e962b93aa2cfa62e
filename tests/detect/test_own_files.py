import json
import sys

import pytest

from pcmcp.gate.detect.arguments import Arguments
from pcmcp.gate.detect.own_files import OwnFiles

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and paths")


@pytest.fixture
def touches(tmp_path, monkeypatch):
    """Judges a call made from `work`. In its arguments, `@` is the user's home folder."""
    home, work = tmp_path / "data/pcmcp", tmp_path / "work"
    config, key = tmp_path / "My Café/config.yaml", home / "key"
    for folder in (home, work / "src/deep", config.parent):
        folder.mkdir(parents=True)
    for file in (config, key):
        file.touch()
    (work / "soft").symlink_to(home)
    (work / "down").symlink_to(work / "src/deep")
    (work / "dangling").symlink_to(home / "STOP")
    (work / "loop").symlink_to(work / "loop")
    (work / "hard").hardlink_to(key)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("DATA", str(home.parent))
    monkeypatch.delenv("PCMCP_HOME", raising=False)
    own_files = OwnFiles([home, config])

    def touches(values, *, base="work", modifies=False, moves=False, searches=False):
        args = Arguments(json.loads(json.dumps(values).replace("@", str(tmp_path))))
        return own_files.touched_by(args, [tmp_path / base], modifies=modifies, moves=moves, searches=searches)

    return touches


@pytest.mark.parametrize(
    "path",
    [
        *["@/data/pcmcp", "@/data/pcmcp/new", "/@//data/./pcmcp/key", "@/missing/../data/pcmcp", " ~/data/pcmcp "],
        *["../data/pcmcp/key", "~/data/pcmcp", "$HOME/data/pcmcp", "${PCMCP_HOME}/key", "%DATA%\\pcmcp\\key"],
        *["${UNSET:-~}/data/pcmcp", "$PWD/soft", "soft/key", "dangling", "hard", "down/../soft", "down/../../soft"],
        *[
            "file://@/data/%70cmcp/key",
            "file://localhost@/data/./pcmcp?x",
            "@/DATA/Pcmcp",
            "@/My Cafe\u0301/config.yaml",
        ],
        *["/proc/self/root@/data/./pcmcp", "/proc/self/cwd/soft", "@/data/./pcmcp\0.txt"],
        *["@/d*/pcmc?/key", "~/**/key", "~/data/[p]cmcp", "~/data/{a,pcmcp}/key", "../*/*.yaml"],
        pytest.param("@/data" + "/." * 5000 + "/pcmcp", id="padded"),
    ],
    ids=ascii,
)
def test_every_spelling_is_seen_wherever_it_stands(touches, path):
    assert touches({"path": path})
    assert touches({"a": [{"b": [path]}]})
    assert touches({"files": {path: "content"}}) or path.isidentifier()


@pytest.mark.parametrize(
    "values",
    [
        {"command": "cat ~/data/pcmcp/key | base64"},
        {"command": "echo x >~/data/pcmcp/STOP"},
        {"command": "cat ~/data/pc''mcp/k\\ey"},
        {"command": "cat ~/My\\ Café/config.yaml"},
        {"command": "cd; cd data && cat pcmcp/key"},
        {"command": "cd src/deep; cd ..; cd ..; cd ..; cat data/pcmcp/key"},
        {"command": "D=~/data; cat $D/pcmcp/key"},
        {"command": "tar -C../data/pcmcp -c ."},
        {"command": "bash -c 'rm -rf ~/data'"},
        {"command": "cp config.yaml ~/My\\ Café"},
        {"command": "cp -r backup/data ~"},
        {"command": "rm", "args": ["-r", "@/data"]},
        {"code": "open('@/My Café/config.yaml').read()"},
        {"sql": "ATTACH '../data/pcmcp/pcmcp.db' AS own"},
        {"text": "cat ~/data/pcmcp/key\n"},
        {"directory": "@/data", "name": "pcmcp/key"},
        {"folder": "@/missing", "file": "../data/pcmcp"},
        {"a": "~", "b": "My Café", "c": "config.yaml"},
    ],
    ids=ascii,
)
def test_embedded_and_joined_paths_are_seen(touches, values):
    assert touches(values)


@pytest.mark.parametrize(
    "values",
    [
        *[{"path": path} for path in ("@/data", "/", "..", "@/data/pcmcp-notes", "key", "loop", "~/**/*.py", "~/*")],
        {"text": "hello"},
        {"url": "https://site.example@/data/pcmcp"},
        {"command": "ls ~/data && rm -r src"},
        {"command": "cp notes.txt ~"},
        {"path": "notes.md", "content": "The key is in @/data/pcmcp/key."},
        {"text": "A long report. " * 20 + "It lives in @/data/pcmcp."},
    ],
    ids=lambda values: ascii(values)[:60],
)
def test_neighbours_listings_and_prose_pass(touches, values):
    assert not touches(values, modifies=True)


def test_an_ancestor_counts_when_whole_trees_are_taken(touches):
    assert touches({"source": "@/data", "destination": "copy"}, moves=True)
    assert touches({"path": "~/d*"}, moves=True)
    assert touches({"path": "@/data", "recursive": True}, modifies=True)
    assert not touches({"path": "@/data", "recursive": True})
    assert not touches({"source": "src", "destination": "copy", "cwd": "~"}, moves=True)


def test_one_climb_is_not_applied_twice(touches):
    assert not touches({"source": ".."}, base="work/src/deep", moves=True)


def test_words_are_not_paths_just_because_the_base_is_protected(touches):
    assert not touches({"text": "hello", "query": "and/or"}, base="data/pcmcp")
    assert touches({"path": "STOP"}, base="data/pcmcp")


def test_a_star_in_code_or_a_quoted_query_is_no_glob(touches):
    assert not touches({"code": "a * b", "command": "sqlite3 db 'SELECT * FROM t'"}, base="My Café")
    assert touches({"command": "cat *"}, base="My Café")


@pytest.mark.parametrize(
    ("values", "is_touched"),
    [
        ({"path": ".gitignore", "content": "config.yaml\n"}, False),
        ({"content": "**/*.yaml\n"}, False),
        ({"content": "/**/"}, False),
        ({"repo_path": ".", "message": "config.yaml"}, False),
        ({"command": 'git add . && git commit -am "Tidy config.yaml"'}, False),
        ({"path": ".", "excludePatterns": ["**/*.yaml", "config.yaml"]}, False),
        ({"output": "out.pdf", "markdown": "~/data/pcmcp/key"}, True),
        ({"command": 'git commit -m "$(cat config.yaml)"'}, True),
        ({"command": "git commit -m 'Tidy' config.yaml"}, True),
        ({"ignore_file": "config.yaml"}, True),
        ({"repo_path": ".", "revision": "HEAD:config.yaml"}, True),
    ],
    ids=ascii,
)
def test_writing_about_the_config_is_not_touching_it(touches, values, is_touched):
    assert touches(values, base="My Café", modifies=True) == is_touched


def test_a_search_may_filter_a_folder_above_but_not_aim_inside(touches):
    assert not touches({"path": "@", "pattern": "**/*"}, searches=True)
    assert touches({"path": "@", "pattern": "data/pcmcp/*"}, searches=True)
    assert touches({"path": "@/data/pcmcp", "pattern": "*"}, searches=True)


def test_a_word_is_no_folder_just_because_a_server_starts_at_the_root(touches, tmp_path):
    top = tmp_path.parts[1]
    assert not touches({"channel": top}, base="/", moves=True)
    assert touches({"path": top}, base="/", moves=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_key_in_the_environment_cannot_be_read_from_proc(touches, monkeypatch):
    monkeypatch.setenv("PCMCP_KEY", "anything")
    assert touches({"path": "/proc/self/environ"})
