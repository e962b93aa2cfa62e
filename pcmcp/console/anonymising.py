"""Audit entries that are fit to share. No I/O.

What is not known to be harmless is dropped. Each name gets a stand-in, the same throughout one export.
"""

from collections import defaultdict
from typing import Any

from pcmcp.vault.audit.reading import Entry

_KEPT = ("id", "time", "kind", "status", "effect", "duration_ms", "cached", "parent", "call", "action", "span")
_NAMES = {"caller": "caller", "approval": "approval", "run": "run"}
_LISTS = {"grants": "grant", "secrets": "secret"}
_TYPES = {str: "(text)", int: "(number)", float: "(number)", bool: "(boolean)"}


class Anonymiser:
    def __init__(self) -> None:
        self._numbers: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def entry(self, entry: Entry) -> Entry:
        kept = {field: entry[field] for field in _KEPT if field in entry}
        kept |= {field: self._name(kind, entry[field]) for field, kind in _NAMES.items() if entry.get(field)}
        kept |= {
            field: [self._name(kind, name) for name in entry[field]] for field, kind in _LISTS.items() if field in entry
        }
        if tool := entry.get("tool"):
            kept["tool"] = f"{self._name('server', tool.partition(':')[0])}:{self._name('tool', tool)}"
        if "arguments" in entry:
            kept["arguments"] = self._shape(entry["arguments"])
        return kept

    def _name(self, kind: str, name: str) -> str:
        numbers = self._numbers[kind]
        return f"{kind}-{numbers.setdefault(name, len(numbers) + 1)}"

    def _shape(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._name("field", key): self._shape(item) for key, item in value.items()}
        return [self._shape(item) for item in value] if isinstance(value, list) else _TYPES.get(type(value))
