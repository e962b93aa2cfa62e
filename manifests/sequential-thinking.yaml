description: A scratch pad on which a model reasons step by step.
launched_as:
  - "@modelcontextprotocol/server-sequential-thinking"
  - mcp-server-sequential-thinking
  - mcp/sequentialthinking
recipe: {command: npx, args: [-y, "@modelcontextprotocol/server-sequential-thinking"]}
untrusted: false
effects:
  sequentialthinking: read
