description: Queries and tables in one SQLite file.
launched_as: [mcp-server-sqlite, mcp/sqlite]
recipe:
  command: uvx
  args: [--with, mcp<2, mcp-server-sqlite]  # it was written for the first SDK, and does not say so
  arguments: [{name: FILE, description: the database file, option: --db-path, path: true}]
effects:
  describe_table: read
  list_tables: read
  # The server runs one statement, and checks that it begins with SELECT or with CREATE TABLE.
  read_query: read
  create_table: write
  append_insight: write
tools:
  # It runs any other statement. Only one that plainly adds, or that updates chosen rows, is a write.
  write_query:
    effect: write
    when:
      - argument: query
        effect: destructive
        matches: >-
          (?x) ^ (?! \s* (
            insert \s+ (or \s+ ignore \s+)? into \b
            | create \s+ (unique \s+)? (index | table | view) \b
            | alter \s+ table \s+ \w+ \s+ add \b
            | update \s+ [\w."]+ \s+ set \b
              ( [^'"`\[(/-] | '[^']*' | "[^"]*" | \( ([^()'"] | '[^']*')* \) | -(?!-) | /(?!\*) )*? \b where \b
          ))
