"""What a driver is asked to do, and what it answers. No I/O."""

from typing import Any, Literal

from msgspec import Struct
from pcmcp_net.messages import Reach

from pcmcp_apps.model import Command, Element

Action = Literal["use", "screen", "key", "expect"]

TOGGLE = "toggle"
"""As a checkbox's value, whichever it does not have."""

MAX_WAIT_SECONDS = 60
ADB_VARIABLES = ("ADB", "ANDROID_HOME", "ANDROID_SDK_ROOT", "ANDROID_SERIAL", "ANDROID_ADB_SERVER_PORT")


class Outcome(Struct, frozen=True):
    text: str
    has_failed: bool = False


class Run(Struct, frozen=True):
    command: Command
    python: str
    args: dict[str, Any]
    env: dict[str, str] = {}


class Act(Struct, frozen=True):
    """On an app with a screen."""

    action: Action
    args: dict[str, Any]
    element: Element | None = None
    destructive_labels: tuple[str, ...] = ()
    """The operator's, beside the usual ones."""


class WebAct(Struct, frozen=True):
    act: Act
    url: str
    session: str
    """Acts with the same one share a tab."""
    reach: Reach
    holds_secret: bool = False


class AndroidAct(Struct, frozen=True):
    act: Act
    package: str | None = None
    device: str | None = None
