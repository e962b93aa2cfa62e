"""Which form each control belongs to."""

from msgspec import Struct

from pcmcp_autoweb.pages import limits
from pcmcp_autoweb.pages.document import Document, Surroundings
from pcmcp_autoweb.pages.elements import Attributes, Node, attributes_of
from pcmcp_autoweb.pages.markup import FORM_NUMBER
from pcmcp_autoweb.pages.nesting import tags

_INPUT_TYPES = tags(
    "button checkbox color date datetime-local email file hidden image month number password radio range reset "
    "search submit tel text time url week"
)
_HEADINGS = tags("h1 h2 h3 h4")


class Member(Struct, frozen=True):
    """A control as the page has it."""

    node: Node
    type: str
    attributes: Attributes
    around: Surroundings

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    @property
    def is_disabled(self) -> bool:
        return self.around.is_disabled or "disabled" in self.attributes

    @property
    def submits(self) -> bool:
        return self.type in ("submit", "image")


class FormElement(Struct):
    node: Node
    attributes: Attributes
    heading: Node | None = None
    """The last one before its first visible control, unless another form came between."""
    main_heading: Node | None = None
    """Likewise, of the first level."""
    has_visible_control: bool = False
    members: list[Member] = []


def form_elements(document: Document) -> list[FormElement]:
    """In tree order, as are the members of each."""
    nodes = document.tree.css("form, input, button, select, textarea, h1, h2, h3, h4")
    real = (node for node in nodes if node.tag == "form" and not document.around(node).is_foreign)
    forms = {node.mem_id: FormElement(node, attributes_of(node)) for node in real}
    limits.FORMS.check(len(forms))
    limits.CONTROLS.check(sum(node.tag not in _HEADINGS for node in nodes) - len(forms))
    numbered = {form.attributes[FORM_NUMBER]: form.node for form in forms.values() if FORM_NUMBER in form.attributes}
    heading = main_heading = None
    for node in nodes if forms else ():
        if node.tag in _HEADINGS:
            heading, main_heading = node, node if node.tag == "h1" else main_heading
        elif node.tag != "form" and not (around := document.around(node)).is_foreign:
            attributes = attributes_of(node)
            if "form" in attributes:
                owner = document.by_id.get(attributes["form"])
            else:
                owner = numbered.get(attributes.get(FORM_NUMBER, ""), around.form)
            if owner is not None and (form := forms.get(owner.mem_id)):
                if not form.has_visible_control:
                    form.heading, form.main_heading = heading, main_heading
                    if attributes.get("type") != "hidden":
                        form.has_visible_control = True
                        heading = main_heading = None
                form.members.append(Member(node, _type_of(node.tag or "", attributes), attributes, around))
    return list(forms.values())


def _type_of(tag: str, attributes: Attributes) -> str:
    declared = attributes.get("type", "").lower()
    if tag == "input":
        return declared if declared in _INPUT_TYPES else "text"
    if tag == "button":
        is_command = declared != "submit" and ("commandfor" in attributes or "command" in attributes)
        return "button" if is_command or declared in ("button", "reset") else "submit"
    return tag
