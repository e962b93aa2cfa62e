"""A gateway that ends while its host still has requests open."""

import json
import subprocess

import pytest

from tests.support.fidelity_host import SECONDS, Host
from tests.support.fidelity_rig import ERAS
from tests.support.site import PCMCP, wait_until

ASK = {"name": "ask", "arguments": {"questions": [{"method": "roots/list", "params": {}}]}}


@pytest.mark.parametrize("era", ERAS)
def test_at_the_end_of_its_input_it_does_not_wait_for_what_needs_the_host(rig, tmp_path, era):
    gateway = rig.gateway({"child": rig.child("child").config()})
    host = Host(era)
    hello = {"protocolVersion": host.version, "capabilities": host.capabilities}
    opening = ("initialize", hello) if era == "legacy" else ("subscriptions/listen", {"notifications": {}})
    messages = [host.message(*opening, 1), host.message("tools/call", ASK, 2)]
    (tmp_path / "input").write_text("".join(json.dumps(message) + "\n" for message in messages))
    with (tmp_path / "input").open() as script:  # a file's requests would be given two minutes
        done = gateway.run("serve", stdin=script)
    assert 2 in [json.loads(line).get("id") for line in done.stdout.splitlines()]


@pytest.mark.parametrize("front", ["http", "sse"])
@pytest.mark.parametrize("era", ERAS)
def test_stopping_it_ends_open_streams_without_a_complaint(rig, front, era):
    child = rig.child("child")
    argv = [*PCMCP, "serve", "--transport", front, "--port", "0", "--anonymous", "--drain", "0.1s"]
    gateway = rig.gateway({"child": child.config()})
    process = rig.enter_context(subprocess.Popen(argv, env=gateway.env, stderr=subprocess.PIPE, text=True))
    rig.callback(process.terminate)
    host = gateway.host(era, front, process.stderr.readline().split()[1]).greet()
    host.begin("tools/call", {"name": "wait"})
    wait_until(lambda: child.received("tools/call"))
    if era == "modern":
        host.begin("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        wait_until(lambda: host.heard("subscriptions/acknowledged"))
    host.headers.clear()  # there will be nobody to tell that the session is over
    process.terminate()
    assert (process.communicate(timeout=SECONDS)[1], process.returncode) == ("Draining\n", 0)
