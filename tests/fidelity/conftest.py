import contextlib
import functools
import itertools
from dataclasses import dataclass

import pytest

from tests.support.fidelity_host import ANSWERS, CAPABILITIES, Host
from tests.support.fidelity_rig import ERAS, TRANSPORTS, Child, Rig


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


@pytest.fixture(scope="session")
def _gateways(tmp_path_factory):
    @functools.cache
    def start(front, era):
        children = {kind: rig.child("_".join(kind), *kind) for kind in itertools.product(TRANSPORTS, ERAS)}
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


@pytest.fixture(params=list(itertools.product(TRANSPORTS, ERAS)), ids="-".join)
def _front(request, _gateways):
    return _gateways(*request.param)


@pytest.fixture
def host(_front):
    """Of each era, on each front."""
    with _afresh(*_front[:2]) as host:
        yield host


@pytest.fixture(params=list(itertools.product(TRANSPORTS, ERAS)), ids=lambda kind: "to-" + "-".join(kind))
def route(request, host, _front):
    """Each front, each transport to a child and each pairing of eras: 36 in all."""
    return Route(host, _front[2][request.param])


@pytest.fixture(scope="session")
def _direct_hosts(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("direct")) as rig:
        yield functools.cache(lambda name, era: rig.enter_context(rig.child(name, era=era).connect()))


@pytest.fixture
def direct(route, _direct_hosts):
    """A host on a twin of the route's child, with no gateway."""
    return _direct_hosts(route.child.name, route.child.era)
