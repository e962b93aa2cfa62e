"""`pcmcp login`, as a person runs it."""

import re
import socket
import urllib.request

import pytest
from mcp.shared.auth import OAuthClientInformationFull

from pcmcp import Gateway
from tests.oauth.tracker import running_tracker
from tests.support.site import PASSWORD, eventually, refusal, text
from tests.support.terminal import Terminal

pytestmark = pytest.mark.anyio


async def test_a_running_gateway_asks_for_a_login_uses_it_and_loses_it(site, tracker):
    async with site.connect() as host:

        async def listed():
            return "whoami" in [tool.name for tool in (await host.list_tools()).tools]

        assert not await listed()
        refused = refusal(await host.call_tool("tracker:whoami", {}))
        assert refused["error"] == "child_unavailable"
        assert re.search(r"needs a login.*pcmcp login tracker`", refused["message"])

        assert site.operator("login", "tracker") == "Logged in to tracker, with the scopes read.\nIt offers 2 tools.\n"
        assert text(await host.call_tool("whoami", {})) == "read by ${secret:login.tracker}"
        await eventually(listed)

        assert site.run("login", "tracker", "--forget").stdout == "Logged out of tracker.\n"
        assert not tracker.provider.refresh
        assert "needs a login" in refusal(await host.call_tool("whoami", {}))["message"]

    assert len(tracker.provider.issued) == 2
    for file in filter(lambda path: path.is_file(), site.home.rglob("*")):
        assert not any(token.encode() in file.read_bytes() for token in tracker.provider.issued), file


def test_declining_in_the_browser_changes_nothing(site, tracker):
    tracker.provider.consents = False
    with Terminal("login", "tracker", "--no-open") as terminal:
        terminal.expect(f"Log in at {tracker.url.removesuffix('/mcp')}").expect("[y/N]").paste("y\n")
        terminal.expect("forwarded to: http://127.0.0.1:")
        urllib.request.urlopen(re.search(r"forwarded to: (\S+)", terminal.screen)[1]).close()
        terminal.expect("access was declined in the browser. Nothing was changed.")
        assert terminal.exit_code() == 1
    assert not tracker.provider.issued


async def test_a_server_without_registration_takes_the_persons_own_client(site):
    with running_tracker(registers=False) as tracker:
        site.configure({"tracker": {"url": tracker.url}})
        site.set_password()
        refused = site.run("login", "tracker", "--password-stdin", input=f"{PASSWORD}\n", ok=False)
        assert "pass its --client-id" in refused.stderr

        with socket.create_server(("127.0.0.1", 0)) as free:
            uri = f"http://127.0.0.1:{free.getsockname()[1]}/back"
        tracker.provider.clients["mine"] = OAuthClientInformationFull(
            client_id="mine",
            client_secret="the-apps-secret",
            redirect_uris=[uri],
            scope="read",
            token_endpoint_auth_method="client_secret_post",
        )
        options = "--client-id", "mine", "--client-secret", "--redirect-uri", uri
        site.operator("login", "tracker", *options, input="the-apps-secret\n")

        tracker.provider.access.clear()
        tracker.provider.issued.append("the-apps-secret")
        async with Gateway() as gateway:
            assert set(text(await gateway.invoke("leak", {})).split()) == {"${secret:login.tracker}"}
        assert tracker.provider.renewals == 1


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        (["tracker"], "a person must run it in a terminal"),
        (["trakcer"], "There is no server trakcer. These have a `url`: keyed, tracker"),
        (["local"], "local runs on this machine"),
        (["keyed"], "has an Authorization header"),
        (["tracker", "--redirect-uri", "https://example.com/back"], "on this machine"),
    ],
)
def test_a_login_that_cannot_begin_says_why(site, words, fault):
    remote = {"url": "https://tracker.invalid/mcp"}
    site.configure({"tracker": remote, "keyed": remote | {"headers": {"authorization": "x"}}, "local": site.echo()})
    assert fault in site.run("login", *words, ok=False).stderr


def test_removing_a_server_ends_its_login(site, tracker):
    site.operator("login", "tracker")
    assert "- the login to tracker" in site.run("remove", "tracker", "--dry-run").stdout
    assert tracker.provider.refresh
    assert "Logged out of tracker.\n" in site.run("remove", "tracker").stdout
    assert not tracker.provider.refresh
    assert "not logged in" in site.run("login", "tracker", "--forget", ok=False).stderr


def test_a_login_is_removed_even_when_its_server_is_gone(site):
    with running_tracker() as tracker:
        site.configure({"tracker": {"url": tracker.url}})
        site.operator("login", "tracker")
    assert "did not confirm" in site.run("remove", "tracker").stdout
    assert "not logged in" in site.run("login", "tracker", "--forget", ok=False).stderr
