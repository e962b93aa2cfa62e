"""Fills a live form in with real input events, and presses the button that was asked for."""

from typing import TYPE_CHECKING, Any

from pcmcp_net.chromium import Tab, browser_errors
from pcmcp_net.messages import WebError

from pcmcp_autoweb.live.model import LiveTool
from pcmcp_autoweb.live.snapshot import LiveForm, Snapshot, snapshot_of
from pcmcp_autoweb.pages.arguments import Filled, Upload, fill
from pcmcp_autoweb.pages.model import Button, Control

if TYPE_CHECKING:
    from playwright.async_api import ElementHandle, FilePayload

_KEYED_IN = frozenset({"text", "search", "email", "url", "tel", "password", "textarea", "number"})
# Not `validationMessage`, which can quote the value.
_FIRST_INVALID = """button => {
    const field = button.form && !button.form.noValidate && button.form.querySelector(":invalid:not(fieldset)");
    for (const problem in field?.validity) if (field.validity[problem]) return [field.name || field.type, problem];
}"""
_STAY_IN_THIS_TAB = """control => {
    if (control.form?.getAttribute("target") === "_blank") control.form.removeAttribute("target");
    if (control.getAttribute("formtarget") === "_blank") control.removeAttribute("formtarget");
}"""
_SEND_WITHOUT_BUTTON = "field => field.form && (HTMLFormElement.prototype.requestSubmit.call(field.form), true)"
_TAKES_ENTER = "field => field.isConnected && field.matches('input:not([type=checkbox], [type=radio], [type=file])')"


async def submit(tab: Tab, tool: LiveTool, args: dict[str, Any]) -> None:
    wanted = _wanted_button(tool, args)
    given = {name: value for name, value in args.items() if value is not None and name != _button_argument(tool)}
    async with snapshot_of(tab) as before:
        live = before.form(tool.key)
        button = _same_button(live, wanted)
        fill(live.form, given, validates=button.validates)  # so that a bad argument is refused before any is typed
        fields = [await _set(tab, before, live, name, given[name]) for name in _in_page_order(live, given)]
        if button.control is None:
            await _send_without_button(before, live, fields)
            return
        target = await before.element(live.numbers[button.control])
    if given:
        target = await _still_labelled(tab, tool, target, wanted)
    await _press(target, button)


def _button_argument(tool: LiveTool) -> str | None:
    """A caller may name the only button too."""
    return tool.button_argument or (None if "button" in tool.schema.get("properties", ()) else "button")


def _wanted_button(tool: LiveTool, args: dict[str, Any]) -> Button:
    """Of the stored tool, since that is what the gate judged."""
    label = args.get(_button_argument(tool) or "") or tool.buttons[0].label
    for button in tool.buttons:
        if button.label == label:
            return button
    raise WebError(f"The form has no such button. Its buttons are: {_labels(tool.buttons)}.")


def _same_button(live: LiveForm, wanted: Button) -> Button:
    for button in live.form.buttons:
        if (button.label, button.intent) == (wanted.label, wanted.intent):
            return button
    raise WebError(
        f'The button "{wanted.label}" has changed, so nothing was pressed. The form has: {_labels(live.form.buttons)}.'
    )


async def _still_labelled(tab: Tab, tool: LiveTool, element: "ElementHandle", wanted: Button) -> "ElementHandle":
    """Typing can relabel a button, replace it, or add fields and so change the form's key."""
    async with snapshot_of(tab) as now:
        number = await now.number_of(element)
        live = next((each for each in now.forms if number in each.numbers), None) or now.form(tool.key)
        button = _same_button(live, wanted)
        return await now.element(None if button.control is None else live.numbers[button.control])


def _in_page_order(live: LiveForm, given: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(each.argument for each in live.form.controls if each.argument and each.argument in given))


async def _set(tab: Tab, snapshot: Snapshot, live: LiveForm, name: str, value: Any) -> "ElementHandle":
    """Gives the element that was set, or the last of its group."""
    elements = await _elements(snapshot, live, name)
    if not await elements[min(elements)].evaluate("element => element.isConnected"):  # Some pages redraw on each key.
        async with snapshot_of(tab) as now:
            live = now.form(live.form.key)
            elements = await _elements(now, live, name)
    filled = fill(live.form, {name: value}, validates=False)
    with browser_errors(f'set "{name}"'):
        for place, element in elements.items():
            await _enter(tab, element, live.form.controls[place], filled[place])
    return elements[max(elements)]


async def _elements(snapshot: Snapshot, live: LiveForm, name: str) -> dict[int, "ElementHandle"]:
    """Those that an argument sets, by their place among the form's controls."""
    places = [place for place, control in enumerate(live.form.controls) if control.argument == name]
    if not places:
        raise WebError(f'The field "{name}" left the page while the form was being filled in.')
    return {place: await snapshot.element(live.numbers[place]) for place in places}


async def _enter(tab: Tab, element: "ElementHandle", control: Control, held: Filled) -> None:
    texts = [each for each in held if isinstance(each, str)]
    if control.type in ("checkbox", "radio"):
        if bool(held) != control.options[0].selected and (held or control.type == "checkbox"):
            await _tick(element)
    elif control.type == "select":
        await element.select_option(value=texts, force=True)
    elif control.type == "file":
        await element.set_input_files([_payload(each) for each in held if isinstance(each, Upload) and each.filename])
    else:
        await element.fill(texts[0])
        if control.type in _KEYED_IN:
            await tab.page.keyboard.press("End")  # for pages that listen to keys, and not to input


def _payload(upload: Upload) -> "FilePayload":
    return {"name": upload.filename, "mimeType": upload.content_type, "buffer": upload.content}


async def _tick(box: "ElementHandle") -> None:
    """Not by mouse, since a box is often covered by the drawing of one."""
    if await box.is_visible() and await box.evaluate("box => box.localName === 'input'"):
        await box.press("Space")
    else:
        await box.dispatch_event("click")


async def _press(element: "ElementHandle", button: Button) -> None:
    if button.validates and (invalid := await element.evaluate(_FIRST_INVALID)):
        raise WebError(f'The page rejects the field "{invalid[0]}" ({invalid[1]}), so nothing was sent.')
    await element.evaluate(_STAY_IN_THIS_TAB)
    with browser_errors(f'press "{button.label}", which may be disabled or covered'):
        await element.click(no_wait_after=True)


async def _send_without_button(snapshot: Snapshot, live: LiveForm, fields: list["ElementHandle"]) -> None:
    if not fields:
        fields = [await snapshot.element(next(number for number in live.numbers if number is not None))]
    field = fields[-1]
    await field.evaluate(_STAY_IN_THIS_TAB)
    # Enter in a real form would press its first button, even one that is hidden and so was never judged.
    if not await field.evaluate(_SEND_WITHOUT_BUTTON) and await field.evaluate(_TAKES_ENTER):
        await field.press("Enter", no_wait_after=True)


def _labels(buttons: tuple[Button, ...]) -> str:
    return ", ".join(f'"{button.label}"' for button in buttons[:30])
