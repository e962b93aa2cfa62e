"""Durations, rates and sizes as people write them, in the config and on the command line. No I/O."""

import math
import re
from fractions import Fraction

from pcmcp.config.model import Rate

_SECONDS = {
    spelling: seconds
    for seconds, spellings in (
        (0.001, "ms"),
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
        (604800, "w week weeks"),
    )
    for spelling in spellings.split()
}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}

# Twelve digits keep every result finite, and a sign, `nan` or `inf` does not match at all.
_NUMBER = r"(?:[0-9]{1,12}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"
_TERM = re.compile(rf"({_NUMBER}) *([a-z]+) *")
_RATE = re.compile(r"([0-9]{1,12}) *(?:/|per ) *(.+)")
_SIZE = re.compile(rf"({_NUMBER}) *([a-z]*)")
_LARGEST_SIZE = 2**63 - 1


def parse_duration(written: str | float) -> float:
    """Seconds, from `90s`, `1h30m`, `30d` or a bare number of seconds."""
    seconds = _seconds(str(written).strip().lower())
    if seconds <= 0:
        raise ValueError("expected a duration above zero, such as 90s, 15m, 1h30m, 30d or a number of seconds")
    return seconds


def parse_rate(written: str) -> Rate:
    """Calls in a period, from `20/h`, `100/day` or `5/10m`."""
    if rate := _RATE.fullmatch(written.strip().lower()):
        calls, seconds = int(rate[1]), float(_SECONDS.get(rate[2]) or _seconds(rate[2]))
        if calls and seconds:
            return Rate(calls, seconds)
    raise ValueError("expected a rate above zero, such as 20/h, 100/day or 5/10m")


def parse_size(written: str | int) -> int:
    """Bytes, from `500KB` (powers of 1000), `2MiB` (powers of 1024) or a bare number of bytes."""
    size = _SIZE.fullmatch(str(written).strip().lower())
    count = math.floor(Fraction(size[1]) * _BYTES.get(size[2], 0)) if size else 0
    if not 0 < count <= _LARGEST_SIZE:
        raise ValueError("expected a size above zero, such as 500KB, 1MB, 2MiB or a number of bytes")
    return count


def _seconds(text: str) -> float:
    """Zero for anything that is not a duration."""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    terms = _TERM.findall(text)
    if _TERM.sub("", text) or any(unit not in _SECONDS for _, unit in terms):
        return 0
    return math.fsum(float(number) * _SECONDS[unit] for number, unit in terms)
