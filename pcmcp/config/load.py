"""From a file, PCMCP's own or a host's, to a `Config`."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import get_args

from pcmcp.config.document import Mistake, Node, Pairs, Position, Scalar
from pcmcp.config.fields import Field
from pcmcp.config.grants import read_grant
from pcmcp.config.jsonc import parse_jsonc
from pcmcp.config.launch import LAUNCH_KEYS, read_launch
from pcmcp.config.model import BUILTIN_ORIGINS, CatalogMode, Config, Policy, Server
from pcmcp.config.policy import HIDDEN_TOOL_KEYS, POLICY_KEYS, SWITCH_KEYS, is_switched_on, read_policy
from pcmcp.config.text import read_text
from pcmcp.config.units import parse_size
from pcmcp.config.variables import Variables
from pcmcp.errors import PcmcpError
from pcmcp.text import harmless

MAX_MEBIBYTES = 8
RESERVED_NAMES = (*BUILTIN_ORIGINS, "pcmcp", "raw")

_SERVER_SECTIONS = ("mcpServers", "servers", "mcp.servers")
_OWN_SECTIONS = ("builtins", "catalog", "search_model", "list_summoned", "page_size", "grants", "llm", "store", "oidc")
TOP_KEYS = (*_SERVER_SECTIONS, *_OWN_SECTIONS)
SERVER_KEYS = (*LAUNCH_KEYS, *POLICY_KEYS, *SWITCH_KEYS, *HIDDEN_TOOL_KEYS, "workspace")

# Unknown keys pass in any case. These common ones skip the spelling check, which some would fail, and its import.
_FOREIGN_KEYS = frozenset(
    {"$schema", "inputs", "globalShortcut", "preferences", "version", "gallery", "dev", "name", "description"}
    | {"autoApprove", "alwaysAllow", "trust", "tools", "oauth", "auth", "source", "enabledTools", "includeTools"}
)

_OPENS_AS_JSON = re.compile(r'\s*+(?:/[/*]|\{\s*+["/}])')
_JSON_COMMENT = re.compile(r"(?<![^\s,{\[])/[/*]")


def load_config(
    path: Path | None, *, environ: Mapping[str, str], workspace: Path | None = None, text: str | None = None
) -> Config:
    """Read and check a config, or a draft `text` of it. With no path, it is the built-ins alone.

    A `PcmcpError` names the file, place and fix.
    """
    if path is None:
        return Config(builtins=_builtins(None))
    path = _absolute(path)
    new_variables = partial(Variables, environ, workspace and _absolute(workspace), path.parent)
    with mistakes_in(path):
        return _config(_root(path, text), path, workspace, new_variables)


def read_section(path: Path, key: str) -> Field | None:
    """A top-level section that an adapter reads for itself, inside `mistakes_in(path)`."""
    with mistakes_in(path := _absolute(path)):
        section = _root(path).entries(only=(key,)).get(key)
    return None if section is None or section.is_null else section


@contextlib.contextmanager
def mistakes_in(path: Path) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise PcmcpError(harmless(f"{path}:{mistake}")) from None
    except PcmcpError as error:
        raise PcmcpError(harmless(str(error))) from None


def _root(path: Path, text: str | None = None) -> Field:
    text = read_text(path, max_mebibytes=MAX_MEBIBYTES) if text is None else text
    return Field(parse_config(text, path.suffix.lower()))


def _absolute(path: Path) -> Path:
    # A host passes `--config ~/x` with no shell in between. Unlike Path's, this expanduser never raises.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def parse_config(text: str, suffix: str) -> Node:
    if text.startswith("```"):
        raise Mistake(Position(1, 1), "a Markdown fence was pasted with the config. Remove both ``` lines.")
    if suffix in (".json", ".jsonc"):
        return parse_jsonc(text)
    # JSON is often pasted into config.yaml, with tabs and comments that YAML would reject or misread.
    if _OPENS_AS_JSON.match(text):
        try:
            return parse_jsonc(text)
        except Mistake:
            if _JSON_COMMENT.search(text):
                raise
    from pcmcp.config.yaml_tree import parse_yaml

    return parse_yaml(text)


def _config(root: Field, path: Path, workspace: Path | None, new_variables: Callable[[], Variables]) -> Config:
    top = root.shared_settings(TOP_KEYS, _FOREIGN_KEYS)
    entries = server_entries(root)
    _refuse_misplaced(root, has_servers=bool(entries))
    servers, files = {}, [path]
    for name, entry in entries.items():
        if not is_switched_on(entry.entries(only=SWITCH_KEYS)):
            continue
        check_name(name, entry)
        settings = entry.shared_settings(SERVER_KEYS, _FOREIGN_KEYS)
        if "workspace" in settings and not _is_here(settings["workspace"], path.parent, workspace):
            continue
        launch, env_file = read_launch(entry, settings, new_variables())
        servers[name] = Server(launch, read_policy(settings))
        if env_file:
            files.append(env_file)
    given = {key: field for key, field in top.items() if not field.is_null}
    grants = given["grants"].items() if "grants" in given else []
    return Config(
        servers=servers,
        builtins=_builtins(given.get("builtins")),
        catalog=given["catalog"].choice(get_args(CatalogMode)) if "catalog" in given else "auto",
        search_model=_search_model(given["search_model"], path.parent) if "search_model" in given else None,
        list_summoned="list_summoned" in given and given["list_summoned"].flag(),
        page_size=given["page_size"].parsed(_page_size) if "page_size" in given else None,
        grants=tuple(read_grant(grant, new_variables()) for grant in grants),
        files=tuple(dict.fromkeys(files)),
    )


def _is_here(field: Field, folder: Path, workspace: Path | None) -> bool:
    """Whether the gateway's workspace, or else its working folder, is within a server's project."""
    project = os.path.realpath(folder / os.path.expanduser(field.name()))  # noqa: PTH111
    return Path(os.path.realpath(_absolute(workspace or Path()))).is_relative_to(project)


def _search_model(field: Field, folder: Path) -> str:
    """A folder if there is one of that name, else as written."""
    if field.bare in ("none", "false", "off"):
        return "none"
    local = folder / os.path.expanduser(field.name())  # noqa: PTH111
    return str(local) if os.path.isdir(local) else field.name()  # noqa: PTH112


def _page_size(written: str) -> int:
    if (size := parse_size(written)) < 1000:
        raise ValueError("expected a size of 1KB or more, such as 40KB")
    return size


def server_entries(root: Field) -> dict[str, Field]:
    entries: dict[str, Field] = {}
    for section in _server_sections(root):
        for name, entry in section.entries().items():
            if name in entries:
                raise entry.key_mistake(f"is also given as {entries[name].place}. Remove or rename one of them.")
            entries[name] = entry
    # Strict JSON has no comments, so people write them as entries.
    return {name: entry for name, entry in entries.items() if not _is_comment(name, entry)}


def _server_sections(root: Field) -> Iterator[Field]:
    yield from root.entries(only=_SERVER_SECTIONS).values()
    for mcp in root.entries(only=("mcp",)).values():
        if isinstance(mcp.node, Pairs):
            yield from mcp.entries(only=("servers",)).values()


def _is_comment(name: str, entry: Field) -> bool:
    return name.startswith(("//", "#", "_", "$")) and isinstance(entry.node, Scalar)


def _refuse_misplaced(root: Field, *, has_servers: bool) -> None:
    """A slip of indentation must not pass for another host's key."""
    for key, field in root.entries(only={*POLICY_KEYS, *BUILTIN_ORIGINS} - {"timeout"}).items():
        home = "`builtins`" if key in BUILTIN_ORIGINS else "a server or a built-in"
        raise field.key_mistake(f"does nothing at the top level. Move it inside {home}.")
    # An anchored template or a host's own section can look like a server, so real servers end the suspicion.
    if has_servers:
        return
    for name, value in root.pairs():
        if name.text in _OWN_SECTIONS:
            continue
        if isinstance(value, Pairs) and any(inner.text in ("command", "url") for inner, _ in value.pairs):
            raise Mistake(name.at, f"{name.text} looks like a server. Move it inside `mcpServers`.")


def check_name(name: str, entry: Field) -> None:
    if name in RESERVED_NAMES:
        raise entry.key_mistake(f"has a name that PCMCP keeps for itself. Rename it, say to my-{name}.")
    if ":" in name:
        raise entry.key_mistake("has a colon in its name, which separates a server from its tool. Rename it.")
    if not name.strip() or re.search(r"[\0-\x1f\x7f-\x9f]", name):
        raise entry.key_mistake("has a name that is blank or holds a control character. Rename it.")


def _builtins(section: Field | None) -> dict[str, Policy]:
    if section and not isinstance(section.node, Pairs):
        return _builtins(None) if _switch(section) else {}
    entries = section.settings(BUILTIN_ORIGINS) if section else {}
    policies = {origin: _builtin(entries.get(origin)) for origin in BUILTIN_ORIGINS}
    return {origin: policy for origin, policy in policies.items() if policy}


def _builtin(entry: Field | None) -> Policy | None:
    if entry is None or entry.is_null:
        return Policy()
    if not isinstance(entry.node, Pairs):
        return Policy() if _switch(entry) else None
    settings = entry.settings((*POLICY_KEYS, *SWITCH_KEYS))
    return read_policy(settings) if is_switched_on(settings) else None


def _switch(field: Field) -> bool:
    return field.flag(expected="false, or a mapping as in builtins: {desktop_a11y: {allow: read}}")
