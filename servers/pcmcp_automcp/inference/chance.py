"""How likely luck is to produce a count."""

import math


def at_least(hits: int, tries: int, chance: float) -> float:
    """The upper tail of the binomial distribution. It is 1 for any count that is no more than expected."""
    if hits <= tries * chance:
        return 1.0
    if chance <= 0 or hits > tries:
        return 0.0
    ways = math.lgamma(tries + 1) - math.lgamma(hits + 1) - math.lgamma(tries - hits + 1)
    total = term = math.exp(ways + hits * math.log(chance) + (tries - hits) * math.log1p(-chance))
    for count in range(hits, tries):
        term *= (tries - count) / (count + 1) * chance / (1 - chance)
        total += term
        if term <= total * 1e-6:
            break
    return total
