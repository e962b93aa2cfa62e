"""What a gateway does with a login: expiry, refresh and refusal."""

import asyncio
import time

import httpx2
import pytest

from pcmcp import Gateway
from pcmcp.children.oauth.account import Account
from pcmcp.errors import PcmcpError
from pcmcp.home import Home
from pcmcp.vault.vault import Vault
from tests.oauth.tracker import running_tracker
from tests.support.site import eventually, refusal, text

pytestmark = pytest.mark.anyio

ANSWER = "read by ${secret:login.tracker}"


async def log_in(tracker, *scopes):
    async def browse(url):
        async with httpx2.AsyncClient(follow_redirects=True) as browser:
            await browser.get(url)

    async with Vault.open(Home.open()) as vault:
        await Account(vault, "tracker", tracker.url).log_in(scopes, None, browse, 30)


async def whoami(gateway):
    return await gateway.invoke("tracker:whoami", {})


@pytest.mark.parametrize(("transport", "protocol"), [("http", "legacy"), ("http", "modern"), ("sse", "auto")])
async def test_a_rejected_token_is_renewed_and_the_call_goes_through(site, transport, protocol):
    with running_tracker(transport) as tracker:
        site.configure({"tracker": {"url": tracker.url, "type": transport, "protocol": protocol}})
        await log_in(tracker)
        async with Gateway() as gateway:
            assert text(await whoami(gateway)) == ANSWER
            tracker.provider.access.clear()
            assert text(await whoami(gateway)) == ANSWER
        assert tracker.provider.renewals == 1


async def test_an_expired_token_is_renewed_before_it_is_sent(tracker):
    tracker.provider.lifetime = 1
    await log_in(tracker)
    expiry, turned_away, tracker.provider.lifetime = time.time() + 1, tracker.turned_away, 3600
    await eventually(lambda: time.time() > expiry)
    async with Gateway() as gateway:
        assert text(await whoami(gateway)) == ANSWER
    assert (tracker.provider.renewals, tracker.turned_away) == (1, turned_away)


async def test_calls_in_three_processes_share_one_renewal(site, tracker):
    await log_in(tracker)
    async with site.connect() as one, site.connect(mode="auto") as two, Gateway() as three:
        callers = [lambda: one.call_tool("whoami", {}), lambda: two.call_tool("whoami", {}), lambda: whoami(three)]
        await asyncio.gather(*(call() for call in callers))
        tracker.provider.may_renew.clear()
        tracker.provider.access.clear()
        before = tracker.turned_away
        answers = asyncio.gather(*(call() for call in callers * 5))
        await eventually(lambda: tracker.turned_away >= before + 15 and tracker.provider.renewals)
        tracker.provider.may_renew.set()
        assert [text(answer) for answer in await answers] == [ANSWER] * 15
    assert tracker.provider.renewals == 1


async def test_a_cancelled_call_does_not_lose_the_tokens_that_it_asked_for(tracker):
    await log_in(tracker)
    async with Gateway() as gateway:
        await whoami(gateway)
        tracker.provider.may_renew.clear()
        tracker.provider.access.clear()
        call = asyncio.create_task(whoami(gateway))
        await eventually(lambda: tracker.provider.renewals)
        call.cancel()
        await asyncio.wait([call])
        tracker.provider.may_renew.set()
    async with Gateway() as gateway:
        assert text(await whoami(gateway)) == ANSWER
    assert tracker.provider.renewals == 1


async def test_a_revoked_login_is_asked_for_again_without_hammering_the_server(tracker):
    await log_in(tracker)
    async with Gateway() as gateway:
        await whoami(gateway)
        await tracker.provider.revoke_token(None)
        for _ in range(2):
            message = refusal(await whoami(gateway))["message"]
            assert "ran nothing: it needs a login, since the last has expired or was revoked" in message
            assert "pcmcp login tracker`" in message
        assert tracker.provider.renewals == 1
        await log_in(tracker)
        assert text(await whoami(gateway)) == ANSWER


async def test_an_outage_of_the_authorization_server_costs_no_login(tracker):
    await log_in(tracker)
    async with Gateway() as gateway:
        await whoami(gateway)
        tracker.is_token_endpoint_down = True
        valid, tracker.provider.access = tracker.provider.access, {}
        assert "could not be renewed just now" in refusal(await whoami(gateway))["message"]
    tracker.provider.access = valid
    async with Gateway() as gateway:
        assert text(await whoami(gateway)) == ANSWER


async def test_a_call_that_needs_more_scopes_names_them(tracker):
    await log_in(tracker)
    async with Gateway() as gateway:
        await whoami(gateway)
        tracker.needs_admin = True
        message = refusal(await whoami(gateway))["message"]
        assert "ran nothing" in message
        assert "pcmcp login tracker --scope admin`" in message
        await log_in(tracker, "admin")
        assert text(await whoami(gateway)).startswith("read admin by")


async def test_tokens_are_scrubbed_refused_in_arguments_and_outlive_the_master_key(site, tracker):
    await log_in(tracker)
    site.run("secret", "rotate-key")
    tracker.provider.access.clear()
    async with Gateway() as gateway:
        assert text(await gateway.invoke("leak", {})).split() == ["${secret:login.tracker}"] * 4
        for token in tracker.provider.issued:
            assert refusal(await gateway.invoke("whoami", {"note": token}))["error"] == "denied"


async def test_a_token_goes_only_to_the_address_that_it_was_given_for(site, tracker):
    await log_in(tracker)
    with running_tracker() as other:
        other.provider.access = tracker.provider.access
        site.configure({"tracker": {"url": other.url}})
        async with Gateway() as gateway:
            assert "needs a login (it answered HTTP 401" in refusal(await whoami(gateway))["message"]


async def test_a_failed_login_leaves_the_last_one(tracker):
    await log_in(tracker)
    tracker.provider.consents = False
    with pytest.raises(PcmcpError, match="declined"):
        await log_in(tracker)
    async with Gateway() as gateway:
        assert text(await whoami(gateway)) == ANSWER


async def test_a_call_with_a_good_token_does_not_import_the_sdk(site, tracker):
    await log_in(tracker)
    done = site.run("call", "whoami", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == f"{ANSWER}\n"
    assert "httpx2" in imported
    assert "mcp" not in imported
