"""What differs between the protocol's two eras. No I/O.

`legacy` revisions open a session with `initialize`. In the `modern` one, each request describes its
client in `_meta`. Inside the gateway, params and results belong to neither: these functions take the
envelope off on the way in and put it on on the way out.
"""

from typing import Any, Literal

from pcmcp.errors import RpcError
from pcmcp.version import __version__
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json, Result, member

Era = Literal["legacy", "modern"]

MODERN_VERSION = "2026-07-28"
LEGACY_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
LOG_LEVEL = "io.modelcontextprotocol/logLevel"
SERVER_INFO = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
_PER_HOP = frozenset({VERSION, CAPABILITIES, CLIENT_INFO, LOG_LEVEL, SERVER_INFO, SUBSCRIPTION, "progressToken"})

IDENTITY = {"name": "pcmcp", "version": __version__}
LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

LIST_CHANGES = {
    "toolsListChanged": "notifications/tools/list_changed",
    "promptsListChanged": "notifications/prompts/list_changed",
    "resourcesListChanged": "notifications/resources/list_changed",
}
MAY_NEED_INPUT = frozenset({"tools/call", "prompts/get", "resources/read"})
_CACHEABLE = frozenset(
    {"server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read"}
)


def meta_of(params: Json) -> Json:
    meta = params.get("_meta")
    return meta if isinstance(meta, dict) else {}


def check_envelope(meta: Json) -> None:
    """Raise unless `meta` is that of a modern request that we can serve."""
    version = meta.get(VERSION)
    if not isinstance(version, str) or not isinstance(meta.get(CAPABILITIES), dict):
        raise RpcError(jsonrpc.INVALID_PARAMS, f"`_meta` needs `{VERSION}` (text) and `{CAPABILITIES}` (an object).")
    if version != MODERN_VERSION:
        raise unsupported(version, [MODERN_VERSION])
    if LOG_LEVEL in meta:
        check_log_level(meta[LOG_LEVEL])


def unsupported(version: str | None, supported: list[str]) -> RpcError:
    data = {"supported": supported, "requested": version}
    return RpcError(jsonrpc.UNSUPPORTED_VERSION, "Unsupported protocol version", data=data)


def check_log_level(level: Any) -> str:
    if level not in LOG_LEVELS:
        raise RpcError(jsonrpc.INVALID_PARAMS, f"The log level must be one of {', '.join(LOG_LEVELS)}.")
    return str(level)


def is_logged(level: Any, threshold: str | None) -> bool:
    return threshold is not None and (level not in LOG_LEVELS or level in LOG_LEVELS[LOG_LEVELS.index(threshold) :])


def without_envelope(body: Json) -> Json:
    """Params or a result, less the `_meta` keys that describe only the hop that it came over."""
    meta = member(body, "_meta")
    if not isinstance(meta, dict) or _PER_HOP.isdisjoint(meta):
        return body
    rest = {name: value for name, value in body.items() if name != "_meta"}
    kept = {key: value for key, value in meta.items() if key not in _PER_HOP}
    return {**rest, "_meta": kept} if kept else rest


def with_meta(body: Json, added: Json) -> Json:
    meta = member(body, "_meta")
    return {**body, "_meta": {**meta, **added} if isinstance(meta, dict) else added}


def needs_input(result: Result) -> bool:
    return bool(member(result, "resultType") == "input_required")


def for_modern_host(method: str, outcome: Result | RpcError) -> Result | RpcError:
    if isinstance(outcome, RpcError):
        if outcome.code == jsonrpc.RESOURCE_NOT_FOUND and method == "resources/read":
            return RpcError(jsonrpc.INVALID_PARAMS, outcome.message, **outcome.members)
        return outcome
    result = with_meta(outcome, {SERVER_INFO: IDENTITY})
    result.setdefault("resultType", "complete")
    if method in _CACHEABLE and not needs_input(result):
        result.setdefault("ttlMs", 0)
        result["cacheScope"] = "private"  # what a caller may see is the gate's decision, not a shared cache's
    return result


def for_legacy_host(result: Result) -> Result:
    """A modern child's finished result, in the shape that older clients accept."""
    result = {name: value for name, value in result.items() if name not in ("resultType", "ttlMs", "cacheScope")}
    if "structuredContent" in result and not (encoded := jsonrpc.encode(result["structuredContent"])).startswith(b"{"):
        del result["structuredContent"]
        if not member(result, "content"):
            result["content"] = [{"type": "text", "text": encoded.decode()}]
    return result
