"""`pcmcp doctor`."""

import sys
import textwrap
from pathlib import Path

import click

from pcmcp.cli.command import Command, config_option, json_option, workspace_option
from pcmcp.cli.output import columns_of, print_json, progress
from pcmcp.text import counted, harmless

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}
_AREA_LENGTH = 24


@click.command(cls=Command)
@config_option
@workspace_option
@json_option
async def doctor(config: Path | None, workspace: Path | None, as_json: bool) -> None:
    """Check the whole installation, and say how to fix what is wrong. It starts each server, and calls no tool."""
    with progress("Checking") as report:
        from pcmcp.cli.examination import examine

        findings = await examine(config, workspace or Path.cwd(), report)  # as if an editor had this folder open
    problems, warnings = (sum(found.status == status for found in findings) for status in ("problem", "warning"))
    if as_json:
        print_json([found._asdict() | {"ok": found.status != "problem"} for found in findings])
    else:
        width = min(max(len(harmless(found.id)) for found in findings), _AREA_LENGTH)
        for found in findings:
            area = f"  {harmless(found.id):{width}}  "
            indent = " " * (len("problem") + width + 4)
            lines = [*_wrapped(found.message, len(indent)), *(f"| {harmless(line)}" for line in found.stderr)]
            click.echo(click.style(f"{found.status:7}", fg=_COLOURS[found.status]) + area + f"\n{indent}".join(lines))
        if not problems:
            click.echo(f"\nNo problems, and {counted(warnings, 'warning')}." if warnings else "\nNo problems.")
    if problems:
        raise click.ClickException(f"Found {counted(problems, 'problem')}.")


def _wrapped(message: str, indent: int) -> list[str]:
    """A command to run stays on one line, so that it can be copied."""
    prose, colon, command = harmless(message).partition("Run: ")
    if (columns := columns_of(sys.stdout)) is None:
        return [prose + colon + command]
    lines = textwrap.wrap(prose, max(columns - indent, 40), break_long_words=False, break_on_hyphens=False)
    return [*lines, colon + command] if command else lines
