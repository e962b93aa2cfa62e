"""Edits JSONC and YAML by splicing their text, so that comments, order and layout stay as they were. No I/O."""

import json
import re
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import yaml

from pcmcp.config.document import Items, Member, Mistake, Node, Outline, Pairs, Position
from pcmcp.config.jsonc import outline_jsonc
from pcmcp.config.yaml_tree import outline_yaml

Keys = tuple[str, ...]

_SPACE = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r'^([ \t]+)["\w]', re.MULTILINE)
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,14}")
_WORDS = {"true": True, "false": False, "null": None, "": None}


class Verbatim(str):
    """JSONC that is written as it is."""


@dataclass(frozen=True)
class Document:
    text: str
    is_json: bool
    _outlines: dict[Keys, Outline | None] = field(default_factory=dict, init=False, compare=False)

    @property
    def whole(self) -> Verbatim:
        return Verbatim(self.text)

    def outline(self, keys: Keys) -> Outline | None:
        """None if there is no mapping at `keys`."""
        if keys not in self._outlines:
            outline = outline_jsonc if self.is_json else outline_yaml
            member = self.member(keys) if keys else None
            self._outlines[keys] = (member and outline(self.text, member.value_start)) if keys else outline(self.text)
        return self._outlines[keys]

    def member(self, keys: Keys) -> Member | None:
        parent = self.outline(keys[:-1])
        found = [member for member in parent.members if member.key == keys[-1]] if parent else []
        if len(found) > 1:
            raise Mistake(self._position(found[1].start), f"{keys[-1]} is given twice. Remove one of them.")
        return found[0] if found else None

    def source(self, keys: Keys) -> Verbatim | None:
        """A value as it is written."""
        member = self.member(keys)
        return member and Verbatim(self.text[member.value_start : member.end])

    def put(self, keys: Keys, value: Any) -> "Document":
        parent = self.outline(keys[:-1])
        if parent is None and len(keys) == 1:
            return self._started(keys[0], value)
        if parent is None or (keys[1:] and not self.is_json and not parent.members):  # `{}` becomes a block
            return self.put(keys[:-1], {keys[-1]: value})
        if not parent.braced:
            return self._put_in_block(parent, self.member(keys), keys[-1], value)
        if member := self.member(keys):
            written = self._written(value, self._indent_at(member.start) if self._is_spread(parent) else None)
            return self._spliced(member.value_start, member.end, written)
        return self._append_in_braces(parent, keys[-1], value)

    def drop(self, keys: Keys) -> "Document":
        """Comments within the member go with it. Those around it stay."""
        parent, member = self.outline(keys[:-1]), self.member(keys)
        if parent is None or member is None:
            return self
        if parent.braced:
            return self._drop_in_braces(parent, member)
        dropped = self._spliced(self._line_start(member.start), self._line_end(member.end) + 1, "")
        return dropped if len(parent.members) > 1 or not keys[1:] else dropped.put(keys[:-1], {})

    @cached_property
    def _step(self) -> str:
        """One level of indentation, as this file writes it."""
        found = _FIRST_INDENT.search(self.text)
        return found[1] if found else "  "

    def _started(self, key: str, value: Any) -> "Document":
        above = self.text + ("\n" if self.text and not self.text.endswith("\n") else "")
        body = self._written({key: value}, "") if self.is_json else "\n".join(self._block(key, value))
        return replace(self, text=f"{above}{body}\n")

    def _append_in_braces(self, parent: Outline, key: str, value: Any) -> "Document":
        last = parent.members[-1] if parent.members else None
        name = self._written(key, None)
        if last and not self._is_spread(parent):
            return self._spliced(last.end, last.end, f", {name}: {self._written(value, None)}")
        outer = self._indent_at(parent.start)
        indent = self._indent_at(last.start) if last else outer + self._step
        added = f"\n{indent}{name}: {self._written(value, indent)}" + ("," if last and last.comma else "")
        inside = self.text[parent.start : parent.end - 1]
        at = parent.start + len(inside.rstrip())
        grown = self._spliced(at, at, added if "\n" in self.text[at : parent.end] else f"{added}\n{outer}")
        return grown._spliced(last.end, last.end, ",") if last and not last.comma else grown

    def _drop_in_braces(self, parent: Outline, member: Member) -> "Document":
        edited = self._spliced(member.comma, member.comma + 1, "") if member.comma else self
        start, end = member.start, edited._past_spaces(member.end)
        line_start, line_end = edited._line_start(start), edited._line_end(end)
        if not (edited.text[line_start:start] + edited.text[end:line_end]).strip():
            start, end = line_start, line_end + 1
        elif not member.comma and edited.text[line_start:start].strip():
            start, end = line_start + len(edited.text[line_start:start].rstrip()), member.end
        edited = edited._spliced(start, end, "")
        if not member.comma and parent.members[1:] and (comma := parent.members[-2].comma):
            edited = edited._spliced(comma, comma + 1, "")
        closer = parent.end - 1 - (len(self.text) - len(edited.text))
        is_blank = not edited.text[parent.start + 1 : closer].strip()
        return edited._spliced(parent.start + 1, closer, "") if is_blank else edited

    def _put_in_block(self, parent: Outline, member: Member | None, key: str, value: Any) -> "Document":
        indent = "\n" + self._indent_at(parent.members[0].start)
        first, *rest = self._block(key, value)
        if member:  # a comment on the key's line stays there
            line_end = self._line_end(member.end)
            grown = self._spliced(line_end, line_end, "".join(indent + line for line in rest))
            return grown._spliced(member.start, member.end, first)
        deeper_comments = re.compile(rf"(?:{indent}[ \t]+#.*)*").match(
            self.text, self._line_end(parent.members[-1].end)
        )
        assert deeper_comments, "the pattern matches none too"
        at = deeper_comments.end()
        return self._spliced(at, at, "".join(indent + line for line in (first, *rest)))

    def _block(self, key: str, value: Any) -> list[str]:
        return _yaml({key: value}, indent=len(self._step)).split("\n")

    def _written(self, value: Any, indent: str | None) -> str:
        """Within braces: on one line, or on several that continue at `indent`."""
        if isinstance(value, Verbatim):
            return value
        if not self.is_json:
            return _yaml([value])[1:-1]
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        return json.dumps(value, ensure_ascii=False, indent=self._step).replace("\n", "\n" + indent)

    def _is_spread(self, parent: Outline) -> bool:
        last = parent.members[-1].start
        return not self.text[self._line_start(last) : last].strip()

    def _indent_at(self, offset: int) -> str:
        start = self._line_start(offset)
        return self.text[start : self._past_spaces(start)]

    def _past_spaces(self, offset: int) -> int:
        spaces = _SPACE.match(self.text, offset)
        return spaces.end() if spaces else offset

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def _position(self, offset: int) -> Position:
        return Position(self.text.count("\n", 0, offset) + 1, offset - self._line_start(offset) + 1)

    def _spliced(self, start: int, end: int, text: str) -> "Document":
        return replace(self, text=self.text[:start] + text + self.text[end:])


def plain(node: Node) -> Any:
    """A tree as Python's own values. Text such as `1.10` and `007` stays text, so it is written back the same."""
    if isinstance(node, Pairs):
        return {key.text: plain(value) for key, value in node.pairs}
    if isinstance(node, Items):
        return [plain(item) for item in node.items]
    if node.quoted:
        return node.text
    return int(node.text) if _WHOLE_NUMBER.fullmatch(node.text) else _WORDS.get(node.text, node.text)


class _Dumper(yaml.SafeDumper):
    """Mappings as blocks, lists on one line, and no text that spans lines."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, list):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)
        if isinstance(data, str) and not data.isprintable():
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        return super().represent_data(data)


def _yaml(value: Any, indent: int = 2) -> str:
    return yaml.dump(value, Dumper=_Dumper, indent=indent, width=sys.maxsize, sort_keys=False, allow_unicode=True)[:-1]
