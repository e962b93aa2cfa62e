"""Works out what an expression stands for. No I/O."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from pcmcp_apps.cli_argparse import operations
from pcmcp_apps.cli_argparse.operations import key_of
from pcmcp_apps.cli_argparse.values import (
    MAX_SIZE,
    UNKNOWN,
    Function,
    Instance,
    Keywords,
    Made,
    Outside,
    Scope,
    Super,
    either,
    items_of,
    text_of,
    truth,
)


class World(Protocol):
    def step(self) -> None: ...
    def lookup(self, name: str, scope: Scope) -> Any: ...
    def attribute(self, value: Any, name: str) -> Any: ...
    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None: ...
    def call_at(self, node: ast.expr, scope: Scope, function: Any, args: list[Any], keywords: Keywords) -> Any: ...


class Expressions:
    """One method for each kind of node, named after it. A kind that has none is unknown."""

    def __init__(self, world: World) -> None:
        self._world = world

    def value(self, node: ast.expr | None, scope: Scope) -> Any:
        if node is None:
            return None
        self._world.step()
        evaluate = getattr(self, f"_{type(node).__name__.lower()}", None)
        try:
            return operations.bounded(evaluate(node, scope)) if evaluate else UNKNOWN
        except operations.FAULTS:
            return UNKNOWN

    def values(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
        found: list[Any] = []
        for node in nodes:
            is_spread = isinstance(node, ast.Starred) and len(found) < MAX_SIZE
            found += items_of(self.value(node, scope)) if is_spread else [self.value(node, scope)]
        return found

    def _constant(self, node: ast.Constant, scope: Scope) -> Any:
        return node.value

    def _name(self, node: ast.Name, scope: Scope) -> Any:
        return self._world.lookup(node.id, scope)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        return self._world.attribute(self.value(node.value, scope), node.attr)

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        function = self.value(node.func, scope)
        if function == Outside("builtins.super") and scope.method_of:
            return Super(*scope.method_of)
        if function == Outside("builtins.globals"):
            return self._world.call_at(node, scope, Outside("builtins.vars"), [scope.module], {})
        args = self.values(node.args, scope)
        keywords: Keywords = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            spread = value if isinstance(value, dict) else {}
            keywords |= {keyword.arg: value} if keyword.arg else {k: v for k, v in spread.items() if type(k) is str}
        return self._world.call_at(node, scope, function, args, keywords)

    def _lambda(self, node: ast.Lambda, scope: Scope) -> Any:
        return Function(node, scope)

    def _namedexpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        self._world.assign(node.target, value := self.value(node.value, scope), scope)
        return value

    def _starred(self, node: ast.Starred | ast.Await, scope: Scope) -> Any:
        return self.value(node.value, scope)

    _await = _starred

    def _list(self, node: ast.List, scope: Scope) -> Any:
        return self.values(node.elts, scope)

    def _tuple(self, node: ast.Tuple, scope: Scope) -> Any:
        return tuple(self.values(node.elts, scope))

    def _set(self, node: ast.Set, scope: Scope) -> Any:
        return set(map(key_of, self.values(node.elts, scope)))

    def _dict(self, node: ast.Dict, scope: Scope) -> Any:
        found = {}
        for key, item in zip(node.keys, node.values, strict=True):
            value = self.value(item, scope)
            if key:
                found[key_of(self.value(key, scope))] = value
            else:
                found.update(value if isinstance(value, dict) else {UNKNOWN: UNKNOWN})
        return found

    def _joinedstr(self, node: ast.JoinedStr, scope: Scope) -> Any:
        return "".join(map(text_of, self.values(node.values, scope)))

    def _formattedvalue(self, node: ast.FormattedValue, scope: Scope) -> Any:
        return self.value(node.value, scope)

    def _binop(self, node: ast.BinOp, scope: Scope) -> Any:
        return operations.combine(node.op, self.value(node.left, scope), self.value(node.right, scope))

    def _unaryop(self, node: ast.UnaryOp, scope: Scope) -> Any:
        value = self.value(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return UNKNOWN if truth(value) is None else not value
        return -value if isinstance(node.op, ast.USub) else UNKNOWN

    def _boolop(self, node: ast.BoolOp, scope: Scope) -> Any:
        decides, is_sure = isinstance(node.op, ast.Or), True
        for operand in node.values:
            value = self.value(operand, scope)
            if truth(value) is decides:
                break
            is_sure &= truth(value) is not None
        return value if is_sure or value is decides else either(UNKNOWN, value)

    def _compare(self, node: ast.Compare, scope: Scope) -> Any:
        if len(node.ops) > 1:
            return UNKNOWN
        return operations.compare(type(node.ops[0]), *self.values([node.left, *node.comparators], scope))

    def _ifexp(self, node: ast.IfExp, scope: Scope) -> Any:
        holds = truth(self.value(node.test, scope))
        if holds is None:
            return either(self.value(node.orelse, scope), self.value(node.body, scope))
        return self.value(node.body if holds else node.orelse, scope)

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        value = self.value(node.value, scope)
        if isinstance(node.slice, ast.Slice):
            bounds = (self.value(bound, scope) for bound in (node.slice.lower, node.slice.upper, node.slice.step))
            return value[slice(*bounds)]
        index = self.value(node.slice, scope)
        if isinstance(value, Outside):
            return Made(value.dotted, list(index) if isinstance(index, tuple) else [index])
        if isinstance(value, list | tuple | dict | str):
            return value[key_of(index)]
        if isinstance(value, Instance) and value.of.fields and isinstance(index, int):  # a named tuple
            return items_of(value)[index]
        return value  # a generic class

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp, scope: Scope) -> Any:
        return [self.value(node.elt, inner) for inner in self._rounds(node.generators, scope)]

    _generatorexp = _setcomp = _listcomp

    def _dictcomp(self, node: ast.DictComp, scope: Scope) -> Any:
        rounds = self._rounds(node.generators, scope)
        return {key_of(self.value(node.key, inner)): self.value(node.value, inner) for inner in rounds}

    def _rounds(self, generators: Sequence[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        if not generators:
            yield scope
            return
        for item in items_of(self.value(generators[0].iter, scope)):
            inner = replace(scope, names=scope.names.new_child(), doubts=0)
            self._world.assign(generators[0].target, item, inner)
            if all(truth(self.value(test, inner)) is not False for test in generators[0].ifs):
                yield from self._rounds(generators[1:], inner)
