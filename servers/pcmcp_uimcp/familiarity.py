"""A tool's claim to win a near-tie: its tier, and how lately and how often it was used. No I/O."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

_RECENCY_CALLS = 8  # a use this many calls ago counts 1/e
_HALF_FAMILIAR_USES = 3


def familiarity(history: Sequence[str], always: Iterable[str]) -> dict[str, float]:
    """From 0 to 1 for each tool. `history` holds the tools of successful calls, newest first."""
    last_use = {tool: age for age, tool in reversed(list(enumerate(history)))}
    scores = {
        tool: (math.exp(-last_use[tool] / _RECENCY_CALLS) + uses / (uses + _HALF_FAMILIAR_USES)) / 4
        for tool, uses in Counter(history).items()
    }
    return scores | {tool: scores.get(tool, 0) + 0.5 for tool in always}
