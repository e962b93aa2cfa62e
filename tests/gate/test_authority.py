"""Commands that confer authority need a person. Those that take it away need nothing."""

import pytest

from pcmcp import Gateway
from pcmcp.children.environment import LINEAGE
from tests.gate.rig import CANARY, INJECTION, App, events, grant, held, keep_secret, sql
from tests.support.site import PASSWORD, tool
from tests.support.terminal import Terminal

pytestmark = pytest.mark.anyio


async def conferring_commands(site):
    await keep_secret("old", CANARY)
    async with Gateway(children=App(tool("add"), tool("get", "read")).children) as gateway:
        approval_id = (await held(gateway, "add"))["approval_id"]
        await gateway.invoke("get", {"reply": INJECTION})
    site.run("stop")
    return [
        ("grant", "app.write"),
        ("approve", approval_id),
        ("clear", "local"),
        ("resume",),
        ("token", "create", "laptop"),
        ("secret", "set", "old"),
        ("secret", "set", "new", "--for", "app:add", "--arg", "key"),
    ]


async def test_without_a_terminal_no_command_confers_authority(site):
    commands = await conferring_commands(site)
    before = sql(site, "SELECT count(*) FROM audit")
    for command in (*commands, ("password", "set"), ("clear", "nobody"), ("trust",)):
        assert "terminal" in site.run(*command, input="y\nanother value\n", ok=False).stderr, command
    site.run(*commands[0], "--password-stdin", input=f"{PASSWORD}\n", ok=False)
    assert sql(site, "SELECT count(*) FROM audit") == before
    assert (site.home / "STOP").exists()


async def test_once_a_password_is_set_it_is_what_they_need(site):
    site.set_password()
    for command in await conferring_commands(site):
        assert "password" in site.run(*command, input=f"{PASSWORD}\nanother value\n", ok=False).stderr, command
        site.operator(*command, input="another value\n")
    with Terminal("grant", "more.write") as terminal:
        assert terminal.expect("Operator password:").paste("y\n").exit_code() == 1
    with Terminal("grant", "more.write") as terminal:
        assert terminal.expect("Operator password:").paste(f"{PASSWORD}\n").exit_code() == 0
    assert "more.write" in terminal.screen.partition("Operator password")[0] and PASSWORD not in terminal.screen
    assert not any(PASSWORD.encode() in file.read_bytes() for file in site.home.iterdir() if file.is_file())


@pytest.mark.parametrize(("keys", "grants"), [("y\n", 1), ("n\x7fYES\n", 1), ("\n", 0), ("\x03", 0)])
def test_in_a_terminal_they_ask_for_y(site, keys, grants):
    with Terminal("grant", "app.write", "--uses", 3) as terminal:
        terminal.expect("Grant app.write to every caller, any call, 3 uses, until revoked? [y/N]").paste(keys)
        assert terminal.exit_code() == 1 - grants
    assert len(site.json("grants")) == grants


def test_a_terminal_opened_by_a_server_behind_a_gateway_is_not_the_persons(site):
    with Terminal("grant", "app.write", env={LINEAGE: "0123"}) as terminal:
        assert terminal.paste("y\n").exit_code() == 1
    assert site.json("grants") == []


async def test_tightening_needs_nothing(site):
    site.set_password()
    approval_id = (await conferring_commands(site))[1][1]
    site.operator("token", "create", "laptop")
    for command in (
        ("revoke", await grant("app.write")),
        ("deny", approval_id),
        ("token", "revoke", "laptop"),
        ("secret", "unbind", "old"),
        ("secret", "delete", "old"),
        ("toggle", "reset"),
        ("stop",),
    ):
        site.run(*command)


def test_changing_the_password_takes_the_old_one(site):
    assert "at least 8" in site.run("password", "set", "--password-stdin", input="short\n", ok=False).stderr
    site.set_password()
    site.run("password", "set", "--password-stdin", input="not the old one\nthe new password\n", ok=False)
    site.run("password", "set", "--password-stdin", input=f"{PASSWORD}\nthe new password\n")
    site.run("grant", "app.write", "--password-stdin", input=f"{PASSWORD}\n", ok=False)
    site.run("grant", "app.write", "--password-stdin", input="the new password\r\n")


def test_in_a_terminal_a_new_password_is_typed_twice(site):
    for again, exit_code in (("a slip of the hand", 1), (PASSWORD, 0)):
        with Terminal("password", "set") as terminal:
            terminal.expect("New password:").paste(f"{PASSWORD}\n").expect("Repeat it:").paste(f"{again}\n")
            assert terminal.exit_code() == exit_code
    assert len(events(site, "password")) == 1


def test_guessing_is_slowed_and_recorded(site):
    site.set_password()
    for _ in range(5):
        assert "Wrong password" in site.run("resume", "--password-stdin", input="a guess\n", ok=False).stderr
    assert "Too many" in site.run("resume", "--password-stdin", input=f"{PASSWORD}\n", ok=False).stderr
    assert [entry["action"] for entry in events(site, "password")] == ["set", *["wrong"] * 5]
