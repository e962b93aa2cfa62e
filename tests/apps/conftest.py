from pathlib import Path

import pytest


@pytest.hookimpl(tryfirst=True)  # before xdist reads the marks
def pytest_collection_modifyitems(items):
    """Each module's tests share one gateway."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent) and "rig" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(f"apps-{item.path.stem}"))
