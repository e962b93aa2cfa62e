description: Turns web sites and APIs into tools.
entry: pcmcp_autoweb.tools:AutoWeb
checks: pcmcp_autoweb.checks
commands: {web: "pcmcp_autoweb.commands:web"}
operations: pcmcp_autoweb.operations
precedence: 40
allow: none
requires: [net.http_outbound]
outbound: true
# A site's own tools get their rules from its methods and buttons.
tools:
  webmcp_create:
    effect: write
    review: it adds a web site
    review_unless: net.allow_outbound
  webmcp_list: {effect: read, outbound: false}
  # The gate judges the call inside it, never this.
  webmcp_invoke: {effect: destructive}
  webmcp_remove: {effect: destructive, outbound: false}
  webmcp_page: {effect: read, outbound: false}
