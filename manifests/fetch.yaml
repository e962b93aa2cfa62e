description: Web pages as text.
launched_as: [mcp-server-fetch, mcp/fetch]
recipe: {command: uvx, args: [mcp-server-fetch]}
requires: [net.http_outbound]
outbound: true
tools:
  fetch: {effect: read, requires: [net.http_outbound]}
