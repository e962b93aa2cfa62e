import pytest

from tests.support.site import tool

QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}


@pytest.fixture
def shelves(site):
    """Configures two servers with 44 tools between them, searched by words alone."""

    def configure(mail=None, **settings):
        filler = [tool(f"gauge_{number}", "read", description=f"Read gauge {number}.") for number in range(40)]
        servers = {
            "mail": site.echo(
                tool("search_mail", "read", description="Search the inbox for messages.", inputSchema=QUERY),
                tool("draft_reply", description="Write a draft answer to a message."),
                tool(
                    "list_folders", "read", description="List the mailbox's folders.", outputSchema={"type": "object"}
                ),
                tool("peek", "read", description="Look at the newest message."),
                **(mail or {}),
            ),
            "plant-room": site.echo(*filler, log="plant"),
        }
        site.configure(servers, **{"builtins": True, "search_model": "none", **settings})

    return configure
