description: A browser, driven by Puppeteer.
launched_as: ["@modelcontextprotocol/server-puppeteer", mcp-server-puppeteer, mcp/puppeteer]
recipe: {command: npx, args: [-y, "@modelcontextprotocol/server-puppeteer"]}
outbound: true
tools:
  puppeteer_navigate:
    effect: read
    requires: [net.http_outbound]
    when:
      # Any scheme but the web's: `javascript:` runs code, and `file:` leaves the web.
      - argument: url
        matches: '^(?!https?://|about:blank$|(localhost|[\w-]+(\.[\w-]+)+):\d)[^/?#]*:'
        effect: destructive
      # Other options than `headless` can name any program as the browser.
      - {argument: launchOptions, matches: '^(?!\{("headless": (true|false))?\}$)', effect: destructive}
      - {argument: allowDangerous, equals: true, effect: destructive}
  puppeteer_hover: &look {effect: read, outbound: false}
  puppeteer_screenshot: *look
  puppeteer_click: {effect: write, label_arguments: [selector]}
  puppeteer_select: {effect: write, label_arguments: [value]}
  puppeteer_fill: {effect: write}
  # A script can do all that any button can.
  puppeteer_evaluate: {effect: destructive}
