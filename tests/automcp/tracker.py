"""An issue tracker inside a `Gateway`, and the operator beside it."""

import asyncio
import json

from pcmcp_automcp import operations

from pcmcp import ChildDescriptor, Gateway
from pcmcp.runtime import Options, Runtime
from tests.support.site import tool


def takes(name, effect=None, **types):
    properties = {key: {"type": kind} for key, kind in types.items()}
    schema = {"type": "object", "properties": properties, "required": list(types), "additionalProperties": False}
    return tool(name, effect, inputSchema=schema)


class Tracker:
    def __init__(self):
        self.tools = [
            takes("create", title="string"),
            takes("label", issue="integer", labels="array"),
            takes("comment", issue="integer", body="string"),
            takes("get", "read", issue="integer"),
            takes("purge", "destructive", issue="integer"),
            tool("search", "read"),
            tool("log_in"),
        ]
        self.policy = {"allow": "write"}
        self.received = []
        self.script = {}
        """What a tool does on its next calls, in place of answering: "fail", "hang", or a result."""

    @property
    def children(self):
        return [ChildDescriptor("t", self.tools, self._invoke, **self.policy)]

    @property
    def names(self):
        return [name for name, _ in self.received]

    def gateway(self, **options):
        return Gateway(children=self.children, **options)

    async def operate(self, verb, *args, **options):
        """From another runtime on the same home, as a command would."""
        async with Runtime.open(Options(children=self.children)) as runtime:
            return await getattr(operations, verb)(runtime, *args, **options)

    async def save(self, name, *steps, **parameters):
        macro = {"name": name, "parameters": {key: {"type": kind} for key, kind in parameters.items()}, "steps": steps}
        return await self.operate("approve", None, yaml=json.dumps(macro))

    async def _invoke(self, name, arguments):
        self.received.append((name, arguments))
        match self.script[name].pop(0) if self.script.get(name) else None:
            case "fail":
                return {"content": [{"type": "text", "text": "out of order"}], "isError": True}
            case "hang":
                await asyncio.Event().wait()
            case None:
                number = {"number": 100 + 7 * self.names.count("create")} if name == "create" else {}
                return json.dumps(number | arguments)
            case answer:
                return answer


def step(name, args=None, **more):
    return {"tool": f"t:{name}", "args": args or {}, **more}


CREATE = step("create", {"title": "{{title}}"}, id="new")
LABEL = step("label", {"issue": "{{new.number}}", "labels": ["bug"]})
COMMENT = step("comment", {"issue": "{{new.number}}", "body": "Filed {{title}}"})


def statuses(report):
    return [each["status"] for each in report["steps"]]
