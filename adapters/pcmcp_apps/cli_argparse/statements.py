"""Follows statements. Where a condition is unknown, both branches are followed. No I/O."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Protocol

from pcmcp_apps.cli_argparse import operations
from pcmcp_apps.cli_argparse.expressions import Expressions, World
from pcmcp_apps.cli_argparse.values import (
    UNKNOWN,
    Class,
    Function,
    Instance,
    Keywords,
    Lazy,
    Module,
    Outside,
    Scope,
    either,
    is_literal,
    is_unknown,
    items_of,
    truth,
)

Jump = Literal["return", "break", "continue"] | None

_BINDINGS = {"staticmethod": "static", "classmethod": "class", "property": "property", "cached_property": "property"}


class Importer(World, Protocol):
    def imported(self, name: str, within: Module, level: int = 0) -> Any: ...
    def announce(self, made: Class, keywords: Keywords) -> None: ...


class Statements:
    """One method for each kind of node, named after it. A kind that has none changes nothing."""

    def __init__(self, world: Importer, expressions: Expressions) -> None:
        self._world = world
        self._expressions = expressions
        self._value = expressions.value

    def run(self, block: Sequence[ast.stmt], scope: Scope) -> Jump:
        for node in block:
            self._world.step()
            follow = getattr(self, f"_{type(node).__name__.lower()}", None)
            jump: Jump = follow and follow(node, scope)
            if jump:
                return jump
        return None

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                _store(scope.outer.get(name, scope.names.maps[0]), name, value, scope)
            case ast.Attribute(owner, name):
                holder = self._value(owner, scope)
                if isinstance(holder, Instance | Class | Function):
                    _store(holder.attributes, name, value, scope)
            case ast.Subscript(owner, index):
                if isinstance(holder := self._value(owner, scope), dict):
                    _store(holder, operations.key_of(self._value(index, scope)), value, scope)
            case ast.Tuple(targets) | ast.List(targets):
                for each, item in zip(targets, _unpacked(targets, items_of(value)), strict=True):
                    self.assign(each.value if isinstance(each, ast.Starred) else each, item, scope)

    def _perhaps(self, blocks: Iterable[Sequence[ast.stmt]], scope: Scope) -> list[Jump]:
        scope.doubts += 1
        try:
            return [self.run(block, scope) for block in blocks]
        finally:
            scope.doubts -= 1

    def _expr(self, node: ast.Expr, scope: Scope) -> None:
        if isinstance(node.value, ast.Yield | ast.YieldFrom):
            value = self._value(node.value.value, scope)
            scope.names.maps[0].setdefault("<yielded>", []).extend(
                [value] if isinstance(node.value, ast.Yield) else items_of(value)
            )
        else:
            self._value(node.value, scope)

    def _assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self._value(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)

    def _annassign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.assign(node.target, self._value(node.value, scope), scope)

    def _augassign(self, node: ast.AugAssign, scope: Scope) -> None:
        self.assign(node.target, self._value(ast.BinOp(node.target, node.op, node.value), scope), scope)

    def _global(self, node: ast.Global, scope: Scope) -> None:
        scope.outer |= dict.fromkeys(node.names, scope.module.names)

    def _nonlocal(self, node: ast.Nonlocal, scope: Scope) -> None:
        scope.outer |= {name: names for names in scope.names.maps[:0:-1] for name in node.names if name in names}

    def _return(self, node: ast.Return, scope: Scope) -> Jump:
        scope.results.append(self._value(node.value, scope))
        return "return"

    def _raise(self, node: ast.Raise, scope: Scope) -> Jump:
        self._value(node.exc, scope)  # as in `raise SystemExit(main())`
        return "return"

    def _break(self, node: ast.Break, scope: Scope) -> Jump:
        return "break"

    def _continue(self, node: ast.Continue, scope: Scope) -> Jump:
        return "continue"

    def _if(self, node: ast.If, scope: Scope) -> Jump:
        holds = truth(self._value(node.test, scope))
        if holds is not None:
            return self.run(node.body if holds else node.orelse, scope)
        first, second = self._perhaps([node.body, node.orelse], scope)
        return first if first == second else None

    def _for(self, node: ast.For, scope: Scope) -> Jump:
        for item in items_of(self._value(node.iter, scope)):
            self.assign(node.target, item, replace(scope, doubts=0))
            if item is UNKNOWN:
                self._perhaps([node.body], scope)
            elif (jump := self.run(node.body, scope)) in ("return", "break"):
                return jump if jump == "return" else None
        return self.run(node.orelse, scope)

    def _while(self, node: ast.While, scope: Scope) -> None:
        self._perhaps([node.body], scope)

    def _match(self, node: ast.Match, scope: Scope) -> None:
        self._perhaps([case.body for case in node.cases], scope)

    def _try(self, node: ast.Try, scope: Scope) -> Jump:
        jump = self.run(node.body, scope) or self.run(node.orelse, scope)
        return self.run(node.finalbody, scope) or jump

    def _with(self, node: ast.With, scope: Scope) -> Jump:
        for item in node.items:
            value = self._value(item.context_expr, scope)
            if item.optional_vars:
                self.assign(item.optional_vars, value, scope)
        return self.run(node.body, scope)

    def _import(self, node: ast.Import, scope: Scope) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            scope.names[alias.asname or name] = Lazy(partial(self._world.imported, name, scope.module))

    def _importfrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        origin = partial(self._world.imported, node.module or "", scope.module, node.level)

        def member(name: str) -> Any:
            return self._world.attribute(origin(), name)

        for alias in node.names:
            if alias.name == "*":
                scope.module.starred.append(origin())
            else:
                scope.names[alias.asname or alias.name] = Lazy(partial(member, alias.name))

    def _functiondef(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
        function = Function(node, scope, attributes=_own_attributes(node, scope))
        function.binding = "class" if node.name == "__init_subclass__" else function.binding
        scope.names[node.name] = self._decorated(function, node.decorator_list, scope)

    _asyncfunctiondef = _functiondef

    def _classdef(self, node: ast.ClassDef, scope: Scope) -> None:
        made = Class(node.name, self._expressions.values(node.bases, scope))
        made.attributes |= _own_attributes(node, scope)
        made.fields = [
            each.target.id for each in node.body if isinstance(each, ast.AnnAssign) and type(each.target) is ast.Name
        ]
        self.run(node.body, Scope(scope.module, scope.names.new_child(made.attributes)))
        for name, value in made.attributes.items():
            if isinstance(value, Function):
                if value.scope.names.maps[0] is made.attributes:  # a method does not see its class's names
                    value.owner, value.scope = made, scope
            elif made.is_enum and not name.startswith("_"):
                made.attributes[name] = Instance(made, {"name": name, "value": value})
        for base in made.bases:
            if isinstance(base, Class):
                base.subclasses.append(made)
        self._world.announce(made, {each.arg: self._value(each.value, scope) for each in node.keywords if each.arg})
        scope.names[node.name] = self._decorated(made, node.decorator_list, scope)

    def _decorated(self, value: Any, decorators: Sequence[ast.expr], scope: Scope) -> Any:
        """A decorator that cannot be followed is taken to leave things as they are."""
        for node, decorator in reversed([(node, self._value(node, scope)) for node in decorators]):
            binding = isinstance(decorator, Outside) and _BINDINGS.get(decorator.dotted.rpartition(".")[2])
            if binding and isinstance(value, Function):
                value.binding = binding
            else:
                result = self._world.call_at(node, scope, decorator, [value], {})
                value = value if is_unknown(result) or is_literal(result) else result
        return value


def _own_attributes(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, scope: Scope) -> dict[str, Any]:
    return {"__name__": node.name, "__doc__": ast.get_docstring(node), "__module__": scope.module.names["__name__"]}


def _store(names: Any, key: Any, value: Any, scope: Scope) -> None:
    is_in_doubt = scope.doubts and key in names and not isinstance(names[key], Lazy)
    names[key] = either(names[key], value) if is_in_doubt else value


def _unpacked(targets: Sequence[ast.expr], items: list[Any]) -> list[Any]:
    star = next((at for at, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is not None and len(items) >= len(targets) - 1:
        end = len(items) - (len(targets) - star - 1)
        items = [*items[:star], items[star:end], *items[end:]]
    return items if len(items) == len(targets) else [UNKNOWN] * len(targets)
