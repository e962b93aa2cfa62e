"""A React app, built by Vite and driven in Chromium."""

import mimetypes
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest

from pcmcp.gate import consoles
from pcmcp.gate.toggles import ALLOW_BROWSER_ACTIONS
from tests.apps.rig import HERE, npm_package, opened
from tests.support.web_server import Reply, WebServer


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("node")):
        pytest.skip("Chromium or Node is not installed")
    folder = shutil.copytree(HERE / "board", tmp_path_factory.mktemp("vite") / "board")
    (folder / "node_modules").symlink_to(npm_package("vite").parent)
    node = npm_package("../../node_modules/.bin/node")  # the system's may be too old
    subprocess.run([node, npm_package("vite") / "bin/vite.js", "build"], cwd=folder, check=True, capture_output=True)
    routes = {
        f"/assets/{path.name}": Reply(path.read_bytes(), content_type=mimetypes.guess_type(path)[0])
        for path in (folder / "dist/assets").iterdir()
    }
    with WebServer({**routes, "*": (folder / "dist/index.html").read_text()}) as server:
        server.source = folder
        yield server


@pytest.fixture(scope="module")
def rig(server, tmp_path_factory):
    with opened(tmp_path_factory.mktemp("web")) as rig:
        rig.add(server.source, "--url", server.url())
        rig.set_toggle(ALLOW_BROWSER_ACTIONS, loosened=True)
        yield rig


def posted(server, path):
    return [request.body.decode() for request in server.requests if request.path == path]


def test_a_script_drives_it_from_end_to_end(rig, server):
    script = """
        nav "/"
        fill "Title" "Buy <b>milk</b>"
        select "Priority" "high"
        click "Add task"
        fill "Title" "Walk"
        key "Enter"
        assert "2 open"
        click "Finish Walk"
        click "Escalate" near="milk"
        assert "Buy <b>milk</b> (Urgent)"
        assert_not "2 open"
        nav "/tasks/2"
        assert "Task: Walk"
        click "Settings"
        assert_route "/settings"
        fill "Display name" "Zoë"
        assert_value "Display name" "Zoë"
        click "Save"
        wait "Saved" timeout=20
        """
    report = rig.json("ui_script", app="board", script=script, goal="Add two tasks and set my name")
    assert [step["status"] for step in report["steps"]] == ["done"] * 19
    assert posted(server, "/api/name")[-1] == "Zoë"

    rig("board#home_page")
    assert "2 times" in rig.failure("board#escalate")
    held = rig.refused("approval_required", 'board#"Delete Walk"')
    rig.site.operator("approve", held["approval_id"])
    assert "Walk" not in rig("pcmcp_invoke", approval_id=held["approval_id"])
    assert 'button "Add task" (disabled)' in rig("board#screen")
    assert "Buy <b>milk</b>" in rig.failure("board#expect('Walk')")


def test_each_action_needs_approval_unless_the_toggle_is_loosened(rig):
    rig.set_toggle(ALLOW_BROWSER_ACTIONS, loosened=False)
    try:
        held = rig.refused("approval_required", "board#settings")
        assert "it acts in a browser" in held["message"]
        rig.site.operator("approve", held["approval_id"])
        assert rig("board#settings").startswith("Done. At /settings")
        rig.refused("approval_required", "board#settings")
    finally:
        rig.set_toggle(ALLOW_BROWSER_ACTIONS, loosened=True)


def test_nothing_destructive_is_pressed_under_a_harmless_name(rig, server):
    rig("board#settings_page")
    assert 'would press "Erase everything"' in rig.failure("board#extra")
    rig("board#reason('Leaving')")
    assert 'would press "Remove account"' in rig.failure("board#key(Enter)")
    assert 'would press "Remove account"' in rig.failure("board#key", key="\n")
    rig.refused("approval_required", "board#key(Enter, label='Remove account')")
    rig.refused("approval_required", "board#remove_account(label='Fine')")
    assert posted(server, "/api/erase") == posted(server, "/api/close") == []

    held = rig.refused("approval_required", "board#extra(label='Erase everything')")
    rig.site.operator("approve", held["approval_id"])
    rig("pcmcp_invoke", approval_id=held["approval_id"])
    assert posted(server, "/api/erase") == [""]


def test_a_secret_is_typed_only_where_it_is_bound(rig, server):
    binding = ("--for", "uimcp:board_display_name", "--arg", "value")
    rig.site.operator("secret", "set", "alias", *binding, input="hunter2-hunter2")
    rig.refused("denied", "ui_script", app="board", script='fill "Reason" "${secret:alias}"')
    script = 'nav "/settings"\nfill "Display name" "${secret:alias}"\nclick "Save & close"\nboard#screen'
    assert "hunter2" not in rig("ui_script", app="board", script=script)
    assert posted(server, "/api/name")[-1] == "hunter2-hunter2"


def test_a_route_cannot_be_left_by_its_parameter(rig):
    assert rig("board#tasks_number_page('../settings')").startswith("Done. At /tasks/")
    assert "cannot be empty" in rig.failure("board#tasks_number_page('..')")


def test_each_caller_has_a_tab_of_its_own_that_reaches_no_consoles_port(rig, server):
    other, port = rig.called_by("other"), urlsplit(server.url()).port
    rig("ui_script", app="board", script='nav "/settings"\nfill "Display name" "Mine"')
    before = len(server.requests)
    rig.write(lambda db, _: consoles.announce(db, port, has_page=False))
    try:
        assert "console" in other.failure("board#settings_page")
    finally:
        rig.write(lambda db, _: consoles.withdraw(db, port))
    assert len(server.requests) == before
    other("ui_script", app="board", script='nav "/settings"\nassert_value "Display name" ""')
    assert 'field "Display name" = "Mine"' in rig("board#screen")


def test_the_planner_is_grounded_in_the_live_screen(rig):
    rig("board#settings_page")
    grounding = rig.json("ui_plan", app="board", goal="Add a task")
    assert grounding["screen"] == "/settings"
    assert 'field "Display name"' in grounding["elements"]
    assert 'button "Add task" on /' in grounding["elsewhere"]
