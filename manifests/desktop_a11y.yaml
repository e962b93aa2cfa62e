description: Operates desktop applications by their controls' labels.
entry: pcmcp_desktop.tools:Desktop
checks: pcmcp_desktop.checks
precedence: 10
allow: none
tools:
  list_windows: &looks {effect: read, requires: [ui.read]}
  dump_visible: *looks
  read_text: *looks
  wait_for: *looks
  focus_window: &acts {effect: write, requires: [ui.input]}
  type_into: *acts
  click_button: {<<: *acts, label_arguments: [label, confirms]}
  set_checkbox: {<<: *acts, label_arguments: [label]}
  select_menu_item: {<<: *acts, label_arguments: [path]}
  select_dropdown: {<<: *acts, label_arguments: [option]}
  # These bypass labels, so the gate cannot tell what they press or show.
  computer_screenshot: {<<: *looks, requires_grant: [ui.screenshot]}
  computer_click: &raw {<<: *acts, requires_grant: [ui.raw_input]}
  computer_key: *raw
  computer_type: *raw
  computer_launch: {<<: *acts, requires_grant: [ui.launch]}
