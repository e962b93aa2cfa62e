"""One console, one browser and one host serve a whole module, since each takes a second to start."""

import contextlib
import os
from dataclasses import dataclass

import pytest
from pcmcp_net.chromium import find_browser

from tests.console.rig import RunningConsole, running_console
from tests.gate.rig import Host
from tests.net.browsing import require_browser
from tests.support.site import Site, tool
from tests.team.conftest import database, either_store, postgres  # noqa: F401

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b>bold</b>'
_NOTE = {"type": "object", "properties": {"text": {"type": "string"}, "count": {"type": "integer"}}}
TOOLS = (
    tool("get", "read", description="Read a note."),
    tool("find", "read"),
    tool("add", inputSchema=_NOTE),
    tool("edit"),
    tool("zap", "destructive"),
    tool("<i>tag</i>", description=MARKUP),
)
# The browser resolves no name, so it can reach nothing but loopback.
_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
)


@dataclass
class Scene:
    site: Site
    console: RunningConsole
    host: Host


@pytest.fixture(scope="module")
def _scene(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            for name in [name for name in os.environ if name.startswith("PCMCP_")]:
                patch.delenv(name)
            patch.setenv("PCMCP_HOME", str(tmp_path_factory.mktemp("home")))
            patch.setenv("PCMCP_NOTIFY", "0")
            patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
            site = Site(tmp_path_factory.mktemp("site"))
            servers = {"notes": site.echo(*TOOLS), "other": site.echo(tool("get", "read"), log="other")}
            site.configure(servers, builtins={"desktop_a11y": False}, catalog="compact", search_model="none")
            site.set_password()
            host = stack.enter_context(Host("--caller", "cursor"))
            console = stack.enter_context(running_console(site.home))
        yield Scene(site, console, host.greet())


@pytest.fixture
def scene(_scene, _isolated, monkeypatch):
    monkeypatch.setenv("PCMCP_HOME", str(_scene.site.home))
    return _scene


@pytest.fixture(scope="module")
def browser():
    require_browser()
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=_FLAGS)


@pytest.fixture(scope="module")
def _tab(browser, _scene):
    tab = browser.new_context(reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"]).new_page()
    complaints = []
    tab.on("pageerror", lambda error: complaints.append(error.stack))
    tab.on("console", lambda line: "Content Security" in line.text and complaints.append(line.text))
    tab.on("request", lambda sent: sent.url.startswith(f"{_scene.console.origin}/") or complaints.append(sent.url))
    tab.goto(_scene.console.link)
    tab.get_by_text("1 gateway").wait_for()
    return tab, complaints


@pytest.fixture
def visit(_tab, scene):
    """Opens a page of the console. The test fails if a script throws, or anything is fetched from elsewhere."""
    tab, complaints = _tab

    def visit(page):
        tab.evaluate("page => { location.hash = ''; location.hash = `/${page}` }", page)
        tab.locator(f"nav [aria-current][data-page={page.partition('?')[0]}]").wait_for()
        return tab

    complaints.clear()
    yield visit
    assert not complaints
