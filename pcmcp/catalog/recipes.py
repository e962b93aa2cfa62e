"""How a known server is set up: its launch, and what the person must supply."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from pcmcp.errors import PcmcpError


class Argument(Struct, frozen=True, forbid_unknown_fields=True):
    """An operand of `pcmcp add KNOWN`, which goes on the server's command line."""

    name: str
    description: str
    option: str | None = None
    """The server's option that it follows, such as `--repository`."""
    path: bool = False
    """Whether it must be made absolute, since hosts start servers in any folder."""
    optional: bool = False
    many: bool = False
    """Whether it takes all the remaining operands."""


class Variable(Struct, frozen=True, forbid_unknown_fields=True):
    """An environment variable that the server reads."""

    name: str
    description: str
    secret: bool = False
    """Whether its value belongs in the vault."""
    optional: bool = False


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """Has a `command` or a `url`. A server at a URL signs in with `pcmcp login`."""

    command: str | None = None
    args: tuple[str, ...] = ()
    url: str | None = None
    arguments: tuple[Argument, ...] = ()
    env: tuple[Variable, ...] = ()

    def entry(self, operands: Sequence[str] = (), env: Mapping[str, str] | None = None) -> dict[str, Any]:
        """The server's entry in a config. `env` is written as given, so it holds placeholders for the secrets."""
        args = [*self.args, *self._placed(operands)]
        if self.url:
            return {"url": self.url}
        return {"command": self.command, "args": args} | ({"env": dict(env)} if env else {})

    def _placed(self, operands: Sequence[str]) -> list[str]:
        placed: list[str] = []
        for argument in self.arguments:
            if not operands and not argument.optional:
                raise PcmcpError(f"This server needs {argument.name}: {argument.description}. Add it after the name.")
            count = len(operands) if argument.many else 1
            for operand in operands[:count]:
                placed += [argument.option, operand] if argument.option else [operand]
            operands = operands[count:]
        if operands:
            wanted = " ".join(argument.name for argument in self.arguments) or "no argument"
            raise PcmcpError(f"This server takes {wanted}. To launch it in your own way, use: add NAME -- COMMAND...")
        return placed
