import os

import pytest
from hypothesis import settings

from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def _sharers(item):
    """Names the tests that share a fixture of ours with this one. They go to one worker, so that it starts once."""
    scopes = {
        fixture.scope
        for *_, fixture in item._fixtureinfo.name2fixturedefs.values()
        if fixture.baseid  # which pytest's own lack
    }
    if scopes & {"package", "session"}:
        return item.path.parent.name
    return f"{item.path.parent.name}-{item.path.stem}" if "module" in scopes else None


@pytest.hookimpl(tryfirst=True)  # before xdist reads the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if not item.get_closest_marker("xdist_group") and (group := _sharers(item)):
            item.add_marker(pytest.mark.xdist_group(group))
    # Those that start few processes go last, where they fill the time that a slow one would leave a core idle.
    items.sort(key=lambda item: item.path.parent.name in ("catalog", "config", "detect", "lenient", "openapi", "wire"))


@pytest.fixture(autouse=True)
def _isolated(tmp_path_factory, monkeypatch):
    """No test sees the real home, keychain or desktop."""
    for name in [name for name in os.environ if name.startswith("PCMCP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PCMCP_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("PCMCP_NOTIFY", "0")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def site(tmp_path, _isolated):
    return Site(tmp_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr}"
    return report
