"""The person's side of a chat. The answer goes to stdout, and all else to stderr."""

import asyncio

import click

from pcmcp.cli.authority import Operator
from pcmcp.cli.terminal import read_line
from pcmcp.errors import PcmcpError
from pcmcp.gate.approvals import Approval, Approvals, Span
from pcmcp.gate.asking import presented
from pcmcp.operations import consent
from pcmcp.text import clipped, harmless, shown
from pcmcp.vault.password import has_password
from pcmcp.vault.vault import Vault
from pcmcp_llm.chat.agent import Outcome
from pcmcp_llm.messages import Call, Content, End, Event, Problem, Reasoning

_NOTE_LENGTH = 600
_RESULT_LENGTH = 160
_CHOICES: dict[Span, tuple[str, str]] = {
    "once": ("yes", "[y]es"),
    "hour": ("hour", "for an [h]our"),
    "always": ("always", "[a]lways"),
    "server": ("server", "the whole [s]erver for an hour"),
}
_ANSWERS = {answer: span for span, (word, _) in _CHOICES.items() for answer in (word, word[0])}


class Screen:
    def __init__(self, *, shows_reasoning: bool) -> None:
        self._shows_reasoning = shows_reasoning
        self._writing: type[Event] | None = None  # the kind of text whose line is open

    def event(self, event: Event) -> None:
        if isinstance(event, Content) or (isinstance(event, Reasoning) and self._shows_reasoning):
            self._write(event)
        elif isinstance(event, Problem):
            self.note(f"! {event.feedback}", "yellow")
        elif isinstance(event, End):
            self.end_line()

    def running(self, call: Call) -> None:
        self.note(f"> {call.name} {shown(call.arguments, indent=None)}", "cyan")

    def ran(self, outcome: Outcome) -> None:
        if outcome.is_error:
            self.note(f"  {outcome.text}", "red")
        else:
            self.note(f"  {clipped(' '.join(outcome.text.split()), _RESULT_LENGTH)}")

    def note(self, text: str, colour: str | None = None) -> None:
        self.end_line()
        line = harmless(clipped(text.replace("\n", " "), _NOTE_LENGTH))
        click.secho(line, fg=colour, dim=None if colour else True, err=True)

    def end_line(self) -> None:
        if self._writing:
            click.echo(err=self._writing is Reasoning)
            self._writing = None

    def _write(self, event: Content | Reasoning) -> None:
        text = event.text.replace("\r", "")
        if self._writing is not type(event):
            if not (text := text.lstrip()):
                return
            self.end_line()
            self._writing = type(event)
        text, is_aside = harmless(text, keep="\n\t"), isinstance(event, Reasoning)
        click.echo(click.style(text, dim=True) if is_aside else text, nl=False, err=is_aside)


async def ask_line(prompt: str, *, whole_paste: bool = False) -> str:
    """In a thread, so that the gateway goes on hearing its children and the kill switch."""
    line = await asyncio.to_thread(read_line, prompt, whole_paste=whole_paste)
    return line.text.replace("\r", "\n").strip()


async def ask_approval(vault: Vault, approval: Approval) -> bool:
    spans = approval.spans()
    choices = ", ".join([*(_CHOICES[span][1] for span in spans), "[N]o"]) if len(spans) > 1 else "[y/N]"
    click.echo(f"\n{presented(approval)}\n", err=True)
    span = _ANSWERS.get((await ask_line(f"Approve? {choices} ")).lower())
    try:
        if span is None or span not in spans:
            await consent.deny(vault, approval.id)
            return False
        if await vault.store.read(has_password):
            await Operator(vault, password_stdin=False).check_password()
        for grant in await consent.approve(vault, approval.id, span, as_write=False):
            click.echo(f"To undo it: pcmcp revoke {grant}", err=True)
    except PcmcpError as error:  # a wrong password, or an answer given elsewhere meanwhile
        click.echo(harmless(str(error)), err=True)
        now = await vault.store.read(lambda db: Approvals(vault).require(db, approval.id))
        return span is not None and now.state == "approved"
    return True
