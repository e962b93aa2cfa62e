"""Pages and their forms as plain values, which survive a trip through JSON."""

from typing import Any

from msgspec import Struct

URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLAIN_TEXT = "text/plain"
METHOD_FIELD = "_method"


class Option(Struct, frozen=True, omit_defaults=True):
    value: str
    label: str = ""
    selected: bool = False


class Control(Struct, frozen=True, omit_defaults=True):
    """An enabled element that can contribute to a submission."""

    name: str
    type: str
    """An input's type, `textarea`, `select`, or `dropdown` for a hidden input that a script fills from a menu."""
    value: str = ""
    argument: str | None = None
    """What sets it, if a person could. The boxes or radio buttons of one group share an argument."""
    options: tuple[Option, ...] = ()
    """Those that can be chosen. A checkbox or a radio button has one."""
    label: str = ""
    required: bool = False
    multiple: bool = False
    rules: dict[str, str] = {}
    """The attributes that constrain its value, such as `min` and `pattern`."""
    dirname: str = ""
    direction: str = "ltr"


class Button(Struct, frozen=True, omit_defaults=True):
    """One way to send a form."""

    label: str
    """Distinct within its form."""
    method: str
    """GET or POST."""
    action: str
    intent: str
    """The verb that the server will act on: that of a `_method` field, else `method`."""
    enctype: str = URLENCODED
    validates: bool = True
    control: int | None = None
    """Its place in `Form.controls`. None when the form has no button to press."""
    is_stock: bool = False
    """Whether its label is the browser's own, for an `<input type=submit>` that the page gave none."""


class Form(Struct, frozen=True, omit_defaults=True):
    key: str
    """The same whenever this form is fetched, and for its twin on a sibling page; unique within a page."""
    name: str
    description: str
    page_url: str
    method: str
    """Of the default button, as is `action`."""
    action: str
    schema: dict[str, Any]
    buttons: tuple[Button, ...]
    """Never empty. The first is the default."""
    is_search: bool = False
    needs_review: bool = False
    """The page asks that a person sees the form before it is sent."""
    button_argument: str | None = None
    """None when there is only one button."""
    controls: tuple[Control, ...] = ()
    """In tree order. Their values include tokens, so a stored form is as private as a cookie."""
    charset: str = "utf-8"
    referrer_policy: str = ""


class Page(Struct, frozen=True):
    url: str
    title: str
    forms: tuple[Form, ...]
    text: str
    is_script_built: bool = False
    refresh_url: str | None = None
    """Where a `<meta http-equiv=refresh>` soon leads, if to another page."""
