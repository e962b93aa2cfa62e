"""One web site, two callers and two replicas."""

import json
import secrets
from urllib.parse import parse_qs

import pytest
from pcmcp_autoweb import operations
from pcmcp_autoweb.model import Settings

from pcmcp.runtime import Options, Runtime
from tests.gate.rig import operate
from tests.support.site import text
from tests.support.web_server import Reply, WebServer, redirect
from tests.team.fleet import token

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("postgres")]

FORM = """<form method="post" action="/{0}" toolname="{0}" toolautosubmit>
<input type="hidden" name="csrf" value="{1}">{2}<button>Go</button></form>"""


class Club:
    """It ties each token to a session, and logs in the very session that a visitor came with."""

    def __init__(self):
        self.members = {}
        self.posts = []

    def __call__(self, request):
        session = request.headers.get("cookie", "").removeprefix("sid=")
        if not session:
            session = secrets.token_hex(16)
            return redirect(f"/home;sid={session}", headers={"Set-Cookie": f"sid={session}"})
        session = request.path.partition(";sid=")[2] or session
        if request.method == "POST":
            fields = {name: value for name, (value,) in parse_qs(request.body.decode()).items()}
            if fields.pop("csrf") != session:
                return Reply("Bad token", 403)
            self.posts.append((self.members.setdefault(session, fields.get("user")), request.path, fields))
        if not (member := self.members.get(session)):
            return FORM.format("enter", session, '<input name="user">')
        profile = f'<input name="mail" value="{member}@club"><select name="pet"><option>{member}-cat</select>'
        forms = FORM.format("profile", session, profile) + FORM.format(f"diary_of_{member}", session, "")
        return f"<p>Hello {member}{forms}"


async def said(replica, bearer, name, /, **arguments):
    response = await replica.post(bearer, "tools/call", name=name, arguments=arguments)
    return text(response.json()["result"])


async def all_that_is_shown(replica, bearer):
    return json.dumps(
        [
            (await replica.post(bearer, "tools/list")).text,
            await said(replica, bearer, "tools_find", query="club diary profile"),
            await said(replica, bearer, "webmcp_list"),
            await said(replica, bearer, "webmcp_list", site="club"),
            await replica.call(bearer, "club_diary"),  # a wrong name is answered with similar ones
            await said(replica, bearer, "club_navigate"),
        ]
    )


async def stored_keys():
    sql = "SELECT key FROM builtin_data WHERE origin = 'autowebmcp'"
    return await operate(lambda _, db: [key for (key,) in db.execute(sql)])


@pytest.fixture
async def operator(site, database):
    site.configure({}, builtins={"autowebmcp": {"allow": "write"}}, catalog="full", search_model="none")
    async with Runtime.open(Options(only="autowebmcp")) as runtime:
        yield runtime


async def test_a_login_follows_its_caller_across_replicas_and_reaches_no_other(operator, fleet):
    with WebServer({"*": (club := Club())}) as server:
        await operations.add(operator, "club", Settings(server.url(), allow_private=True))
        (first, second), ann, bob = await fleet.start(2), await token("annika"), await token("bobby")

        assert "Hello annika" in await said(first, ann, "club_enter", user="annika")
        assert "club_diary_of_annika" in await second.tools(ann)
        assert "annika@club" in await all_that_is_shown(second, ann)
        for replica in (first, second):
            shown = await all_that_is_shown(replica, bob)
            assert "club_enter" in shown and "annika" not in shown and "club_profile" not in shown
        for name in ("club_diary_of_annika", "club_diary_of_annika@annika"):
            assert await second.outcome(bob, "webmcp_invoke", name=name) == "tool_not_found"

        assert "Hello bobby" in await said(second, bob, "club_enter", user="bobby")
        await said(first, bob, "club_profile")
        await said(second, ann, "webmcp_invoke", name="club_profile")
        assert club.posts[2:] == [
            (name, "/profile", {"mail": f"{name}@club", "pet": f"{name}-cat"}) for name in ("bobby", "annika")
        ]

        await operator.catch_up()
        assert (await operations.refresh(operator, "club"))["tools"] == ["club_navigate", "club_enter"]
        for bearer, own, other in ((ann, "annika", "bobby"), (bob, "bobby", "annika")):
            shown = await all_that_is_shown(first, bearer)
            assert f"Hello {own}" in shown and other not in shown

        assert len(await stored_keys()) == 6
        await operations.remove(operator, "club")
        assert await stored_keys() == []
        assert not any(name.startswith("club") for name in await second.tools(ann))
