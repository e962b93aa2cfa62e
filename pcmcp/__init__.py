"""One MCP server in front of all the others. Only the names here are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from pcmcp.errors import PcmcpError
from pcmcp.version import __version__

if TYPE_CHECKING:
    from pcmcp import lenient
    from pcmcp.children.descriptor import ChildDescriptor
    from pcmcp.gateway import Gateway

__all__ = ["ChildDescriptor", "Gateway", "PcmcpError", "__version__", "lenient"]

# Loaded at first use, so that a command imports only what it needs.
_MODULES = {"ChildDescriptor": "pcmcp.children.descriptor", "Gateway": "pcmcp.gateway"}


def __getattr__(name: str) -> object:
    if name == "lenient":
        return import_module("pcmcp.lenient")
    if name not in _MODULES:
        raise AttributeError(f"module 'pcmcp' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
