"""What a child wrote before it exited is heard before its going is reported, however busy the gateway."""

import asyncio
import time

import pytest

from pcmcp import tasks
from pcmcp.children.log import ChildLog
from pcmcp.children.stdio import StdioTransport
from pcmcp.config.model import Command
from pcmcp.wire.valve import Valve

ANSWER = b'{"answer":1}'
STALL = 0.25  # longer than the wait for a child's last output

on_each_loop = pytest.mark.parametrize("run", [asyncio.run, tasks.run], ids=["embedded", "serving"])


class Listener:
    def __init__(self):
        self.lines = []
        self.lost = asyncio.Event()

    def receive(self, data):
        self.lines.append(data)
        if data != ANSWER:
            time.sleep(STALL / 256)  # so each turn of a flood is a stall

    def lose(self, error):
        self.lost.set()


async def last_line(folder, script, meanwhile=None):
    valve, listener = Valve(), Listener()
    valve.turn(meanwhile is None)
    launch = Command("sh", ("-c", f"{script}; echo '{ANSWER.decode()}'"), {"PATH": "/usr/bin:/bin"})
    transport = StdioTransport(launch, ChildLog(folder, "child", str), valve)
    try:
        await transport.open(listener)
        if meanwhile:
            await meanwhile(valve)
        await asyncio.wait_for(listener.lost.wait(), 30)
    finally:
        await transport.close()
    return listener.lines[-1:]


@on_each_loop
def test_an_answer_behind_a_flood(tmp_path, run):
    assert run(last_line(tmp_path, "yes {} | head -n 1536; sleep 0.05")) == [ANSWER]


@on_each_loop
def test_an_answer_held_back_for_a_slow_host(tmp_path, run):
    async def open_late(valve):
        await asyncio.sleep(0.5)
        valve.turn(True)
        time.sleep(STALL)

    assert run(last_line(tmp_path, "sleep 0.1", open_late)) == [ANSWER]
