"""Python's operators and built-in functions, on literals. Whatever else they are given makes an unknown. No I/O."""

import ast
import contextlib
import inspect
import operator
import re
from collections.abc import Callable
from typing import Any

from pcmcp_apps.cli_argparse.values import (
    EMPTY,
    GAP,
    MAX_SIZE,
    UNKNOWN,
    Class,
    Function,
    Instance,
    Keywords,
    Made,
    Native,
    Partial,
    is_literal,
    is_unknown,
    items_of,
    text_of,
    truth,
)

FAULTS = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
"""What an operation raises when a stand-in is not the value that it stands for."""

_TEXT_METHODS = "lower upper title capitalize casefold strip lstrip rstrip removeprefix removesuffix"
_TEXT_QUESTIONS = "startswith endswith split rsplit splitlines partition rpartition isupper islower"
_METHODS: dict[type, frozenset[str]] = {
    str: frozenset(f"{_TEXT_METHODS} {_TEXT_QUESTIONS}".split()),
    list: frozenset({"append", "insert", "copy", "reverse", "pop", "remove"}),
    dict: frozenset({"get", "items", "keys", "values", "copy", "setdefault", "pop", "update"}),
    set: frozenset({"add", "copy", "union", "update", "difference", "discard"}),
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.Is: operator.eq,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, among: item in among,
}
_OPPOSITES: dict[type, type] = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {ast.Add: operator.add, ast.Sub: operator.sub}
_TYPES = {f"builtins.{kind.__name__}": kind for kind in (str, int, float, bool, list, tuple, dict, set)}
_PERCENT_FIELD = re.compile(r"%(?:\((\w+)\))?[-#0 +]*\d*(?:\.\d+)?([sdrfig%])")
_BRACE_FIELD = re.compile(r"\{\{|\}\}|\{([^{}!:]*)[^{}]*\}")


def bounded(value: Any) -> Any:
    if isinstance(value, str | list | tuple | dict | set):
        return value if len(value) <= MAX_SIZE else UNKNOWN
    return UNKNOWN if isinstance(value, int) and value.bit_length() > 64 else value


def combine(op: ast.operator, left: Any, right: Any) -> Any:
    match op, left, right:
        case ast.Mod(), str(), _:
            return _percent(left, right)
        case (ast.Add(), str(), _) | (ast.Add(), _, str()):
            return text_of(left) + text_of(right)
        case (ast.Add(), list() | tuple(), _) | (ast.Add(), _, list() | tuple()):
            return [*items_of(left), *items_of(right)]
        case (ast.BitOr(), dict(), dict()) | (ast.BitOr(), set(), set()):
            return left | right
        case ast.BitOr(), _, _:
            return Made("typing.Union", [left, right])
        case ast.Mult(), int() | float(), int() | float():
            return left * right
    return _ARITHMETIC[type(op)](left, right) if is_literal([left, right]) else UNKNOWN


def compare(op: type, left: Any, right: Any) -> Any:
    if op in _OPPOSITES:
        opposite = compare(_OPPOSITES[op], left, right)
        return opposite if opposite is UNKNOWN else not opposite
    if op is ast.In and isinstance(right, dict):
        right = list(right)
    if is_literal([left, right]):
        return _COMPARISONS[op](left, right)
    if op is ast.In and isinstance(left, Function | Class) and not any(map(is_unknown, items_of(right))):
        return left in items_of(right)
    if op in (ast.Is, ast.Eq) and EMPTY in (left, right) and UNKNOWN not in (left, right):
        return left == right
    if op is ast.Is and not (is_unknown(left) or is_unknown(right)):
        return left is right
    return UNKNOWN


def key_of(value: Any) -> Any:
    """As a dict or a set can hold it."""
    return UNKNOWN if isinstance(value, list | dict | set | tuple) and not _is_flat_tuple(value) else value


def method_of(value: Any, name: str) -> Any:
    def run(args: list[Any], keywords: Keywords) -> Any:
        if isinstance(value, str) and GAP in value and name in _TEXT_QUESTIONS.split():
            return UNKNOWN
        if name in ("get", "pop", "setdefault", "add", "discard", "remove") and args:
            if args[0] is not key_of(args[0]) or (name in ("get", "pop") and not is_literal(args[0])):
                return UNKNOWN
        elif name in ("update", "union") and not all(isinstance(each, dict) or is_literal(each) for each in args):
            args = [{UNKNOWN: UNKNOWN}]
        result = getattr(value, name)(*args, **keywords)
        return list(result) if name in ("items", "keys", "values") else result

    match value, name:
        case str(), "format":
            return Native(lambda args, keywords: _braces(value, args, keywords))
        case str(), "join":
            return Native(lambda args, _: _joined(value, [text_of(item) for item in items_of(args[0])]))
        case str(), "replace":
            return Native(lambda args, _: _joined(args[1], value.split(*args[:1], *args[2:])))
        case list(), "extend":
            return Native(lambda args, _: value.extend(items_of(args[0])[: max(MAX_SIZE - len(value), 0)]))
    return Native(run) if name in _METHODS.get(type(value), ()) else UNKNOWN


def _is_flat_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and all(item is None or isinstance(item, str | int) for item in value)


def _joined(glue: str, parts: list[str]) -> Any:
    return glue.join(parts) if len(glue) * len(parts) + sum(map(len, parts)) <= MAX_SIZE else UNKNOWN


def _percent(template: str, values: Any) -> str:
    rest = iter(values if isinstance(values, tuple) else [values])

    def filled(field: re.Match[str]) -> str:
        if field[2] == "%":
            return "%"
        value = values.get(field[1], UNKNOWN) if field[1] and isinstance(values, dict) else next(rest, UNKNOWN)
        return text_of(value)[:1000]

    return _PERCENT_FIELD.sub(filled, template)


def _braces(template: str, args: list[Any], keywords: Keywords) -> str:
    rest, named = iter(args), {str(number): value for number, value in enumerate(args)} | keywords

    def filled(field: re.Match[str]) -> str:
        if field[1] is None:
            return field[0][0]
        return text_of(named.get(field[1], UNKNOWN) if field[1] else next(rest, UNKNOWN))[:1000]

    return _BRACE_FIELD.sub(filled, template)


def _is_instance(value: Any, kinds: Any) -> Any:
    wanted = list(kinds) if isinstance(kinds, tuple) else [kinds]
    if isinstance(value, Instance):
        return any(kind in value.of.lineage for kind in wanted)
    if type(value) in _TYPES.values() or value is None:
        with contextlib.suppress(KeyError, AttributeError):
            return isinstance(value, tuple(_TYPES[kind.dotted] for kind in wanted if not isinstance(kind, Class)))
    return UNKNOWN


def _dict(pairs: Any = (), /, **more: Any) -> Any:
    items = pairs.items() if isinstance(pairs, dict) else items_of(pairs)
    known = (pair if isinstance(pair, tuple | list) else (UNKNOWN, UNKNOWN) for pair in items)
    return {key_of(key): value for key, value in known} | more


def _sorted(items: Any, **order: Any) -> list[Any]:
    found = items_of(items)
    return sorted(found) if is_literal(found) and not order else found


def _partial(function: Any, /, *args: Any, **keywords: Any) -> Any:
    return Partial(function, list(args), keywords) if args or keywords else function


def _same(value: Any, *_: Any, **__: Any) -> Any:
    return value


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "builtins.bool": lambda value=False: UNKNOWN if truth(value) is None else truth(value),
    "builtins.dict": _dict,
    "builtins.enumerate": lambda items, start=0: list(enumerate(items_of(items), start)),
    "builtins.isinstance": _is_instance,
    "builtins.len": lambda items: UNKNOWN if any(item is UNKNOWN for item in items_of(items)) else len(items),
    "builtins.list": lambda items=(): items_of(items),
    "builtins.range": lambda *bounds: list(range(*bounds)[: MAX_SIZE + 1]),
    "builtins.reversed": lambda items: items_of(items)[::-1],
    "builtins.sorted": _sorted,
    "builtins.str": lambda value="": text_of(value),
    "builtins.tuple": lambda items=(): tuple(items_of(items)),
    "builtins.type": lambda value: value.of,
    "builtins.zip": lambda *lists, **_: list(zip(*map(items_of, lists), strict=False)),
    "collections.OrderedDict": _dict,
    "copy.copy": lambda value: value.copy() if isinstance(value, dict | list) else value,
    "functools.partial": _partial,
    "inspect.cleandoc": lambda text: inspect.cleandoc(text_of(text)),
    "itertools.chain": lambda *lists: [item for items in lists[:100] for item in items_of(items)],
    "typing.cast": lambda _, value: value,
    "typing.get_args": lambda alias: tuple(alias.args),
    **dict.fromkeys(("builtins.set", "builtins.frozenset"), lambda items=(): set(map(key_of, items_of(items)))),
    **dict.fromkeys(("gettext.gettext", "builtins._", "textwrap.dedent", "textwrap.fill"), _same),
}
