"""Lists, as a table or as JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import click

from pcmcp.text import harmless, shown

_CELL_LENGTH = 100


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
    header = [column.upper().replace("_", " ") for column in columns]
    cells = [[_cell(row.get(column)) for column in columns] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    for line in (header, *cells):
        click.secho("  ".join(map(str.ljust, line, widths)).rstrip(), bold=line is header)


def _cell(value: Any) -> str:
    text = (
        "-" if value in (None, "", [], {}) else harmless(value) if isinstance(value, str) else shown(value, indent=None)
    )
    return text if len(text) <= _CELL_LENGTH else f"{text[: _CELL_LENGTH - 1]}…"
