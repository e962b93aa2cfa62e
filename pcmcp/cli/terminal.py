"""Reads a line from the person, a key at a time, so that it can be hidden and a paste told from typing."""

import codecs
import contextlib
import os
import select
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import click

_PASTED_SECONDS = 0.075
_BURST_SECONDS = 0.015
_PASTE_ENDS_SECONDS = 0.1


class Line(NamedTuple):
    text: str
    times: list[float]
    """When each key came."""

    @property
    def was_pasted(self) -> bool:
        """Whether it came too fast for fingers: all of it, or three quarters with a few keys typed around them."""
        times = self.times or [0]
        bursts = (last - first for first, last in zip(times, times[len(times) * 3 // 4 :], strict=False))
        return times[-1] - times[0] < _PASTED_SECONDS or min(bursts) < _BURST_SECONDS


def has_terminal() -> bool:
    return os.isatty(0)


def read_line(prompt: str, *, hidden: bool = False, whole_paste: bool = False) -> Line:
    """With `whole_paste`, a paste of several lines is read to its end, and none of it is left for the shell."""
    keys: list[tuple[str, float]] = []
    with _keyboard() as next_key:
        click.echo(prompt, nl=False, err=True)
        while (key := next_key()) not in ("\r", "\n") or (whole_paste and _more_is_coming()):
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
    return Line("".join(key for key, _ in keys), [at for _, at in keys])


if sys.platform == "win32":

    @contextlib.contextmanager
    def _keyboard() -> Iterator[Callable[[], str]]:
        import msvcrt

        yield msvcrt.getwch

    def _more_is_coming() -> bool:
        import msvcrt

        time.sleep(_PASTE_ENDS_SECONDS)
        return msvcrt.kbhit()

else:

    def _more_is_coming() -> bool:
        return bool(select.select([0], [], [], _PASTE_ENDS_SECONDS)[0])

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
