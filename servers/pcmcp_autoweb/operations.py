"""What the operator can do with sites, by `pcmcp web` or in the console."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pcmcp_net.messages import WebError
from pcmcp_net.origins import Url

from pcmcp.errors import PcmcpError, Refusal
from pcmcp.runtime import Runtime
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.wire.jsonrpc import Json
from pcmcp_autoweb import fields as fields  # for the console, which knows only this module
from pcmcp_autoweb.clerk import Clerk
from pcmcp_autoweb.model import Settings, Site
from pcmcp_autoweb.tools import AutoWeb

Pairs = Sequence[tuple[str, str]]


def settings_of(source: str, headers: Pairs = (), auth: Pairs = (), **options: Any) -> Settings:
    with _explained():
        return Settings(_located(source), headers=dict(headers), auth=dict(auth), **options)


def listing(runtime: Runtime) -> list[Json]:
    return [_described(runtime, site) for site in _clerk(runtime).sites.library.sites.values()]


async def add(runtime: Runtime, name: str | None, settings: Settings) -> Json:
    with _explained():
        site, _ = await _clerk(runtime).sites.add(name, settings, OPERATOR)
    return _described(runtime, site)


async def refresh(runtime: Runtime, name: str) -> Json:
    with _explained():
        site, _ = await _clerk(runtime).sites.refresh(name, OPERATOR)
    return _described(runtime, site)


async def remove(runtime: Runtime, name: str) -> None:
    with _explained():
        await _clerk(runtime).sites.remove(name, OPERATOR)


def _clerk(runtime: Runtime) -> Clerk:
    autoweb = runtime.builtins.loaded["autowebmcp"]
    assert isinstance(autoweb, AutoWeb)
    return autoweb.clerk


def _described(runtime: Runtime, site: Site) -> Json:
    is_signed_in = site.settings.auth or site.settings.headers
    unused = list(site.api.schemes) if site.api and not is_signed_in else []
    clerk = _clerk(runtime)
    summary = clerk.summary(site)
    callers = sorted(caller for name, caller in clerk.sites.library.own_forms if name == site.name)
    own = {
        caller: [tool for tool in clerk.summary(site, caller)["tools"] if tool not in summary["tools"]]
        for caller in callers
    }
    return summary | {
        "allow_private": site.settings.allow_private,
        "unused_schemes": unused,
        "callers_tools": {caller: tools for caller, tools in own.items() if tools},
    }


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (WebError, Refusal) as error:
        raise PcmcpError(str(error)) from None


def _located(source: str) -> str:
    if "://" in source:
        return source if source.startswith("file:") else str(Url.parse(source))
    if not (path := Path(source).expanduser()).is_file():
        raise WebError(f"{source} is not a file. For a site, start its address with https://.")
    return path.resolve().as_uri()
