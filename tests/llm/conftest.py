import json

import pytest
from pcmcp_llm.router import Clock, Router
from pcmcp_llm.secrecy import Secrecy
from pcmcp_llm.settings import load_settings

from pcmcp.vault.scrub import Scrubber
from tests.llm.rig import Provider

SECRETS = {"first": "sk-first-0123456789", "second": "sk-second-0123456789"}


class Time:
    """A clock that moves only when the router sleeps, or the test says so."""

    def __init__(self):
        self.now = 1000.0
        self.chance = 0.0
        self.slept = []
        self.clock = Clock(lambda: self.now, self._sleep, lambda: self.chance)

    async def _sleep(self, seconds):
        self.slept.append(seconds)
        self.now += seconds


@pytest.fixture
def time():
    return Time()


@pytest.fixture
def provider():
    started = []

    def start(*script):
        started.append(Provider(*script))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
async def routing(tmp_path, time, anyio_backend):
    """Makes a router from an `llm` section. A provider may be given as its `Provider`."""
    routers = []

    async def fill(text):
        for name, value in SECRETS.items():
            text = text.replace(f"${{secret:{name}}}", value)
        return text

    def make(providers, environ=None, **section):
        written = {
            name: {"url": given.url, "model": "m"} if isinstance(given, Provider) else given
            for name, given in providers.items()
        }
        path = tmp_path / "config.json"
        path.write_text(json.dumps({"llm": {"providers": written, "default": list(providers), **section}}))
        secrecy = Secrecy(fill, Scrubber(SECRETS.items()).value)
        routers.append(Router(load_settings(path, environ or {}), secrecy, time.clock))
        return routers[-1]

    yield make
    for router in routers:
        await router.aclose()
