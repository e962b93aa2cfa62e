"""The labelled cases, read by each parser. Only calls are scored, since the peers report no flags or reasoning."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import agent_tool_parser
import toolpatch

from benchmarks.parser import ROOT, TOOLS, seconds
from pcmcp.lenient import parse

Calls = list[tuple[str, Any]]

NAMES = {tool["name"] for tool in TOOLS}
CASES = [json.loads(line) for line in (ROOT / "tests/lenient/cases.jsonl").read_bytes().splitlines()]
_AGENT_PARSER = agent_tool_parser.ToolParser(allowed_tools=NAMES)


def ours(text: str) -> Calls:
    return [(call.name, call.arguments) for call in parse(text, TOOLS).calls]


def by_toolpatch(text: str) -> Calls:
    found = toolpatch.extract_tool_calls(text, NAMES)
    functions = [call["function"] for call in found.tool_calls] if found else []
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def by_agent_tool_parser(text: str) -> Calls:
    return [(call.name, call.args) for call in _AGENT_PARSER.try_parse_all(text)]


def answers(read: Callable[[str], Calls]) -> list[Calls]:
    result = []
    for case in CASES:
        try:
            result.append(read(case["text"]))
        except ValueError:  # arguments that are not JSON
            result.append([])
    return result


def strict(calls: Calls) -> list[str]:
    return [json.dumps(call, sort_keys=True) for call in calls]


def main() -> None:
    readers = {"pcmcp": ours, "toolpatch": by_toolpatch, "agent-tool-parser": by_agent_tool_parser}
    labels = [strict([(call["name"], call["arguments"]) for call in case["calls"]]) for case in CASES]
    times = seconds(*(partial(answers, read) for read in readers.values()), rounds=20)
    print(f"{len(CASES)} cases, whole     calls right  with a wrong call  per case")
    for (name, read), took in zip(readers.items(), times, strict=True):
        pairs = list(zip(map(strict, answers(read)), labels, strict=True))
        right, wrong = sum(got == label for got, label in pairs), sum(bool({*got} - {*label}) for got, label in pairs)
        print(f"  {name:18} {right:11} {wrong:18} {took / len(CASES) * 1e6:6.0f} µs")


if __name__ == "__main__":
    main()
