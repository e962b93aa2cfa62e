"""A home with apps in it, and a gateway on that home, for tests that share them."""

import contextlib
import copy
import json
import textwrap
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal

from pcmcp import Gateway
from pcmcp.gate import toggles
from pcmcp.home import Home
from pcmcp.vault.vault import Vault
from pcmcp.wire.requester import Caller
from tests.support.real import TOOLS
from tests.support.site import Site, refusal, text

HERE = Path(__file__).parent


def written(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
    return folder


def npm_package(name):
    if not (path := TOOLS / "apps" / "node_modules" / name).exists():
        pytest.skip(f".tools/apps has no {name}; run scripts/test")
    return path


class Rig:
    def __init__(self, site, portal, gateway):
        self.site, self._portal, self._gateway = site, portal, gateway

    @contextlib.contextmanager
    def beside(self, **options):
        """With another gateway on the same home."""
        with self._portal.wrap_async_context_manager(Gateway(home=self.site.home, **options)) as gateway:
            yield Rig(self.site, self._portal, gateway)

    def called_by(self, name):
        """With the same gateway, as one that serves HTTP has many callers."""
        gateway = copy.copy(self._gateway)
        gateway._caller = Caller(name)
        return Rig(self.site, self._portal, gateway)

    def add(self, path, *options):
        return self.site.operator("app", "add", path, *options)

    def invoke(self, name, /, **args):
        return self._portal.call(self._gateway.invoke, name, args)

    def __call__(self, name, /, **args):
        result = self.invoke(name, **args)
        assert not result.get("isError"), text(result)
        return text(result)

    def json(self, name, /, **args):
        return json.loads(self(name, **args))

    def failure(self, name, /, **args):
        result = self.invoke(name, **args)
        assert result.get("isError"), text(result)
        return text(result)

    def refused(self, code, name, /, **args):
        body = refusal(self.invoke(name, **args))
        assert body["error"] == code, body
        return body

    def tools(self):
        return {tool["name"]: tool for tool in self._portal.call(self._gateway.tools)}

    def set_toggle(self, toggle, *, loosened):
        def change(db, chain):
            if loosened:
                db.execute("DELETE FROM toggles WHERE name = ?", (toggle.name,))  # and its cooldown
                return toggles.loosen(db, chain, toggle, None, None)
            return toggles.tighten(db, chain, [toggle])

        self.write(change)

    def write(self, change):
        async def apply():
            async with Vault.open(Home.open(self.site.home)) as vault:
                await vault.store.write(lambda db: change(db, vault.chain))

        self._portal.call(apply)


@contextlib.contextmanager
def opened(folder, *, allow="write", environment=(), **config):
    """The suite's own isolation lasts for one test, so this has its own."""
    with pytest.MonkeyPatch.context() as patch:
        isolated = {"PCMCP_HOME": str(folder / "home"), "PCMCP_NOTIFY": "0"}
        for name, value in {
            **isolated,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            **dict(environment),
        }.items():
            patch.setenv(name, value)
        (folder / "home").mkdir(mode=0o700)
        site = _SiteAt(folder)
        builtins = {"uimcp": {"allow": allow, "destructive_labels": ["escalate all"]}, **config.pop("builtins", {})}
        site.configure({}, builtins=builtins, **{"catalog": "full", "search_model": "none", **config})
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(Gateway(home=site.home)) as gateway,
        ):
            yield Rig(site, portal, gateway)


class _SiteAt(Site):
    """Its commands reach its own home, whichever the running test has."""

    def run(self, *words, **options):
        with self._at_home():
            return super().run(*words, **options)

    def operator(self, *words, **options):
        with self._at_home():
            return super().operator(*words, **options)

    @contextlib.contextmanager
    def _at_home(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PCMCP_HOME", str(self.home))
            yield
