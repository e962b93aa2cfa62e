description: Finds tools by meaning, so that they need not all be listed.
entry: pcmcp_uimcp.tools:Uimcp
checks: pcmcp_uimcp.checks
commands: {find: "pcmcp_uimcp.commands:find", optimize: "pcmcp_uimcp.commands:optimize"}
precedence: 50
# It returns pinned descriptions, and pages of results that were examined when they arrived.
untrusted: false
effects: {"*": read}
