description: A browser, driven by Playwright.
launched_as:
  - "@playwright/mcp"
  - playwright-mcp
  - mcp-server-playwright
  - mcp/playwright
  - mcr.microsoft.com/playwright/mcp
recipe: {command: npx, args: [-y, "@playwright/mcp"]}
outbound: true
# The server calls all but looking destructive. Here a click is destructive only if its target says so.
tools:
  browser_navigate:
    effect: read
    requires: [net.http_outbound]
    when:
      # Any scheme but the web's: `javascript:` runs code, and `file:` leaves the web.
      - &not_the_web
        argument: url
        matches: '^(?!https?://|about:blank$|(localhost|[\w-]+(\.[\w-]+)+):\d)[^/?#]*:'
        effect: destructive
  browser_navigate_back: {effect: read, requires: [net.http_outbound]}
  browser_tabs:
    effect: read
    when: [*not_the_web, {argument: action, equals: close, effect: write}]

  browser_wait_for: &look {effect: read, outbound: false}
  browser_emulate_media: *look
  browser_hover: *look
  browser_resize: *look
  browser_snapshot: &look_or_save
    <<: *look
    when: [{argument: filename, matches: ., effect: write}]
  browser_console_messages: *look_or_save
  browser_find: *look_or_save
  browser_network_request: *look_or_save
  browser_network_requests: *look_or_save
  browser_take_screenshot: *look_or_save

  browser_click: {effect: write, label_arguments: [element, target]}
  browser_drag: {effect: write, label_arguments: [endElement, endTarget]}
  browser_select_option: {effect: write, label_arguments: [values]}
  browser_fill_form: &input {effect: write}
  browser_handle_dialog: *input
  browser_press_key: *input
  browser_type: *input
  browser_close: {effect: write, outbound: false}
  # These hand local files to a site.
  browser_file_upload: &upload {effect: write, requires_grant: [browser.upload]}
  browser_drop: *upload

  # A script can do all that any button can.
  browser_evaluate: {effect: destructive}
  browser_run_code_unsafe: {effect: destructive}
