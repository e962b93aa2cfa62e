"""Reads a line from the person, a key at a time, so that it can be hidden and a paste told from typing."""

import codecs
import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import click

_PASTED_SECONDS = 0.075


class Line(NamedTuple):
    text: str
    seconds: float
    """From its first key to its last."""

    @property
    def was_pasted(self) -> bool:
        return self.seconds < _PASTED_SECONDS


def has_terminal() -> bool:
    return os.isatty(0)


def read_line(prompt: str, *, hidden: bool = False) -> Line:
    keys: list[tuple[str, float]] = []
    with _keyboard() as next_key:
        click.echo(prompt, nl=False, err=True)
        while (key := next_key()) not in ("\r", "\n"):
            if key in ("", "\x03", "\x04"):
                raise click.Abort
            if key not in ("\x7f", "\b"):
                keys.append((key, time.monotonic()))
                echo = key if key.isprintable() else "?"
            else:
                echo = "\b \b" if keys else ""
                del keys[-1:]
            click.echo("" if hidden else echo, nl=False, err=True)
    click.echo(err=True)
    return Line("".join(key for key, _ in keys), keys[-1][1] - keys[0][1] if keys else 0)


if sys.platform == "win32":

    @contextlib.contextmanager
    def _keyboard() -> Iterator[Callable[[], str]]:
        import msvcrt

        yield msvcrt.getwch

else:

    @contextlib.contextmanager
    def _keyboard() -> Iterator[Callable[[], str]]:
        import termios

        decoder = codecs.getincrementaldecoder("utf-8")("replace")

        def next_key() -> str:
            while byte := os.read(0, 1):
                if key := decoder.decode(byte):
                    return key
            return ""

        before, raw = termios.tcgetattr(0), termios.tcgetattr(0)
        raw[3] &= ~(termios.ICANON | termios.ECHO | termios.ISIG)
        raw[6][termios.VMIN], raw[6][termios.VTIME] = 1, 0
        termios.tcsetattr(0, termios.TCSANOW, raw)
        try:
            yield next_key
        finally:
            termios.tcsetattr(0, termios.TCSANOW, before)
