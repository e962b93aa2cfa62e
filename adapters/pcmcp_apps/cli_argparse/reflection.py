"""Stand-ins for how a program looks at itself, and so finds its commands without naming each. No I/O."""

import ast
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pcmcp_apps.cli_argparse.modules import Modules
from pcmcp_apps.cli_argparse.tracer import Tracer, with_defaults
from pcmcp_apps.cli_argparse.values import (
    EMPTY,
    UNKNOWN,
    Class,
    Function,
    Instance,
    Module,
    Outside,
    Partial,
    items_of,
    truth,
)

_MAX_ITEMS = 1000


class Reflection:
    def __init__(self, tracer: Tracer, modules: Modules) -> None:
        self._tracer, self._modules = tracer, modules

    def library(self) -> dict[str, Callable[..., Any]]:
        call = self._tracer.call
        return {
            "builtins.__import__": lambda name, *_, **__: self._import_module(name),
            "builtins.dir": _names_in,
            "builtins.filter": self._filter,
            "builtins.getattr": self._getattr,
            "builtins.issubclass": _is_subclass,
            "builtins.map": lambda function, items: [call(function, [item], {}) for item in items[:_MAX_ITEMS]],
            "builtins.setattr": lambda holder, name, value: holder.attributes.update({name: value}),
            "builtins.type.__new__": lambda _, name, bases, attributes, **__: attributes["<class>"],
            "builtins.vars": lambda holder: dict(self._members(holder)),
            "importlib.import_module": self._import_module,
            "inspect.getdoc": lambda value: inspect.cleandoc(self._getattr(value, "__doc__")),
            "inspect.getfullargspec": self._argument_spec,
            "inspect.getmembers": self._members,
            "inspect.isclass": _is_a(Class),
            "inspect.isfunction": _is_a(Function),
            "inspect.ismethod": _is_a(Partial),
            "inspect.signature": self._signature,
            "pkgutil.iter_modules": self._iter_modules,
            "pkgutil.walk_packages": self._iter_modules,
        }

    def _getattr(self, value: Any, name: Any, *_: Any) -> Any:
        return self._tracer.attribute(value, name) if isinstance(name, str) else UNKNOWN

    def _filter(self, test: Any, items: Any) -> list[Any]:
        return [item for item in items_of(items)[:_MAX_ITEMS] if self._may_pass(test or Outside("builtins.bool"), item)]

    def _members(self, holder: Any, predicate: Any = None) -> list[tuple[Any, Any]]:
        members = ((name, self._getattr(holder, name)) for name in _names_in(holder))
        return [(name, value) for name, value in members if predicate is None or self._may_pass(predicate, value)]

    def _may_pass(self, test: Any, value: Any) -> bool:
        return truth(self._tracer.call(test, [value], {})) is not False

    def _signature(self, function: Function | Partial) -> Instance:
        own: Function = function.function if isinstance(function, Partial) else function
        parameters = {
            argument.arg: _record(
                name=argument.arg,
                default=self._value(default, own),
                annotation=self._value(argument.annotation, own),
                empty=EMPTY,
            )
            for argument, default in with_defaults(own.node.args)[len(getattr(function, "args", ())) :]
        }
        return _record(parameters=parameters, empty=EMPTY)

    def _argument_spec(self, function: Function) -> Instance:
        signature = function.node.args
        return _record(
            args=[argument.arg for argument in (*signature.posonlyargs, *signature.args)],
            varargs=signature.vararg and signature.vararg.arg,
            varkw=signature.kwarg and signature.kwarg.arg,
            defaults=tuple(self._value(default, function) for default in signature.defaults) or None,
            kwonlyargs=[argument.arg for argument in signature.kwonlyargs],
        )

    def _value(self, node: ast.expr | None, function: Function) -> Any:
        return self._tracer.value(node, function.scope) if node else EMPTY

    def _import_module(self, name: str, package: str = "") -> Any:
        return self._tracer.imported(package + name if name.startswith(".") else name)

    def _iter_modules(self, path: list[Path], prefix: str = "", **_: Any) -> list[Instance]:
        names = (prefix + name for folder in path for name in self._modules.within(folder))
        return [_record(finder=UNKNOWN, name=name, ispkg=UNKNOWN) for name in names]


def _record(**fields: Any) -> Instance:
    """As a named tuple."""
    return Instance(Class("record", [], fields=list(fields)), fields)


def _names_in(holder: Any) -> list[Any]:
    if isinstance(holder, Module):
        names = set(holder.names)
    elif isinstance(holder, Class | Instance):
        lineage = (holder.of if isinstance(holder, Instance) else holder).lineage
        names = set(holder.attributes).union(*(base.attributes for base in lineage if isinstance(base, Class)))
    else:
        return [UNKNOWN]
    # A package also has whichever of its modules anything has imported.
    more = [UNKNOWN] if isinstance(holder, Module) and holder.path.stem == "__init__" else []
    return [*sorted(name for name in names if isinstance(name, str) and name.isidentifier()), *more]


def _is_a(kind: type) -> Callable[[Any], Any]:
    """What is imported from outside is taken to be none of these, since it is no command of the program's."""
    return lambda value: value if value is UNKNOWN else isinstance(value, kind)


def _is_subclass(kind: Class, bases: Any) -> bool:
    return any(base in kind.lineage for base in (bases if isinstance(bases, tuple) else [bases]))
