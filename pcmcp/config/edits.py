"""Decides how much of an edited config a running gateway may apply. No I/O.

An agent that can write files may be the one who edited it. So what tightens applies at once, and what launches
or loosens anything is held until the operator trusts it.
"""

import hashlib
import json
from collections.abc import Container
from typing import TypeVar

import msgspec
from msgspec import Struct

from pcmcp.config.grant_edits import tighten_grants
from pcmcp.config.launch_edits import describe_launch
from pcmcp.config.model import Config, Policy, Server, Unresolved
from pcmcp.config.policy_edits import allow_of, tighten_policy
from pcmcp.text import harmless

T = TypeVar("T")
Meanwhile = TypeVar("Meanwhile")


class HeldEdit(Struct, frozen=True):
    subject: str
    """A server's or built-in's name, or `grants`."""
    digest: str
    """Stands for all that the subject would become, so trusting it covers no later edit."""
    changes: tuple[str, ...]
    """What would change, as lines that are safe to print."""


def review(running: Config, edited: Config, trusted: Container[str]) -> tuple[Config, list[HeldEdit]]:
    """The config to run from now on, and the edits that wait for their digest to be in `trusted`.

    Adopt the result even if it equals `running`: the order of globs matters, and `==` ignores it.
    """
    held = []

    def settle(subject: str, wanted: T, meanwhile: Meanwhile, changes: list[str]) -> T | Meanwhile:
        if not changes or (digest := _digest(subject, wanted)) in trusted:
            return wanted
        held.append(HeldEdit(subject, digest, tuple(map(harmless, changes))))
        return meanwhile

    servers = {
        name: settle(name, server, *_tighten_server(name, running.servers.get(name), server))
        for name, server in edited.servers.items()
    }
    builtins = {
        origin: settle(origin, policy, *_tighten_builtin(origin, running.builtins.get(origin), policy))
        for origin, policy in edited.builtins.items()
    }
    grants = settle("grants", edited.grants, *tighten_grants(running.grants, edited.grants))
    applied = Config(
        servers={name: server for name, server in servers.items() if server},
        builtins={origin: policy for origin, policy in builtins.items() if policy},
        catalog=edited.catalog,
        search_model=running.search_model,  # it is loaded once, so a new one takes a restart
        list_summoned=edited.list_summoned,
        page_size=edited.page_size,
        grants=grants,
        files=edited.files,
    )
    return applied, held


def _tighten_server(name: str, running: Server | None, edited: Server) -> tuple[Server | None, list[str]]:
    policy, changes = tighten_policy(name, running.policy if running else Policy(), edited.policy)
    launch = running.launch if running else None
    # An unresolved launch starts nothing, so it applies at once and `status` can show its problem.
    if isinstance(edited.launch, Unresolved) or edited.launch == launch:
        return Server(edited.launch, policy), changes
    changes = [*describe_launch(launch, edited.launch), *changes]
    return (Server(launch, policy) if launch else None), changes


def _tighten_builtin(origin: str, running: Policy | None, edited: Policy) -> tuple[Policy | None, list[str]]:
    policy, changes = tighten_policy(origin, running or Policy(), edited)
    if running:
        return policy, changes
    return None, [f"switch it on, with allow at {allow_of(origin, policy)}", *changes]


def _digest(subject: str, wanted: object) -> str:
    """The same in every process, however the file orders its keys, except for globs, whose order matters."""
    policy = wanted.policy if isinstance(wanted, Server) else wanted
    glob_order = [list(policy.effects), list(policy.tiers)] if isinstance(policy, Policy) else []
    state = json.dumps([subject, msgspec.to_builtins(wanted), glob_order], sort_keys=True)
    return hashlib.sha256(state.encode()).hexdigest()
