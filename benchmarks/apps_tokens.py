"""What an app costs a model as opcodes, against the same tools as full schemas, in o200k tokens.

python -m benchmarks.apps_tokens [PATH ...]
"""

import statistics
import sys
from pathlib import Path

from pcmcp_apps.scanning import scan
from pcmcp_uimcp.apps.library import App
from pcmcp_uimcp.apps.offering import Tool, tools_of
from pcmcp_uimcp.apps.opcodes import entry

from benchmarks.apps_options import installed, programs_venv
from benchmarks.o200k import count_tokens
from pcmcp.wire.jsonrpc import encode

PROGRAMS = ("sqlite-utils", "pipx", "pre-commit")


def call(tool: Tool) -> str:
    """With a short value for each argument that must be given."""
    values = ", ".join('"notes.txt"' for _ in tool.schema.get("required", ()))
    return f"{tool.opcode}({values})" if values else tool.opcode


def schema(tool: Tool) -> str:
    return encode({key: tool.definition[key] for key in ("name", "description", "inputSchema")}).decode()


def main() -> None:
    paths = [Path(path) for path in sys.argv[1:]] or [installed(programs_venv(), name)[0] for name in PROGRAMS]
    print("App | Tools | Full schemas | Opcode list | Ratio | Median schema | Median line | Median call | Longest call")
    for path in paths:
        tools = list(tools_of(App(1, path.name.lower().replace("-", "_"), str(path), scan(path))))
        schemas, lines, calls = ([write(tool) for tool in tools] for write in (schema, entry, call))
        full, listed, *each = count_tokens(["\n".join(schemas), "\n".join(lines), *schemas, *lines, *calls])
        groups = [each[at : at + len(tools)] for at in range(0, len(each), len(tools))]
        medians = (f"{statistics.median(group):.0f}" for group in groups)
        totals = f"{full:,}", f"{listed:,}", f"{full / listed:.1f}"
        print(path.name, len(tools), *totals, *medians, max(groups[-1]), sep=" | ")


if __name__ == "__main__":
    main()
