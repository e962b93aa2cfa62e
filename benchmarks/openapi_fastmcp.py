"""One load of a YAML document by FastMCP, timed: openapi_fastmcp.py DOCUMENT [--no-output-schemas]"""

import asyncio
import json
import sys
import time
from pathlib import Path

import fastmcp.server.providers.openapi  # noqa: F401 - otherwise imported while the clock runs
import httpx2
import yaml
from fastmcp import FastMCP


async def main(path: Path, output_schemas: bool) -> None:
    body = path.read_bytes()
    client = httpx2.AsyncClient(transport=httpx2.MockTransport(lambda _: httpx2.Response(204)))
    started = time.process_time()
    document = yaml.load(body, yaml.CSafeLoader)  # FastMCP has no parser, so it gets PyYAML's fastest
    parsed = time.process_time()
    tools = await FastMCP.from_openapi(document, client, validate_output=output_schemas).list_tools()
    size = sum(len(tool.to_mcp_tool().model_dump_json(by_alias=True, exclude_none=True)) for tool in tools)
    built = time.process_time()
    print(json.dumps({"parse": parsed - started, "build": built - parsed, "tools": len(tools), "bytes": size}))


asyncio.run(main(Path(sys.argv[1]), "--no-output-schemas" not in sys.argv))
