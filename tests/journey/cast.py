"""The two who do the job. Each goes only by what PCMCP tells them."""

import json
import re
import shlex

from tests.support.site import text
from tests.support.terminal import Terminal


class Person:
    def __init__(self, site):
        self._site = site
        self.interruptions = []
        """Each time that the agent could not go on without them."""

    def is_asked_to(self, deed, command, typing=""):
        """They run it in a terminal and say yes, and take up an offer to be asked less."""
        self.interruptions.append(deed)
        words = shlex.split(command)
        program = next(at for at, word in enumerate(words) if re.search(r"(^|/)pcmcp$", word) and "=" not in word)
        words = words[program + 1 :]
        if words[0] == "approve":
            with Terminal(*words) as reading:
                reading.expect("[y/N]").paste("n\n").exit_code()
            words += re.findall("--server", reading.screen)
        self._site.operator(*words, input=typing)

    def open_console(self):
        return Terminal("console", "--no-open", "--port", "0").expect("[y/N]").paste("y\n").expect("works once")


class Agent:
    def __init__(self, client, person):
        self._client = client
        self._person = person

    async def find(self, need, name):
        """The tool that a model would pick must be among the first three."""
        found = json.loads(text(await self._client.call_tool("tools_find", {"query": need})))["tools"]
        best = {tool["name"].partition(":")[2]: tool for tool in found[:3]}
        assert name in best, f"{need!r} finds {list(best)}"
        return best[name]

    async def attempt(self, tool, **args):
        invoker = "pcmcp_read" if tool["effect"] == "read" else "pcmcp_invoke"
        return await self._client.call_tool(invoker, {"name": tool["name"], "args": args})

    async def do(self, tool, **args):
        """If the call is held, it passes on the command and tries once more."""
        result = await self.attempt(tool, **args)
        if result.is_error and "approval_required" in text(result):
            self._person.is_asked_to(f"approve {tool['name']}", json.loads(text(result))["command"])
            result = await self.attempt(tool, **args)
        assert not result.is_error, text(result)
        return text(result)
