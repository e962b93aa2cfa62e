"""The stored apps. They are encrypted, and shared by every gateway on the home."""

from typing import Literal

import msgspec
from msgspec import Struct
from pcmcp_apps.model import AppError, Scan

from pcmcp.locker import Locker

_PREFIX = "app/"


class App(Struct, frozen=True, omit_defaults=True):
    version: Literal[1]
    name: str
    path: str
    scan: Scan
    python: str | None = None
    env: dict[str, str] = {}
    url: str | None = None
    private_origins: tuple[str, ...] = ()
    """Those that a web app may reach, beside its own."""
    package: str | None = None
    device: str | None = None


class Library:
    def __init__(self, locker: Locker) -> None:
        self.apps: dict[str, App] = {}
        self._locker = locker
        self._records: dict[str, bytes] = {}

    async def reload(self) -> bool:
        """Whether anything has changed."""
        before, self._records = self._records, await self._locker.read(_PREFIX)
        if self._records == before:
            return False
        self.apps = {app.name: app for app in (msgspec.json.decode(data, type=App) for data in self._records.values())}
        return True

    async def save(self, app: App, by: str) -> None:
        changes = {_PREFIX + app.name: lambda _: msgspec.json.encode(app)}
        await self._locker.change(changes, relist=True, by=by, action="added", app=app.name, path=app.path, url=app.url)

    async def remove(self, name: str, by: str) -> None:
        name = self.require(name).name
        await self._locker.change({_PREFIX + name: lambda _: None}, relist=True, by=by, action="removed", app=name)

    def require(self, name: str) -> App:
        if name.lower() not in self.apps:
            others = f"The apps are: {', '.join(self.apps)}." if self.apps else "None has been added."
            command = self._locker.command("app", "add", "PATH")
            raise AppError(f"There is no app {name[:100]!r}. {others} To add one, the person can run: {command}")
        return self.apps[name.lower()]
