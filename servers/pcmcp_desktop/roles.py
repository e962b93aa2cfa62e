"""The roles that every backend's own are brought down to."""

import re

from pcmcp_desktop.model import DesktopError

BUTTONS = frozenset({"button", "togglebutton"})
FIELDS = frozenset({"textfield", "password", "spinbutton"})
MENU_ITEMS = frozenset({"menu", "menuitem", "checkmenuitem"})
TOGGLES = frozenset({"checkbox", "radio", "togglebutton", "checkmenuitem"})
CHOICES = frozenset({"tab", "listitem", "cell"})
COLLECTIONS = frozenset({"table", "list"})
CLICKABLE = BUTTONS | TOGGLES | MENU_ITEMS | CHOICES | {"link", "header"}
CONTROLS = CLICKABLE | FIELDS | {"dropdown", "slider"}
LAYOUT = frozenset({"group", "scrollarea", "menubar", "toolbar", "tabs", "statusbar", "document", "row"})
ALL = CONTROLS | COLLECTIONS | LAYOUT | {"window", "label", "heading", "image", "canvas", "progress", "terminal"}

# A role's family, and the names that toolkits and ARIA have taught models.
_MEANINGS = {
    **{role: frozenset({role}) for role in ALL},
    **dict.fromkeys(("button", "pushbutton"), BUTTONS),
    **dict.fromkeys(("textfield", "textbox", "textarea", "entry", "edit", "field", "input"), FIELDS),
    **dict.fromkeys(("menuitem", "radiomenuitem"), MENU_ITEMS),
    **dict.fromkeys(("dropdown", "combobox", "select"), frozenset({"dropdown"})),
    **dict.fromkeys(("window", "dialog", "frame", "alert"), frozenset({"window"})),
    **dict.fromkeys(("cell", "tablecell", "listitem", "treeitem", "option"), frozenset({"cell", "listitem"})),
    "text": FIELDS | {"label", "heading"},
    "statictext": frozenset({"label"}),
    "passwordtext": frozenset({"password"}),
    "radiobutton": frozenset({"radio"}),
    "switch": frozenset({"togglebutton", "checkbox"}),
    "pagetab": frozenset({"tab"}),
    "progressbar": frozenset({"progress"}),
    "tree": COLLECTIONS,
}


def meaning(role: str) -> frozenset[str]:
    """The roles that a caller's word stands for. Empty if it is not a role."""
    return _MEANINGS.get(re.sub(r"[\s_-]", "", role.lower()), frozenset())


def named(role: str | None, default: frozenset[str]) -> frozenset[str]:
    if role and not meaning(role):
        raise DesktopError("invalid_arguments", f"There is no role {role!r}. Use one of: {', '.join(sorted(ALL))}.")
    return meaning(role) if role else default
