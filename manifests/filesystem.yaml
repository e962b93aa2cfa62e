description: Files under the folders named on its command line.
launched_as: ["@modelcontextprotocol/server-filesystem", mcp-server-filesystem, mcp/filesystem]
recipe:
  command: npx
  args: [-y, "@modelcontextprotocol/server-filesystem"]
  arguments: [{name: FOLDER, description: the folders that it may work in, path: true, many: true}]
tools:
  read_file: &read {effect: read, requires: [fs.read]}
  read_text_file: *read
  read_media_file: *read
  read_multiple_files: *read
  list_directory: *read
  list_directory_with_sizes: *read
  list_allowed_directories: *read
  directory_tree: *read
  search_files: *read
  get_file_info: *read
  # The server calls most of these destructive, but they are what `allow: write` is given for.
  create_directory: &write {effect: write, requires: [fs.write]}
  write_file: *write
  move_file: *write
  edit_file:
    <<: *write
    when: [{argument: dryRun, equals: true, effect: read}]
