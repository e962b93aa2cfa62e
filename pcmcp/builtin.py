"""Loads the built-in children. Each is a manifest, whose `entry` makes its tools from a narrow context."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pcmcp.catalog.manifests import Manifest
from pcmcp.children.child import Surroundings
from pcmcp.children.inline import InlineChild, Invoker
from pcmcp.config.model import Policy
from pcmcp.gate.desk import Desk
from pcmcp.wire.requester import Caller


@dataclass(frozen=True)
class Context:
    """All that a built-in can reach. Nothing here loosens the gate or reveals a secret."""

    desk: Callable[[Caller], Desk]


@dataclass(frozen=True)
class Builtin:
    tools: Sequence[Mapping[str, Any]]
    invoker: Invoker


def load_builtin(manifest: Manifest, policy: Policy, context: Context, surroundings: Surroundings) -> InlineChild:
    module, _, function = str(manifest.entry).partition(":")
    builtin: Builtin = getattr(importlib.import_module(module), function)(context)
    return InlineChild(manifest.name, policy, manifest, builtin.tools, builtin.invoker, surroundings)
