"""A bad key or store gives a clear error, lets no call through, and overwrites nothing."""

import contextlib
import resource
import subprocess

import apsw
import pytest
from cryptography.fernet import Fernet

from tests.gate.rig import CANARY, Host, careless, code, events, patched, sql
from tests.support.site import PCMCP, refusal, wait_until

SHORT_LOCK = "import pcmcp.store.store as store; store.LOCK_SECONDS = 0.3"


@pytest.fixture(autouse=True)
def _in_use(site):
    site.configure({"app": careless(site, allow="write")})
    site.run("secret", "set", "canary", input=CANARY)


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def contents(home):
    return {file.name: file.read_bytes() for file in home.iterdir() if file.is_file()}


FAULTS = {
    "wrong key": (lambda site: (site.home / "key").write_bytes(Fernet.generate_key()), "wrong key"),
    "garbled key": (lambda site: (site.home / "key").write_bytes(b"\xff\x00"), "not a Fernet key"),
    "missing key": (lambda site: (site.home / "key").unlink(), "key is missing"),
    "not a store": (lambda site: overwrite(site.home / "pcmcp.db", 0, b"garbage" * 20), "damaged"),
    "corrupt pages": (lambda site: overwrite(site.home / "pcmcp.db", 4096, b"\xff" * 40960), "damaged"),
    "newer store": (lambda site: sql(site, "PRAGMA user_version = 999"), "newer PCMCP"),
    "deleted store": (lambda site: (site.home / "pcmcp.db").unlink(), "missing or empty"),
    "emptied store": (lambda site: (site.home / "pcmcp.db").write_bytes(b""), "missing or empty"),
}


@pytest.mark.parametrize(("damage", "why"), FAULTS.values(), ids=FAULTS)
def test_a_bad_key_or_store_is_reported_and_left_as_it_is(site, damage, why):
    damage(site)
    before = contents(site.home)
    for command in (("call", "add"), ("serve",), ("secret", "set", "other")):
        done = site.run(*command, input="another value\n", ok=False)
        assert why in done.stderr and done.stderr.count("\n") == 1 and done.stdout == "", done.stderr
    assert contents(site.home) == before and site.received() == []


def test_a_lost_store_is_replaced_only_once_its_anchor_is_moved_aside(site):
    (site.home / "pcmcp.db").unlink()
    (site.home / "audit.anchor").rename(site.folder / "old.anchor")
    site.run("call", "add")
    site.run("audit", "verify")


def test_a_store_deleted_under_a_gateway_stops_its_calls(site):
    with Host() as host:
        assert code(host.greet().call("add")) == "ok"
        (site.home / "pcmcp.db").unlink()
        body = refusal(host.call("add"))
    assert body["error"] == "denied" and "deleted while in use" in body["message"]
    assert len(site.received()) == 1


def test_a_store_upgraded_under_a_gateway_stops_its_calls(site):
    with Host() as host:
        assert code(host.greet().call("add")) == "ok"
        sql(site, "UPDATE revisions SET number = 999 WHERE topic = 'format'")
        assert "newer PCMCP" in refusal(host.call("add"))["message"]
    assert len(site.received()) == 1


def test_a_full_disk_stops_calls_until_there_is_room_and_their_refusals_are_then_recorded(site):
    with Host() as host:
        assert code(host.greet().call("add")) == "ok"
        room = resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (1024, room[1]))
        for name in ("add", "leak"):
            body = refusal(host.call(name))
            assert body["error"] == "denied" and "space" in body["message"]
        assert len(site.received()) == 1
        resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, room)
        assert code(host.call("add")) == "ok"
    assert [entry["status"] for entry in events(site, "call")] == ["ok", "denied", "denied", "ok"]
    site.run("audit", "verify")


@pytest.mark.parametrize("command", ["secret set other", "secret rotate-key"])
def test_a_command_on_a_full_disk_changes_nothing(site, command):
    before = contents(site.home)
    done = subprocess.run(
        [*PCMCP, *command.split()],
        input="another value",
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
    )
    assert done.returncode == 1 and "space" in done.stderr and "Traceback" not in done.stderr
    assert before.items() <= contents(site.home).items()


def test_a_locked_store_delays_a_call_and_then_denies_it(site):
    with Host(command=[*patched(SHORT_LOCK), "serve"]) as hasty, Host() as patient:
        assert code(hasty.greet().call("add")) == code(patient.greet().call("add")) == "ok"
        with contextlib.closing(apsw.Connection(str(site.home / "pcmcp.db"))) as rival:
            rival.set_busy_timeout(10_000)
            rival.execute("BEGIN IMMEDIATE")
            delayed = patient.begin("tools/call", name="add")
            assert patient.request("ping") == {}
            body = refusal(hasty.call("add"))
            assert body["error"] == "denied" and "locked by another program" in body["message"]
            assert len(site.received()) == 2
        assert code(patient.response(delayed)) == "ok"
        wait_until(lambda: site.json("audit", "list", "--status", "denied"))
    site.run("audit", "verify")


def test_gateways_that_start_together_on_a_new_home_share_one_key(site, monkeypatch):
    monkeypatch.setenv("PCMCP_HOME", str(site.folder / "new"))
    commands = [subprocess.Popen([*PCMCP, "call", "vault_list_grants"], stdout=subprocess.DEVNULL) for _ in range(5)]
    assert [command.wait(60) for command in commands] == [0] * 5
    assert site.json("audit", "verify")["ok"] and len(site.json("audit", "list")) == 5
