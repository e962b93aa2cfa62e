"""Lists, as a table or as JSON, and a sign of life during slow work."""

import contextlib
import itertools
import json
import os
import sys
import threading
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TextIO

import click

from pcmcp.text import harmless, shown

_CELL_LENGTH = 100
_GAP = "  "
_QUIET_SECONDS = 0.4
_FRAME_SECONDS = 0.15


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_list(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], *, as_json: bool, if_empty: str) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, columns)
    else:
        click.echo(if_empty)


def print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """In a pipe, each row is one line. In a terminal, prose is wrapped to fit."""
    header = [column.upper().replace("_", " ") for column in columns]
    cells = [[_cell(row.get(column)) for column in columns] for row in rows]
    widths = _fitted(list(zip(header, *cells, strict=True)), columns_of(sys.stdout))
    for row in (header, *cells):
        for line in itertools.zip_longest(*map(_lines, row, widths), fillvalue=""):
            padded = (text + " " * (width - _width(text)) for text, width in zip(line, widths, strict=True))
            click.secho(_GAP.join(padded).rstrip(), bold=row is header)


def columns_of(stream: TextIO) -> int | None:
    """The width of the terminal that it is, if it is one that knows."""
    try:
        return os.get_terminal_size(stream.fileno()).columns or None
    except (OSError, ValueError):
        return None


@contextlib.contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """Shows a terminal what is being waited for, once that takes a noticeable time. Yields a way to reword it."""
    done = threading.Event()

    def reword(text: str) -> None:
        nonlocal doing
        doing = text

    def spin() -> None:  # in a thread, since the work may hold the event loop
        drawn, frames = 0, itertools.cycle("|/-\\")
        while not done.wait(_FRAME_SECONDS if drawn else _QUIET_SECONDS):
            line = f"{next(frames)} {harmless(doing)}"[: (columns_of(sys.stderr) or 80) - 1]
            click.echo(f"\r{line.ljust(drawn)}", nl=False, err=True)
            drawn = len(line)
        if drawn:
            click.echo(f"\r{' ' * drawn}\r", nl=False, err=True)

    if not sys.stderr.isatty():
        yield reword
        return
    spinner = threading.Thread(target=spin, daemon=True)
    spinner.start()
    try:
        yield reword
    finally:
        done.set()
        spinner.join()


def _fitted(columns: Sequence[Sequence[str]], room: int | None) -> list[int]:
    """The widest columns give way first, but never inside a word, which may be an id that the person must copy."""
    widths = [max(map(_width, column)) for column in columns]
    if room is None:
        return widths
    least = [max((_width(word) for text in column for word in text.split()), default=0) for column in columns]
    excess = sum(widths) + len(_GAP) * (len(widths) - 1) - room
    if excess > sum(widths) - sum(least):  # wrapped cells among lines that the terminal wraps too would be worse
        return widths
    for _ in range(excess):
        widths[max((at for at, width in enumerate(widths) if width > least[at]), key=widths.__getitem__)] -= 1
    return widths


def _lines(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split():
        if lines and _width(joined := f"{lines[-1]} {word}") <= width:
            lines[-1] = joined
        else:
            lines.append(word)
    return lines


def _width(text: str) -> int:
    """In a terminal's cells: two for a Chinese character, none for an accent."""
    if text.isascii():
        return len(text)
    drawn = (char for char in text if unicodedata.category(char) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in drawn)


def _cell(value: Any) -> str:
    text = (
        "-" if value in (None, "", [], {}) else harmless(value) if isinstance(value, str) else shown(value, indent=None)
    )
    return text if len(text) <= _CELL_LENGTH else f"{text[: _CELL_LENGTH - 1]}…"
