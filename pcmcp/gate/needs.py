"""The capabilities that a call needs, and the standing authority that meets them."""

import math
import time
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from pcmcp.config.model import Scope
from pcmcp.errors import Refusal
from pcmcp.gate import toggles
from pcmcp.gate.call import Call, Target
from pcmcp.home import Home
from pcmcp.store import Db
from pcmcp.text import duration
from pcmcp.vault.grants import Grant, Grants, providers
from pcmcp.vault.scope import covers

_ALLOWED_EFFECTS = {"none": (), "read": ("read",), "write": ("read", "write")}


@dataclass
class Cover:
    grants: list[Grant] = field(default_factory=list)
    automatic: list[str] = field(default_factory=list)
    unmet: dict[str, str] = field(default_factory=dict)
    """Each capability that is lacking, with a sentence for the person."""
    rate_wait: float = 0

    @property
    def spends(self) -> set[str]:
        """The ids of the grants that it takes a use of."""
        return {elder.id for grant in self.grants for elder in grant.lineage}


def needs_of(target: Target) -> list[str]:
    """What `allow` leaves unmet. Whatever meets the origin's own capability meets its manifest's `requires` too."""
    own = [] if target.own_effect in _ALLOWED_EFFECTS[target.allow] else [f"{target.origin}.{target.own_effect}"]
    return own + [name for name in target.profile.requires_grant if name not in own]


def find_cover(
    db: Db,
    grants: Grants,
    call: Call,
    needs: list[str],
    configured: Container[str],
    *,
    any_arguments: bool = False,
    promised: Counter[str] | None = None,
) -> Cover:
    """Takes nothing, so that the gate can take all of it or none. `promised` uses, by grant, count as taken."""
    target, cover = call.resolved, Cover()
    automatic = toggles.loosened(db, toggles.AUTO_GRANT)

    def fits(scope: Scope) -> bool:
        return covers(Scope(scope.tool) if any_arguments else scope, target.id, call.arguments, bases=target.folders)

    for need in needs:
        is_destructive = need.endswith(".destructive")
        if is_destructive and not toggles.loosened(db, toggles.ALLOW_DESTRUCTIVE):
            cover.unmet[need] = "it is destructive"
            continue
        found = grants.covering(db, _providers(need, target), call.caller.name, fits, configured)
        if promised:
            found = [grant for grant in found if _has_spare_use(grant, promised)]
        waits = [grants.rate_wait(db, grant) for grant in found]
        if 0 in waits:
            cover.grants.append(found[waits.index(0)])
        elif waits:
            cover.rate_wait = max(cover.rate_wait, min(waits))
        elif automatic and not is_destructive and _is_named(need, automatic.cap):
            cover.automatic.append(need)
        else:
            cover.unmet[need] = f"it needs {need}, and no grant covers it"
    return cover


def check_daily_cap(db: Db, caller: str, home: Home) -> None:
    raised = toggles.loosened(db, toggles.RAISE_DAILY_CAP)
    cap = raised.cap if raised else toggles.DAILY_CALLS
    if (db.execute("SELECT calls FROM daily_calls WHERE caller = ? AND day = ?", (caller, _today())).get or 0) >= cap:
        raise Refusal(
            "denied",
            f"This caller has made its {cap:,} non-read calls for today (UTC). Wait for tomorrow, or ask the person "
            f"to run: {home.command('toggle', 'loosen', toggles.RAISE_DAILY_CAP.name)}",
        )


def count_daily_call(db: Db, caller: str) -> None:
    db.execute(
        "INSERT INTO daily_calls VALUES (?, ?, 1) ON CONFLICT (caller) "
        "DO UPDATE SET calls = CASE daily_calls.day WHEN excluded.day THEN daily_calls.calls + 1 ELSE 1 END, "
        "day = excluded.day",
        (caller, _today()),
    )


def take_from_rate(db: Db, caller: str, calls: int, seconds: float) -> None:
    """A bucket of `calls` that fills in `seconds`, kept as the time at which it will be full again."""
    now = time.time()
    paid_until = db.execute("SELECT paid_until FROM caller_rates WHERE caller = ?", (caller,)).get or now
    paid_until = min(max(paid_until, now), now + seconds) + seconds / calls  # the rate, or the clock, may have changed
    if (wait := paid_until - now - seconds) > 0.001:
        limit = f"{calls:,} in {duration(seconds)}"
        raise Refusal("denied", f"This caller's rate of calls ({limit}) is spent. Try again in {math.ceil(wait)} s.")
    db.execute(
        "INSERT INTO caller_rates VALUES (?, ?) ON CONFLICT (caller) DO UPDATE SET paid_until = excluded.paid_until",
        (caller, paid_until),
    )


def _providers(need: str, target: Target) -> tuple[str, ...]:
    stand_in = target.profile.stand_in
    if stand_in and need == f"{target.origin}.{target.profile.effect}" and target.effect != "destructive":
        return (*providers(need), *providers(stand_in))
    return providers(need)


def _has_spare_use(grant: Grant, promised: Counter[str]) -> bool:
    return all(elder.uses_left is None or elder.uses_left > promised[elder.id] for elder in grant.lineage)


def _is_named(need: str, globs: list[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for name in providers(need) for glob in globs)


def _today() -> int:
    return int(time.time() // 86400)
