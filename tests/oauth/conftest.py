import sys

import pytest

from tests.oauth.tracker import running_tracker


@pytest.fixture
def tracker(site):
    with running_tracker() as tracker:
        site.configure({"tracker": {"url": tracker.url}})
        yield tracker


@pytest.fixture(autouse=True)
def _browser(monkeypatch):
    """One that follows redirects, which is all that this authorization server asks of a person."""
    monkeypatch.setenv("BROWSER", f"{sys.executable} -Sc 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' %s")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
