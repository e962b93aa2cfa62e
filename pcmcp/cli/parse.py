"""`pcmcp parse`: what a model's reply holds."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from pcmcp.cli.command import PATH, Command
from pcmcp.cli.output import print_json
from pcmcp.config.text import decoded
from pcmcp.errors import PcmcpError
from pcmcp.text import harmless


@click.command(cls=Command)
@click.option("--tools", "path", type=PATH, metavar="FILE", required=True, help="A JSON list of MCP or OpenAI tools.")
@click.option("--in-reasoning", is_flag=True, help="The prompt already opened the model's reasoning.")
@click.option("--resolve-paraphrases", is_flag=True, help="Take an unknown name for its best match.")
@click.option("--explain", is_flag=True, help="Say on stderr what was repaired or dropped, and why.")
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def parse(path: Path, in_reasoning: bool, resolve_paraphrases: bool, explain: bool) -> None:
    """Read the tool calls out of a model's reply on stdin. Nothing is run."""
    from pcmcp import lenient

    tools = _tools(path)
    text = decoded(sys.stdin.buffer.read(), "replace")  # as bytes, so that line ends inside values stay as they were
    reply = lenient.parse(text, tools, in_reasoning=in_reasoning, resolve_paraphrases=resolve_paraphrases)
    calls = [{"name": call.name, "arguments": call.arguments} for call in reply.calls]
    print_json({"calls": calls, "content": reply.content, "reasoning": reply.reasoning, "flags": reply.flags})
    if explain:
        notes = [f"{call.name} ({call.dialect}): {'; '.join(call.repairs) or 'as written'}" for call in reply.calls]
        click.echo(harmless("\n".join([*notes, reply.feedback]).strip(), keep="\n"), err=True)


def _tools(path: Path) -> list[Any]:
    try:
        document = json.loads(decoded(path.read_bytes(), "replace"))
    except OSError as error:
        raise PcmcpError(f"Cannot read {path}: {error.strerror}. Give --tools a JSON file that lists tools.") from None
    except (ValueError, RecursionError) as error:
        raise PcmcpError(f"{path} is not valid JSON: {error}. Correct it and try again.") from None
    for key in ("result", "tools"):  # a saved `tools/list` answer, or a saved request to a model
        document = document.get(key, document) if isinstance(document, dict) else document
    if not isinstance(document, list):
        raise PcmcpError(f"{path} lists no tools. It must be a JSON list of them, or an object with a `tools` list.")
    return document
