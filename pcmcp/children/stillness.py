"""Tells a process that will never answer from one that is slow to, by what Linux says its threads wait for.

A download, a build and a pause before a retry all wait on a socket, the processor or a timer. A program that
is no MCP server, such as `node` with no script, waits only for more input. Any doubt counts as slow.
"""

import asyncio
from collections.abc import Iterator
from pathlib import Path

_LOOK_SECONDS = 0.5
_WAITS_FOR_A_PEER = ("pipe_read", "unix_stream_data_wait", "unix_stream_read_generic", "do_wait")
_TIMED_BY_FOURTH_ARGUMENT = {"epoll": "0xffffffff", "ep_poll": "0xffffffff", "futex": "0x0"}  # and its "for ever"


async def until_stuck(pid: int, seconds: float) -> None:
    """Return once the process and its descendants have had nothing that could wake them for `seconds`."""
    last, still = None, 0.0
    while still < seconds:
        await asyncio.sleep(_LOOK_SECONDS)
        seen = _stillness(Path(f"/proc/{pid}"))
        last, still = seen, still + _LOOK_SECONDS if seen and seen == last else 0.0


def _stillness(root: Path) -> list[str] | None:
    """A value that changes if any thread runs. None if one may do so unprompted."""
    try:
        ours = {(root / "fd" / stream).readlink().name for stream in "012"}
        threads = list(_threads(root))
        held = {fd.readlink().name for process in {t.parents[1] for t in threads} for fd in (process / "fd").iterdir()}
        if any("socket:" in name or "timerfd" in name for name in held - ours) or not all(map(_is_blocked, threads)):
            return None
        return [(thread / "status").read_text().partition("voluntary_ctxt_switches")[2] for thread in threads]
    except (OSError, IndexError, ValueError):
        return None


def _threads(process: Path) -> Iterator[Path]:
    for thread in (process / "task").iterdir():
        yield thread
        for child in (thread / "children").read_text().split():
            yield from _threads(process.with_name(child))


def _is_blocked(thread: Path) -> bool:
    place = (thread / "wchan").read_text()
    for wait, for_ever in _TIMED_BY_FOURTH_ARGUMENT.items():
        if wait in place:
            return (thread / "syscall").read_text().split()[4].startswith(for_ever)
    return place.endswith(_WAITS_FOR_A_PEER)
