import pytest

from tests.automcp.tracker import Tracker


@pytest.fixture
def tracker(site):
    site.configure({}, builtins={"automcp": {}}, catalog="full")
    return Tracker()
