description: Finds tools by meaning, so that they need not all be listed, and turns applications into tools.
entry: pcmcp_uimcp.tools:Uimcp
checks: pcmcp_uimcp.checks
commands:
  find: pcmcp_uimcp.commands:find
  optimize: pcmcp_uimcp.commands:optimize
  app: pcmcp_uimcp.apps.commands:app
precedence: 50
# It returns pinned descriptions, and pages of results that were examined when they arrived.
untrusted: false
# An app's own tools get their rules from its commands and labels.
tools:
  tools_find: {effect: read}
  mcp_optimize: {effect: read}
  result_page: {effect: read}
  ui_apps: {effect: read, untrusted: true}
  ui_plan: {effect: read, untrusted: true}
  ui_script: {effect: write, composite: true}
