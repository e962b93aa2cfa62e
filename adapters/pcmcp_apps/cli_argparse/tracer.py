"""Follows a program's source as Python would, with stand-ins for its values, to see what parser it would build.

Nothing of the program is run or imported. Loops over literals, helper functions, decorators and classes are followed
on paper. Whatever comes from outside the app's own source is unknown, but for the libraries in `library`.
"""

import ast
import contextlib
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from pcmcp_apps.cli_argparse import operations
from pcmcp_apps.cli_argparse.expressions import Expressions
from pcmcp_apps.cli_argparse.modules import Modules
from pcmcp_apps.cli_argparse.statements import Statements
from pcmcp_apps.cli_argparse.values import (
    EMPTY,
    UNKNOWN,
    Class,
    Function,
    Instance,
    Keywords,
    Lazy,
    Made,
    Module,
    Native,
    Outside,
    Partial,
    Scope,
    Super,
    either,
    is_unknown,
)

MAX_STEPS = 3_000_000
MAX_DEPTH = 30
_IDLE_STEPS = 150_000
_TRIES = 3

_ALIASES = {
    **dict.fromkeys(("rich_click", "asyncclick", "cloup", "click_extra"), "click"),
    "configargparse": "argparse",
    "typing_extensions": "typing",
}
_SYNONYMS = dict.fromkeys(("inspect._empty", "inspect.Signature.empty"), EMPTY.dotted)
_INNER_MODULES = ("click.core.", "click.decorators.", "click.types.", "typer.main.", "typer.params.")


class Exhausted(Exception):
    """The program has gone on for too long without touching a parser."""


class Tracer:
    def __init__(self, modules: Modules, folder: Path) -> None:
        """`folder` is where the program's imports start."""
        self.library: dict[str, Callable[..., Any]] = dict(operations.FUNCTIONS)
        self.calls: list[tuple[Path, int]] = []
        """The place of each call that is under way."""
        self.loaded: dict[Path, Module] = {}
        self._modules, self._folder = modules, folder
        self._expressions = Expressions(self)
        self._statements = Statements(self, self._expressions)
        self.value, self.assign = self._expressions.value, self._statements.assign
        self._steps = self._last_progress = 0
        self._deadline = _IDLE_STEPS
        self._active: list[ast.AST] = []
        self._fruitless: Counter[ast.AST] = Counter()

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """What is found within this is kept, however it ends."""
        self._deadline = self._steps + _IDLE_STEPS
        with contextlib.suppress(Exhausted, RecursionError):
            yield

    def progress(self, patience: int = _IDLE_STEPS) -> None:
        """A parser was touched, so the program is worth following for this many more steps."""
        self._last_progress, self._deadline = self._steps, self._steps + patience

    def step(self) -> None:
        self._steps += 1
        if self._steps > self._deadline or self._steps > MAX_STEPS:
            raise Exhausted

    def load(self, path: Path, name: str, *, as_main: bool = False) -> Module:
        if path not in self.loaded:
            module = self.loaded[path] = Module(name, path)
            tree = self._modules.tree(path)
            module.names |= {
                "__name__": "__main__" if as_main else name,
                "__package__": _package_of(module),
                "__path__": [path if path.is_dir() else path.parent],
                "__doc__": tree and ast.get_docstring(tree),
            }
            self._statements.run(tree.body if tree else [], Scope(module, ChainMap(module.names)))
        return self.loaded[path]

    def imported(self, name: str, within: Module | None = None, level: int = 0) -> Any:
        if level and within:
            package = _package_of(within).split(".")
            name = ".".join(filter(None, [*package[: len(package) - level + 1], name]))
        path = self._modules.find(name, self._folder)
        return self.load(path, name) if path and name not in ("argparse", "click", "typer") else _outside(name)

    def lookup(self, name: str, scope: Scope) -> Any:
        for names in scope.names.maps:
            if name in names:
                return _forced(names, name)
        return self._starred(scope.module, name, Outside(f"builtins.{name}"))

    def attribute(self, value: Any, name: str) -> Any:
        match value:
            case Module():
                return self._member(value, name)
            case Outside(dotted):
                return _outside(f"{dotted}.{name}")
            case Instance() | Function() if name in value.attributes:
                return value.attributes[name]
            case Partial(Function() as method) if name in method.attributes:
                return method.attributes[name]
            case Instance():
                return value.of if name == "__class__" else self._inherited(value.of.lineage, name, value)
            case Class() if name == "__subclasses__":
                return Native(lambda *_: list(value.subclasses))
            case Class():
                return self._inherited(value.lineage, name, value)
            case Super(after, instance):
                lineage = (instance.of if isinstance(instance, Instance) else after).lineage
                return self._inherited(lineage[lineage.index(after) + 1 :], name, instance)
        return operations.method_of(value, name)

    def call_at(self, node: ast.expr, scope: Scope, function: Any, args: list[Any], keywords: Keywords) -> Any:
        self.calls.append((scope.module.path, node.lineno))
        try:
            return self.call(function, args, keywords)
        except operations.FAULTS:
            return UNKNOWN
        finally:
            self.calls.pop()

    def call(self, function: Any, args: list[Any], keywords: Keywords) -> Any:
        match function:
            case Function():
                return self._follow(function, args, keywords)
            case Partial():
                return self.call(function.function, function.args + args, function.keywords | keywords)
            case Native():
                return function.run(args, keywords)
            case Class():
                return self._instantiate(function, args, keywords)
            case Instance():
                return self.call(self.attribute(function, "__call__"), args, keywords)
            case Outside(dotted) if dotted in self.library:
                return self.library[dotted](*args, **keywords)
            case Outside(dotted) if f"{dotted}.__init__" in self.library:
                return self._instantiate(Class(dotted, [function]), args, keywords)
            case Outside(dotted):
                return Made(dotted, args, keywords)
        return UNKNOWN

    def announce(self, made: Class, keywords: Keywords) -> None:
        """Tells a new class's bases and its metaclass of it, since either may keep a register of commands."""
        rest = dict(keywords)
        given = [rest.pop("metaclass", None), *(base.metaclass for base in made.bases if isinstance(base, Class))]
        with contextlib.suppress(*operations.FAULTS):
            self.call(self.attribute(Super(made, made), "__init_subclass__"), [], rest)
            if metaclass := next((each for each in given if isinstance(each, Class)), None):
                made.metaclass, made.attributes["<class>"] = metaclass, made
                for method, first in (("__new__", metaclass), ("__init__", made)):
                    self.call(self.attribute(metaclass, method), [first, made.name, made.bases, made.attributes], rest)

    def _member(self, module: Module, name: str) -> Any:
        if name in module.names and (value := _forced(module.names, name)) is not UNKNOWN:
            return value
        inner = f"{module.name}.{name}"
        if path := self._modules.find(inner, self._folder):
            return self.load(path, inner)
        return self._starred(module, name, UNKNOWN)

    def _starred(self, module: Module, name: str, otherwise: Any) -> Any:
        for origin in module.starred:
            if isinstance(origin, Module) and name in origin.names:
                return _forced(origin.names, name)
            if isinstance(origin, Outside) and f"{origin.dotted}.{name}.__init__" in self.library:
                return self.attribute(origin, name)
        return otherwise

    def _inherited(self, lineage: list[Class | Outside], name: str, holder: Any) -> Any:
        for base in lineage:
            if isinstance(base, Class) and name in base.attributes:
                return self._bound(_forced(base.attributes, name), holder)
            if isinstance(base, Outside) and f"{base.dotted}.{name}" in self.library:
                return Partial(Outside(f"{base.dotted}.{name}"), [holder] if isinstance(holder, Instance) else [])
        return UNKNOWN

    def _bound(self, value: Any, holder: Any) -> Any:
        if not isinstance(value, Function) or value.binding == "static":
            return value
        if value.binding == "class":
            return Partial(value, [holder.of if isinstance(holder, Instance) else holder])
        if not isinstance(holder, Instance):
            return value
        return self.call(value, [holder], {}) if value.binding == "property" else Partial(value, [holder])

    def _instantiate(self, kind: Class, args: list[Any], keywords: Keywords) -> Any:
        if kind.is_enum:
            return UNKNOWN
        if Outside("builtins.type") in kind.lineage:
            self.announce(made := Class(args[0], list(args[1]), dict(args[2])), {"metaclass": kind})
            return made
        instance = Instance(kind)
        if (initialise := self.attribute(instance, "__init__")) is UNKNOWN:
            fields = [name for base in reversed(kind.lineage) if isinstance(base, Class) for name in base.fields]
            for name in fields:
                if isinstance(default := self.attribute(kind, name), Made) and default.dotted.endswith(".field"):
                    factory = default.keywords.get("default_factory") or default.keywords.get("factory")
                    instance.attributes[name] = (
                        self.call(factory, [], {}) if factory else default.keywords.get("default")
                    )
            instance.attributes |= dict(zip(dict.fromkeys(fields), args, strict=False)) | keywords
            self.call(self.attribute(instance, "__post_init__"), [], {})
        self.call(initialise, args, keywords)
        return instance

    def _follow(self, function: Function, args: list[Any], keywords: Keywords) -> Any:
        node = function.node
        has_parser = any(isinstance(each, Instance) and each.draft for each in (*args, *keywords.values()))
        is_hopeless = self._fruitless[node] >= _TRIES and not has_parser
        if is_hopeless or len(self._active) >= MAX_DEPTH or self._active.count(node) >= _TRIES:
            return UNKNOWN
        names = function.scope.names.new_child(self._arguments(function, args, keywords))
        method_of = (function.owner, args[0]) if function.owner and args else function.scope.method_of
        scope, began = Scope(function.scope.module, names, method_of), self._steps
        self._active.append(node)
        try:
            if isinstance(node, ast.Lambda):
                return self.value(node.body, scope)
            if not self._statements.run(node.body, scope):
                scope.results.append(None)
        finally:
            self._active.pop()
        result = names.maps[0].get("<yielded>") or reduce(either, scope.results or [UNKNOWN])
        # Most of a program has nothing to do with its parser, and is not worth following again and again.
        if self._last_progress < began and (is_unknown(result) or self._steps - began > 500):
            self._fruitless[node] += 1
        return result

    def _arguments(self, function: Function, args: list[Any], keywords: Keywords) -> dict[str, Any]:
        signature, rest = function.node.args, dict(keywords)
        count = len(signature.posonlyargs) + len(signature.args)
        bound = {}
        for at, (argument, default) in enumerate(with_defaults(signature)):
            if at < min(count, len(args)):
                bound[argument.arg] = args[at]
            elif argument.arg in rest:
                bound[argument.arg] = rest.pop(argument.arg)
            else:
                bound[argument.arg] = self.value(default, function.scope) if default else UNKNOWN
        if signature.vararg:
            bound[signature.vararg.arg] = tuple(args[count:])
        if signature.kwarg:
            bound[signature.kwarg.arg] = rest
        return bound


def with_defaults(signature: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [*[None] * (len(positional) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
    return list(zip([*positional, *signature.kwonlyargs], defaults, strict=True))


def _forced(names: Mapping[str, Any], name: str) -> Any:
    value = names[name]
    if not isinstance(value, Lazy):
        return value
    load, value.load = value.load, lambda: UNKNOWN  # what an import that leads back to itself finds
    try:
        return load()
    finally:
        value.load = load


def _package_of(module: Module) -> str:
    return module.name if module.path.name == "__init__.py" or module.path.is_dir() else module.name.rpartition(".")[0]


def _outside(dotted: str) -> Outside:
    first, dot, rest = dotted.partition(".")
    dotted = _SYNONYMS.get(dotted) or _ALIASES.get(first, first) + dot + rest
    inner = next((prefix for prefix in _INNER_MODULES if dotted.startswith(prefix)), None)
    return Outside(dotted.replace(inner, f"{inner.partition('.')[0]}.") if inner else dotted[:200])
