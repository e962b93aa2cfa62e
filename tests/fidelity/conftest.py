import contextlib
import functools
import itertools
from dataclasses import dataclass

import pytest

from tests.support.fidelity_host import ANSWERS, CAPABILITIES, Host
from tests.support.fidelity_rig import ERAS, TRANSPORTS, Child, Rig

KINDS = list(itertools.product(TRANSPORTS, ERAS))


def pytest_generate_tests(metafunc):
    """With `every_route`, all 36. Otherwise 12, in which each transport on each side still meets each era pairing."""
    if "route" in metafunc.fixturenames:
        routes = [
            pytest.param(front, child, id="-".join((*front, "to", *child)))
            for front, child in itertools.product(KINDS, KINDS)
            if "every_route" in metafunc.fixturenames or front[0] == child[0]
        ]
        metafunc.parametrize(("_front", "route"), routes, indirect=True)
    elif "host" in metafunc.fixturenames:
        metafunc.parametrize("_front", KINDS, indirect=True, ids="-".join)


@dataclass
class Route:
    """A host, and one of the six children of its gateway."""

    host: Host
    child: Child

    def params(self, tool, /, **arguments):
        return {"name": f"{self.child.name}:{tool}", "arguments": arguments}

    def call(self, tool, /, **arguments):
        return self.host.call(f"{self.child.name}:{tool}", **arguments)

    def said(self, tool, /, **arguments):
        return self.host.said(f"{self.child.name}:{tool}", **arguments)


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="package")
def _gateways(tmp_path_factory):
    @functools.cache
    def start(front, era):
        children = {kind: rig.child("_".join(kind), *kind) for kind in KINDS}
        gateway = rig.gateway({child.name: child.config() for child in children.values()})
        host = gateway.host(era, front).greet()
        host.listed("tools")
        return gateway, host, children

    with Rig(tmp_path_factory.mktemp("fidelity")) as rig:
        yield start


@contextlib.contextmanager
def _afresh(gateway, host):
    host.notices, host.questions, host.faults = [], [], []
    host.answers, host.capabilities, host.log_level = dict(ANSWERS), CAPABILITIES, None
    yield host
    assert not host.faults
    gateway.check_log()


@pytest.fixture
def _front(request, _gateways):
    return _gateways(*request.param)


@pytest.fixture
def host(_front):
    """Of each era, on each front."""
    with _afresh(*_front[:2]) as host:
        yield host


@pytest.fixture
def route(request, host, _front):
    return Route(host, _front[2][request.param])


@pytest.fixture
def every_route():
    """Runs a test on each front, with each transport to a child, in each pairing of eras."""


@pytest.fixture(scope="package")
def _direct_hosts(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("direct")) as rig:
        yield functools.cache(lambda name, era: rig.enter_context(rig.child(name, era=era).connect()))


@pytest.fixture
def direct(route, _direct_hosts):
    """A host on a twin of the route's child, with no gateway."""
    return _direct_hosts(route.child.name, route.child.era)
