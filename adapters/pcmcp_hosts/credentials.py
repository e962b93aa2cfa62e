"""Finds the plain-text credentials in a launch, by what they are called or by their shape. No I/O."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pcmcp.gate.detect.credentials import mask_credentials
from pcmcp.vault.scrub import MIN_SECRET_LENGTH
from pcmcp_hosts.entries import Entry


class Credential(NamedTuple):
    label: str
    """The variable, header, option or parameter that holds it."""
    value: str

    @property
    def is_weak(self) -> bool:
        """A gateway scrubs its secrets from every result, and this one would match ordinary text."""
        return len(self.value.strip()) < MIN_SECRET_LENGTH or self.value.lower() in _COMMON


_COMMON = frozenset({"postgres", "password", "changeme", "rabbitmq", "clickhouse", "elasticsearch", "minioadmin"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r"\w*(?:token|secret|password|passwd|passphrase|apikey|accesskey|privatekey|accountkey|authorization)"
    r"|key|pass|pwd|pat|auth|bearer|cookies?|credentials?|dsn|jwt|sig|signature|session|tokens|keys|secrets"
)
# A name that ends in one of these is about a credential, and is not one.
_ABOUT = re.compile(
    r"user|username|login|email|name|id|ids|file|path|dir|folder|url|uri|endpoint|host|port|domain|type|mode|method"
    r"|scheme|provider|header|scopes?|region|issuer|audience|algorithm|ttl|timeout|expiry|limit|env|var|command|cmd"
    r"|prefix|store|storage|backend|enabled|required"
)
_NOT_SECRET_KEYS = frozenset({"public", "publishable", "project", "space", "primary", "partition", "sort", "max", "no"})
_SETTING = re.compile(r"(?i)true|false|yes|no|on|off|none|null|auto|required|optional|(?:en|dis)abled?|oauth2?|\d{1,7}")
_PLACE = re.compile(
    r"(?:~|\.{1,2}|[A-Za-z]:)[/\\].*|/(?:[a-z._-]{2,}|Users|Volumes|Library|Applications)(?:/[^+=]*)?"
    r"|https?://[\w.:-]+(?:/[a-z./_-]*)?"
)
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|bot|apikey|api-key) +")
_REFERENCE = re.compile(r"\$\{[^{}]*+\}")
# What a shell or a password manager turns into the credential.
_INDIRECT = re.compile(r"\$[A-Z_]+|%\w+%|\$\(.*|op://.*")

# `NAME=value` in an argument, a query or a connection string, and `Name: value` in a header or in JSON.
_PAIR = re.compile(
    r"""(?<![\w./-])(?P<name>[\w.-]{1,64}+)(?=["']?(?:=|:(?!//)) ?["']?(?i:(?:bearer|basic|token) +)?"""
    r"""(?P<value>[^\s"'&;]{1,8192}))"""
)
_SPACED_OPTION = re.compile(r"""(?<!\S)(?P<name>--[\w-]{1,64}+) +["']?(?P<value>[^\s"'-][^\s"']*)""")
_WHOLE_PAIR = re.compile(r"(?P<name>[\w.-]{1,64})(?:=|: ?)(?!//)(?P<value>[^;]+)", re.DOTALL)
_IMAGE = re.compile(r"[a-z][a-z0-9./-]*:(?:v?[\d.]+[a-z0-9.-]{0,12}|[a-z-]+)")
_URL_PASSWORD = re.compile(r"""://[^\s/:@"']*+:(?P<value>[^\s/"']+)@""")
_PATH_TOKEN = re.compile(r"/(?=[\w=-]*[a-z])(?=[\w=-]*[A-Z])(?=[\w=-]*\d)(?P<value>[\w=-]{32,})(?=[/?#]|$)")

_Span = tuple[int, int, str]


def replace_credentials(launch: Entry, replacement: Callable[[Credential], str]) -> Entry:
    def cleaned(name: str, text: str, fallback: str) -> str:
        pieces, position = [], 0
        for start, end, label in _spans(name, text):
            pieces += [text[position:start], replacement(Credential(label or name or fallback, text[start:end]))]
            position = end
        return "".join([*pieces, text[position:]])

    clean = dict(launch)
    if "url" in launch:
        clean["url"] = cleaned("", launch["url"], "url")
    if args := launch.get("args"):
        options = ["", *(arg if re.fullmatch(r"--?[\w-]+", arg) else "" for arg in args)]
        clean["args"] = [
            cleaned("" if arg.startswith("--") else option, arg, "argument")
            for option, arg in zip(options, args, strict=False)
        ]
    for key in ("env", "headers"):
        if key in launch:
            clean[key] = {name: cleaned(name, value, key) for name, value in launch[key].items()}
    return clean


def masked(launch: Entry) -> Entry:
    return replace_credentials(launch, lambda _: "***")


def _spans(name: str, text: str) -> Iterator[_Span]:
    """In order, and apart. Of two that overlap, the one found first stands."""
    kept: list[_Span] = []
    references = [(*found.span(), "") for found in _REFERENCE.finditer(text)]
    for start, end, label in _candidates(name, text):
        is_apart = all(end <= other[0] or other[1] <= start for other in (*references, *kept))
        if is_apart and start < end and not _INDIRECT.fullmatch(text[start:end]):
            kept.append((start, end, label))
    # The address around a weak password is distinctive, so it can be kept where the password alone cannot.
    is_address = ("://" in text or ";" in text) and "${" not in text
    if is_address and any(Credential(label, text[start:end]).is_weak for start, end, label in kept):
        return iter([(0, len(text), "")])
    return iter(sorted(kept))


def _candidates(name: str, text: str) -> Iterator[_Span]:
    yield from ((*found.span("value"), "password") for found in _URL_PASSWORD.finditer(text))
    if _is_secret(name, text):
        yield _without_scheme(text, 0, "")
    if _IMAGE.fullmatch(text):
        return
    if name != "-c" and (pair := _WHOLE_PAIR.fullmatch(text)) and _is_secret(pair["name"], pair["value"]):
        yield _without_scheme(text, pair.start("value"), pair["name"])
    for pair in (*_PAIR.finditer(text), *_SPACED_OPTION.finditer(text)):
        if _is_secret(pair["name"], pair["value"]):
            yield *pair.span("value"), pair["name"]
    if (shown := mask_credentials(text)) != text:
        start, tail = (len(os.path.commonprefix(both)) for both in ([text, shown], [text[::-1], shown[::-1]]))  # noqa: RUF071
        yield (0, len(text), "") if "PRIVATE KEY" in text else (start, len(text) - tail, "")
    if text.startswith(("http://", "https://")):
        yield from ((*found.span("value"), "token") for found in _PATH_TOKEN.finditer(text))


def _without_scheme(text: str, start: int, label: str) -> _Span:
    scheme = _SCHEME.match(text, start)
    return scheme.end() if scheme else start, len(text), label


def _is_secret(name: str, value: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if not any(map(_SECRET_WORD.fullmatch, words)) or _SETTING.fullmatch(value) or _PLACE.fullmatch(value):
        return False
    if words[-2:] == ["key", "id"]:  # half of an AWS pair
        return "access" in words
    is_other_key = words[-1] in ("key", "keys", "tokens", "auth") and not _NOT_SECRET_KEYS.isdisjoint(words[-2:])
    return not (_ABOUT.fullmatch(words[-1]) or is_other_key)
