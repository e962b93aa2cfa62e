"""What the names of a module, a block or a parameter list stand for. No I/O."""

from collections import ChainMap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcmcp_apps.web_react.files import Files
from pcmcp_apps.web_react.syntax import CLASSES, key, part, parts, text
from pcmcp_apps.web_react.values import Closure, Hole, Lazy, Scope, either, is_known, options_of

if TYPE_CHECKING:
    from tree_sitter import Node


class Bindings:
    def __init__(self, files: Files, evaluate: "Callable[[Node | None, Scope], Any]") -> None:
        self._files = files
        self._evaluate = evaluate
        self._scopes: dict[Path, Scope] = {}
        self._starred: dict[Path, list[Path]] = {}

    def module(self, path: Path) -> Scope:
        if path not in self._scopes:
            scope = self._scopes[path] = Scope(path, ChainMap())
            for statement in parts(self._files.tree(path)):
                self.declare(statement, scope)
        return self._scopes[path]

    def lookup(self, name: str, scope: Scope) -> Any:
        names = next((names for names in scope.names.maps if name in names), {})
        value = names.get(name, Hole(name))
        if isinstance(value, Lazy):
            names[name] = Hole(name)  # what a declaration that leads back to itself finds
            value = value.load()
            is_nameless = isinstance(value, Hole) and not value.is_imported
            value = names[name] = Hole(name) if is_nameless else value
        return value

    def exported(self, path: Path, name: str) -> Any:
        modules = [path]
        for each in modules:
            if name in (scope := self.module(each)).names:
                return self.lookup(name, scope)
            modules += [other for other in self._starred.get(each, ()) if other not in modules]
        return Hole(name)

    def namespace(self, specifier: str, importer: Path) -> Any:
        path = self._files.imported(specifier, importer)
        return {"<module>": path} if path else Hole("", is_imported=True)

    def member(self, value: Any, name: str) -> Any:
        return either(*(self._member(each, name) for each in options_of(value)))

    def declare(self, node: "Node", scope: Scope) -> None:
        if node.type == "import_statement":
            self._import(node, scope)
        elif node.type == "export_statement":
            self._export(node, scope)
        elif node.type == "function_declaration" or node.type in CLASSES:
            scope.names[text(part(node, "name"))] = Closure(node, scope)
        elif node.type == "enum_declaration":
            scope.names[text(part(node, "name"))] = Lazy(partial(self._evaluate, part(node, "body"), scope))
        elif node.type in ("lexical_declaration", "variable_declaration"):
            for declarator in parts(node):
                given = part(declarator, "value")
                load = partial(self._evaluate, given, scope)
                # What is declared with `let` may be assigned anything later.
                self.bind(part(declarator, "name"), load if text(node.children[0]) != "let" else Hole, scope)

    def bind(self, pattern: "Node | None", load: Callable[[], Any], scope: Scope) -> None:
        match pattern and pattern.type:
            case "identifier" | "shorthand_property_identifier_pattern":
                scope.names[text(pattern)] = Lazy(load)
            case "required_parameter" | "optional_parameter" if pattern:
                self.bind(part(pattern, "pattern"), self._defaulted(load, part(pattern, "value"), scope), scope)
            case "assignment_pattern" | "object_assignment_pattern" if pattern:
                self.bind(part(pattern, "left"), self._defaulted(load, part(pattern, "right"), scope), scope)
            case "array_pattern":
                for at, each in enumerate(parts(pattern)):
                    self.bind(each, partial(self._part, load, str(at)), scope)
            case "object_pattern":
                self._bind_members(parts(pattern), load, scope)

    def _bind_members(self, patterns: "list[Node]", load: Callable[[], Any], scope: Scope) -> None:
        names = [key(part(each, "key") or part(each, "left") or each) for each in patterns]

        def rest() -> Any:
            whole = load()
            return {name: whole[name] for name in whole if name not in names} if isinstance(whole, dict) else whole

        for each, name in zip(patterns, names, strict=True):
            if each.type == "rest_pattern":
                self.bind(parts(each)[0], rest, scope)
            else:
                self.bind(part(each, "value") or each, partial(self._part, load, name), scope)

    def _part(self, load: Callable[[], Any], name: str) -> Any:
        return self.member(load(), name)

    def _defaulted(self, load: Callable[[], Any], default: "Node | None", scope: Scope) -> Callable[[], Any]:
        return lambda: self._evaluate(default, scope) if (value := load()) is None else value

    def _member(self, value: Any, name: str) -> Any:
        match value:
            case {"<module>": Path() as path} if name not in value:
                return self.exported(path, name)
            case dict():
                return value.get(name, Hole(name) if "..." in value else None)
            case list() if name.isdecimal() and all(map(is_known, value)):
                return next(iter(value[int(name) :]), None)
            case Hole(owner, is_imported=True):
                return Hole(f"{owner}.{name}".lstrip("."), is_imported=True)
        return None if value is None else Hole(name)

    def _import(self, node: "Node", scope: Scope) -> None:
        origin = partial(self.namespace, key(part(node, "source")), scope.path)

        def whole(name: str, is_default: bool) -> Any:
            if not isinstance(module := origin(), dict):
                return Hole(name, is_imported=True)
            return self.member(module, "default") if is_default else module

        for clause in (each for outer in parts(node) if outer.type == "import_clause" for each in parts(outer)):
            if clause.type == "identifier":
                scope.names[text(clause)] = Lazy(partial(whole, text(clause), True))
            elif clause.type == "namespace_import":
                scope.names[text(parts(clause)[0])] = Lazy(partial(whole, text(parts(clause)[0]), False))
            else:
                self._alias(clause, partial(self._part, origin), scope)

    def _export(self, node: "Node", scope: Scope) -> None:
        source, declared = key(part(node, "source")), part(node, "declaration")
        clause = next((each for each in parts(node) if each.type == "export_clause"), None)
        if declared:
            self.declare(declared, scope)
        if any(each.type == "default" for each in node.children):
            named = part(declared, "name") if declared else part(node, "value")
            scope.names["default"] = Lazy(partial(self._evaluate, named, scope))
        elif clause and source:
            self._alias(clause, partial(self._part, partial(self.namespace, source, scope.path)), scope)
        elif clause:
            self._alias(clause, lambda name: self.lookup(name, scope), scope, only_renamed=True)
        elif source and (path := self._files.imported(source, scope.path)):
            self._starred.setdefault(scope.path, []).append(path)

    def _alias(self, clause: "Node", find: Callable[[str], Any], scope: Scope, *, only_renamed: bool = False) -> None:
        for each in parts(clause):
            name, alias = key(part(each, "name")), key(part(each, "alias"))
            if alias or not only_renamed:
                scope.names[alias or name] = Lazy(partial(find, name))
