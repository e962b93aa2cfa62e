"""`pcmcp macros`."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
from msgspec import structs

from pcmcp.cli.authority import Operator, is_at_terminal, password_option
from pcmcp.cli.command import CALLER, NAME, PATH, Group, config_option, json_option, workspace_option
from pcmcp.cli.output import print_json, print_list, print_table
from pcmcp.config.text import read_text
from pcmcp.errors import PcmcpError
from pcmcp.text import counted, harmless, shown
from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.checking import MAX_MEBIBYTES
from pcmcp_automcp.model import ORIGIN, MacroError

if TYPE_CHECKING:
    from pcmcp.runtime import Runtime

_subject = click.argument("subject", type=NAME, metavar="ID")
_name_option = click.option("--name", type=NAME, help="What its tool is called.")
_file_option = click.option("--file", type=PATH, metavar="FILE", help="The edited macro, in place of an editor.")
_caller_option = click.option("--caller", type=CALLER, help="Only this caller's.")


def _places(command: Callable[..., Any]) -> Callable[..., Any]:
    return config_option(workspace_option(command))


@click.group(cls=Group)
def macros() -> None:
    """Turn repeated work into single tools."""


@macros.command("list")
@click.option("--runs", is_flag=True, help="List the latest runs instead.")
@_caller_option
@_places
@json_option
async def list_macros(runs: bool, caller: str | None, as_json: bool, **places: Any) -> None:
    """List the proposals that wait for you, and the approved macros."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        if runs:
            rows, columns = await operations.list_runs(runtime, caller), ("id", "macro", "caller", "status", "began")
            return print_list(rows, (*columns, "step"), as_json=as_json, if_empty="No runs.")
        rows = [*await operations.list_proposals(runtime, caller), *await operations.list_macros(runtime)]
    print_list(
        rows if as_json else [row | _in_brief(row) for row in rows],
        ("id", "name", "status", "caller", "seen", "steps"),
        as_json=as_json,
        if_empty="No macros. One is proposed when an agent has been through the same steps three times.",
    )


@macros.command()
@_subject
@_places
@json_option
async def show(subject: str, as_json: bool, **places: Any) -> None:
    """Show a proposal with its evidence, a macro, or a run."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        row = await operations.show(runtime, subject)
    if as_json:
        print_json(row)
    elif row["kind"] == "run":
        _print_run(row)
    else:
        click.echo(
            harmless("".join(f"# {harmless(line)}\n" for line in _remarks(row)) + row["yaml"], keep="\n"), nl=False
        )


@macros.command()
@_subject
@_name_option
@_file_option
@click.option("--share", is_flag=True, help="Give it to every caller, with the values that are written in it.")
@_places
@password_option
async def approve(
    subject: str, name: str | None, file: Path | None, share: bool, password_stdin: bool, **places: Any
) -> None:
    """Make a tool of a proposal, or approve a stale macro again."""
    from pcmcp_automcp import operations
    from pcmcp_automcp.files import read_macro, write_macro

    async with _opened(**places) as runtime:
        text = _read(file) if file else None
        if share:
            macro = read_macro((await operations.show(runtime, subject))["yaml"] if text is None else text)
            text = write_macro(structs.replace(macro, callers=None))
        await _approve(runtime, subject, name, text, password_stdin)


@macros.command()
@_subject
@_name_option
@_file_option
@_places
@password_option
async def edit(subject: str, name: str | None, file: Path | None, password_stdin: bool, **places: Any) -> None:
    """Change a proposal or a macro in your editor, and approve the result."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        if file:
            return await _approve(runtime, subject, name, _read(file), password_stdin)
        if not (password_stdin or is_at_terminal()):
            await Operator(runtime.vault, password_stdin).check_standing()
        before: str = (await operations.show(runtime, subject))["yaml"]
        text = click.edit(before, extension=".yaml") or before
        try:
            await _approve(runtime, subject, name, text, password_stdin)
        except PcmcpError as error:
            draft = runtime.vault.home.cache / "macro-draft.yaml"
            draft.parent.mkdir(exist_ok=True)
            draft.write_text(text, encoding="utf-8")
            raise PcmcpError(f"{error}\nYour edit is kept in {draft}. Pass it with --file.") from None


@macros.command("import")
@click.argument("file", type=PATH)
@_name_option
@_places
@password_option
async def import_macro(file: Path, name: str | None, password_stdin: bool, **places: Any) -> None:
    """Approve a macro from a YAML or JSON file."""
    async with _opened(**places) as runtime:
        try:
            await _approve(runtime, None, name, _read(file), password_stdin)
        except MacroError as error:
            raise PcmcpError(f"{file}: {error}") from None


@macros.command()
@_subject
@click.argument("file", type=PATH, required=False)
@_places
async def export(subject: str, file: Path | None, **places: Any) -> None:
    """Write a macro, a proposal or a run's steps as YAML, to a new file or to stdout."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        text = (await operations.show(runtime, subject))["yaml"]
    if file and file.exists():
        raise PcmcpError(f"{file} exists already. Name a new file, or remove that one.")
    if file:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    else:
        click.echo(harmless(text, keep="\n") if sys.stdout.isatty() else text.encode(), nl=False)


@macros.command()
@_subject
@_places
async def reject(subject: str, **places: Any) -> None:
    """Turn a proposal down for good."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        await operations.reject(runtime, subject)
    click.echo(f"Rejected {subject}. It will not be proposed again.")


@macros.command()
@_subject
@_places
async def defer(subject: str, **places: Any) -> None:
    """Move a proposal to the end of the queue."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        await operations.defer(runtime, subject)
    click.echo(f"Deferred {subject}.")


@macros.command()
@click.argument("name", type=NAME)
@_places
async def remove(name: str, **places: Any) -> None:
    """Remove an approved macro."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        await operations.remove(runtime, name)
    click.echo(f"Removed {name}.")


@macros.command()
@click.argument("run", type=NAME)
@click.option("--repeat", "choice", flag_value="repeat", help="Take the stopped step again, even if it may have run.")
@click.option("--skip", "choice", flag_value="skip", help="Go on after the stopped step.")
@_places
@json_option
async def resume(run: str, choice: Literal["repeat", "skip"] | None, as_json: bool, **places: Any) -> None:
    """Go on with a run from the step at which it stopped."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        report = await operations.resume(runtime, run, choice)
    (print_json if as_json else _print_run)(report)
    if "error" in report:
        sys.exit(1)


@macros.command()
@_caller_option
@_places
async def forget(caller: str | None, **places: Any) -> None:
    """Delete the recorded calls that proposals are made from."""
    from pcmcp_automcp import operations

    async with _opened(**places) as runtime:
        await operations.forget(runtime, caller)
    click.echo("Deleted the recorded calls. The audit trail is unchanged.")


def _opened(config: Path | None, workspace: Path | None) -> contextlib.AbstractAsyncContextManager["Runtime"]:
    from pcmcp.runtime import Options, Runtime

    return Runtime.open(Options(config, workspace=workspace, needed=ORIGIN))


def _read(file: Path) -> str:
    return read_text(file, max_mebibytes=MAX_MEBIBYTES)


async def _approve(runtime: "Runtime", subject: str | None, name: str | None, text: str | None, piped: bool) -> None:
    from pcmcp_automcp import operations

    draft = await operations.preview(runtime, subject, name, text)
    who = ", ".join(draft["callers"] or ["every caller"])
    question = f"{draft['yaml']}\nLet {who} call this as {draft['tool']} ({draft['effect']})?"
    await Operator(runtime.vault, piped).confirm(question)
    saved = await operations.approve(runtime, subject, yaml=draft["yaml"])
    click.echo(
        f"Approved {saved['tool']}({', '.join(saved['parameters'])}) for {who}. Each step still passes the gate."
    )


def _in_brief(row: Json) -> Json:
    steps = " > ".join(tool.partition(":")[2] for tool in row["steps"])
    caller = row.get("caller") or ", ".join(row["callers"] or ())
    return {"steps": steps, "caller": caller, "seen": row.get("evidence", {}).get("occurrences")}


def _remarks(row: Json) -> list[str]:
    if row["kind"] == "macro":
        needs = f" Needs {', '.join(row['requires'])}." if row["requires"] else ""
        stale = [f"Stale. {row['problem']}. Edit it, or approve it again."] if row["problem"] else []
        return [f"{row['tool']}, approved {row['approved_at']}. Effect: {row['effect']}.{needs}", *stale]
    lines = [f"{row['id']} is {row['status']}. Caller: {row['caller']}."]
    if seen := row["evidence"]:
        runs = counted(seen["sessions"], "gateway run")
        lines += [
            f"Seen {seen['occurrences']} times in {runs}, last at {seen['last_seen']}.",
            f"{seen['success']:.0%} succeeded. Score: {seen['score']}.",
            *(f"For example: {shown(example, indent=None)}" for example in seen["examples"] if example),
        ]
    else:
        lines.append("The agent wrote this itself.")
    return [*lines, f"To approve it: {row['command']}"]


def _print_run(report: Json) -> None:
    click.echo(f"{report['run']} ({harmless(report['macro']) or 'not saved'}) is {report['status']}.")
    rows = [step | {"result": step.get("error") or step.get("result")} for step in report["steps"]]
    print_table(rows, ("step", "tool", "status", "result"))
    if report.get("error") == "outcome_unknown":
        click.echo(f"Step {report['step']} may have taken effect. Resume with --skip if it did, or --repeat if not.")
    elif "error" in report:
        click.echo(harmless(report["message"], keep="\n"))
