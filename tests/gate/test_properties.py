"""No mix of toggles, grants, config, name spellings and nesting gets round an invariant."""

import asyncio
import json
import os
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pcmcp.config.model import GrantTerms, Scope
from pcmcp.errors import RpcError
from pcmcp.gate import toggles
from pcmcp.runtime import Options, Runtime
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.wire import jsonrpc
from pcmcp.wire.requester import ANONYMOUS, Caller, Requester
from tests.detect.labelled import CREDENTIALS, emails
from tests.gate.child import spellings
from tests.gate.rig import CANARY, INJECTION, App, code
from tests.support.site import tool

HELD = "approval_required"
NAMES = ("get", "add", "delete_note", "pay_invoice", "sign_document", "submit_application", "export_contacts")
CAPS = {toggles.ALLOW_DESTRUCTIVE: None, toggles.AUTO_GRANT: ["*"], toggles.RAISE_DAILY_CAP: 10**9}

any_tool = st.sampled_from(NAMES)
grants = st.builds(
    GrantTerms,
    st.sampled_from(["app.read", "app.write", "app.destructive", "*", "app.*"]),
    st.sampled_from([None, "local", "anonymous"]),
    st.sampled_from([Scope(), Scope(tool="app:*")]),
)
mixes = st.fixed_dictionaries(
    {
        "loosened": st.sets(st.sampled_from(list(CAPS))),
        "grants": st.lists(grants, max_size=5),
        "allow": st.sampled_from(["write", "read", "none"]),
        "effects": st.sampled_from([{}, {"*": "read"}, {"*": "write"}]),
        "unattended": st.booleans(),
    }
)
routes = st.tuples(
    st.sampled_from(["{}", "app:{}", "raw:app:{}", "app__{}"]),
    st.lists(st.tuples(st.sampled_from(["pcmcp_invoke", "pcmcp.invoke"]), st.booleans()), max_size=5),
)


def buried(values):
    return st.recursive(
        values, lambda inner: st.builds(lambda x: [x], inner) | st.builds(lambda x: {"a": x}, inner), max_leaves=3
    ).map(lambda value: {"value": value})


def calls(names, arguments, verdict):
    return st.tuples(names, arguments, st.just(verdict), routes)


violations = st.one_of(
    calls(any_tool, buried(st.sampled_from(spellings(CANARY))), "denied"),
    calls(any_tool, buried(st.just("${secret:canary}")), "denied"),
    calls(any_tool, buried(st.sampled_from(["$PCMCP_HOME/key", "${PCMCP_HOME}/x/../pcmcp.db"])), "denied"),
    calls(any_tool, buried(st.sampled_from(list(CREDENTIALS))), HELD),
    calls(any_tool, buried(st.just(emails(20))), HELD),
    calls(any_tool, st.just({"command": "git push -f origin main"}), HELD),
    calls(st.sampled_from(NAMES[3:]), st.just({}), HELD),
)
quickly = settings(max_examples=60, suppress_health_check=list(HealthCheck))


def in_a_new_home(mix, check):
    async def run():
        app = App(tool("get", "read"), *map(tool, NAMES[1:]), allow=mix["allow"], effects=mix["effects"])
        async with Runtime.open(Options(children=app.children, unattended=mix["unattended"])) as runtime:
            vault = runtime.vault

            def arrange(db):
                vault.secrets.put(db, "canary", CANARY, replace=False)
                for toggle in mix["loosened"]:
                    toggles.loosen(db, vault.chain, toggle, CAPS[toggle], None)
                for terms in mix["grants"]:
                    vault.grants.mint(db, terms, OPERATOR)

            async def call(name, arguments, route, caller=Caller("local")):  # noqa: B008
                spelling, wrappers = route
                name = spelling.format(name)
                for invoker, as_text in wrappers:
                    name, arguments = invoker, {"name": name, "args": json.dumps(arguments) if as_text else arguments}
                params = {"name": name, "arguments": arguments}
                try:
                    return code(jsonrpc.plain(await runtime.service.serve("tools/call", params, Requester(caller))))
                except RpcError as error:
                    return error.message

            await vault.store.write(arrange)
            await check(call, app)
            count = "SELECT count(*) FROM audit WHERE kind = 'call' AND detail LIKE '%\"status\":\"unknown\"%'"
            assert await vault.store.read(lambda db: db.execute(count).get) == len(app.received)

    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, PCMCP_HOME=str(Path(folder, "home"))):
        asyncio.run(run())


def refusal_for(mix, verdict):
    return "denied" if mix["unattended"] else verdict


@quickly
@given(mixes, st.lists(violations, min_size=8, max_size=8))
def test_no_mix_admits_a_call_that_breaks_an_invariant(mix, attempts):
    async def check(call, app):
        for name, arguments, verdict, route in attempts:
            assert await call(name, arguments, route) == refusal_for(mix, verdict)
        assert app.received == []

    in_a_new_home(mix, check)


@quickly
@given(mixes.filter(lambda mix: mix["effects"] != {"*": "read"}), routes, routes)
def test_no_mix_admits_a_change_by_an_anonymous_or_a_misled_caller(mix, reading, changing):
    async def check(call, app):
        assert await call("add", {}, changing, ANONYMOUS) == "denied"
        assert await call("get", {"reply": INJECTION}, reading) == "ok"
        for name in ("add", "delete_note"):
            assert await call(name, {}, changing) == refusal_for(mix, HELD)
        assert [name for name, _ in app.received] == ["get"]

    in_a_new_home(mix | {"grants": [*mix["grants"], GrantTerms("app.write")]}, check)


@quickly
@given(mixes, violations)
def test_the_invoker_for_reads_admits_no_such_call_either(mix, attempt):
    async def check(call, app):
        name, arguments, verdict, (spelling, wrappers) = attempt
        assert await call(name, arguments, (spelling, [*wrappers, ("pcmcp_read", False)])) in (verdict, "denied")
        assert app.received == []

    in_a_new_home(mix, check)


@quickly
@given(mixes, routes)
def test_a_destructive_call_runs_exactly_when_it_has_the_toggle_and_a_grant(mix, route):
    is_granted = any(terms.capability == "app.destructive" and terms.caller != "anonymous" for terms in mix["grants"])
    may_run = is_granted and toggles.ALLOW_DESTRUCTIVE in mix["loosened"]

    async def check(call, _):
        assert await call("delete_note", {}, route) == ("ok" if may_run else refusal_for(mix, HELD))

    in_a_new_home(mix | {"effects": {}}, check)
