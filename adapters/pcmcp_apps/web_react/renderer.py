"""Renders components on paper: the app's own are expanded with their props, and both sides of a doubt are kept.

Nothing of the app is run. State, and whatever comes from a library, is a hole.
"""

import html
import re
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcmcp_apps.web_react.bindings import Bindings
from pcmcp_apps.web_react.files import Files
from pcmcp_apps.web_react.syntax import (
    CLASSES,
    FUNCTIONS,
    MARKUP,
    key,
    markup_text,
    outermost,
    part,
    parts,
    text,
    unescaped,
)
from pcmcp_apps.web_react.values import Closure, Hole, Scope, Tag, either, entries, is_known, options_of, readings

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_STEPS = 3_000_000
_MAX_DEPTH = 40
_MAX_ITEMS = 200

_TRANSPARENT = frozenset(
    {"parenthesized_expression", "jsx_expression", "as_expression", "satisfies_expression", "non_null_expression"}
    | {"await_expression", "template_substitution", "expression_statement", "spread_element"}
)
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_SIMPLE = frozenset({"return_statement", "expression_statement"})
_STATEMENTS = FUNCTIONS | CLASSES | _SIMPLE | {"lexical_declaration", "variable_declaration", "if_statement"}
_KEEPS_A_VALUE = re.compile(r"^\w+\s*=[^=]|\.(?:push|unshift)\(")
_CALLS_ITS_ARGUMENT = frozenset({"useMemo", "lazy", "dynamic", "loadable"})
_TRANSLATES = frozenset({"t", "$t", "translate", "formatMessage", "_", "gettext"})
_FILE_ROUTE = re.compile(r"""create(?:Lazy)?FileRoute\(\s*["'`](.*)["'`],?\s*\)""")
_KEEPS_ITEMS = frozenset({"filter", "slice", "sort", "toSorted", "reverse", "flat"})
_CASINGS = {"toLowerCase": str.lower, "toUpperCase": str.upper}
_LISTINGS: dict[str, Callable[[Any], Any]] = {
    "Object.keys": itemgetter(0),
    "Object.values": itemgetter(1),
    "Object.entries": list,
}


class Exhausted(Exception):
    """The app is too large, or renders without end."""


class Renderer:
    """One method for each kind of node, named after it. A kind that has none is a hole."""

    def __init__(self, files: Files) -> None:
        self.bindings = Bindings(files, self.value)
        self.expanded: set[tuple[Path, int]] = set()
        self._files = files
        self._steps = 0
        self._active: list[Node] = []

    def value(self, node: "Node | None", scope: Scope) -> Any:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise Exhausted
        if node is None or node.type in _CONSTANTS:
            return node and _CONSTANTS[node.type]
        if node.type in _TRANSPARENT:
            return self.value(next(iter(parts(node)), None), scope)
        if node.type in FUNCTIONS or node.type in CLASSES:
            return Closure(node, scope)
        evaluate = getattr(self, f"_{node.type}", None)
        return evaluate(node, scope) if evaluate else Hole()

    def call(self, closure: Closure, args: list[Any]) -> Any:
        node, scope = closure.node, Scope(closure.scope.path, closure.scope.names.new_child())
        if node in self._active or len(self._active) >= _MAX_DEPTH:
            return None
        self.expanded.add((scope.path, node.start_byte))
        self._active.append(node)
        try:
            if node.type in CLASSES:
                return self._instance(node, scope, args)
            lone = part(node, "parameter")
            for at, pattern in enumerate([lone] if lone else parts(part(node, "parameters"))):
                self.bindings.bind(pattern, partial(_argument, args, at), scope)
            body = part(node, "body")
            if body is None or body.type != "statement_block":
                return self.value(body, scope)
            return either(*self._results(body, scope) or [None])
        finally:
            self._active.pop()

    def _instance(self, node: "Node", scope: Scope, args: list[Any]) -> Any:
        this = scope.names["this"] = {"props": _argument(args, 0), "...": True}
        for member in parts(part(node, "body")):
            function = member if member.type in FUNCTIONS else part(member, "value")
            if function and function.type in FUNCTIONS:
                this[text(part(member, "name") or part(member, "property"))] = Closure(function, scope)
        return self.call(this["render"], []) if "render" in this else None

    def _results(self, block: "Node", scope: Scope) -> list[Any]:
        """What each `return` that can be reached gives, and the markup that is put in a variable or a list for one."""
        statements = [block] if block.type in _SIMPLE else list(outermost(block, _STATEMENTS))
        scope = Scope(scope.path, scope.names.new_child())
        for statement in statements:
            self.bindings.declare(statement, scope)
        results = []
        for statement in statements:
            if statement.type == "return_statement":
                results.append(self.value(next(iter(parts(statement)), None), scope))
            elif statement.type == "expression_statement" and _KEEPS_A_VALUE.search(text(statement)):
                results += [self.value(node, scope) for node in outermost(statement, MARKUP)]
            elif statement.type == "if_statement":
                holds = _truth(self.value(part(statement, "condition"), scope))
                for name, is_taken in (("consequence", True), ("alternative", False)):
                    if (branch := part(statement, name)) and holds in (None, is_taken):
                        results += self._results(branch, scope)
                        if holds is not None and _returns(branch):
                            return results
        return results

    def _identifier(self, node: "Node", scope: Scope) -> Any:
        return self.bindings.lookup(text(node), scope)

    _shorthand_property_identifier = _this = _type_identifier = _identifier

    def _string(self, node: "Node", scope: Scope) -> Any:
        is_attribute = node.parent is not None and node.parent.type == "jsx_attribute"
        return (html.unescape if is_attribute else unescaped)(text(node)[1:-1])

    def _number(self, node: "Node", scope: Scope) -> Any:
        return int(text(node)) if re.fullmatch("[0-9]{1,6}", text(node)) else text(node)

    def _template_string(self, node: "Node", scope: Scope) -> Any:
        pieces = [
            self.value(each, scope) if each.type == "template_substitution" else unescaped(text(each))
            for each in parts(node)
        ]
        return either(*readings(pieces))

    def _array(self, node: "Node", scope: Scope) -> Any:
        items: list[Any] = []
        for each in parts(node)[:_MAX_ITEMS]:
            value = self.value(each, scope)
            items += value[:_MAX_ITEMS] if each.type == "spread_element" and isinstance(value, list) else [value]
        return items

    def _object(self, node: "Node", scope: Scope) -> Any:
        found: dict[str, Any] = {"<source>": self._place(node, scope)}
        for each in parts(node):
            if each.type == "spread_element":
                found |= _spread(self.value(each, scope))
            else:
                name = key(part(each, "key") or part(each, "name") or each)
                found[name] = self.value(part(each, "value") or each, scope)
        return found

    def _member_expression(self, node: "Node", scope: Scope) -> Any:
        return self.bindings.member(self.value(part(node, "object"), scope), text(part(node, "property")))

    def _subscript_expression(self, node: "Node", scope: Scope) -> Any:
        index = self.value(part(node, "index"), scope)
        table = self.value(part(node, "object"), scope)
        if isinstance(index, str | int) and is_known(index):
            return self.bindings.member(table, str(index))
        return either(*(value for _, value in entries(table)), Hole())

    def _enum_body(self, node: "Node", scope: Scope) -> Any:
        members = (each for each in parts(node) if each.type == "enum_assignment")
        return {key(part(each, "name")): self.value(part(each, "value"), scope) for each in members} | {"...": True}

    def _ternary_expression(self, node: "Node", scope: Scope) -> Any:
        holds = _truth(self.value(part(node, "condition"), scope))
        names = [name for name, taken in (("consequence", True), ("alternative", False)) if holds in (None, taken)]
        return either(*(self.value(part(node, name), scope) for name in names))

    def _unary_expression(self, node: "Node", scope: Scope) -> Any:
        holds = _truth(self.value(part(node, "argument"), scope))
        return not holds if text(part(node, "operator")) == "!" and holds is not None else Hole()

    def _binary_expression(self, node: "Node", scope: Scope) -> Any:
        left, operator = self.value(part(node, "left"), scope), text(part(node, "operator"))
        holds = _truth(left)
        if (operator, holds) in (("&&", False), ("||", True), ("??", True)):
            return left
        right = self.value(part(node, "right"), scope)
        if operator in ("&&", "||", "??"):
            return right if holds is not None else either(right, None if operator == "&&" else left)
        if operator == "+":
            return either(*readings([left, right]))
        if operator in ("===", "==", "!==", "!=") and all(_is_constant(each) for each in (left, right)):
            return (left == right) == operator.startswith("=")
        return Hole()

    def _call_expression(self, node: "Node", scope: Scope) -> Any:
        callee = part(node, "function")
        args = [self.value(each, scope) for each in parts(part(node, "arguments"))]
        first = next(iter(args), None)
        if callee is None or (styled := re.match(r"styled(?:\.(\w+)|\((\w+)\))", text(callee))):
            return (styled[1] or self.bindings.lookup(styled[2], scope)) if callee and styled else Hole()
        if isinstance(first, dict) and (in_file := _FILE_ROUTE.fullmatch(text(callee))):  # TanStack Router's
            return first | {"path": re.sub(r"/[_(][^/]*|_(?=/|$)", "", in_file[1])}
        if callee.type == "import":
            return self.bindings.namespace(first, scope.path) if isinstance(first, str) else Hole()
        name = text(part(callee, "property") or callee)
        if name in _TRANSLATES and (translated := self._translated(*args[:2])):
            return translated
        if text(callee) in _LISTINGS and (listed := entries(first)):
            return list(map(_LISTINGS[text(callee)], listed))
        if name == "createElement" and args[1:]:
            props = _spread(args[1] or {}) | ({"children": args[2:]} if args[2:] else {})
            return self._created(first, "", props, self._place(node, scope))
        if callee.type == "member_expression":
            owner = self.value(part(callee, "object"), scope)
            if name in _KEEPS_ITEMS or (name in ("map", "flatMap", "then") and isinstance(first, Closure)):
                return self._mapped(name, owner, first)
            if name in _CASINGS and isinstance(owner, str) and is_known(owner):
                return _CASINGS[name](owner)
            function = self.bindings.member(owner, name)
        else:
            function = self.value(callee, scope)
        return self.call(function, args) if isinstance(function, Closure) else self._from_library(name, args)

    def _mapped(self, method: str, items: Any, function: Any) -> Any:
        if method in _KEEPS_ITEMS:
            return items
        if method == "then":
            return self.call(function, [items])
        known = [item for each in options_of(items) for item in (each if isinstance(each, list) else [Hole()])]
        return [self.call(function, [item]) for item in known[:_MAX_ITEMS]]

    def _from_library(self, name: str, args: list[Any]) -> Any:
        """Most that take a component or routes hand them back, as `memo` and `createBrowserRouter` do."""
        first = next(iter(args), None)
        if name in _CALLS_ITS_ARGUMENT and isinstance(first, Closure):
            result = self.call(first, [])
            return result if name == "useMemo" else self.bindings.member(result, "default")
        if name == "createHashRouter":
            return Tag("HashRouter", {}, "", [first])
        if re.fullmatch(r"create\w*Router|createRoutesFrom\w+|useRoutes|useCallback|createPortal|render|freeze", name):
            return first
        if name == "register" and isinstance(first, str):  # react-hook-form's
            return {"name": first}
        return first if isinstance(first, Closure) and not name.startswith("use") else Hole()

    def _translated(self, message: Any = None, given: Any = None) -> Any:
        if isinstance(message, dict):
            message, given = message.get("id"), message.get("defaultMessage")
        if not isinstance(message, str | None):
            return None
        found = self._files.translations.get((message or "").rpartition(":")[2])
        found = found or (given if isinstance(given, str) else message if " " in (message or "") else None)
        pieces = re.split(r"\{\{?\s*(\w+)\s*\}?\}", found or "")
        return readings([Hole(piece) if at % 2 else piece for at, piece in enumerate(pieces)])[0]

    def _jsx_element(self, node: "Node", scope: Scope) -> Any:
        opening = part(node, "open_tag") or node
        props: dict[str, Any] = {}
        for attribute in opening.children_by_field_name("attribute"):
            if attribute.type == "jsx_expression":
                props |= _spread(self.value(attribute, scope))
            else:
                prop, *given = parts(attribute)
                props[text(prop)] = self.value(given[0], scope) if given else True
        if children := self._children(node, scope):
            props["children"] = children[0] if len(children) == 1 else children
        name = text(part(opening, "name"))
        kind = self.value(part(opening, "name"), scope) if name[:1].isupper() or "." in name else name
        return either(*(self._created(each, name, props, self._place(node, scope)) for each in options_of(kind)))

    _jsx_self_closing_element = _jsx_element

    def _children(self, node: "Node", scope: Scope) -> list[Any]:
        opening, source = part(node, "open_tag"), node.text or b""
        children: list[Any] = []
        at = opening.end_byte if opening else node.end_byte
        for child in node.named_children[1:] if opening else ():
            if child.type not in ("jsx_text", "html_character_reference"):  # the parser trims these, so they are reread
                children.append(markup_text(source[at - node.start_byte : child.start_byte - node.start_byte]))
                children.append(None if child.type == "jsx_closing_element" else self.value(child, scope))
                at = child.end_byte
        return [child for child in children if child not in ("", None)]

    def _created(self, kind: Any, written: str, props: dict[str, Any], source: str) -> Any:
        if isinstance(kind, Closure):
            return self.call(kind, [props])
        name = kind if isinstance(kind, str) else kind.name if isinstance(kind, Hole) and kind.is_imported else written
        if name in ("FormattedMessage", "Trans"):
            return self._translated(props.get("id") or props.get("i18nKey"), props.get("defaultMessage")) or props.get(
                "children"
            )
        props = dict(props)
        for prop, value in props.items():
            if isinstance(value, Closure) and prop in ("children", "render", "renderInput", "component", "Component"):
                props[prop] = self.call(value, [Hole()])
        return Tag(name, props, source, [props.pop("children", None)])

    def _place(self, node: "Node", scope: Scope) -> str:
        return f"{self._files.place(scope.path)}:{node.start_point.row + 1}"


def _argument(args: list[Any], at: int) -> Any:
    return args[at] if at < len(args) else Hole()


def _returns(branch: "Node") -> bool:
    while branch.type in ("statement_block", "else_clause") and parts(branch):
        branch = parts(branch)[-1]
    return branch.type == "return_statement"


def _spread(value: Any) -> dict[str, Any]:
    """`...` marks an object that may have further members."""
    return (
        {name: each for name, each in value.items() if name != "<source>"} if isinstance(value, dict) else {"...": True}
    )


def _is_constant(value: Any) -> bool:
    return isinstance(value, str | int | None) and is_known(value)


def _truth(value: Any) -> bool | None:
    return None if not is_known(value) else isinstance(value, list | dict) or bool(value)
