"""Names for sites and their tools. No I/O."""

import re
from collections.abc import Collection, Container
from pathlib import PurePosixPath
from urllib.parse import unquote

from pcmcp_net.messages import WebError
from pcmcp_net.origins import DEFAULT_PORTS, Url

from pcmcp.text import unused

_SITE_NAME = re.compile(r"[A-Za-z](?:_?[A-Za-z0-9-])*")
_SITE_NAME_LENGTH = 40


def site_name(given: str | None, source: str) -> str:
    name = given or _default_name(source)
    if len(name) > _SITE_NAME_LENGTH or not _SITE_NAME.fullmatch(name) or name.partition("_")[0] == "webmcp":
        raise WebError(
            f"A site's name is up to {_SITE_NAME_LENGTH} letters, digits, hyphens and single underscores. "
            "It starts with a letter, and not with `webmcp`."
        )
    return name


def tool_name(site: str, name: str, sites: Collection[str]) -> str:
    """`SITE_NAME`, unless that would pass for a tool of a site with a longer name, and so for what is bound to it."""
    whole = f"{site}_{name}"
    imitates = any(len(other) > len(site) and whole.startswith(f"{other}_") for other in sites)
    return f"{site}__{name}" if imitates else whole


def unused_tool_name(name: str, taken: Container[str]) -> str:
    return unused(name.lstrip("_") or "tool", taken)


def _default_name(source: str) -> str:
    if source.startswith("file:"):
        words = PurePosixPath(unquote(source)).stem
    else:
        url = Url.parse(source)
        words = url.host.removeprefix("www.") + ("" if url.port == DEFAULT_PORTS[url.scheme] else f" {url.port}")
    name = "_".join(re.findall("[a-z0-9]+", words.lower()))
    is_usable = name[:1].isalpha() and not name.startswith("webmcp")
    return (name if is_usable else f"site_{name}")[:_SITE_NAME_LENGTH].rstrip("_")
