"""The `pcmcp` command. Each subcommand's module is imported only when it runs, since hosts wait for `serve`."""

import pkgutil

import click

from pcmcp.version import __version__

_MODULES = {
    "serve": "serve",
    "demo": "demo",
    **dict.fromkeys(("tools", "call", "status"), "use"),
    **dict.fromkeys(("secret", "password", "token"), "credentials"),
    **dict.fromkeys(("grant", "grants", "revoke"), "grants"),
    **dict.fromkeys(("approvals", "approve", "deny", "clear", "stop", "resume"), "consent"),
    "trust": "trust",
    "toggle": "toggles",
    "audit": "audit",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_MODULES, *_builtins_commands()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        path = (
            f"{__name__}.{_MODULES[cmd_name]}:{cmd_name}"
            if cmd_name in _MODULES
            else _builtins_commands().get(cmd_name)
        )
        command: click.Command | None = pkgutil.resolve_name(path) if path else None
        return command


def _builtins_commands() -> dict[str, str]:
    from pcmcp.catalog.manifests import builtin_manifests

    return {name: path for manifest in builtin_manifests().values() for name, path in manifest.commands.items()}


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pcmcp")
def main() -> None:
    """One MCP server in front of all your others: one namespace, one gate, one audit trail."""
