"""The demo's children: one small server of notes, and one of tasks. Both have a `search`."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

_ITEMS = {
    "notes": ["Trip to Lisbon: the train leaves at 9:40", "Soup needs more thyme", "Bike: the chain is loose"],
    "tasks": ["Book a hotel in Lisbon", "Water the plants"],
}


def main(kind: str) -> None:
    server, items = MCPServer(kind, log_level="WARNING"), _ITEMS[kind]

    @server.tool(annotations=ToolAnnotations(read_only_hint=True), description=f"Search the {kind}.")
    def search(query: str) -> str:
        return "\n".join(item for item in items if query.lower() in item.lower())

    @server.tool(name=f"add_to_{kind}", description=f"Add a line to the {kind}.")
    def add(text: str) -> str:
        items.append(text)
        return f"There are now {len(items)} {kind}."

    @server.tool(name=f"delete_{kind}", description=f"Delete all the {kind}.")
    def delete() -> str:
        items.clear()
        return "Deleted."

    server.run()


if __name__ == "__main__":
    main(sys.argv[1])
