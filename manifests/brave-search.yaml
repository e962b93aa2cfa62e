description: Web and local search by Brave.
launched_as:
  - "@modelcontextprotocol/server-brave-search"
  - "@brave/brave-search-mcp-server"
  - mcp-server-brave-search
  - mcp/brave-search
recipe:
  command: npx
  args: [-y, "@modelcontextprotocol/server-brave-search"]
  env: [{name: BRAVE_API_KEY, description: a key for the Brave Search API, secret: true}]
outbound: true
tools:
  brave_local_search: &read {effect: read, requires: [net.http_outbound]}
  brave_web_search: *read
