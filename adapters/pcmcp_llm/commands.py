"""`pcmcp bridge` and `pcmcp chat`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, get_args
from urllib.parse import urlsplit

import click

from pcmcp.cli.command import NAME, Command, Parsed, caller_option, config_option, open_home, workspace_option
from pcmcp.cli.terminal import has_terminal
from pcmcp.config.model import CatalogMode
from pcmcp.config.text import decoded
from pcmcp.config.units import parse_duration
from pcmcp.errors import PcmcpError
from pcmcp_llm.presets import ToolMode

if TYPE_CHECKING:
    from pcmcp_llm.routes import Route, Settings

_PROMPT_BYTES = 8 * 1024 * 1024
_EXAMPLE = "llm: {default: ollama/qwen3}"


def _base_url(text: str) -> str:
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an http:// or https:// address, such as http://localhost:11434/v1")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") if parts.path.strip("/") else "/v1"
    return parts._replace(path=path, fragment="").geturl()


_URL = Parsed("url", _base_url)


@click.command(cls=Command)
@config_option
@click.option("--port", type=click.IntRange(0, 65535), default=8766, show_default=True, help="0 picks a free one.")
@click.option("--upstream", type=_URL, help="Serve this OpenAI-compatible API, with each client's own key.")
@click.option("--tools", type=click.Choice(get_args(ToolMode)), help="How --upstream is given tools. Default: auto.")
@click.option("--reasoning-open", is_flag=True, help="The template of --upstream's model writes <think> itself.")
@click.option("--timeout", type=Parsed("duration", parse_duration), help="How long --upstream may be silent (2m).")
async def bridge(
    config: Path | None,
    port: int,
    upstream: str | None,
    tools: ToolMode | None,
    reasoning_open: bool,
    timeout: float | None,
) -> None:
    """Serve an OpenAI-compatible API that turns any dialect into native tool calls.

    Without --upstream it serves the config's `llm` section, to clients whose API key is a PCMCP token.
    """
    from pcmcp_llm.routes import TIMEOUT_SECONDS, Member, Provider, Route

    if not upstream and (tools or reasoning_open or timeout):
        raise PcmcpError("--tools, --reasoning-open and --timeout are for --upstream. Set them in llm.providers.")
    settings, provider = _settings(config), None
    if upstream:
        mode, seconds = tools or "auto", timeout or TIMEOUT_SECONDS
        provider = Provider("upstream", upstream, tools=mode, reasoning_open=reasoning_open, timeout=seconds)
        settings.allowed(Route("--upstream", (Member(provider, ""),)))
    elif not settings.providers:
        raise PcmcpError(f"No model is configured. Pass --upstream URL, or add one to the config, as in {_EXAMPLE}")
    from pcmcp_llm.bridge.serving import serve_bridge

    await serve_bridge(settings, provider, port)


@click.command(cls=Command)
@click.argument("prompt", required=False)
@config_option
@click.option("--model", type=NAME, help="A role, a pool or PROVIDER/MODEL. Default: the role `chat`.")
@click.option("--upstream", type=_URL, help="An OpenAI-compatible API that needs no key, instead of the config's.")
@click.option("--max-steps", type=click.IntRange(1), default=25, show_default=True, help="Replies for each prompt.")
@click.option("--catalog", type=click.Choice(get_args(CatalogMode)), help="Overrides the config's `catalog`.")
@click.option("--reasoning", is_flag=True, help="Show the model's reasoning.")
@caller_option
@workspace_option
@click.option("--unattended", is_flag=True, help="Deny the calls that would wait for a person.")
async def chat(
    prompt: str | None,
    config: Path | None,
    model: str | None,
    upstream: str | None,
    max_steps: int,
    catalog: CatalogMode | None,
    reasoning: bool,
    caller: str,
    workspace: Path | None,
    unattended: bool,
) -> None:
    """Talk to a model that uses your tools, through the gate.

    With a PROMPT, or one on stdin, it answers and exits.
    """
    settings = _settings(config, model)
    route = _route(settings, model, upstream)
    settings.allowed(route)
    if prompt == "-" or (prompt is None and not has_terminal()):
        prompt = _piped()
    if prompt is not None and not prompt.encode().strip():
        raise PcmcpError("The prompt is empty. Give it as an argument or on stdin, or run this in a terminal.")
    from pcmcp.runtime import Options
    from pcmcp_llm.chat.screen import Screen
    from pcmcp_llm.chat.session import converse

    options = Options(config, workspace=workspace, unattended=unattended, catalog=catalog, pages=True)
    screen = Screen(shows_reasoning=reasoning)
    await converse(settings, route, options, screen, prompt=prompt, caller=caller, steps=max_steps)


def _settings(config: Path | None, model: str | None = None) -> "Settings":
    from pcmcp_llm.settings import load_settings

    path = (config or open_home().config).expanduser().absolute()
    if config and not path.exists():
        raise PcmcpError(f"There is no config at {path}. Check --config.")
    return load_settings(path, os.environ, model=model)


def _route(settings: "Settings", model: str | None, upstream: str | None) -> "Route":
    from pcmcp_llm.routes import Member, Provider, Route

    if upstream:
        return Route("--upstream", (Member(Provider("upstream", upstream), model or ""),))
    if route := settings.named(model) if model else settings.for_role("chat"):
        return route
    if model:
        known = "".join(f"{name}, " for name in settings.names())
        raise PcmcpError(f"There is no model named {model}. Use {known and f'{known}or '}a preset, as in ollama/qwen3.")
    raise PcmcpError(f"No model is configured. Pass --model ollama/qwen3, or add one to the config, as in {_EXAMPLE}")


def _piped() -> str:
    if len(data := sys.stdin.buffer.read(_PROMPT_BYTES + 1)) > _PROMPT_BYTES:
        raise PcmcpError(f"The prompt is larger than {_PROMPT_BYTES >> 20} MiB. Let a tool read the file instead.")
    return decoded(data, "replace").strip()
