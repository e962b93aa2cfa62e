"""Finds where the store is. Every command asks, so a config that does not mention one is not parsed."""

import re
from collections.abc import Mapping
from pathlib import Path

from pcmcp.config.text import read_text
from pcmcp.errors import PcmcpError

_MENTION = re.compile(r"""(?:^|[{,])\s*["']?store["']?\s*:""", re.MULTILINE)
_EXPECTED = "must be a URL such as postgresql://USER@HOST/DATABASE. Remove it to use the home's own store."


def store_url(config: Path, environ: Mapping[str, str]) -> str | None:
    """`PCMCP_STORE`, else the config's `store`."""
    if url := environ.get("PCMCP_STORE", "").strip():
        if not is_url(url):
            raise PcmcpError(f"PCMCP_STORE {_EXPECTED}")
        return url
    if not config.exists() or not _MENTION.search(read_text(config, max_mebibytes=8)):
        return None

    from pcmcp.config.load import mistakes_in, read_section
    from pcmcp.config.variables import Unavailable, Variables

    if (field := read_section(config, "store")) is None:
        return None
    with mistakes_in(config):
        try:
            url = Variables(environ, None, config.parent).expand(field.name()).strip()
        except Unavailable as error:
            raise field.mistake(f"cannot be expanded: {error}") from error
        if "${secret:" in url:
            raise field.mistake("cannot use a secret, which is kept in that store. Use a variable, or PGPASSWORD.")
        if not is_url(url):
            raise field.mistake(_EXPECTED)
    return url


def is_url(text: str) -> bool:
    return text.startswith(("postgresql://", "postgres://"))
