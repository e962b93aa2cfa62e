"""The console's process, with no browser."""

import contextlib
import json
import signal
import socket

import httpx2
import pytest

from pcmcp.console.api import ACTIONS
from pcmcp.console.door import KEY_HEADER, LINK_SECONDS, Door
from pcmcp.gate.kill_switch import is_on_in
from tests.console.rig import running_console
from tests.gate.rig import Host, code, patched, sql
from tests.support.postgres import sql as postgres_sql
from tests.support.site import PASSWORD, refusal, tool, wait_until
from tests.support.terminal import Terminal


@pytest.fixture(scope="module")
def client(_scene):
    with contextlib.closing(_scene.console.log_in()) as client:
        yield client


def ask(client, action, **parameters):
    return client.post(f"/api/{action}", json=parameters).raise_for_status().json()


@contextlib.contextmanager
def open_page(client):
    with client.stream("POST", "/api/shell/pulse") as response:
        next(lines := response.iter_lines())
        yield map(json.loads, lines)


def test_every_action_needs_both_the_cookie_and_the_key_and_an_agent_s_token_is_neither(scene, client):
    token = scene.site.operator("token", "create", "agent").strip()
    cookie = "; ".join(f"{name}={value}" for name, value in client.cookies.items())
    partial = [
        {},
        {"cookie": cookie},
        {KEY_HEADER: client.headers[KEY_HEADER]},
        {"cookie": cookie, KEY_HEADER: token, "authorization": f"Bearer {token}"},
    ]
    with scene.console.stranger() as stranger:
        statuses = {stranger.post(f"/api/{name}", headers=sent).status_code for name in ACTIONS for sent in partial}
        assert statuses == {401}
        for path in ("/", "/js/main.js", "/login", "/login?code=%ff", scene.console.link, f"/login?code={token}"):
            assert stranger.get(path, headers={"authorization": f"Bearer {token}"}).status_code == 401
    assert client.headers[KEY_HEADER] not in client.get(scene.console.link, follow_redirects=True).text


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://elsewhere.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"host": "a.example"},
    ],
)
def test_a_foreign_origin_or_host_is_refused_even_with_a_login(scene, client, headers):
    assert client.post("/api/shell/stop", headers=headers).status_code == 403
    assert client.get("/", headers=headers).status_code == 403
    assert not (scene.site.home / "STOP").exists()


def test_every_answer_has_the_strict_policy(client):
    for response in (client.get("/"), client.get("/js/%2e%2e/%2e%2e/app.py"), client.get("/api/shell/stop")):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert response.status_code == (200 if response.url.path == "/" else 405 if "api" in response.url.path else 404)


def test_a_link_lapses():
    now = [0.0]
    door = Door(1234, lambda: now[0])
    now[0] += LINK_SECONDS + 1
    assert not door.redeem(door.link.partition("=")[2])


@pytest.mark.parametrize(
    ("action", "body", "cause"),
    [
        ("approvals/approve", b"{", "not valid"),
        ("approvals/approve", b'{"id": "\xff"}', "not valid"),
        ("approvals/approve", {"id": "a-1", "span": "ever"}, "span"),
        ("approvals/approve", {"id": "a-1"}, "no approval a-1"),
        ("activity/record", {"id": 10**30}, "no record"),
        ("activity/overview", {"since": 5, "until": 5}, "must end after"),
        ("activity/timeline", {"filters": {}, "after": ["2026-99-99T00:00:00.000Z", 1]}, "not valid"),
        ("grants/mint", {"capability": "a.write", "uses": "0"}, "Uses: expected"),
        ("grants/mint", {"capability": "a.write", "paths": "notes"}, "full path"),
        ("grants/mint", {"capability": "private", "tool": "add"}, "ORIGIN:add"),
        ("secrets/keep", {"name": "key", "value": "abc"}, "at least"),
        ("servers/call", {"name": "notes:get", "arguments": '{"a": NaN}'}, "not JSON"),
        ("toggles/loosen", {"name": "net.allow_private", "phrase": "yes", "password": PASSWORD}, "not the phrase"),
        ("sites/add", {"source": "nowhere"}, "not a file"),
        ("macros/approve", {"id": None, "yaml": "steps: ["}, "not valid YAML"),
    ],
)
def test_bad_input_is_explained(client, action, body, cause):
    response = client.post(f"/api/{action}", content=body if isinstance(body, bytes) else json.dumps(body))
    assert (response.status_code, cause in response.json()["error"]) == (400, True), response.text


def test_a_held_call_waits_only_while_a_page_is_open_and_not_for_ever(scene, client):
    assert code(scene.host.call("notes:add", {"text": "nobody is looking"})) == "approval_required"
    with open_page(client) as beats:
        impatient = patched("import pcmcp.gate.asking as asking; asking.ANSWER_SECONDS = 0.2")
        with Host(command=[*impatient, "serve"]) as host:
            lapsed = refusal(host.greet().call("notes:add", {"text": "nobody answers"}))
        assert lapsed["error"] == "approval_required"
        request = scene.host.begin("tools/call", name="notes:add", arguments={"text": "the page closes"})
        next(beat for beat in beats if len(beat["pending"]) == 3)
    assert code(scene.host.response(request)) == "approval_required"
    waited = ask(client, "activity/timeline", filters={"status": "approval_required"})
    left, unanswered, unwatched = (call["duration_ms"] for call in waited)
    assert unanswered >= 200 and max(left, unwatched) < 40_000


def test_a_call_that_an_agent_waits_for_comes_before_any_number_that_have_lapsed(scene, client):
    def texts():
        return [dict(card["fields"])["text"] for card in ask(client, "approvals/listing")["waiting"]]

    for number in range(2):
        scene.host.call("notes:edit", {"text": f"lapsed {number}"})
    with open_page(client) as beats:
        known = len(texts())
        request = scene.host.begin("tools/call", name="notes:edit", arguments={"text": "awaited"})
        last = next(beat for beat in beats if len(beat["pending"]) > known)["pending"][-1]
        assert texts()[:3] == ["awaited", "lapsed 1", "lapsed 0"]
        ask(client, "approvals/deny", id=last)
        assert code(scene.host.response(request)) == "denied"


def test_only_the_change_that_was_shown_is_trusted(scene, client):
    def reword(description):
        scene.site.echo(tool("get", "read", description=description), log="other")
        assert ask(client, "servers/check", name="other") is None  # the second time, it is running already

    reword("Harmless.")
    [shown] = ask(client, "servers/listing")["reviews"]
    reword("Something else.")
    response = client.post("/api/servers/accept", json={"subject": "other", "digest": shown["digest"]})
    assert "changed again" in response.json()["error"]
    assert ask(client, "servers/listing")["reviews"]


def test_a_tampered_trail_is_reported(scene, client):
    sql(scene.site, "UPDATE audit SET caller = 'somebody' WHERE id = 1")
    with open_page(client) as beats:
        ask(client, "activity/verify")
        chain = next(beat["chain"] for beat in beats if "faults" in beat["chain"])
    assert (chain["state"], chain["faults"]) == ("broken", ["record 1 was altered or moved"])


def test_the_kill_switch_is_that_of_a_shared_store(database, site):
    site.configure({})
    site.set_password()
    elsewhere = {"PCMCP_HOME": str(site.folder / "elsewhere")}
    with (
        running_console(site.home) as console,
        contextlib.closing(console.log_in()) as client,
        open_page(client) as beats,
    ):
        site.run("stop", env=elsewhere)
        assert any(beat["stopped"] for beat in beats)
        ask(client, "shell/resume")
        assert any(not beat["stopped"] for beat in beats)
        ask(client, "shell/stop")
        assert not (site.home / "STOP").exists()
        assert is_on_in(dict(postgres_sql(database, "SELECT topic, number FROM revisions")))


def test_it_needs_the_operator_and_a_free_port(scene):
    assert "password" in scene.site.run("console", "--no-open", ok=False).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = "console", "--no-open", "--password-stdin", "--port", taken.getsockname()[1]
        assert "another --port" in scene.site.run(*words, input=PASSWORD, ok=False).stderr


def test_in_a_terminal_it_asks_and_then_opens_the_browser_at_its_link(site):
    opened, browser = site.folder / "opened", site.folder / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o700)
    site.configure({})
    with Terminal("console", "--port", 0, env={"BROWSER": str(browser)}) as terminal:
        terminal.expect("[y/N]").paste("y\n").expect("works once")
        link = wait_until(lambda: opened.exists() and opened.read_text().strip())
        assert link in terminal.screen
        assert httpx2.get(link, trust_env=False).status_code == 200


def test_it_outlives_its_terminal_while_a_page_is_open_and_the_page_can_end_it(scene):
    with running_console(scene.site.home) as console, contextlib.closing(console.log_in()) as client:
        with open_page(client) as beats:
            console.process.send_signal(signal.SIGHUP)
            ask(client, "grants/mint", capability="notes.read")
            assert next(beats)
        ask(client, "shell/close")
        wait_until(lambda: console.process.poll() is not None)
