description: A knowledge graph in a local file.
launched_as: ["@modelcontextprotocol/server-memory", mcp-server-memory, mcp/memory]
recipe:
  command: npx
  args: [-y, "@modelcontextprotocol/server-memory"]
  env: [{name: MEMORY_FILE_PATH, description: the absolute path of the file to keep the graph in, optional: true}]
effects:
  read_graph: read
  search_nodes: read
  open_nodes: read
  create_entities: write
  create_relations: write
  add_observations: write
  delete_entities: destructive
  delete_observations: destructive
  delete_relations: destructive
