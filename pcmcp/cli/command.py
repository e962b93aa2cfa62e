"""What every command shares: async bodies, one clear message on failure, and the common options.

`--help` and Tab import a command's module and run none of it. So the top of such a module imports only what declares
the command, and its body imports what does the work.
"""

import contextlib
import inspect
import io
import os
import sys
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pcmcp.errors import PcmcpError
from pcmcp.operations import fields
from pcmcp.text import as_name, harmless

if TYPE_CHECKING:
    from pcmcp.home import Home
    from pcmcp.vault.vault import Vault


class _Place(click.Path):
    """A path that need not exist. Click's own type is what lets a shell complete it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        if value == "":  # as an unset shell variable is
            self.fail("it is empty. For this folder, write a dot", param, ctx)
        return Path(value)


PATH = _Place()


def _keep(ctx: click.Context, _: click.Parameter, config: Path | None) -> Path | None:
    ctx.meta["config"] = config
    return config


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not any(param.name == "config" for param in self.params):  # it may name the store
            self.params.append(click.Option(["--config"], type=PATH, hidden=True, expose_value=False, callback=_keep))

    def invoke(self, ctx: click.Context) -> None:
        from pcmcp import tasks

        for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
            if getattr(sys, name) is None:  # closed, as by `<&-`
                setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115  it lasts as long as the process
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            if inspect.iscoroutine(work := super().invoke(ctx)):
                tasks.run(work)
        except PcmcpError as error:
            raise click.ClickException(harmless(str(error), keep="\n")) from None
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            raise click.ClickException(harmless(f"The system refused: {error}")) from None
        except UnicodeEncodeError:
            raise click.ClickException("An argument is not valid UTF-8 text. Check the terminal's encoding.") from None


class Group(click.Group):
    command_class = Command


class Parsed(click.ParamType[Any]):
    """An option read by a function that raises ValueError."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(str(error), param, ctx)


def _caller(text: str) -> str:
    if text == "anonymous":
        raise ValueError("`anonymous` is kept for callers with no token")
    return as_name(text)


NAME = Parsed("name", as_name)
CALLER = Parsed("name", _caller)
TOOL_GLOB = Parsed("glob", fields.tool_glob)
NAME_AND_GLOB = Parsed("name=glob", fields.name_and_glob)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
config_option = click.option(
    "--config", type=PATH, metavar="FILE", callback=_keep, help="Default: config.yaml in $PCMCP_HOME."
)
workspace_option = click.option("--workspace", type=PATH, metavar="DIR", help="What ${workspaceFolder} stands for.")
caller_option = click.option("--caller", type=CALLER, default="local", show_default=True, help="Whose calls these are.")


def open_home(config: Path | None = None) -> "Home":
    """With this config, or else the `--config` of the command that is running. Either may name the store."""
    from pcmcp.home import Home

    ctx = click.get_current_context(silent=True)
    return Home.open(config=config or (ctx.meta.get("config") if ctx else None))


@contextlib.asynccontextmanager
async def open_vault(config: Path | None = None, *, may_be_new: bool = False) -> AsyncIterator["Vault"]:
    """A mistyped config would silently mean another store, so it must exist, unless the command could create it."""
    from pcmcp.vault.vault import Vault

    home = open_home(config)
    if home.given_config and not (may_be_new or home.given_config == home.config or home.given_config.exists()):
        raise PcmcpError(f"The config {home.given_config} does not exist. Correct --config, or leave it out.")
    async with Vault.open(home) as vault:
        yield vault
