"""A form's elements as controls: what each would send, what it is called, and which argument sets it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from pcmcp_autoweb.pages import limits, options, values
from pcmcp_autoweb.pages.document import Document
from pcmcp_autoweb.pages.elements import Node, is_hidden, one_line
from pcmcp_autoweb.pages.model import METHOD_FIELD, Control, Option
from pcmcp_autoweb.pages.naming import Distinct
from pcmcp_autoweb.pages.nesting import tags
from pcmcp_autoweb.pages.owners import Member

TOKEN_NAME = re.compile(r"[cx]srf|token|nonce|authenticity|captcha|signature|viewstate|eventvalidation|sess", re.I)
_TICKED = tags("checkbox radio")
_TEXT_BOXES = tags("text search tel url email password")
_HAS_DIRECTION = _TEXT_BOXES | {"textarea", "hidden", "submit"}
_IGNORES_READONLY = _TICKED | tags("select file range color dropdown")
_RULES = ("min", "max", "step", "minlength", "maxlength", "pattern", "accept", "multiple")
_SAFE_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_UNSAFE_RUN = re.compile(r"[^A-Za-z0-9_.-]+")


def contributes(member: Member) -> bool:
    return not member.is_disabled and (member.submits or (bool(member.name) and member.type not in ("button", "reset")))


class ControlReader:
    """For all the forms of one page."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._labels = {node.attrs.get("for"): node for node in reversed(document.tree.css("label[for]"))}
        self._menus = options.menus(document)
        self._options_read = 0
        self._patterns: set[str] = set()
        self._labels_before: dict[int, str] = {}

    def read(self, members: list[Member]) -> tuple[Control, ...]:
        """One for each member that `contributes`."""
        # Checking a radio button clears the rest of its group, even if it is disabled.
        checked = {each.name: each for each in members if each.type == "radio" and "checked" in each.attributes}
        members = list(filter(contributes, members))
        sizes = Counter((member.type, member.name) for member in members)
        controls = [
            self._ticked(member, sizes[member.type, member.name] > 1, checked.get(member.name) is member)
            if member.type in _TICKED
            else self._control(member)
            for member in members
        ]
        settable = [index for index, member in enumerate(members) if _is_settable(member, controls[index])]
        for index, argument in zip(settable, _arguments([controls[index] for index in settable]), strict=True):
            controls[index] = replace(controls[index], argument=argument)
        return tuple(controls)

    def _ticked(self, member: Member, in_group: bool, is_checked_radio: bool) -> Control:
        own = member.attributes
        label = self._label(member) or _text_after(member.node)
        selected = is_checked_radio if member.type == "radio" else "checked" in own
        shared = self._document.caption(member.around.legend) if in_group or member.type == "radio" else None
        return Control(
            member.name,
            member.type,
            options=(Option(own.get("value", "on"), label, selected),),
            label=one_line(own.get("toolparamdescription", ""), 1000)
            or (self._explained(member, label) if shared is None else shared),
            required="required" in own,
            multiple=in_group and member.type == "checkbox",
        )

    def _control(self, member: Member) -> Control:
        own, kind = member.attributes, member.type
        rules = {name: own[name] for name in _RULES if name in own}
        if kind in ("number", "range") and "value" in own:
            rules["value"] = own["value"]  # steps count from it when there is no minimum
        control = Control(
            member.name,
            kind,
            _initial_value(member, rules),
            required="required" in own and kind not in ("range", "color"),
            multiple="multiple" in own and kind in ("select", "file"),
            rules=rules,
            dirname=own.get("dirname", "") if kind in _HAS_DIRECTION else "",
            direction="ltr" if kind == "tel" and "dir" not in own else member.around.direction,
        )
        if kind == "select":
            control = replace(control, options=options.of_select(member.node, own))
        elif member.node.mem_id in self._menus and not TOKEN_NAME.search(member.name):
            several = options.allows_several(member.node)
            current = list(filter(None, control.value.split(",") if several else [control.value]))
            limits.OPTIONS.check(len(current))
            choices = options.of_menu(self._menus[member.node.mem_id], current)
            control = replace(control, type="dropdown", options=choices, multiple=several)
        elif kind == "hidden" or member.submits:
            return control
        self._options_read += len(control.options)
        self._patterns.add(rules.get("pattern", ""))
        limits.OPTIONS.check(self._options_read)
        limits.PATTERNS.check(len(self._patterns))
        declared = one_line(own.get("toolparamdescription", ""), 1000)
        return replace(control, label=declared or self._explained(member, self._label(member) or self._near(member)))

    def _label(self, member: Member) -> str:
        own, document = member.attributes, self._document
        label = (
            document.caption(self._labels.get(own["id"]) if own.get("id") else None)
            or document.caption(member.around.label)
            or one_line(own.get("aria-label", ""))
            or document.captions(own.get("aria-labelledby", ""))
        )
        return label.rstrip(":* ")

    def _near(self, member: Member) -> str:
        """The label of a control that has none of its own: one just before it or its wrapper, or the cell before."""
        return self._label_before(member.node) or self._label_before(member.node.parent or member.node)

    def _label_before(self, node: Node) -> str:
        if node.mem_id not in self._labels_before:
            before = _element_before(node)
            is_free_label = (
                before is not None
                and before.tag in ("label", "td", "th", "dt")
                and before.attrs.get("for") not in self._document.by_id
                and not _holds_control(before)
            )
            self._labels_before[node.mem_id] = self._document.caption(before).rstrip(":* ") if is_free_label else ""
        return self._labels_before[node.mem_id]

    def _explained(self, member: Member, label: str) -> str:
        own = member.attributes
        hints = [one_line(own.get(name, "")) for name in ("aria-description", "placeholder", "title")]
        parts = filter(None, (label, *hints, self._document.captions(own.get("aria-describedby", ""))))
        return ". ".join(dict.fromkeys(part.rstrip(".") for part in parts))


def _initial_value(member: Member, rules: dict[str, str]) -> str:
    if member.type == "textarea":
        return member.node.text()
    if member.submits:
        return member.attributes.get(
            "value", "Submit" if member.node.tag == "input" and member.type == "submit" else ""
        )
    return "" if member.type == "file" else values.sanitise(member.type, member.attributes.get("value", ""), rules)


def _is_settable(member: Member, control: Control) -> bool:
    if member.submits or control.type == "hidden" or (control.type == "select" and not control.options):
        return False
    if control.name == METHOD_FIELD:
        return False  # or an argument could turn a call into a deletion unseen
    # A hidden text box is a trap for robots. Other controls are hidden so that a prettier widget can stand in.
    if control.type in _TEXT_BOXES and is_hidden("input", member.attributes):
        return False
    return "readonly" not in member.attributes or control.type in _IGNORES_READONLY


def _arguments(controls: list[Control]) -> Iterable[str]:
    """A field keeps its name where it can, and no respelling takes a name that another field has."""
    own_names = {control.name for control in controls if _SAFE_NAME.fullmatch(control.name)}
    respelled = Distinct("{}_{}", own_names)
    given: dict[object, str] = {}
    for index, control in enumerate(controls):
        group = (control.type, control.name) if control.type in _TICKED else index
        if group not in given:
            given[group] = control.name if control.name in own_names else respelled(_safe_spelling(control.name))
            own_names.discard(control.name)
        yield given[group]


def _safe_spelling(name: str) -> str:
    letters = "".join(char for char in unicodedata.normalize("NFKD", name[-200:]) if not unicodedata.combining(char))
    return _UNSAFE_RUN.sub("_", letters)[-58:].strip("_") or "field"


def _element_before(node: Node) -> Node | None:
    before = node.prev
    return before.prev if before is not None and before.is_text_node else before


def _holds_control(node: Node) -> bool:
    return any(child.tag in ("input", "select", "textarea") for child in node.iter())


def _text_after(node: Node) -> str:
    after = node.next
    if after is not None and after.is_empty_text_node:
        after = after.next
    if after is not None and after.tag in ("label", "span"):
        after = after.first_child
    return one_line(after.text_content or "") if after is not None else ""
