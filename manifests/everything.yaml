description: The protocol's reference server, which exercises every feature.
launched_as: ["@modelcontextprotocol/server-everything", mcp-server-everything, mcp/everything]
recipe: {command: npx, args: [-y, "@modelcontextprotocol/server-everything"]}
effects:
  echo: read
  get-annotated-message: read
  get-env: read
  get-resource-links: read
  get-resource-reference: read
  get-roots-list: read
  get-structured-content: read
  get-sum: read
  get-tiny-image: read
  simulate-research-query: read
  trigger-long-running-operation: read
  # These only ask the host, which asks its user.
  trigger-elicitation-request: read
  trigger-elicitation-request-async: read
  trigger-url-elicitation: read
  trigger-sampling-request: read
  trigger-sampling-request-async: read
  toggle-simulated-logging: write
  toggle-subscriber-updates: write
tools:
  gzip-file-as-resource: {effect: write, requires: [net.http_outbound], outbound: true}
