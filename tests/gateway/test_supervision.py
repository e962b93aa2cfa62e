import asyncio
import contextlib
import os
import signal
import sys
import time

import pytest

from pcmcp import Gateway, limits
from tests.support.raw_host import MODERN, RawHost
from tests.support.site import PCMCP, eventually, refusal, text, tool, wait_until
from tests.support.unruly import Unruly, answer, is_alive

pytestmark = pytest.mark.anyio


@pytest.fixture
def child(site):
    server = Unruly(site, "child")
    site.configure({"child": server.config()})
    return server


async def names(gateway):
    return {tool["name"] for tool in await gateway.tools()} - {"pcmcp_invoke"}


@contextlib.contextmanager
def within(seconds):
    began = time.monotonic()
    yield
    assert time.monotonic() - began < seconds


async def test_a_remembered_child_is_listed_unstarted_and_then_keeps_its_state(site, child):
    async with Gateway() as gateway:
        await gateway.tools()
    with RawHost(site) as host:
        assert list(host.tools()) == ["work"]
        assert len(child.events("start")) == 1
        together = [host.send("tools/call", name="work") for _ in range(5)]
        answers = [answer(host.response(sent)["result"]) for sent in together] + [answer(host.call("work"))]
    assert sorted(each["calls"] for each in answers) == [1, 2, 3, 4, 5, 6]
    assert {each["pid"] for each in answers} == set(child.events("start")[1:])


def test_noise_goes_to_the_log_and_never_to_the_host(site, child):
    child.plan(banner='Server v1 ready \udcff\n\n{"level": "info"}\n[1, 2]\n{broken')
    with RawHost(site) as host:
        assert answer(host.call("work", stderr="sixteen letters\n", times=16 * 1024))["calls"] == 1
        assert answer(host.call("work", stderr="x", times=1_100_000))["calls"] == 2
        assert answer(host.call("work", stderr="\n", print="a stray print"))["calls"] == 3
    log = site.home / "logs" / "child.log"
    assert log.read_text().count("sixteen letters") == 16 * 1024
    assert all(part in log.read_text() for part in ("Server v1 ready", '"level"', "a stray print", "a very long line"))
    assert log.stat().st_mode & 0o077 == 0


async def test_a_crash_is_reported_is_not_retried_and_the_next_call_restarts_it(site, child):
    async with Gateway() as gateway:
        refused = refusal(await gateway.invoke("work", {"stderr": "out of cheese\n", "exit": 3}))
        assert refused["error"] == "child_unavailable"
        assert all(part in refused["message"] for part in ("code 3", "out of cheese", "may or may not"))
        assert child.events("call") == ["work"]
        assert answer(await gateway.invoke("work"))["calls"] == 1
    assert len(child.events("start")) == 2


@pytest.mark.parametrize("then", ["exit", "close stdin"])
def test_a_child_that_leaves_after_answering_is_restarted(site, child, then):
    with RawHost(site) as host:
        first = answer(host.call("work", then=then, print="{}", times=3000))
        # Its going may be noticed only by the call that is sent to it.
        results = [host.call("work"), host.call("work")]
        assert answer(results[-1])["pid"] != first["pid"]
        wait_until(lambda: not is_alive(first["pid"]))


async def test_a_child_that_keeps_crashing_is_started_ever_less_often_until_it_recovers(site, child):
    async with Gateway() as gateway:
        await gateway.invoke("work")
        child.plan(crash="no database")
        await gateway.invoke("work", {"exit": 1})
        messages = [refusal(await gateway.invoke("work"))["message"] for _ in range(20)]
        assert "no database" in messages[0]
        assert "tried again in" in messages[-1]
        assert len(child.events("start")) < 8
        child.plan()

        async def works():
            return not (await gateway.invoke("work")).get("isError")

        await eventually(works)


def test_bad_children_neither_delay_nor_break_a_good_one(site):
    good, mute, crashing = Unruly(site, "good"), Unruly(site, "mute", mute=True), Unruly(site, "crash", crash="no key")
    site.configure(
        {
            "a_missing": {"command": "no-such-program"},
            "a_mute": mute.config(),
            "a_crashing": crashing.config(),
            "a_unresolved": {"command": "${NO_SUCH_VARIABLE}"},
            "a_chatty": {"command": "yes", "args": ["{"]},
            "good": good.config(),
        }
    )
    with RawHost(site, greet=False) as host:
        with within(15):
            assert [answer(host.call("work"))["calls"] for _ in range(10)][-1] == 10
        for origin, why in [
            ("a_missing", "was not found"),
            ("a_mute", "waits for more input"),
            ("a_crashing", "no key"),
            ("a_unresolved", "NO_SUCH_VARIABLE"),
        ]:
            refused = refusal(host.call(f"{origin}:work"))
            assert refused["error"] == "child_unavailable"
            assert why in refused["message"]
        assert host.peak_megabytes() < 200


async def test_the_first_list_waits_for_a_slow_child_but_not_for_a_stuck_one(site):
    slow = Unruly(site, "slow", "late", delay=3)
    site.configure({"slow": slow.config(), "stuck": {"command": "sh", "args": ["-c", "cat >/dev/null; true"]}})
    async with Gateway() as gateway:
        with within(15):
            assert await names(gateway) == {"late"}
    assert len(slow.events("start")) == 1


async def test_a_silent_child_is_waited_for_once_and_joins_when_it_answers(site, monkeypatch):
    good, silent = Unruly(site, "good"), Unruly(site, "silent", "late", delay=60)
    site.configure({"good": good.config(), "a_silent": silent.config()})
    with monkeypatch.context() as patch:
        patch.setattr(limits, "FIRST_LIST_SECONDS", 0.1)
        async with Gateway() as gateway:
            await gateway.tools()
            await gateway.invoke("good:work")
    silent.plan("late", delay=3)
    with RawHost(site) as host:
        assert list(host.tools()) == ["work"]
        host.await_notice("notifications/tools/list_changed")
        assert list(host.tools()) == ["late", "work"]


async def test_a_child_that_crashed_last_time_has_the_whole_wait(site, child):
    child.plan(crash="no database")
    async with Gateway() as gateway:
        assert await names(gateway) == set()
    child.plan(delay=2.2)
    async with Gateway() as gateway:
        assert await names(gateway) == {"work"}


async def test_a_failed_list_is_asked_for_again_and_loses_nothing(site, child):
    for fails, listed in [(True, set()), (False, {"work"}), (True, {"work"})]:
        child.plan(list_fails=fails)
        async with Gateway() as gateway:
            assert await names(gateway) == listed
            assert bool((await gateway.invoke("work")).get("isError")) == (not listed)


@pytest.mark.parametrize(("probe", "starts"), [("ignore", 1), ("exit", 2)])
def test_a_legacy_child_that_dislikes_the_probe_serves_a_modern_host(site, child, probe, starts):
    child.plan(probe=probe)
    for run in range(2):  # the second time, it is known not to be probed
        with RawHost(site, greet=False) as host:
            assert answer(host.ask("tools/call", name="work", _meta=MODERN)["result"])["calls"] == 1
        assert len(child.events("start")) == starts + run


async def test_a_child_that_was_silent_is_not_probed_again(site, child, monkeypatch):
    child.plan(delay=60)
    monkeypatch.setattr(limits, "FIRST_LIST_SECONDS", 0.1)
    async with Gateway() as gateway:
        await gateway.tools()
    child.plan(probe="hang")
    with RawHost(site, greet=False) as host, within(30):
        assert answer(host.ask("tools/call", name="child:work", _meta=MODERN)["result"])["calls"] == 1


def test_a_host_that_polls_an_unchanged_list_keeps_its_cached_reads(site, child):
    site.configure({"child": child.config(cache={"work": "1h"})})
    with RawHost(site) as host:
        first = answer(host.call("work"))
        host.ask("prompts/list")
        assert answer(host.call("work")) == first


def test_a_busy_child_does_not_hold_up_a_list(site, child):
    with RawHost(site) as host:
        host.send("tools/call", name="work", arguments={"sleep": 60})
        wait_until(lambda: child.events("call"))
        with within(15):
            assert host.ask("prompts/list")["result"]["prompts"] == [{"name": "child"}]
        host.process.terminate()


@pytest.mark.parametrize("ending", ["stdin", "stdout", signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_gateway(site, child, ending):
    child.plan(linger=True)
    launch = child.config()
    site.configure({"child": {"command": "sh", "args": ["-c", '"$@"; true', "sh", launch["command"], *launch["args"]]}})
    with RawHost(site) as host:
        said = answer(host.call("work", fork=True))
        started = [said["pid"], *said["workers"]]
        assert all(map(is_alive, started))
        if ending == "stdout":
            host.process.stdout.close()
            host.send("ping")
        elif ending == "stdin":
            host.process.stdin.close()
        else:
            host.process.send_signal(ending)
        assert host.process.wait(20) == (-ending if ending == signal.SIGKILL else 0)
    wait_until(lambda: not any(map(is_alive, started)), 10)


async def test_the_workers_of_a_crashed_child_end_with_it(site, child):
    async with Gateway() as gateway:
        workers = answer(await gateway.invoke("work", {"fork": True}))["workers"]
        assert refusal(await gateway.invoke("work", {"exit": 1}))["error"] == "child_unavailable"
        await eventually(lambda: not any(map(is_alive, workers)), 10)


async def test_silence_times_out_and_progress_keeps_a_call_alive(site, child):
    site.configure({"child": child.config(timeout=1)})
    async with Gateway() as gateway:
        silent, working = await asyncio.gather(
            gateway.invoke("work", {"aside": True, "sleep": 30}), gateway.invoke("work", {"aside": True, "steps": 20})
        )
        assert refusal(silent)["error"] == "timeout"
        assert answer(await gateway.invoke("work"))["pid"] == answer(working)["pid"]
    assert len(child.events("call")) == 3
    assert len(child.events("cancelled")) == 1


async def test_calls_to_a_child_that_has_stopped_reading_are_not_heaped_up(site, child, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 100_000)
    site.configure({"child": child.config(timeout=0.5)})
    async with Gateway() as gateway:
        await gateway.invoke("work", {"then": "hang"})
        results = await asyncio.gather(*(gateway.invoke("work", {"echo": "x " * 500_000}) for _ in range(2)))
    assert sorted(refusal(result)["error"] for result in results) == ["child_unavailable", "timeout"]
    assert any("Nothing ran" in text(result) for result in results)


@pytest.mark.parametrize("ending", ["timeout", "cancelled"])
async def test_a_hung_child_is_replaced_for_the_next_call(site, child, monkeypatch, ending):
    monkeypatch.setattr(limits, "SIGN_OF_LIFE_SECONDS", 0.2)
    site.configure({"child": child.config(timeout=0.5)})
    async with Gateway() as gateway:
        hung = asyncio.create_task(gateway.invoke("work", {"sleep": 60}))
        await eventually(lambda: child.events("call"))
        if ending == "cancelled":  # most hosts give up sooner than the gateway would
            hung.cancel()
        await asyncio.sleep(0.6)
        assert hung.cancelled() or refusal(await hung)["error"] == "timeout"
        assert answer(await gateway.invoke("work"))["calls"] == 1
        assert [is_alive(pid) for pid in child.events("start")] == [False, True]
    assert len(child.events("call")) == 2


async def test_a_call_gives_up_on_a_slow_start_which_carries_on(site, child, monkeypatch):
    monkeypatch.setattr(limits, "LEAST_START_SECONDS", 0.1)
    site.configure({"child": child.config(timeout=0.5)})
    child.plan(delay=0.9)
    async with Gateway() as gateway:
        assert "still starting" in refusal(await gateway.invoke("child:work"))["message"]
        await gateway.tools()
        assert answer(await gateway.invoke("child:work"))["calls"] == 1
    assert len(child.events("start")) == 1


async def test_a_child_that_was_only_busy_keeps_its_state(site, child):
    site.configure({"child": child.config(timeout=0.4)})
    async with Gateway() as gateway:
        assert refusal(await gateway.invoke("work", {"sleep": 0.9}))["error"] == "timeout"
        assert answer(await gateway.invoke("work"))["calls"] == 2


@pytest.mark.parametrize("then", ["list", "call the new tool", "call the changed tool"])
async def test_the_request_after_an_announced_change_sees_it(site, child, then):
    async with Gateway() as gateway:
        await gateway.tools()
        child.plan(tool("work", "destructive"), "added", list_delay=0.2)
        await gateway.invoke("work", {"announce": True})
        if then == "list":
            assert "added" in await names(gateway)
        elif then == "call the new tool":
            assert refusal(await gateway.invoke("added"))["error"] == "approval_required"
        else:
            assert refusal(await gateway.invoke("work"))["error"] == "quarantined"


async def test_the_command_in_a_refusal_shows_the_server_from_any_folder(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    (site.folder / "my servers.json").write_text('{"servers": {"lost": {"command": "${workspaceFolder}/none"}}}')
    async with Gateway("my servers.json", workspace="project") as gateway:
        command = refusal(await gateway.invoke("lost:work"))["message"].partition("can run: ")[2]
    shell = await asyncio.create_subprocess_shell(command, cwd=site.home, stdout=asyncio.subprocess.PIPE)
    assert b"project/none' was not found" in (await shell.communicate())[0]


@pytest.mark.timeout(400)
def test_64_megabytes_pass_both_ways(site, child):
    big = "sixteen letters " * (4 * 2**20)
    with RawHost(site) as host:
        assert hash(answer(host.call("work", echo=big))["echo"]) == hash(big)
        assert answer(host.call("work"))["calls"] == 2


async def test_a_child_gets_its_own_variables_and_no_other_keys(site, child, monkeypatch):
    ours = {"GITHUB_TOKEN": "t", "PCMCP_ANYTHING": "k", "LC_TIME": "C", "no_proxy": "example.test", "TZ": "UTC"}
    for name, value in ours.items():
        monkeypatch.setenv(name, value)
    site.configure({"child": child.config(env={"OWN": 7, "TZ": "Asia/Tokyo"})})
    async with Gateway() as gateway:
        env = answer(await gateway.invoke("work", {"env": True}))["env"]
    assert not [name for name in env if name.startswith(("PCMCP_", "GITHUB_", "PYTHON"))]
    expected = {"PATH": os.environ["PATH"], "LC_TIME": "C", "no_proxy": "example.test", "OWN": "7", "TZ": "Asia/Tokyo"}
    assert expected.items() <= env.items()


def test_a_command_is_found_on_its_own_path_and_runs_in_its_own_folder(site, child):
    (site.folder / "own-python").symlink_to(os.path.realpath(sys.executable))
    launch = child.config(command="own-python", env={"PATH": str(site.folder)}, cwd=str(child.folder))
    site.configure({"child": launch | {"args": [*launch["args"][:-1], "."]}, "lost": child.config(cwd="nowhere")})
    with RawHost(site) as host:
        assert answer(host.call("work"))["calls"] == 1
        assert "is not a folder" in text(host.call("lost:work"))


async def test_a_config_that_lists_pcmcp_itself_starts_no_chain_of_gateways(site, child):
    env = {name: os.environ[name] for name in ("PCMCP_HOME", "PYTHON_KEYRING_BACKEND")}
    site.configure({"child": child.config(), "self": {"command": PCMCP[0], "args": [*PCMCP[1:], "serve"], "env": env}})
    async with Gateway() as gateway:
        assert await names(gateway) == {"work"}
        assert "serves this same file" in refusal(await gateway.invoke("self:work"))["message"]
    assert len(child.events("start")) == 1
