"""Switches that are restrictive until the operator loosens them."""

import json
import re
import time
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pcmcp.errors import PcmcpError
from pcmcp.store import Db
from pcmcp.text import moment
from pcmcp.vault.audit.chain import OPERATOR, Chain

DAILY_CALLS = 10_000

Cap = int | list[str] | None


class FivePoints(NamedTuple):
    effect: str
    likely_harm: str
    worst_case: str
    reach: str
    only_if: str


@dataclass(frozen=True)
class Toggle:
    name: str
    summary: str
    warning: FivePoints
    phrase: str
    cooldown: int
    """Seconds from one loosening to the next."""
    cap: Literal["number", "globs"] | None = None
    cap_meaning: str = ""


_EVERYWHERE = "It holds for every host and agent that uses this PCMCP home, not only the one in front of you."

ALLOW_DESTRUCTIVE = Toggle(
    "pcmcp.allow_destructive",
    "Let a grant of ORIGIN.destructive stand in for your approval",
    FivePoints(
        "Calls that delete, send or overwrite will run without asking, wherever you have granted ORIGIN.destructive.",
        "An agent that misreads a request can remove the wrong thing before you see it.",
        "Text planted in a page or an email could steer an agent into destroying data that has no backup.",
        _EVERYWHERE,
        "Go on only if those grants are narrow, and you can restore what they cover.",
    ),
    "let agents destroy without asking",
    cooldown=60,
)
AUTO_GRANT = Toggle(
    "vault.auto_grant_capabilities",
    "Grant the capabilities that you name whenever a call needs them",
    FivePoints(
        "A call that needs one of the capabilities you name will get it, with no grant and no approval.",
        "Agents will change things in servers that you had left read-only.",
        "A misled agent could alter every account behind those capabilities, and you would learn of it afterwards.",
        _EVERYWHERE,
        "Go on only if a grant with a scope will not do. Destructive calls are never granted this way.",
    ),
    "hand out capabilities without asking",
    cooldown=600,
    cap="globs",
    cap_meaning="the capabilities to grant, such as notes.write or 'files.*'",
)
RAISE_DAILY_CAP = Toggle(
    "autonomous.raise_daily_op_cap",
    f"Allow a caller more than {DAILY_CALLS:,} non-read calls a day",
    FivePoints(
        f"Each caller may make as many non-read calls in a day as you say, where now it may make {DAILY_CALLS:,}.",
        "An agent stuck in a loop will go on for longer before it is stopped.",
        "A runaway job could flood an account or run up a bill overnight.",
        _EVERYWHERE,
        "Go on only if a job that you trust really needs that many.",
    ),
    "raise the daily limit on changes",
    cooldown=60,
    cap="number",
    cap_meaning="non-read calls a day for each caller",
)
ALLOW_OUTBOUND = Toggle(
    "net.allow_outbound",
    "Let agents add web sites without your approval",
    FivePoints(
        "An agent that may write to autowebmcp will add any public site as tools, without asking you.",
        "It may read pages that you would not have chosen, and take instructions from them.",
        "A misled agent could send your data to a site of an attacker's choosing, in an address or a form.",
        _EVERYWHERE,
        "Go on only if your agents hold nothing that you would mind being published.",
    ),
    "let agents choose their own sites",
    cooldown=120,
)
ALLOW_PRIVATE = Toggle(
    "net.allow_private",
    "Let web tools connect to private addresses",
    FivePoints(
        "Every site, and every page that one redirects to or loads, may reach this machine and your network.",
        "Services that trust their network, such as a router's or a printer's, will take requests from agents.",
        "A hostile page could read or reconfigure an internal system that has no login.",
        _EVERYWHERE,
        "Go on only if `pcmcp web add URL --allow-private`, which opens one origin, will not do.",
    ),
    "open my private network to agents",
    cooldown=300,
)
ALLOW_BROWSER_ACTIONS = Toggle(
    "net.allow_browser_auto_actions",
    "Let agents click and type in your web apps without your approval",
    FivePoints(
        "An agent that may write to uimcp will press buttons and fill fields in the web apps that you have added.",
        "It may change data in an app by pressing something whose label did not say what it does.",
        "Text shown in an app could steer an agent into changing settings or records there, in your name.",
        _EVERYWHERE,
        "Go on only if those apps hold nothing that you could not restore. A destructive label is still held.",
    ),
    "let agents drive my web apps",
    cooldown=120,
)
TOGGLES = {
    toggle.name: toggle
    for toggle in (ALLOW_DESTRUCTIVE, AUTO_GRANT, RAISE_DAILY_CAP, ALLOW_OUTBOUND, ALLOW_PRIVATE, ALLOW_BROWSER_ACTIONS)
}


class Loosened(NamedTuple):
    until: float | None
    cap: Any


def named(name: str) -> Toggle:
    if name not in TOGGLES:
        raise PcmcpError(f"There is no toggle {name}. The toggles are {', '.join(TOGGLES)}.")
    return TOGGLES[name]


def loosened(db: Db, toggle: Toggle) -> Loosened | None:
    # The clock stays out of the query, so that PostgreSQL is asked once for all the calls of a commit.
    row = db.execute("SELECT until, cap FROM toggles WHERE name = ?", (toggle.name,)).get
    return Loosened(row[0], json.loads(row[1])) if row and (row[0] is None or row[0] > time.time()) else None


def check_cooldown(db: Db, toggle: Toggle) -> None:
    last = db.execute("SELECT loosened FROM toggles WHERE name = ?", (toggle.name,)).get or 0
    if 0 < (wait := last + toggle.cooldown - time.time()) <= toggle.cooldown:
        raise PcmcpError(f"{toggle.name} was loosened a moment ago. Its cooldown ends in {wait:.0f} s.")


def parse_cap(toggle: Toggle, text: str) -> Cap:
    match toggle.cap:
        case None if not text:
            return None
        case None:
            raise PcmcpError(f"{toggle.name} takes no cap.")
        case "number" if re.fullmatch("[1-9][0-9]{0,17}", digits := re.sub("[,_]", "", text.strip())):
            return int(digits)
        case "globs" if globs := [glob.strip() for glob in text.split(",") if glob.strip()]:
            return globs
    raise PcmcpError(f"{toggle.name} needs a cap: {toggle.cap_meaning}.")


def loosen(db: Db, chain: Chain, toggle: Toggle, cap: Cap, seconds: float | None) -> None:
    """The last step of the ceremony, whose other steps belong to whatever faces the person."""
    check_cooldown(db, toggle)
    now = time.time()
    until = now + seconds if seconds else None
    db.execute("DELETE FROM toggles WHERE name = ?", (toggle.name,))
    db.execute("INSERT INTO toggles VALUES (?, ?, ?, ?)", (toggle.name, now, until, json.dumps(cap)))
    chain.append(db, "toggle", OPERATOR, name=toggle.name, action="loosened", cap=cap, until=until and moment(until))


def tighten(db: Db, chain: Chain, chosen: list[Toggle]) -> None:
    for toggle in chosen:
        db.execute("UPDATE toggles SET until = 0 WHERE name = ?", (toggle.name,))  # the row keeps the cooldown running
        chain.append(db, "toggle", OPERATOR, name=toggle.name, action="tightened")


def described(db: Db, toggle: Toggle) -> dict[str, Any]:
    state = loosened(db, toggle)
    return {
        "id": toggle.name,
        "state": "loosened" if state else "restrictive",
        "cap": state and state.cap,
        "until": state and state.until and moment(state.until),
        "summary": toggle.summary,
    }
