import pytest

from tests.support.web_server import WebServer


@pytest.fixture
def server():
    with WebServer() as running:
        yield running


@pytest.fixture
def web(site):
    """A home in which agents may read and write through sites, with a function that adds one."""
    site.configure({}, builtins={"autowebmcp": {"allow": "write"}}, catalog="full", search_model="none")

    def add(url, *options, name="shop"):
        return site.operator("web", "add", url, "--name", name, "--allow-private", *options)

    return add
