"""The chart's counts, the timeline's pages and the anonymised export, against plain Python on the same records."""

import json
import random
import time
from fnmatch import fnmatchcase

import pytest

from pcmcp.console import trail
from pcmcp.console.anonymising import Anonymiser
from pcmcp.home import Home
from pcmcp.store.db import Lane
from pcmcp.vault.audit.chain import Ending
from pcmcp.vault.audit.reading import Query, record, search
from pcmcp.vault.vault import Vault

pytestmark = pytest.mark.anyio

BEGAN = 1_700_000_000


@pytest.fixture
async def recorded(monkeypatch, request):
    """A store, and its calls as (second, caller, tool, status). Many share a millisecond, or a microsecond."""
    draw, calls, lanes = random.Random(0), [], [Lane(number) for number in range(3)]
    if "either_store" in request.fixturenames:
        request.getfixturevalue("either_store")

    def fill(db):
        second = BEGAN
        with monkeypatch.context() as patch:
            patch.setattr(time, "time_ns", lambda: round(second * 1e6) * 1000)
            for _ in range(2000):
                if db.is_shared:  # as three replicas would, so that ids are not in order of time
                    patch.setattr(db, "claim_lane", lambda: lanes[len(calls) % 3])
                second += draw.choice((0, 0, 0.0003, 1))
                caller, tool = draw.choice(("ada", "bob")), draw.choice(("a:x", "a:y", "b:x", None))
                status = draw.choice(("ok", "ok", "error", "denied", "unknown"))
                first = "denied" if status == "denied" else "unknown"
                intent = vault.chain.append(db, "call", caller, tool, status=first)
                if status != first:
                    vault.chain.conclude(db, [Ending(intent, caller, status, {"duration_ms": 1})])
                calls.append((second, caller, tool, status))

    async with Vault.open(Home.open()) as vault:
        await vault.store.write(fill)
        yield vault.store, calls


async def test_counts_are_exact_under_any_filter_and_the_sample_is_bounded(either_store, recorded):
    store, calls = recorded
    for pattern, caller in [(None, None), ("a:*", None), ("b:x", "ada"), (None, "bob"), ("c:*", None)]:
        slices = await store.read(lambda db, p=pattern, c=caller: trail.slices(db, BEGAN, BEGAN + 600, p, c))
        chosen = [call for call in calls if caller in (None, call[1]) and fnmatchcase(call[2] or "", pattern or "*")]
        for number, found in enumerate(slices):
            statuses = [call[3] for call in chosen if (call[0] - BEGAN) // 10 == number]
            assert (found.calls, found.refused) == (len(statuses), statuses.count("denied"))
            times = [call.microsecond for call in found.sample]
            wanted = [round(call[0] * 1e6) for call in chosen if (call[0] - BEGAN) // 10 == number]
            assert times == wanted[len(wanted) - len(times) :]
            assert all((call.latency_ms == 1) == (call.status in ("ok", "error")) for call in found.sample)
        sampled = sum(len(each.sample) for each in slices)
        assert sampled == len(chosen) if len(chosen) <= trail.SAMPLE else 0.9 * trail.SAMPLE < sampled <= trail.SAMPLE


@pytest.mark.parametrize("filters", [{}, {"tool": "a:*"}, {"status": "denied"}])
async def test_pages_neither_skip_nor_repeat_a_record(recorded, filters):
    def paged(db):
        after = None
        while entries := trail.page(db, Query(**filters, limit=23), after):
            yield from entries
            after = entries[-1]["time"], entries[-1]["id"]

    store, _ = recorded
    whole = await store.read(lambda db: list(search(db, Query(**filters, limit=None))))
    assert len(whole) > 100
    assert await store.read(lambda db: list(paged(db))) == whole


async def test_a_run_that_never_ended_keeps_its_steps_however_many_calls_follow():
    def fill(db):
        def call(**detail):
            return vault.chain.append(db, "call", "ada", "a:x", **{"status": "ok"} | detail).id

        run = call(status="unknown")
        made = [call(parent=run), call(parent=run, status="unknown")]
        call(parent=run * 10)
        call(arguments={"parent": run})
        for _ in range(2100):
            call()
        return made, [step["id"] for step in trail.steps(db, record(db, run))]

    async with Vault.open(Home.open()) as vault:
        made, found = await vault.store.write(fill)
    assert found == made


def test_anonymising_keeps_the_shape_and_no_name_or_text():
    call = {
        "id": 7,
        "status": "denied",
        "caller": "PRIVATE",
        "tool": "PRIVATE:PRIVATE",
        "arguments": {"PRIVATE": ["PRIVATE", 4111, {"PRIVATE too": None}]},
        **dict.fromkeys(("requested", "reason", "approval", "run", "a later field"), "PRIVATE"),
        **dict.fromkeys(("grants", "secrets"), ("PRIVATE",)),
    }
    anonymiser = Anonymiser()
    first, other, again = map(anonymiser.entry, (call, call | {"tool": "PRIVATE:other"}, call))
    assert "PRIVATE" not in json.dumps(first)
    assert (first, other["tool"]) == (again, "server-1:tool-2")
    assert first["arguments"] == {"field-1": ["(text)", "(number)", {"field-2": None}]}
    assert (first["id"], first["status"]) == (7, "denied")
