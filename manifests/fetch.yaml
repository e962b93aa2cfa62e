description: Web pages as text.
launched_as: [mcp-server-fetch, mcp/fetch]
requires: [net.http_outbound]
outbound: true
effects:
  fetch: read
