"""A rendered page and its tools as plain values, which survive a trip through JSON."""

from typing import Any, Literal

from msgspec import Struct
from pcmcp_net.cookies import Cookie

from pcmcp_autoweb.pages.model import Button


class LiveTool(Struct, frozen=True, omit_defaults=True):
    kind: Literal["form", "registered"]
    key: str
    """The same whenever the page shows this tool; unique within a page."""
    name: str
    description: str
    schema: dict[str, Any]
    buttons: tuple[Button, ...] = ()
    """A form's, the default first. One that a script handles counts as POST, since it could do anything."""
    button_argument: str | None = None
    read_only: bool = False
    """For a registered tool, this is only the page's word."""
    is_search: bool = False
    needs_review: bool = False
    """The page asks that a person sees the call first."""


class LivePage(Struct, frozen=True):
    url: str
    status: int
    title: str
    text: str
    """Followed by what happened beside the page: dialogs, pop-ups, downloads and blocked requests."""
    tools: list[LiveTool]
    cookies: list[Cookie]
    output: str | None = None
    """What a registered tool returned; as JSON, unless it was text."""
    wall: str | None = None
    """Why the site keeps us out, if it does."""
