"""What PCMCP knows about a server before it starts."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import UNSET, Struct, UnsetType

from pcmcp.catalog.recipes import Recipe
from pcmcp.catalog.runners import launched
from pcmcp.config.model import Allow, Command, Effect, Launch, Remote
from pcmcp.errors import PcmcpError

_BRIDGE = "mcp-remote"  # how hosts that speak only stdio are given a hosted server


class Case(Struct, frozen=True, forbid_unknown_fields=True):
    """The effect of the calls in which one argument has a value, or matches a pattern."""

    argument: str
    equals: bool | int | str | UnsetType = UNSET
    effect: Effect = "destructive"
    matches: str | None = None
    """A regular expression, searched for without regard to case. A value that is not text is searched as JSON."""

    def holds(self, args: Mapping[str, Any]) -> bool:
        if (value := args.get(self.argument)) is None:
            return False
        if self.matches is None:
            # To Python 1 is true. To the child it may not be.
            return isinstance(value, bool) == isinstance(self.equals, bool) and bool(value == self.equals)
        text = value if isinstance(value, str) else json.dumps(value)
        return re.search(self.matches, text, re.IGNORECASE | re.DOTALL) is not None


class ToolRule(Struct, frozen=True, forbid_unknown_fields=True):
    """What a manifest says about one tool. A `None` leaves the matter to the manifest, then to the tool."""

    effect: Effect | None = None
    when: tuple[Case, ...] = ()
    """Exceptions to the effect. The first that holds decides."""
    requires: tuple[str, ...] = ()
    requires_grant: tuple[str, ...] = ()
    label_arguments: tuple[str, ...] = ()
    """The arguments that hold a button's text."""
    default_label: str | None = None
    """The text of the button that is pressed when they name none."""
    own_name: str | None = None
    """Its name without a prefix that is someone's free choice, which must neither make nor hide a commitment."""
    review: str | None = None
    """Why each call needs a person, whatever is granted."""
    review_unless: str | None = None
    """A toggle that lifts that."""
    composite: bool = False
    """Whether it acts only by calling other tools, each through the gate. It then needs and spends nothing itself."""
    outbound: bool | None = None
    untrusted: bool | None = None
    callers: tuple[str, ...] | None = None
    """The only ones who have the tool. One that is listed as `NAME@TAG` is their `NAME`, in place of the common one."""


class Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    """One file of `manifests/`. `Manifest()` stands for a server that PCMCP does not know."""

    name: str = ""
    description: str = ""
    entry: str | None = None
    """`module:class` of a built-in."""
    commands: dict[str, str] = {}
    """A built-in's `pcmcp` subcommands, each as `module:command`."""
    operations: str | None = None
    """The module of what its commands do, for the console to call too."""
    checks: str | None = None
    """The module whose `diagnose()` tells `pcmcp doctor` whether a built-in has what it needs."""
    subjects: tuple[str, ...] = ()
    """What a compact list says is behind a built-in, as it names the other servers."""
    launched_as: tuple[str, ...] = ()
    """The packages, programs and container images that are this server."""
    served_at: tuple[str, ...] = ()
    """The host names at which its makers run it, over HTTPS."""
    recipe: Recipe | None = None
    """How `pcmcp add NAME` sets it up."""
    precedence: int = 20
    allow: Allow = "read"
    requires: tuple[str, ...] = ()
    """Capabilities that `allow` or a grant meets."""
    requires_grant: tuple[str, ...] = ()
    """Capabilities that only a grant meets."""
    effects: dict[str, Effect] = {}
    destructive_labels: tuple[str, ...] = ()
    untrusted: bool = True
    """Whether results may carry text written by outsiders."""
    outbound: bool = False
    """Whether arguments may reach outsiders."""
    tools: dict[str, ToolRule] = {}


def manifest_for(launch: Launch) -> Manifest:
    """The manifest of the server that `launch` runs or reaches, or the empty one."""
    if isinstance(launch, Remote):
        return _served_at(launch.url)
    if isinstance(launch, Command) and (program := launched([launch.command, *launch.args])):
        if program == _BRIDGE:
            return _served_at(next((word for word in launch.args if word.startswith(("http://", "https://"))), ""))
        return next((known for known in _mentioning(program) if program in known.launched_as), Manifest())
    return Manifest()


def known_server(name: str) -> Manifest | None:
    """The third-party server that `pcmcp add NAME` stands for. Its `recipe` is set."""
    path = _files().get(name.lower())
    return known if path and (known := _bundled(path)).recipe else None


def known_servers() -> dict[str, Manifest]:
    return {known.name: known for known in _mentioning("recipe:") if known.recipe}


@cache
def builtin_manifests() -> dict[str, Manifest]:
    return {known.name: known for known in _mentioning("entry:") if known.entry}


def read_manifest(path: Path) -> Manifest:
    import yaml

    try:
        fields = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        manifest = msgspec.convert(fields, Manifest)
    except (OSError, yaml.YAMLError, msgspec.ValidationError) as error:
        raise PcmcpError(f"Cannot read the manifest {path}: {error}. Correct it, or reinstall PCMCP.") from error
    return msgspec.structs.replace(manifest, name=manifest.name or path.stem)


_bundled = cache(read_manifest)


def _mentioning(text: str) -> Iterator[Manifest]:
    """Searching a file is far quicker than parsing it, so a gateway pays only for the servers that it runs."""
    wanted = text.encode(errors="replace")
    return (_bundled(path) for path in _files().values() if wanted in path.read_bytes())


@cache
def _files() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    in_wheel, in_checkout = package / "manifests", package.parent / "manifests"
    folder = in_wheel if in_wheel.is_dir() else in_checkout
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def _served_at(url: str) -> Manifest:
    with contextlib.suppress(ValueError):  # a secret's placeholder may stand anywhere in it
        if (parts := urlsplit(url)).scheme == "https" and (host := parts.hostname):
            return next((known for known in _mentioning(host) if host in known.served_at), Manifest())
    return Manifest()
