"""Whether a call lies within a grant's scope.

The gateway cannot know how a child will read a URL or a path. So each is read in every way that a child
plausibly would, and is covered only if all of those readings are. What cannot be read is not covered.
"""

import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

from pcmcp.config.model import Scope

# An argument's name is judged by its last word: `repo_path` and `baseUrl` by `path` and `url`.
_URL_NAMES = re.compile(r"(?:url|uri|href|endpoint|host|hostname)s?")
_METHOD_NAMES = re.compile(r"method|verb")
_PATH_NAMES = re.compile(
    r"(?:\w*path|file|filename|dir|directory|directorie|folder|cwd|workdir|root|source|src|destination|dest|dst)s?"
)
_CONTENT_NAMES = re.compile(r"(?:content|text|body|message|description|title|comment|string|str)s?")
_NAME_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+")

_URL = re.compile(
    r"(?P<scheme>[a-z*][a-z0-9+.*-]*+)://(?:(?P<user>[^/?#@\s]*+)@)?(?P<host>[\w.*-]*+|\[[0-9a-f:.]++\])"
    r"(?::(?P<port>[0-9]{1,5}|\*))?(?P<path>/[^?#]*+)?(?:\?(?P<query>[^#]*+))?(?:#.*)?",
    re.IGNORECASE | re.ASCII,
)
_URL_START = re.compile(r"[\x00-\x20]*+(?:[a-z][a-z0-9+.-]{0,31}://|(?:https?|wss?|ftp):|[/\\]{2}\w)", re.IGNORECASE)
_URL_IN_TEXT = re.compile(r"\b[a-z][a-z0-9+.-]{0,31}://[^\s\"<>]*+", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<![.,;)\]'])[)\]']{0,2}[.,;]?$")
_PARSERS_DISAGREE = re.compile(r"[\x00-\x1f\x7f\\]| $")
_DEFAULT_PORTS = {"http": "80", "https": "443", "ws": "80", "wss": "443", "ftp": "21"}

_PATH_SHAPE = re.compile(r"\s*+(?:[/\\~]|\.[/\\]|[a-z]:[/\\]|file:|\$\{?\w++\}?/|%\w++%[/\\])", re.IGNORECASE)
_CLIMB = re.compile(r"(?<![^/\\])\.\.(?![^/\\])")
_FILE_URL = re.compile(r"file:(?://(?:localhost)?)?(?=/(?!/))(?:/(?=[a-z]:))?", re.IGNORECASE)
_LONGEST_PATH = 4096


class _Url(NamedTuple):
    scheme: str
    user: str | None
    host: str
    port: str | None
    path: str
    query: str | None


def covers(scope: Scope, tool: str, args: dict[str, Any], *, bases: Sequence[Path] = ()) -> bool:
    """`tool` is `origin:name`. `bases` are the folders that the child may take a relative path to start from."""
    return (
        (scope.tool is None or fnmatchcase(tool, scope.tool))
        and (scope.max_bytes is None or len(msgspec.json.encode(args)) <= scope.max_bytes)
        and all(argument_matches(args, name, glob) for name, glob in scope.args.items())
        and (not scope.methods or _methods_covered(scope.methods, args))
        and (not scope.urls or _urls_covered(scope.urls, args))
        and (not scope.paths or _paths_covered(scope.paths, args, bases))
    )


def argument_at(args: Any, dotted: str) -> Any:
    """The argument of that name, or None. A name that passes through a list gives a list, one value per element.

    So does a name with two readings, as `a.b` has in `{"a.b": 1, "a": {"b": 2}}`, lest one be a decoy.
    """
    if isinstance(args, list):
        return [argument_at(item, dotted) for item in args]
    if not isinstance(args, dict):
        return None
    readings = [args[dotted]] if dotted in args else []
    for dot in re.finditer(r"\.", dotted):
        nested = argument_at(args.get(dotted[: dot.start()]), dotted[dot.end() :])
        if nested is not None:
            readings.append(nested)
    return readings[0] if len(readings) == 1 else readings or None


def argument_matches(args: dict[str, Any], name: str, glob: str) -> bool:
    """Whether an argument is there and fits a glob; for a list, whether it has elements and they all do."""
    return _value_matches(argument_at(args, name), glob)


def describe(scope: Scope) -> str:
    """Such as "calls to files:write_file, with paths inside ~/notes"."""
    limits = [f"{name} matching {glob}" for name, glob in scope.args.items()]
    choices = {"method": scope.methods, "URLs matching": scope.urls, "paths inside": scope.paths}
    limits += [f"{label} {' or '.join(options)}" for label, options in choices.items() if options]
    if scope.max_bytes is not None:
        limits.append(f"at most {scope.max_bytes:,} bytes of arguments")
    calls = "any call" if scope.tool is None else f"calls to {scope.tool}"
    return f"{calls}, with {' and '.join(limits)}" if limits else calls


def _value_matches(value: Any, glob: str) -> bool:
    if isinstance(value, list):
        return bool(value) and all(_value_matches(item, glob) for item in value)
    if value is None or isinstance(value, dict):
        return False
    text = value if isinstance(value, str) else json.dumps(value)
    return _url_matches(text, glob) if "://" in glob else _stays_within(text, glob)


def _stays_within(text: str, glob: str) -> bool:
    """Whether text fits a glob both as it stands and wherever its `..` segments may lead."""
    if not fnmatchcase(text, glob):
        return False
    # Browsers decode only the dots. Some servers decode everything, even twice, or drop `;parameters`.
    decoded = unquote(unquote(text)).replace("\\", "/")
    readings = {text, re.sub("%2[eE]", ".", text), decoded, re.sub(r";[^/]*", "", decoded)}
    glob = glob.replace("\\", "/")
    return all(fnmatchcase(posixpath.normpath(reading), glob) for reading in readings if _CLIMB.search(reading))


def _methods_covered(allowed: Sequence[str], args: dict[str, Any]) -> bool:
    methods = {text.upper() for name, text in _named_strings(args) if _METHOD_NAMES.fullmatch(name)}
    return bool(methods) and methods <= {method.upper() for method in allowed}


def _urls_covered(patterns: Sequence[str], args: dict[str, Any]) -> bool:
    urls: set[str] = set()
    for name, text in _named_strings(args):
        if _URL_NAMES.fullmatch(name) or (_URL_START.match(text) and not _CONTENT_NAMES.fullmatch(name)):
            urls.add(text)
        if "://" in text:
            urls.update(_SENTENCE_END.sub("", url) for url in _URL_IN_TEXT.findall(text))
    return bool(urls) and all(any(_url_matches(url, pattern) for pattern in patterns) for url in urls)


def _url_matches(text: str, pattern: str) -> bool:
    url, wanted = _parse_url(text), _parse_url(pattern if "://" in pattern else f"https://{pattern}")
    if url is None or wanted is None or "*" in f"{url.scheme}{url.host}{url.port}":
        return False
    default_port = _DEFAULT_PORTS.get(url.scheme)
    return (
        fnmatchcase(url.scheme, wanted.scheme)
        and url.user == wanted.user
        and _host_matches(url.host, wanted.host)
        and (wanted.port or default_port) in ("*", url.port or default_port)
        and _stays_within(url.path or "/", wanted.path or "*")
        and (wanted.query is None or fnmatchcase(url.query or "", wanted.query))
    )


def _host_matches(host: str, pattern: str) -> bool:
    """Only a leading `*` spans labels, so that no pattern can be met by adding to the end of a name."""
    if pattern == "*":
        return True
    pattern = pattern.removesuffix("*")
    labels, wanted = host.split("."), pattern.split(".")
    if wanted[0] == "*" and len(labels) > len(wanted):
        labels = labels[-len(wanted) :]
    return host == pattern or (len(labels) == len(wanted) and all(labels) and all(map(fnmatchcase, labels, wanted)))


def _parse_url(text: str) -> _Url | None:
    match = None if _PARSERS_DISAGREE.search(text) else _URL.fullmatch(text)
    if match is None:
        return None
    scheme, user, host, port, path, query = match.groups()
    if not host and scheme.lower() in _DEFAULT_PORTS:  # browsers take the host of https:///x from its path
        return None
    return _Url(scheme.lower(), user, host.lower().removesuffix("."), port, path or "", query)


def _paths_covered(prefixes: Sequence[str], args: dict[str, Any], bases: Sequence[Path]) -> bool:
    paths = {text for name, text in _named_strings(args) if _is_path(name, text)}
    try:
        folders = [folder.resolve() for prefix in prefixes if (folder := Path(prefix).expanduser()).is_absolute()]
        places = [_places(path, bases) for path in paths]
    except (OSError, ValueError, RuntimeError):  # a NUL, a loop of links, an unknown user's home
        return False
    return (
        bool(places)
        and all(places)
        and all(any(map(place.is_relative_to, folders)) for readings in places for place in readings)
    )


def _is_path(name: str, text: str) -> bool:
    if _PATH_NAMES.fullmatch(name):
        return True
    return not _CONTENT_NAMES.fullmatch(name) and bool(_PATH_SHAPE.match(text) or _CLIMB.search(text))


def _places(text: str, bases: Sequence[Path]) -> set[Path]:
    """Everywhere that a path may lead. Empty when that cannot be told."""
    if file_url := _FILE_URL.match(text):
        text = text[file_url.end() :]
    if len(text) > _LONGEST_PATH or "://" in text or text.lower().startswith("file:"):
        return set()
    places = set()
    for spelling in {text, text.strip(), unquote(text), os.path.expandvars(text), text.replace("\\", "/")}:
        path = Path(spelling).expanduser()
        if not (path.is_absolute() or bases):
            return set()
        for whole in [path] if path.is_absolute() else [base / path for base in bases]:
            # The kernel follows a link before it applies `..`; Node and Go apply `..` first.
            places |= {reading.resolve() for reading in {whole, Path(os.path.normpath(whole))}}
    return places


def _named_strings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Every string, with the last word of the name it stands under. Keys are strings under no name."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, list):
        for item in value:
            yield from _named_strings(item, name)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield "", key
            words = [word.lower() for word in _NAME_WORD.findall(key)] or [""]
            yield from _named_strings(item, "filename" if words[-2:] == ["file", "name"] else words[-1])
