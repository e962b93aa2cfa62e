"""The servers and capabilities that a name from the operator could mean. No server is started."""

import contextlib
import os
from typing import NamedTuple, get_args

from pcmcp.catalog.entries import by_name
from pcmcp.catalog.manifests import builtin_manifests, manifest_for
from pcmcp.children.memory import latest_listings
from pcmcp.config.load import load_config
from pcmcp.config.model import Effect
from pcmcp.config.wording import near_miss
from pcmcp.errors import PcmcpError
from pcmcp.vault.vault import Vault


class Known(NamedTuple):
    origins: set[str]
    capabilities: set[str]
    tools: dict[str, list[str]]
    """For each server that has been listed, as `origin:name`."""


async def known_to(vault: Vault) -> Known:
    """From this command's config, the built-ins, and whatever any gateway on the store has listed."""
    listings = await vault.store.read(latest_listings)
    manifests, origins, further = [*builtin_manifests().values()], {*listings, *builtin_manifests()}, set[str]()
    with contextlib.suppress(PcmcpError):  # a broken or missing config is for other commands to report
        config = load_config(vault.home.given_config or vault.home.config, environ=os.environ)
        origins |= config.servers.keys()
        manifests += (manifest_for(server.launch) for server in config.servers.values())
        for policy in (*config.builtins.values(), *(server.policy for server in config.servers.values())):
            further.update(policy.requires)
    for manifest in manifests:
        further.update(manifest.requires, manifest.requires_grant)
        for rule in manifest.tools.values():
            further.update(rule.requires, rule.requires_grant)
    return Known(
        origins,
        further | {f"{origin}.{effect}" for origin in origins for effect in get_args(Effect)},
        {origin: [f"{origin}:{name}" for name in by_name(listing.tools)] for origin, listing in listings.items()},
    )


def suggestion(name: str, known: set[str]) -> str:
    return f" Did you mean {meant}?" if (meant := near_miss(name, sorted(known))) else ""
