description: The time, in any zone.
launched_as: [mcp-server-time, mcp/time]
recipe: {command: uvx, args: [mcp-server-time]}
untrusted: false
effects:
  get_current_time: read
  convert_time: read
