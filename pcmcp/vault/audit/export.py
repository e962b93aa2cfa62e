"""The trail as JSONL, or as CSV that a spreadsheet will not run."""

import csv
import json
from collections.abc import Iterable
from typing import Any, TextIO

from pcmcp.text import harmless
from pcmcp.vault.audit.reading import Entry

_COLUMNS = ("id", "time", "kind", "caller", "tool", "requested", "status", "duration_ms", "grants", "arguments")


def write_jsonl(entries: Iterable[Entry], file: TextIO) -> None:
    file.writelines(f"{json.dumps(entry)}\n" for entry in entries)


def write_csv(entries: Iterable[Entry], file: TextIO) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow([*_COLUMNS, "detail"])
    for entry in entries:
        rest = {name: value for name, value in entry.items() if name not in _COLUMNS}
        writer.writerow(_cell(value) for value in (*map(entry.get, _COLUMNS), rest or None))


def _cell(value: Any) -> str:
    text = harmless("" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    starts_formula = text.lstrip().startswith(("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"))
    return f"'{text}" if starts_formula else text
