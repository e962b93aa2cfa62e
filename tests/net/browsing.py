import importlib.util
from contextlib import contextmanager

import pytest
from pcmcp_net.chromium import find_browser
from pcmcp_net.guard import SYSTEM_NETWORK, Network
from pcmcp_net.messages import WebError


def require_browser():
    if not importlib.util.find_spec("playwright"):
        pytest.skip("needs the `browser` extra")
    try:
        find_browser()
    except WebError:
        pytest.skip("needs Chromium, Chrome or Edge")


@contextmanager
def loopback_only():
    """A network with no names. The tests' pages use none, so a look-up would be the browser's own traffic."""
    asked = []

    async def resolve(host):
        asked.append(host)
        return []

    async def connect(address, port):
        assert address.is_loopback
        return await SYSTEM_NETWORK.connect(address, port)

    yield Network(resolve, connect)
    assert not asked
