"""The forms of a page, put together from their parts."""

from msgspec.structs import replace

from pcmcp_autoweb.pages import charsets, keys, naming, urls
from pcmcp_autoweb.pages.buttons import read_buttons
from pcmcp_autoweb.pages.controls import ControlReader, contributes
from pcmcp_autoweb.pages.document import Document
from pcmcp_autoweb.pages.model import Button, Control, Form
from pcmcp_autoweb.pages.owners import FormElement, form_elements
from pcmcp_autoweb.pages.schemas import schema_of


def forms_of(document: Document) -> list[Form]:
    elements = form_elements(document)
    if not elements:
        return []
    reader, policy = ControlReader(document), _referrer_policy(document)
    forms, traits = [], []
    for element in elements:
        members, controls = list(filter(contributes, element.members)), reader.read(element.members)
        if members and (buttons := read_buttons(document, element.attributes, members, controls)):
            row_element = document.around(element.node).row
            row = None if row_element is None else document.caption(row_element)
            forms.append(_form(document, element, controls, buttons, row or "", policy))
            traits.append(keys.traits_of(document.address, element.attributes, buttons[0], controls, row))
    return [replace(form, key=key) for form, key in zip(forms, keys.keys_of(traits), strict=True)]


def _form(
    document: Document,
    element: FormElement,
    controls: tuple[Control, ...],
    buttons: tuple[Button, ...],
    row: str,
    referrer_policy: str,
) -> Form:
    own, default = element.attributes, buttons[0]
    arguments = {control.argument for control in controls if control.argument}
    button_argument = naming.Distinct("{}_{}", arguments)("button") if len(buttons) > 1 else None
    typed = [control.type for control in controls if control.argument and not control.options]
    is_search = default.intent == "GET" and typed in (["text"], ["search"])
    heading = naming.heading_of(document.caption(element.main_heading), document.caption(element.heading))
    return Form(
        key="",
        name=naming.name_of(own, default, heading, is_search),
        description=naming.description_of(own, default, heading, row),
        page_url=document.url,
        method=default.method,
        action=default.action,
        schema=schema_of(controls, buttons, button_argument),
        buttons=buttons,
        is_search=is_search,
        needs_review="toolname" in own and "toolautosubmit" not in own,
        button_argument=button_argument,
        controls=controls,
        charset=charsets.for_sending(own.get("accept-charset", ""), document.charset),
        referrer_policy=referrer_policy,
    )


def _referrer_policy(document: Document) -> str:
    declared = (content.strip().lower() for content in reversed(document.meta("name", "referrer")))
    return next((policy for policy in declared if policy and policy in urls.REFERRER_POLICIES), "")
