"""What calling a tool does, and so what the gate asks of the call."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Literal, TypeVar

from msgspec import Struct

from pcmcp.catalog.labels import commitment, destructive_label, words_of
from pcmcp.catalog.manifests import Case, Manifest, ToolRule
from pcmcp.config.model import Effect, Policy

Basis = Literal["config", "manifest", "label", "hint", "default"]
T = TypeVar("T")

_NO_RULE = ToolRule()
_URL_WORDS = frozenset({"url", "urls", "uri", "uris", "href", "endpoint", "webhook"})
_URL_FORMATS = ("uri", "url", "iri", "uri-reference", "iri-reference")


class Profile(Struct, frozen=True):
    """All that the gate needs to know about one tool."""

    effect: Effect
    """As listed. One call's may differ: see `effect_of`."""
    basis: Basis
    """What decided `effect`."""
    requires: tuple[str, ...] = ()
    """Capabilities that `allow` or a grant meets."""
    requires_grant: tuple[str, ...] = ()
    """Capabilities that only a grant meets."""
    untrusted: bool = True
    outbound: bool = False
    commitment: str | None = None
    """What the tool's name binds a person to, whatever its effect."""
    cases: tuple[Case, ...] = ()
    label_arguments: tuple[str, ...] = ()
    extra_labels: tuple[str, ...] = ()
    default_label: str | None = None
    review: str | None = None
    review_unless: str | None = None
    stand_in: str | None = None
    """A capability, such as `ui.input`, whose grant does for the origin's own."""
    composite: bool = False

    def effect_of(self, args: Mapping[str, Any]) -> Effect:
        has_labels = self.label_arguments or self.default_label
        if has_labels and any(destructive_label(text, self.extra_labels) for text in self.labels_in(args)):
            return "destructive"
        return next((case.effect for case in self.cases if case.holds(args)), self.effect)

    def labels_in(self, args: Mapping[str, Any]) -> list[str]:
        """The texts of the buttons that a call presses. An argument may hold several, as a menu path does."""
        texts: list[str] = []
        for name in self.label_arguments:
            value = args.get(name)
            texts += (text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str))
        return texts or ([self.default_label] if self.default_label else [])


def classify(tool: dict[str, Any], policy: Policy, manifest: Manifest, *, believe_read_hint: bool = True) -> Profile:
    """Profiles a tool as its child listed it. Only its name need be well formed."""
    name = tool["name"]
    rule = lookup(manifest.tools, name) or _NO_RULE
    extra_labels = (*policy.destructive_labels, *manifest.destructive_labels)

    effect: Effect | None
    basis: Basis
    if effect := lookup(policy.effects, name):
        basis = "config"
    elif effect := rule.effect or lookup(manifest.effects, name):
        basis = "manifest"
    elif destructive_label(name, extra_labels):
        effect, basis = "destructive", "label"
    elif _hints(tool, "destructiveHint"):  # first, so that a tool which claims both is not taken for a read
        effect, basis = "destructive", "hint"
    elif believe_read_hint and _hints(tool, "readOnlyHint"):
        effect, basis = "read", "hint"
    else:
        effect, basis = "write", "default"

    outbound = rule.outbound
    if outbound is None:
        outbound = manifest.outbound or _hints(tool, "openWorldHint") or _takes_url(tool.get("inputSchema"))

    if rule.composite:  # its steps' needs are shown, and asked of the steps
        shown = _union(rule.requires, rule.requires_grant)
        return Profile(effect, basis, shown, policy.requires, untrusted=False, composite=True)

    return Profile(
        effect=effect,
        basis=basis,
        requires=_union(manifest.requires, rule.requires),
        requires_grant=_union(policy.requires, manifest.requires_grant, rule.requires_grant),
        untrusted=manifest.untrusted if rule.untrusted is None else rule.untrusted,
        outbound=outbound,
        commitment=commitment(rule.own_name or name),
        cases=() if basis == "config" else rule.when,
        label_arguments=rule.label_arguments,
        extra_labels=extra_labels,
        default_label=rule.default_label,
        review=rule.review,
        review_unless=rule.review_unless,
        stand_in=rule.requires[0] if len(rule.requires) == 1 and basis == "manifest" else None,
    )


def lookup(by_glob: Mapping[str, T], name: str) -> T | None:
    """The entry for exactly this name, else the first whose glob matches."""
    if name in by_glob:
        return by_glob[name]
    return next((entry for glob, entry in by_glob.items() if fnmatchcase(name, glob)), None)


def _hints(tool: dict[str, Any], hint: str) -> bool:
    annotations = tool.get("annotations")
    return isinstance(annotations, dict) and annotations.get(hint) is True


def _union(*groups: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(sum(groups, ())))


def _takes_url(schema: object) -> bool:
    """Whether an argument, at any depth, is a URL by its name or its format."""
    pending = [schema]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            if node.get("format") in _URL_FORMATS:
                return True
            if isinstance(properties := node.get("properties"), dict):
                if any(map(_names_url, properties)):
                    return True
                pending += properties.values()
            pending += [node[keyword] for keyword in node.keys() & {"items", "anyOf", "oneOf", "allOf"}]
    return False


@lru_cache(maxsize=4096)
def _names_url(argument: str) -> bool:
    return not _URL_WORDS.isdisjoint(words_of(argument))
