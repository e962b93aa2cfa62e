"""The `pcmcp` command. A subcommand's module is imported only when it runs, since hosts wait for `serve`."""

import atexit
import gc
import pkgutil
from typing import TYPE_CHECKING

import click

from pcmcp.version import __version__

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_HOSTS, _MODELS = "pcmcp_hosts.commands", "pcmcp_llm.commands"

# Under each heading of `--help`: a command's module, and its line. With no module, a built-in's manifest names it.
_AREAS: dict[str, dict[str, tuple[str | None, str]]] = {
    "Set up": {
        "init": (_HOSTS, "Move a host's servers behind PCMCP, step by step."),
        "import": (_HOSTS, "Copy a host's servers, and move their credentials into the vault."),
        "install": (_HOSTS, "Point a host at PCMCP."),
        "uninstall": (_HOSTS, "Give a host its own servers back."),
        "add": (_HOSTS, "Add a server to the config."),
        "remove": (_HOSTS, "Take a server out of the config."),
        "login": (".login", "Log in to a remote server with OAuth."),
        "doctor": (".doctor", "Check the whole installation, and say how to fix what is wrong."),
        "completion": (".completion", "Print the script that completes these commands in a shell."),
    },
    "Serve": {
        "serve": (".serve", "Serve all your servers as one."),
        "console": (".console", "Open the page on which you watch the agent and answer it."),
        "demo": (".demo", "See what PCMCP does, in a throwaway home."),
    },
    "Use": {
        "tools": (".use", "List the merged tools."),
        "find": (None, "Search the tools as an agent would."),
        "call": (".use", "Call a tool through the gate."),
        "status": (".use", "Show each server's health, and whatever is waiting for you."),
        "optimize": (None, "Report what each server costs in tokens."),
    },
    "Consent": {
        "approvals": (".consent", "List the calls that are waiting for you."),
        "approve": (".consent", "Show a held call in full, and let it run."),
        "deny": (".consent", "Refuse a held call."),
        "grant": (".grants", "Let the calls that need a capability run without asking."),
        "grants": (".grants", "List the active grants."),
        "revoke": (".grants", "End a grant."),
        "trust": (".trust", "Show held config edits and changed tools, and accept them."),
        "clear": (".consent", "Trust a caller again after it has read injected instructions."),
        "toggle": (".toggles", "Safety switches, all restrictive until you loosen them."),
        "stop": (".consent", "The kill switch: refuse and cancel every call."),
        "resume": (".consent", "Lift the kill switch."),
    },
    "Vault": {
        "secret": (".credentials", "Keep credentials encrypted, and out of the agent's sight."),
        "password": (".credentials", "The operator password."),
        "token": (".credentials", "Bearer tokens for the HTTP fronts."),
        "audit": (".audit", "The record of every call, and of every change of authority."),
        "store": (".store", "Back up, restore or move the store."),
    },
    "Make tools": {
        "web": (None, "Turn web sites and APIs into tools."),
        "app": (None, "Turn an application's source into tools."),
        "macros": (None, "Turn repeated routines into tools."),
    },
    "Models": {
        "chat": (_MODELS, "Talk to a model that uses your tools, through the gate."),
        "bridge": (_MODELS, "Serve an OpenAI-compatible API that turns any dialect into native tool calls."),
        "parse": (".parse", "Read the tool calls out of a model's text."),
    },
}
_MODULES = {name: module for area in _AREAS.values() for name, (module, _) in area.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list({**_MODULES, **_builtins_commands()})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := _MODULES.get(cmd_name):
            function = "import_" if cmd_name == "import" else cmd_name
            path = f"{__name__ if module.startswith('.') else ''}{module}:{function}"
        else:
            path = _builtins_commands().get(cmd_name, "")
        command: click.Command | None = pkgutil.resolve_name(path) if path else None
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        lines = {name: line for area in _AREAS.values() for name, (_, line) in area.items()}
        commands = [CompletionItem(name, help=line) for name, line in lines.items() if name.startswith(incomplete)]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for heading, area in _AREAS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in area.items()])


def _builtins_commands() -> dict[str, str]:
    from pcmcp.catalog.manifests import builtin_manifests

    return {name: path for manifest in builtin_manifests().values() for name, path in manifest.commands.items()}


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pcmcp")
def main() -> None:
    """One MCP server in front of all your others: one namespace, one gate, one audit trail.

    Begin with `pcmcp init`.
    """
    atexit.register(gc.freeze)  # a last collection would only free what the exit is about to, and a person waits for it
