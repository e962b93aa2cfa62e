"""The tools that operate one control, by its label."""

from collections.abc import Callable

from pcmcp.text import counted
from pcmcp_desktop import keys, matching, questions, roles
from pcmcp_desktop.aftermath import Aftermath
from pcmcp_desktop.model import DesktopError, Node, Window, quoted
from pcmcp_desktop.pace import attempts
from pcmcp_desktop.reading import LONGEST_TEXT
from pcmcp_desktop.seat import Seat
from pcmcp_desktop.windows import blocker

EFFECT_SECONDS = 2


async def click_button(
    seat: Seat,
    window: Window,
    label: str = "",
    role: str | None = None,
    ref: str | None = None,
    double: bool = False,
    read_back: bool = True,
    confirms: str | None = None,
) -> str:
    if not (label or ref):
        raise DesktopError("invalid_arguments", "Give the control's `label`, or its `ref` if it has none.")
    kinds = [roles.named(role, roles.BUTTONS)] + [roles.CLICKABLE] * (not role)
    if not kinds[0] <= roles.CLICKABLE | roles.FIELDS:
        message = f"A {role} is not clicked by label. Use select_dropdown for a dropdown, or else computer_click."
        raise DesktopError("invalid_arguments", message)
    seat.require_operable(window)
    # An account must not pass off as this click's doing what happened before it.
    tree, node = await seat.find(window, label, *kinds, ref=ref, recall=not read_back)
    aftermath = Aftermath(seat, window, tree)
    await press(seat, window, node, label, double=double, confirms=confirms)
    done = f"Clicked {node}{_as_asked(node, label)}"
    return await aftermath.account(done) if read_back else f"{done} in {window.name}."


async def set_checkbox(
    seat: Seat, window: Window, label: str = "", checked: bool = True, ref: str | None = None
) -> str:
    seat.require_operable(window)
    tree, node = await seat.find(window, label, roles.TOGGLES, ref=ref)
    state = "checked" if checked else "unchecked"

    def is_set(now: Node) -> bool:
        return ("checked" in now.states) == checked and "mixed" not in now.states

    if is_set(node):
        return f"The {node} is already {state} in {window.name}."
    if node.role == "radio" and not checked:
        raise DesktopError("invalid_arguments", f"The {node} is unchecked only by checking another of its group.")
    aftermath = Aftermath(seat, window, tree)
    for _ in range(2):  # a box of three states may have to pass through the third
        was = node.states & {"checked", "mixed"}
        await press(seat, window, node, label)
        now = await read_until(seat, window, node, lambda now: now.states & {"checked", "mixed"} != was)  # noqa: B023
        if not now or is_set(now):
            done = f"Set {node}{_as_asked(node, label)} to {state}" if now else f"Clicked {node}"
            return await aftermath.account(done, but=node, patient=False)
        if not ("mixed" in was) ^ ("mixed" in now.states):
            break
        node = now
    raise DesktopError("no_effect", await aftermath.account(f"The {node} was clicked, but is not {state}"))


async def type_into(
    seat: Seat,
    window: Window,
    text: str,
    field: str = "",
    ref: str | None = None,
    append: bool = False,
    keystrokes: bool = False,
) -> str:
    if "\0" in text:
        raise DesktopError("invalid_arguments", "A field cannot hold a NUL character. Leave it out.")
    seat.require_operable(window)
    tree = await seat.read(window)
    node = _field(tree, field, ref)
    seat.require_operable(window, node)
    if "readonly" in node.states:
        raise DesktopError("disabled", f"The {node} is read-only.")
    is_secret = node.role == "password"
    before = await seat.backend.text(window, node, LONGEST_TEXT) if append and not is_secret else None
    aftermath = Aftermath(seat, window, tree)
    if keystrokes or not await seat.backend.set_text(window, node, text, append=append):
        await _type_keys(seat, window, node, text, append)
    done = f"Typed {counted(len(text), 'character')} into {node}{_as_asked(node, field)}"
    wanted, now = _lines((before or "") + text)[:LONGEST_TEXT], ""
    async for _ in attempts(EFFECT_SECONDS if keystrokes else 0.3):
        # An empty field may not show that it is masked until it has something to mask.
        if is_secret or (held := await seat.backend.text(window, node, LONGEST_TEXT)) is None:
            return await aftermath.account(f"Typed into {node}, which is not read back,", but=node, patient=False)
        if (now := _lines(held)) == wanted:
            return await aftermath.account(done, but=node, patient=False)
    if not now or now == node.value:
        raise DesktopError("no_effect", f"The {node} did not take the text. Try `keystrokes`, or other text.")
    return await aftermath.account(f"{done}, but it changed them: it holds {quoted(now)},", but=node, patient=False)


async def focus_window(seat: Seat, window: Window, title: str = "") -> str:
    front = blocker(window, seat.permitted) or window
    await seat.backend.screen().activate(front)
    async for _ in attempts(0 if front.trouble else EFFECT_SECONDS):  # the application learns of it last
        if any(each.key == front.key and each.active for each in await seat.look()):
            break
    return f"{front.name} is now active{'' if front is window else f', in front of {window.name}'}."


async def press(
    seat: Seat, window: Window, node: Node, asked: str, *, double: bool = False, confirms: str | None = None
) -> None:
    """The only way to press a control, so that none escapes these checks."""
    matching.require_seen_by_gate(node, asked, seat.labels)
    if node.role == "button":
        questions.require_seen_by_gate(node, window, confirms, seat.labels)
    seat.require_operable(window, node)
    if node.role in roles.FIELDS:  # its own action is Enter, which presses whatever is the default button
        await seat.backend.focus(window, node)
    else:
        seat.pace.expect_effect_in(await seat.backend.press(window, node, double=double))


async def read_until(seat: Seat, window: Window, node: Node, holds: Callable[[Node], bool]) -> Node | None:
    """The node once that holds of it, or as it is when time runs out. None if it has gone."""
    await seat.pace.settled()
    async for _ in attempts(EFFECT_SECONDS):
        try:
            now = await seat.read(window, node)
        except DesktopError as error:
            if error.code == "window_changed":
                return None
            raise
        if holds(now):
            break
    return now


def _field(tree: Node, label: str, ref: str | None) -> Node:
    fields = [node for node in tree.walk() if node.role in roles.FIELDS]
    writable = [node for node in fields if not node.states & {"readonly", "disabled"}]
    if label.startswith("#") or ref:
        return matching.find(tree, label, roles.FIELDS, ref=ref)
    return matching.choose([writable, fields], label, complete=tree.is_complete, others=list(tree.walk()))


async def _type_keys(seat: Seat, window: Window, node: Node, text: str, append: bool) -> None:
    keys.require_typable(text, allowed="")  # Enter and Tab would press or reach controls that the gate has not seen
    screen = seat.backend.screen()
    await screen.activate(window)
    # Keys can overtake a click, which would then undo their selection. A change of focus shows that it has landed.
    if "focused" not in (await seat.read(window, node)).states:
        await seat.backend.focus(window, node)
    now = await read_until(seat, window, node, lambda now: "focused" in now.states)
    if not (now and "focused" in now.states):
        raise DesktopError("no_effect", f"The {node} would not take the keyboard, so nothing was typed.")
    await screen.press(keys.TO_END if append else keys.SELECT_ALL)
    if not (text or append):
        await screen.press(["backspace"])

    async def is_still_there() -> bool:  # elsewhere, a space would press a button
        return "focused" in (await seat.read(window, node)).states

    await keys.type_text(screen, window, text, is_still_there)


def _as_asked(node: Node, label: str) -> str:
    is_near = label and node.label and label[0] != "#" and not matching.exact_matches([node], label)
    return f" (the nearest to {quoted(label)})" if is_near else ""


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\u2029", "\n")
