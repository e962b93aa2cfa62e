"""Sites as they are stored, and the orders and answers that pass to and from the worker."""

from typing import Any

from msgspec import Struct
from pcmcp_net.cookies import Cookie
from pcmcp_net.messages import Credentials, Reach

from pcmcp_autoweb.live.model import LiveTool
from pcmcp_autoweb.openapi.model import Api, Operation, Scheme
from pcmcp_autoweb.pages.model import Form


class Settings(Struct, frozen=True, omit_defaults=True):
    """What whoever added a site said about it. An agent can give only `source` and the filters."""

    source: str
    """The URL of a page or an API document, or a `file:` URL."""
    base_url: str | None = None
    allow_private: bool = False
    headers: dict[str, str] = {}
    auth: dict[str, str] = {}
    """For each of the API's security schemes, the placeholder of its secret."""
    paths: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    browser: bool | None = None
    """None leaves it to what the page looks like."""


class Site(Struct, frozen=True, omit_defaults=True):
    name: str
    settings: Settings
    origin: str
    """The only place that its credentials go. It never changes."""
    url: str
    """Where a visit starts."""
    title: str
    vouched: bool
    """Whether a person saw it before it was added."""
    session: str
    """Random, so that a site which is removed and added again finds nothing of its callers' old visits."""
    api: Api | None = None
    in_browser: bool = False
    warnings: tuple[str, ...] = ()
    has_entrance: bool = False
    """Whether its source sets cookies and leads on to `url`, so that each caller must first go that way too."""


class Seen(Struct, frozen=True, omit_defaults=True):
    """A form, or a tool of a live page, where it was last seen."""

    page: str
    form: Form | None = None
    live: LiveTool | None = None
    refetch: bool = True
    """False for a page that came in answer to a POST, which cannot be asked for again."""
    name: str = ""
    """Its tool's name within the site, which it keeps once it has one."""

    @property
    def shape(self) -> Form | LiveTool:
        shape = self.form or self.live
        assert shape is not None
        return shape


class Access(Struct, frozen=True):
    """What one job may use."""

    session: str
    """Names its context in the browser."""
    reach: Reach
    credentials: Credentials
    cookies: list[Cookie] = []
    confined: bool = False
    """Whether its arguments hold a secret."""


class Discovery(Struct, frozen=True):
    access: Access
    settings: Settings


class Navigation(Struct, frozen=True):
    access: Access
    url: str
    in_browser: bool


class Departure(Struct, frozen=True):
    sessions: list[str]


class Submission(Struct, frozen=True):
    access: Access
    seen: Seen
    args: dict[str, Any]


class ApiCall(Struct, frozen=True):
    access: Access
    base_url: str
    operation: Operation
    schemes: dict[str, Scheme]
    auth: dict[str, str]
    args: dict[str, Any]


class Visit(Struct, frozen=True, omit_defaults=True):
    """What came of a job."""

    cookies: list[Cookie] = []
    url: str = ""
    status: int = 0
    title: str = ""
    text: str = ""
    attachment: dict[str, Any] | None = None
    """An MCP content block, for a body that is not text."""
    seen: tuple[Seen, ...] = ()
    problem: str | None = None


class Discovered(Struct, frozen=True):
    visit: Visit
    api: Api | None = None
    is_document: bool = False
    """Whether the source itself is the API's document, and not a page."""
    in_browser: bool = False
    warnings: tuple[str, ...] = ()
