"""Macros as YAML, in which `no` and `007` stay text. No I/O."""

import json
import math
import re
from typing import Any

import msgspec
import yaml

from pcmcp.config.document import Items, Mistake, Node, Pairs, Scalar
from pcmcp.config.jsonc import parse_jsonc
from pcmcp.config.yaml_tree import parse_yaml
from pcmcp_automcp.checking import macro_from
from pcmcp_automcp.model import Macro, MacroError

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_UNQUOTED_BINDING = re.compile(r"(?:[:,\[-]|^)[ \t]*\{\{")
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


def read_macro(text: str) -> Macro:
    text = text.lstrip("\ufeff")
    try:
        return macro_from(_value(_tree(text)))
    except Mistake as mistake:
        line, _, problem = str(mistake).split(":", 2)
        if _UNQUOTED_BINDING.search("".join(text.split("\n")[int(line) - 1 : int(line)])):
            problem = ' a value that starts with a binding needs quotes, as in "{{title}}".'
        raise MacroError(f"Line {line}:{problem}") from None
    except UnicodeError:
        raise MacroError("The macro holds half of a character, which is not text. Remove it.") from None


def write_macro(macro: Macro) -> str:
    data = {"version": macro.version, **msgspec.to_builtins(macro)}
    return yaml.dump(data, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=math.inf)


def _tree(text: str) -> Node:
    """YAML takes most JSON, but neither its tabs nor its surrogate pairs."""
    return parse_jsonc(text) if re.match(r'\s*\{\s*"', text) else parse_yaml(text)


def _value(node: Node) -> Any:
    if isinstance(node, Items):
        return [_value(item) for item in node.items]
    if isinstance(node, Pairs):
        mapping = {}
        for key, value in node.pairs:
            if key.text in mapping:
                raise Mistake(key.at, f"`{key.text[:60]}` is given twice. Remove one.")
            mapping[key.text] = _value(value)
        return mapping
    return _scalar(node)


def _scalar(node: Scalar) -> Any:
    if node.quoted:
        return node.text
    if _NUMBER.fullmatch(node.text) and math.isfinite(float(node.text)):
        return json.loads(node.text)
    return _WORDS.get(node.text.lower(), node.text)


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # PyYAML quotes what its own reader would take for another type, and ours differs a little.
        must_quote = _NUMBER.fullmatch(data) or data.lower() in _WORDS or _LINE_BREAKS.search(data)
        style = '"' if must_quote else "|" if "\n" in data.strip() else '"' if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Writer.add_representer(str, _Writer.represent_str)
