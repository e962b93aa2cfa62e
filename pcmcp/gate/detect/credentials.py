"""Text that has the shape of a credential, whether or not the vault knows it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pcmcp.gate.detect.arguments import Arguments


@dataclass(frozen=True)
class _Format:
    """A credential that begins with a fixed prefix. The group `secret`, if there is one, is its private part."""

    kind: str
    prefix: str
    rest: str
    starts_word: bool = True

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        # The prefix leads, and the word boundary looks back over it, because `re` skips quickly to a literal.
        prefix = re.escape(self.prefix)
        boundary = rf"(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix})|(?<=%[23][0-9A-F]{prefix}))"
        return re.compile(prefix + (boundary if self.starts_word else "") + self.rest, re.ASCII)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        group = "secret" if "secret" in self.pattern.groupindex else 0
        for match in self.pattern.finditer(text):
            if not _EXAMPLE.search(match[group][:_TELLING_LENGTH]):
                yield match.span(group)


_EXAMPLE = re.compile(
    r"(?i:example|placeholder|redacted|change_?me|dummy|x{6})|your|YOUR|0{12}|\*{3}|^[$<{%\[]|^(?i:x+)$"
    r"|^(?i:(?:my|the|some|db)?[_-]?(?:pass|passwd|password|pwd?|secret|token)|bar|test|postgres|guest|root|admin)$"
)
_TELLING_LENGTH = 80  # further into a long key, any short word turns up by chance
_NOT_JUST_WORDS = r"(?=[\w.~+/-]{0,64}?(?:\d|[a-z][A-Z]{2}|[A-Za-z]{24}))"
_BEARER = rf" {{1,4}}{_NOT_JUST_WORDS}(?P<secret>[\w.~+/-]{{16,}}=*)"
_PRIVATE_KEY = (
    r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?>\s|\\{1,4}[nr]|[A-Z][\w-]{2,12}: [^\n\\]{1,80}){0,32}+"
    r"(?P<secret>(?:MII|[A-Za-z0-9+/]{16})(?>[A-Za-z0-9+/=\s]|\\{1,4}[nr/])*+)"
)
_URL_PASSWORD = r"[^\s\0/:@\"'<>]{0,128}+:(?P<secret>[^\s\0/@\"'?#]{3,256}+)@[\w\[]"

_FORMATS = (
    _Format("a private key", "-----BEGIN ", _PRIVATE_KEY, starts_word=False),
    _Format("a private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
    _Format("a PCMCP token", "pcmcp_", r"(?![a-z_]{43})[\w-]{43}(?![\w-])"),
    _Format("an AWS access key", "AKIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _Format("an AWS access key", "ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _Format("a GitHub token", "gh", r"[pousr]_[A-Za-z0-9]{30,}"),
    _Format("a GitHub token", "github_pat_", _NOT_JUST_WORDS + r"\w{36,}"),
    _Format("a GitLab token", "glpat-", r"[\w-]{20,}"),
    _Format("a Slack token", "xox", r"[abeprs]-\d[A-Za-z0-9-]{16,}"),
    _Format("a Slack token", "xapp-", r"\d-[A-Za-z0-9-]{16,}"),
    _Format("a Slack webhook", "hooks.slack.com/services/", r"T\w{6,16}/B\w{6,16}/(?P<secret>\w{20,})"),
    _Format("a Stripe key", "k_live_", r"(?<=[sr]k_live_)[A-Za-z0-9]{16,}", starts_word=False),
    _Format("a Stripe key", "whsec_", r"[A-Za-z0-9+/]{24,}"),
    _Format("an Anthropic API key", "sk-ant-", _NOT_JUST_WORDS + r"[\w-]{20,}"),
    _Format("an API key", "sk-", r"(?=[\w-]{0,64}?[A-Za-z0-9]{16})" + _NOT_JUST_WORDS + r"[\w-]{20,}"),
    _Format("a Google API key", "AIza", r"[\w-]{35}(?![\w-])"),
    _Format("a Google OAuth token", "ya29.", r"[\w.-]{30,}"),
    _Format("a Google OAuth secret", "GOCSPX-", r"[\w-]{28,}"),
    _Format("an Azure storage key", "AccountKey=", r"(?P<secret>[A-Za-z0-9+/]{86}==)"),
    _Format("a Hugging Face token", "hf_", r"[A-Za-z0-9]{34,}"),
    _Format("an npm token", "npm_", r"[A-Za-z0-9]{36,}"),
    _Format("a PyPI token", "pypi-AgE", r"[\w-]{50,}"),
    _Format("a SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    _Format("a DigitalOcean token", "dop_v1_", r"[0-9a-f]{64}"),
    _Format("a JSON Web Token", "eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{16,}"),
    _Format("a bearer token", "Bearer", _BEARER),
    _Format("a bearer token", "bearer", _BEARER),
    _Format("a Basic authorization header", "uthorization: Basic ", r"(?P<secret>[A-Za-z0-9+/]{12,}=*)", False),
    _Format("a URL with a password", "://", _URL_PASSWORD, starts_word=False),
)
_SHORTEST = len("a://:bcd@e")
_SHORT = 64  # below this, one search for all the prefixes costs less than one for each
_ANY_PREFIX = re.compile("|".join(re.escape(each.prefix) for each in _FORMATS))


def credential_in(args: Arguments) -> str | None:
    """The kind of credential in a call's arguments, such as "an AWS access key"."""
    for candidate in _candidates(args.text):
        if any(candidate.spans(args.text)):
            return candidate.kind
    return None


def mask_credentials(text: str) -> str:
    """Text with each credential replaced by its kind in brackets. Mask before cutting text short, not after."""
    if not (candidates := _candidates(text)):
        return text
    found = [(*span, candidate.kind) for candidate in candidates for span in candidate.spans(text)]
    pieces, position = [], 0
    for start, end, kind in sorted(found, key=lambda span: span[0]):
        if start >= position:
            pieces += [text[position:start], f"[{kind}]"]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _candidates(text: str) -> list[_Format]:
    if len(text) < _SHORTEST or (len(text) < _SHORT and not _ANY_PREFIX.search(text)):
        return []
    return [candidate for candidate in _FORMATS if candidate.prefix in text]
