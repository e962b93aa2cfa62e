import contextlib

import pytest
from cryptography.fernet import Fernet

from tests.support.postgres import Postgres, programs
from tests.team.fleet import Fleet


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        pytest.skip("PostgreSQL is not installed")
    with Postgres("max_connections=200") as server:
        yield server


@pytest.fixture
def database(postgres, monkeypatch, _isolated):
    """An empty database, which this test's home and gateways use."""
    monkeypatch.setenv("PCMCP_STORE", url := postgres.new_database())
    monkeypatch.setenv("PCMCP_KEY", Fernet.generate_key().decode())
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request, _isolated):
    if request.param == "postgres":
        request.getfixturevalue("database")
    return request.param


@pytest.fixture
async def fleet(site):
    async with contextlib.aclosing(Fleet(site)) as replicas:
        yield replicas
