import json
import signal
import stat
import subprocess

import pytest
from cryptography.fernet import Fernet, InvalidToken

from pcmcp import Gateway
from pcmcp.vault.secrets import Binding
from tests.gate.rig import CANARY, App, approve, events, held, keep_secret, outcome, patched, sql
from tests.support import keychain
from tests.support.site import tool

pytestmark = pytest.mark.anyio

# Dies just before, or just after, the Nth step that a rotation makes lasting.
CRASH = """
import itertools, os, signal
from pathlib import Path
from pcmcp.store.sqlite import SqliteStore as Store
moments = itertools.count()
def fatal(step):
    def run(*args):
        if next(moments) == {moment}: os.kill(os.getpid(), signal.SIGKILL)
        result = step(*args)
        if next(moments) == {moment}: os.kill(os.getpid(), signal.SIGKILL)
        return result
    return run
Store._commit, Path.replace = fatal(Store._commit), fatal(Path.replace)
"""


def sealed(site):
    return sql(site, "SELECT sealed FROM secrets")[0][0]


def key(site):
    return (site.home / "key").read_text().strip()


def test_with_no_keychain_the_key_is_an_owner_only_file(site):
    site.run("secret", "set", "canary", input=CANARY)
    assert Fernet(key(site)).decrypt(sealed(site)).decode() == CANARY
    modes = {stat.S_IMODE(path.stat().st_mode) for path in site.home.iterdir()}
    assert (modes, stat.S_IMODE(site.home.stat().st_mode)) == ({0o600}, 0o700)
    (site.home / "key").chmod(0o644)
    assert "chmod 600" in site.run("secret", "list", ok=False).stderr


def test_the_key_is_kept_and_rotated_in_the_keychain(site, monkeypatch):
    keychain.use(monkeypatch, file := site.folder / "keychain.json")
    site.run("secret", "set", "canary", input=CANARY)
    [first] = json.loads(file.read_text()).values()
    site.run("secret", "rotate-key")
    [second] = json.loads(file.read_text()).values()
    assert second != first and Fernet(second).decrypt(sealed(site)).decode() == CANARY
    assert "key from the keychain" in site.run("status").stdout

    keychain.use(monkeypatch, file, "LockedKeychain")
    assert "keychain is locked" in site.run("call", "vault_list_secrets", ok=False).stderr
    assert not (site.home / "key").exists()
    site.run("call", "vault_list_secrets", env={"PCMCP_KEY": second})


@pytest.mark.parametrize("backend", ["LockedKeychain", "ForgetfulKeychain"])
def test_a_keychain_that_does_not_keep_the_first_key_gives_way_to_a_file(site, monkeypatch, backend):
    keychain.use(monkeypatch, site.folder / "keychain.json", backend)
    site.run("secret", "set", "canary", input=CANARY)
    assert Fernet(key(site)).decrypt(sealed(site)).decode() == CANARY


def test_a_key_from_the_environment_is_written_nowhere_and_is_rotated_by_hand(site, monkeypatch):
    old, new = (Fernet.generate_key().decode() for _ in "ab")
    monkeypatch.setenv("PCMCP_KEY", old)
    site.run("secret", "set", "canary", input=CANARY)
    assert "NEW,OLD" in site.run("secret", "rotate-key", ok=False).stderr
    site.run("secret", "rotate-key", env={"PCMCP_KEY": f"{new},{old}"})
    assert "wrong key" in site.run("secret", "list", ok=False).stderr
    site.run("audit", "verify", env={"PCMCP_KEY": new})
    assert Fernet(new).decrypt(sealed(site)).decode() == CANARY
    assert not any(each.encode() in file.read_bytes() for each in (old, new) for file in site.home.iterdir())


async def test_a_running_gateway_follows_a_rotation(site):
    await keep_secret("canary", CANARY, Binding("app:login", "password"))
    app, old = App(tool("login")), key(site)
    async with Gateway(children=app.children) as gateway:
        approval_id = (await held(gateway, "login", {"password": "${secret:canary}"}))["approval_id"]
        site.run("secret", "rotate-key")
        await approve(approval_id)
        assert await outcome(gateway, "pcmcp_invoke", {"approval_id": approval_id}) == "ok"
        assert await outcome(gateway, "login", {"password": key(site)}) == "denied"
    assert app.received == [("login", {"password": CANARY})]
    with pytest.raises(InvalidToken):
        Fernet(old).decrypt(sealed(site))
    assert len(events(site, "rotation")) == 1
    site.run("audit", "verify")


async def test_a_rotation_killed_at_any_step_loses_nothing(site):
    app, keys_seen = App(tool("get", "read")), set()
    await keep_secret("canary", CANARY, Binding("app:get", "q"))
    async with Gateway(children=app.children) as gateway:
        for moment in range(100):
            ended = subprocess.run([*patched(CRASH.format(moment=moment)), "secret", "rotate-key"], capture_output=True)
            if ended.returncode != -signal.SIGKILL:
                break
            keys_seen.add(key(site))
            await keep_secret(f"after{moment}", f"set after crash {moment}", Binding("app:get", "q"))
            assert await outcome(gateway, "get", {"q": f"${{secret:canary}} ${{secret:after{moment}}}"}) == "ok"
            assert app.received[-1][1]["q"] == f"{CANARY} set after crash {moment}"
    assert ended.returncode == 0 and moment >= 8, ended.stderr
    assert any("," in keys for keys in keys_seen) and "," not in key(site)
    assert not list(site.home.glob(".key*"))
    site.run("audit", "verify")


def test_a_damaged_secret_is_named_and_can_be_deleted(site):
    site.run("secret", "set", "canary", input=CANARY)
    sql(site, "UPDATE secrets SET sealed = x'00'")
    for command in (("call", "vault_list_secrets"), ("secret", "rotate-key")):
        assert "canary is damaged" in site.run(*command, ok=False).stderr
    site.run("secret", "delete", "canary")
    site.run("call", "vault_list_secrets")
