import pytest

from tests.support.web_server import WebServer


@pytest.fixture
def server():
    with WebServer() as server:
        yield server


@pytest.fixture
def other():
    """A second origin."""
    with WebServer({"*": "other"}) as server:
        yield server
