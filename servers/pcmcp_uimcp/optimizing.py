"""What a catalog costs, where it repeats itself, and which tiers its use suggests. It changes nothing. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pcmcp.config.model import BUILTIN_ORIGINS
from pcmcp.text import counted
from pcmcp.tokens import estimate
from pcmcp_uimcp.distilling import distil
from pcmcp_uimcp.search.documents import Document
from pcmcp_uimcp.search.words import terms

Json = dict[str, Any]

MAX_LISTED = 25  # pairs of duplicates, and suggestions

_TOTALS = ("tools", "tokens", "distilled_tokens", "uses")

_NEAR_DUPLICATE = 0.66
_RAREST_TERMS = 4  # by which a tool finds the others that it is compared with
_MAX_COMPARED = 8  # for each of those terms

_MAX_ALWAYS = 5
_FREQUENT_USES = 10
_FREQUENT_SHARE = 0.05
ENOUGH_TO_JUDGE = 100  # calls in all, before a tool's having none means anything
_DEPRECATED = re.compile(r"\bDEPRECATED\b|(?:^|[.\n]\s*)\W*(?:Deprecated[:.\])]|This tool is deprecated)")


def report(documents: Sequence[Document], uses: Mapping[str, int], tiers: Mapping[str, str]) -> Json:
    """`uses` and `tiers` are by id; a tool in neither is unused and summoned. Token counts are estimates."""
    servers = _servers(documents, uses)
    duplicates = sorted(_near_duplicates(documents), key=lambda pair: (-pair["similarity"], pair["tools"]))
    suggestions = list(_suggestions(documents, uses, tiers))
    return {
        **{total: sum(server[total] for server in servers) for total in _TOTALS},
        "servers": servers,
        "duplicates": duplicates[:MAX_LISTED],
        "more_duplicates": len(duplicates[MAX_LISTED:]),
        "suggestions": suggestions[:MAX_LISTED],
        "more_suggestions": len(suggestions[MAX_LISTED:]),
    }


def _servers(documents: Sequence[Document], uses: Mapping[str, int]) -> list[Json]:
    """The costliest first. A model is shown a tool's name, description and input schema, so only those count."""
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for document in documents:
        schema = document.tool.get("inputSchema")
        listed = {"name": document.name, "description": document.tool.get("description", ""), "inputSchema": schema}
        distilled = listed | {"inputSchema": distil(schema)} if isinstance(schema, dict) else listed
        totals[document.origin].update(
            tools=1, tokens=estimate(listed), distilled_tokens=estimate(distilled), uses=uses.get(document.id, 0)
        )
    servers: list[Json] = [{"server": origin, **total} for origin, total in totals.items()]
    return sorted(servers, key=lambda server: (-server["tokens"], server["server"]))


def _near_duplicates(documents: Sequence[Document]) -> Iterator[Json]:
    """Each tool is compared only with a few that share one of its rarest terms, so the work grows linearly."""
    names = [set(terms(document.name)) - set(terms(document.origin)) for document in documents]
    texts = [set(terms(document.summary)) - set(terms(document.origin)) for document in documents]
    frequency = Counter(term for name, text in zip(names, texts, strict=True) for term in name | text)
    earlier: defaultdict[str, list[int]] = defaultdict(list)
    for at, document in enumerate(documents):
        shared = sorted((frequency[term], term) for term in names[at] | texts[at] if frequency[term] > 1)
        keys = [" ".join(sorted(names[at])), *(term for _, term in shared[:_RAREST_TERMS])]
        for other in {other for key in keys for other in earlier[key][-_MAX_COMPARED:]}:
            similarity = (_overlap(names[at], names[other]) + _overlap(texts[at], texts[other])) / 2
            if similarity >= _NEAR_DUPLICATE:
                yield {"tools": [documents[other].id, document.id], "similarity": round(similarity, 2)}
        for key in keys:
            earlier[key].append(at)


def _overlap(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _suggestions(documents: Sequence[Document], uses: Mapping[str, int], tiers: Mapping[str, str]) -> Iterator[Json]:
    used = Counter({document.id: uses.get(document.id, 0) for document in documents})
    calls = used.total()
    for tool, count in used.most_common(_MAX_ALWAYS):
        if count >= max(_FREQUENT_USES, calls * _FREQUENT_SHARE) and tiers.get(tool, "summoned") == "summoned":
            yield _suggestion(tool, "always", f"{count:,} of {calls:,} calls; listing it saves a search")
    for document in documents:
        if not used[document.id] and _DEPRECATED.search(document.description):
            yield _suggestion(document.id, "archived", "its description says that it is deprecated")
    if calls < ENOUGH_TO_JUDGE:
        return
    unused = f"unused in {counted(calls, 'call')}"
    for tool, count in used.items():
        if not count and tiers.get(tool) == "always":
            yield _suggestion(tool, "summoned", f"{unused}, yet listed on every turn")
    active = {document.origin for document in documents if used[document.id] or tiers.get(document.id) == "always"}
    active.update(BUILTIN_ORIGINS)  # these are seldom needed, and archiving uimcp would end search itself
    idle = (document.origin for document in documents if document.origin not in active)
    for origin, size in Counter(idle).most_common():
        yield _suggestion(f"{origin}:*", "archived", f"{counted(size, 'tool')}, all {unused}")


def _suggestion(tool: str, tier: str, reason: str) -> Json:
    return {"tool": tool, "tier": tier, "reason": reason}
