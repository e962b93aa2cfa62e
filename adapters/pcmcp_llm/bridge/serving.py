"""One run of `pcmcp bridge`."""

import asyncio
import contextlib
import gc
from functools import partial

import click

from pcmcp.cli.command import open_vault
from pcmcp.cli.signals import cancel_on_signals
from pcmcp.errors import Refusal
from pcmcp.gate.needs import take_from_rate
from pcmcp.serving.callers import Callers
from pcmcp.serving.logs import log_to_stderr
from pcmcp.store import Store
from pcmcp.vault.tokens import list_tokens
from pcmcp.wire.access import Access
from pcmcp.wire.requester import Caller
from pcmcp.wire.server import listen, serve_http
from pcmcp_llm.bridge.app import BridgeApp
from pcmcp_llm.bridge.backends import Routed, Upstream
from pcmcp_llm.messages import ModelError
from pcmcp_llm.router import Router
from pcmcp_llm.routes import Provider, Settings
from pcmcp_llm.secrecy import VaultSecrecy

_HOST = "127.0.0.1"


async def serve_bridge(settings: Settings, upstream: Provider | None, port: int) -> None:
    with contextlib.suppress(asyncio.CancelledError), listen(_HOST, port) as listener:
        cancel_on_signals()
        async with open_vault() as vault, Router(settings, (secrecy := VaultSecrecy(vault)).pair) as router:
            await secrecy.catch_up()
            log_to_stderr(lambda text: vault.unsealed.scrubber.text(text))
            callers = Callers(vault.store, reaching="llm")
            access = Access(callers.identify, (), loopback_only=True, anonymous=upstream is not None)
            backend = Upstream(upstream, router.models) if upstream else Routed(router)
            router.models.warm_up([upstream] if upstream else settings.providers.values())
            gc.freeze()
            click.echo(f"Serving http://{_HOST}:{listener.getsockname()[1]}/v1", err=True)
            if not upstream and not await vault.store.read(list_tokens):
                command = vault.home.command("token", "create", "NAME")
                click.echo(f"No client can connect until you run: {command}", err=True)
            await serve_http(BridgeApp(backend, access, partial(_prepare, vault.store, secrecy)), listener)


async def _prepare(store: Store, secrecy: VaultSecrecy, caller: Caller) -> None:
    if caller.rate:
        calls, seconds = caller.rate
        try:
            await store.write(lambda db: take_from_rate(db, caller.name, calls, seconds), durable=False)
        except Refusal as refusal:
            raise ModelError(refusal.message, 429, code="rate_limit_exceeded", retry_after=seconds / calls) from None
    await secrecy.catch_up()
