"""Splits an edit to `grants` into what tightens and what loosens. No I/O."""

from pcmcp.config.model import GrantTerms, Rate, Scope

Grants = tuple[GrantTerms, ...]


def tighten_grants(running: Grants, edited: Grants) -> tuple[Grants, list[str]]:
    """The grants that give nothing new, and a line for each of the others."""
    # A running grant answers for one entry only, since a second copy would double its uses.
    removed = list(running)
    kept, held = [], []
    for grant in edited:
        if grant in removed:
            removed.remove(grant)
            kept.append(grant)
        elif any(_is_unmetered(old) and _includes(old, grant) for old in running):
            kept.append(grant)
        else:
            held.append(grant)
    # While a widened grant waits, work that relies on its old terms goes on.
    kept += [old for old in removed if any(_includes(grant, old) for grant in held)]
    return tuple(kept), [_describe(grant) for grant in held]


def _is_unmetered(grant: GrantTerms) -> bool:
    """New terms start new counts, so even a smaller `uses`, `ttl` or `rate` could refill a spent grant."""
    return grant.uses is None and grant.ttl is None and grant.rate is None


def _includes(wide: GrantTerms, narrow: GrantTerms) -> bool:
    return (
        wide.capability == narrow.capability
        and wide.caller in (None, narrow.caller)
        and _scope_includes(wide.scope, narrow.scope)
        and _at_least(wide.uses, narrow.uses)
        and _at_least(wide.ttl, narrow.ttl)
        and _rate_includes(wide.rate, narrow.rate)
    )


def _scope_includes(wide: Scope, narrow: Scope) -> bool:
    choices = ((wide.urls, narrow.urls), (wide.methods, narrow.methods), (wide.paths, narrow.paths))
    return (
        wide.tool in (None, narrow.tool)
        and wide.args.items() <= narrow.args.items()
        and all(not many or (few and set(few) <= set(many)) for many, few in choices)
        and _at_least(wide.max_bytes, narrow.max_bytes)
    )


def _rate_includes(wide: Rate | None, narrow: Rate | None) -> bool:
    return wide is None or (narrow is not None and wide.calls >= narrow.calls and wide.seconds <= narrow.seconds)


def _at_least(limit: float | None, other: float | None) -> bool:
    """`None` is no limit."""
    return limit is None or (other is not None and limit >= other)


def _describe(grant: GrantTerms) -> str:
    scope, rate = grant.scope, grant.rate
    limits = {
        "tool": scope.tool,
        "arguments": " and ".join(f"{name}={glob}" for name, glob in scope.args.items()),
        "URL": " or ".join(scope.urls),
        "method": " or ".join(scope.methods),
        "path": " or ".join(scope.paths),
        "bytes": scope.max_bytes,
        "uses": grant.uses,
        "lifetime": grant.ttl and f"{grant.ttl:.10g} s",
        "rate": rate and f"{rate.calls} in {rate.seconds:.10g} s",
    }
    stated = "; ".join(f"{name}: {limit}" for name, limit in limits.items() if limit)
    return f"grant {grant.capability} to {grant.caller or 'every caller'} ({stated or 'no limits'})"
