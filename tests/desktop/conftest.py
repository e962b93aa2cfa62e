import pytest

from tests.desktop.rig import Stage
from tests.support.desktop import Desktop, missing


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    if lacking := missing("mousepad", "gnome-calculator", "featherpad"):
        pytest.skip(f"not installed: {', '.join(lacking)}")
    with Desktop() as desktop, Stage(desktop, tmp_path_factory.mktemp("stage")) as stage:
        yield stage


@pytest.fixture
def agent(stage):
    return stage.agent


@pytest.fixture
def app(stage, request):
    """One of tests/desktop/apps, shared between tests: `gtk3`, unless the test says."""
    return stage.shared(getattr(request, "param", "gtk3"))


@pytest.fixture
def fresh(stage):
    """Starts an application that is the test's alone."""
    started = []

    def start(*argv, **options):
        started.append(stage.open(*argv, **options))
        return started[-1]

    yield start
    for each in started:
        stage.desktop.stop(each.process)
