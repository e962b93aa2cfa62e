"""Walks what was rendered, and collects the routes and the controls on each. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pcmcp_apps.model import Element, Kind
from pcmcp_apps.web_react import controls
from pcmcp_apps.web_react.renderer import Exhausted, Renderer
from pcmcp_apps.web_react.values import Closure, Either, Hole, Tag, is_known, labels, lone_hole

_MAX_VISITS = 2_000_000
_ROUTE_CONTENT = ("element", "Component", "component", "render", "lazy")
_ROUTE_TAG = re.compile(r"(?:^|[a-z.])Route$|^Route$")
_LABEL_TAG = re.compile(r"^label$|Label(?:Primitive)?(?:\.Root)?$|^Form\.(?:Item|Group)$")


@dataclass(frozen=True)
class Setting:
    """What a tag takes from those around it."""

    route: str = ""
    screens: tuple[str, ...] = ()
    captions: dict[Any, Any] = field(default_factory=dict)
    label: Any = None
    is_in_control: bool = False
    before: Any = None
    """The text that stands just before it."""


class Pages:
    def __init__(self, renderer: Renderer) -> None:
        self.elements: list[Element] = []
        self.unresolved: list[str] = []
        self._renderer = renderer
        self._visits = 0

    def read(self, rendered: Any, route: str | None = None, source: str = "") -> None:
        setting = Setting(captions=self._captions(rendered))
        self._walk(Tag("Route", {"path": route, "element": rendered}, source) if route else rendered, setting)

    def _walk(self, value: Any, setting: Setting) -> None:
        previous = None
        for tag in self._tags(value):
            if _ROUTE_TAG.search(tag.name) and (tag.name == "Route" or "path" in tag.props):
                self._route(tag, setting)
            elif tag.name == "HashRouter":
                self._walk(tag.children, replace(setting, route="/#"))
            else:
                self._control(tag, replace(setting, before=controls.caption_in(previous)))
            previous = tag

    def _route(self, tag: Tag, setting: Setting) -> None:
        path = tag.props.get("path") or ""
        if not (isinstance(path, str) and is_known(path)):
            self.unresolved.append(f"{tag.source}: the path of this route is computed when the app runs")
            path = "*"
        whole = _joined(setting.route, path)
        content = [self._content(tag.props[prop]) for prop in _ROUTE_CONTENT if prop in tag.props]
        inner = replace(setting, route=whole, captions=self._captions([content, tag.children]))
        if (tag.props.get("index") or path) and path != "*":
            self.elements.append(Element("route", whole, source=tag.source))
        before = len(self.elements)
        self._walk(tag.children, replace(inner, screens=(whole,)))
        # A layout is shown on each route below it.
        below = [each.label for each in self.elements[before:] if each.kind == "route"]
        screens = [whole, *below] if tag.props.get("index") or path else below
        self._walk(content, replace(inner, screens=tuple(dict.fromkeys(screens))))

    def _content(self, value: Any) -> Any:
        for _ in range(2):  # `lazy` gives a module, which has the component
            value = self._renderer.call(value, [Hole()]) if isinstance(value, Closure) else value
            if isinstance(value, dict):
                value = self._renderer.bindings.member(value, "Component")
        return value

    def _control(self, tag: Tag, setting: Setting) -> None:
        kind = controls.kind_of(tag)
        inner_controls = (each for each in self._all(tag.children) if controls.kind_of(each))
        if kind is None and "onClick" in tag.props and not setting.is_in_control:
            kind = "button" if labels(tag.children) and not any(inner_controls) else None
        elif kind == "button" and tag.name.endswith("Trigger") and any(inner_controls):
            kind = None
        if kind and not (setting.is_in_control and kind in ("button", "link")):
            self.elements += self._described(tag, kind, setting)
            setting = replace(setting, is_in_control=True)
        if _LABEL_TAG.search(tag.name):
            setting = replace(setting, label=tag.props.get("label", tag.children))
        elif len(captions := [each for each in self._tags(tag.children) if _LABEL_TAG.search(each.name)]) == 1:
            kinds = map(controls.kind_of, self._all(tag.children))
            if sum(kind in ("field", "select", "checkbox") for kind in kinds) == 1:
                nearest = setting.captions | self._captions(captions)  # rows of a list share their ids' holes
                setting = replace(setting, label=captions[0].children, captions=nearest)
        self._walk([tag.children, *tag.props.values()], setting)

    def _described(self, tag: Tag, kind: Kind, setting: Setting) -> Iterator[Element]:
        namers = controls.namers_of(tag, kind, setting.captions, setting.label)
        last_resort = [setting.before] if kind in ("field", "select") else []
        names = next(filter(None, map(labels, [*namers, *last_resort])), [])
        marks = controls.marks_of(tag)
        options = [labels(each.children) for each in self._all(tag.children) if re.search("ption$|Item$", each.name)]
        are_known = kind == "select" and all(len(texts) == 1 and "{" not in texts[0] for texts in options)
        choices = tuple(dict.fromkeys(texts[0] for texts in options)) if are_known else ()
        if not names:
            self.unresolved.append(f"{tag.source}: this {kind} has no label that is known before the app runs")
            names = [] if marks.keys() & {"id", "name"} else next(filter(None, map(lone_hole, namers)), [])
        for label in names or ([""] if marks else []):
            yield Element(kind, label, source=tag.source, screens=setting.screens, marks=marks, choices=choices)

    def _captions(self, value: Any) -> dict[Any, Any]:
        captions: dict[Any, Any] = {}
        for tag in self._all(value):
            for relation, prop in (("for", "htmlFor"), ("id", "id")):
                if identity := controls.identity(tag.props.get(prop)):
                    captions.setdefault((relation, identity), tag.children)
        return captions

    def _all(self, value: Any) -> Iterator[Tag]:
        for tag in self._tags(value):
            yield tag
            yield from self._all([tag.children, *tag.props.values()])

    def _tags(self, value: Any) -> Iterator[Tag]:
        """The outermost. A route that is written as an object is taken for the tag that means the same."""
        pending = [value]
        while pending:
            self._visits += 1
            if self._visits > _MAX_VISITS:
                raise Exhausted
            match each := pending.pop():
                case Tag():
                    yield each
                case list():
                    pending += reversed(each)
                case Either():
                    pending += reversed(each.options)
                case dict() if is_route(each):
                    yield Tag("Route", each, each.get("<source>", ""), [each.get("children")])
                case dict():
                    pending += reversed(each.values())


def is_route(value: dict[str, Any]) -> bool:
    has_content = any(prop in value for prop in _ROUTE_CONTENT)
    return (has_content and not value.keys().isdisjoint({"path", "index", "children"})) or (
        "path" in value and "children" in value
    )


def _joined(parent: str, path: str) -> str:
    """With `{name}` for each parameter."""
    base = ("/#" if parent.startswith("/#") else "") if path.startswith("/") else parent
    segments = [each for each in f"{base}/{path}".split("/") if each not in ("", "*")]
    return "/" + "/".join(re.sub(r"^[:$](\w+).*", r"{\1}", each).rstrip("?") for each in segments)
