"""Makes sure that a command which confers authority comes from the operator, and not from an agent's shell."""

import os
import sys
from typing import TYPE_CHECKING

import click

from pcmcp.children.environment import LINEAGE
from pcmcp.cli.terminal import has_terminal, read_line
from pcmcp.config.text import decoded
from pcmcp.errors import PcmcpError
from pcmcp.text import harmless

if TYPE_CHECKING:
    from pcmcp.vault.vault import Vault

_STDIN_BYTES = 1024 * 1024

password_option = click.option(
    "--password-stdin", is_flag=True, help="Read the operator password from the first line of stdin."
)


def is_at_terminal() -> bool:
    """A terminal that one of a gateway's own servers has opened is an agent's, and shows no person."""
    return has_terminal() and LINEAGE not in os.environ


class Operator:
    def __init__(self, vault: "Vault", password_stdin: bool) -> None:
        self._vault = vault
        self._password_stdin = password_stdin
        self._piped: str | None = None

    async def confirm(self, question: str, *, if_declined: str = "Nothing was changed.") -> None:
        """Returns only on a yes. Once there is a password, giving it is the yes."""
        from pcmcp.vault.password import has_password

        question = harmless(question, keep="\n")
        if self._password_stdin or await self._vault.store.read(has_password):
            if not self._password_stdin:
                click.echo(question, err=True)
            return await self.check_password()
        await self.check_standing()
        if read_line(f"{question} [y/N] ").text.strip().lower() not in ("y", "yes"):
            raise PcmcpError(if_declined)
        return None

    async def check_standing(self) -> None:
        """Asks nothing, but fails for whoever could not have confirmed, even where there is nothing to confirm."""
        if self._password_stdin:
            await self.check_password()
        elif not is_at_terminal():
            raise PcmcpError(
                "This confers authority, so a person must run it in a terminal of their own. For scripts, set an "
                "operator password with `pcmcp password set`, and pass it with --password-stdin."
            )

    async def check_password(self) -> None:
        from pcmcp.vault.password import check_password

        if not self._password_stdin and not has_terminal():
            raise PcmcpError("This needs the operator password. Run it in a terminal, or pass --password-stdin.")
        await check_password(self._vault.store, self._vault.chain, self.hidden_line("Operator password: "))

    def hidden_line(self, prompt: str) -> str:
        if has_terminal():
            return read_line(prompt, hidden=True).text
        line, _, self._piped = self._rest().partition("\n")
        return line.removesuffix("\r")

    def hidden_text(self, prompt: str) -> str:
        """A line or a paste from a terminal, or all that is left in a pipe, less its last line break."""
        if has_terminal():
            return read_line(prompt, hidden=True, whole_paste=True).text.replace("\r", "\n").rstrip("\n")
        return self._rest().removesuffix("\n").removesuffix("\r")

    def _rest(self) -> str:
        if self._piped is None:
            data = sys.stdin.buffer.read(_STDIN_BYTES)
            try:
                self._piped = decoded(data)
            except UnicodeDecodeError:
                raise PcmcpError("The input is not UTF-8 text. Encode binary data as base64 first.") from None
        return self._piped
