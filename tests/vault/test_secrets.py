import base64
import json

import pytest

from pcmcp import Gateway
from pcmcp.vault.secrets import Binding
from tests.gate.child import spellings
from tests.gate.rig import CANARY, MODERN, App, Host, approve, careless, code, events, held, keep_secret, outcome
from tests.support.site import refusal, text, tool
from tests.support.terminal import Terminal

pytestmark = pytest.mark.anyio

LOGIN = {"url": "https://bank.example/login", "password": "${secret:bank}"}


def test_a_canary_secret_appears_in_no_output_and_no_file(site):
    bound = "b0und&Yd3/HsJ6+fGp5KaE"
    site.set_password()
    outputs = [site.run("secret", "set", "canary", input=CANARY).stdout]
    outputs.append(site.operator("secret", "set", "bank", "--for", "app:login", "--arg", "password", input=bound))
    app = careless(site, allow="write", env={"TOKEN": "${secret:canary}"})
    site.configure({"app": app}, builtins={}, catalog="full")

    for meta in ({}, MODERN | {"io.modelcontextprotocol/logLevel": "debug"}):
        meta = {"_meta": meta | {"progressToken": 1}}
        with Host() as host:
            host.request("server/discover", **meta) if len(meta["_meta"]) > 1 else host.greet()
            for method in ("tools/list", "resources/list", "prompts/list"):
                assert "${secret:canary}" in json.dumps(host.request(method, **meta))
            assert text(host.call("leak", **meta)).count("${secret:canary}") == len(spellings(CANARY))
            assert "${secret:bank}" in text(host.call("login", LOGIN, **meta))
            assert "${secret:canary}" in host.call("fail", **meta)["error"]["message"]
            contents = host.request("resources/read", uri="env://all", **meta)["contents"]
            assert base64.b64decode(contents[1]["blob"]) == b"TOKEN=${secret:canary}"
            assert "messages" in host.request("prompts/get", name="greet", **meta)
            assert code(host.call("crash", **meta)) == "child_unavailable"
            # An agent that has learnt it elsewhere does not get it into the trail or a held call.
            assert code(host.call("add", {"text": "x" * 190 + CANARY, CANARY: bound}, **meta)) == "denied"
            host.call(CANARY, **meta)
            host.call("pcmcp_invoke", {"name": "add", CANARY: 1}, **meta)
            for name in ("vault_list_secrets", "vault_query_audit"):
                assert code(host.call(name, **meta)) == "ok"
        for method in ("notifications/progress", "notifications/message"):
            assert "${secret:canary}" in json.dumps(host.hear(lambda message: message.get("method") == method))  # noqa: B023
        outputs += [json.dumps(host.heard), json.dumps(host.heard, ensure_ascii=False), host.log]

    for command in ("secret list", "secret list --json", "audit list --all", "audit export", "status", "tools --json"):
        done = site.run(*command.split())
        outputs += [done.stdout, done.stderr]
    outputs.append(site.run("call", "leak", "--json").stdout)
    files = [file for file in site.home.rglob("*") if file.is_file()]
    assert "stderr: ${secret:canary}" in (site.home / "logs" / "app.log").read_text()
    assert [call["arguments"]["password"] for call in site.received() if call["tool"] == "login"] == [bound] * 2

    # A piece of each is looked for too, in case a value was cut before it was scrubbed.
    needles = [*spellings(CANARY), *spellings(bound), CANARY[:6], bound[:5], "4LwR8cY"]
    for haystack in (*(output.encode() for output in outputs), *(file.read_bytes() for file in files)):
        assert [needle for needle in needles if needle.encode() in haystack] == []


async def test_a_bound_placeholder_is_filled_in_after_the_gate(site):
    binding = "--for", "app:login", "--arg", "password", "--when", "url=https://bank.example/*"
    site.operator("secret", "set", "bank", *binding, input=CANARY)
    app = App(tool("login"))
    async with Gateway(children=app.children) as gateway:
        approval_id = (await held(gateway, "login", LOGIN))["approval_id"]
        assert site.json("approvals")[0]["arguments"] == LOGIN
        await approve(approval_id)
        assert json.loads(text(await gateway.invoke("login", LOGIN))) == LOGIN
    assert app.received == [("login", LOGIN | {"password": CANARY})]
    trail = site.json("audit", "list", "--secret", "bank", "--tool", "app:login")
    assert [(entry["kind"], entry.get("arguments")) for entry in trail] == [("unsealing", None), ("call", LOGIN)]


async def test_a_placeholder_anywhere_else_is_denied(site):
    await keep_secret("bank", CANARY, Binding("app:login", "password", {"url": "https://bank.example/*"}))
    await keep_secret("other", "another value")
    app = App(tool("login"), tool("write_file"), allow="write")
    encoded = [base64.b64encode(b"x" * n + b"${secret:bank}").decode() for n in range(3)]
    async with Gateway(children=app.children) as gateway:
        for name, args in (
            ("write_file", LOGIN),
            ("login", LOGIN | {"url": "https://evil.example/login"}),
            ("login", LOGIN | {"url": "https://bank.example@evil.example/"}),
            ("login", LOGIN | {"url": ["https://bank.example/", "https://evil.example/"]}),
            ("login", {"password": "${secret:bank}"}),
            ("login", LOGIN | {"user": "${secret:bank}"}),
            ("login", LOGIN | {"${secret:bank}": 1}),
            ("login", LOGIN | {"password": {"echo": "${secret:bank}"}}),
            ("login", LOGIN | {"password": "${secret:other}"}),
            ("write_file", {"content": "TOKEN=${secret:unknown}\n"}),
            *(("write_file", {"blob": blob}) for blob in encoded),
        ):
            body = refusal(await gateway.invoke(name, args))
            assert body["error"] == "denied" and "the real value" in body["message"], args
        assert await outcome(gateway, "login", LOGIN) == "ok"
        site.run("secret", "unbind", "bank")
        assert await outcome(gateway, "login", LOGIN) == "denied"
    assert len(app.received) == 1


async def test_a_stored_secret_can_be_bound_without_its_value(site):
    site.run("secret", "set", "bank", input=f"{CANARY}\r\n")
    site.operator("secret", "set", "bank", "--for", "app:*", "--arg", "auth.header")
    app = App(tool("get", "read"))
    async with Gateway(children=app.children) as gateway:
        await gateway.invoke("get", {"auth": {"header": "Bearer ${secret:bank}"}})
    assert app.received == [("get", {"auth": {"header": f"Bearer {CANARY}"}})]
    assert site.json("secret", "list")[0]["version"] == 1


async def test_a_config_secret_is_audited_and_its_server_follows_a_new_version(site):
    site.configure({"app": careless(site, env={"TOKEN": "${secret:token}"})})
    async with Gateway() as gateway:
        assert "secret set token" in site.run("status").stdout
        site.run("secret", "set", "token", input="first value")
        assert "${secret:token}" in text(await gateway.invoke("app:leak"))
        site.operator("secret", "set", "token", input="second value")
        assert "value" not in text(await gateway.invoke("app:leak"))
        assert await outcome(gateway, "app:leak", {"q": "first value"}) == "denied"  # it may still be live
        site.run("secret", "delete", "token")
        assert await outcome(gateway, "app:leak") == "child_unavailable"
    launches = [entry for entry in events(site, "unsealing") if entry["purpose"] == "launch"]
    assert [(entry["origin"], entry["secrets"]) for entry in launches] == [("app", ["token"])] * 2
    assert [entry.get("version") for entry in events(site, "secret")] == [1, 2, None]


def test_a_listing_previews_only_the_end_of_a_long_secret(site):
    site.run("secret", "set", "long", input=CANARY)
    site.run("secret", "set", "short", input="abcdefgh12")
    assert {row["name"]: row["preview"] for row in site.json("secret", "list")} == {"long": "…3HsJ", "short": "…"}


@pytest.mark.parametrize(
    ("words", "value", "why"),
    [
        (["pin"], "1234567", "at least 8"),
        (["a b"], CANARY, "name"),
        (["big"], "x" * 70_000, "at most"),
        (["loop"], "see ${secret:loop}", "placeholder"),
        (["key", "--for", "app:login"], CANARY, "--arg"),
    ],
    ids=lambda value: value[:10] if isinstance(value, str) else None,
)
def test_a_secret_that_could_not_be_kept_safe_is_refused(site, words, value, why):
    assert why in site.run("secret", "set", *words, input=value, ok=False).stderr


async def test_a_pasted_secret_of_many_lines_is_hidden_and_none_is_left_for_the_shell(site):
    pasted = "first line of a key\nsecond line of a key"
    with Terminal("secret", "set", "key") as terminal:
        assert terminal.expect("Value of key:").paste(f"{pasted}\n").exit_code() == 0
        assert "line of" not in terminal.screen and terminal.unread_input() == ""
    async with Gateway(children=App(tool("get", "read")).children) as gateway:
        assert await outcome(gateway, "get", {"q": "second line of a key"}) == "denied"
