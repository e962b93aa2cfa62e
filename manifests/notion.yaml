description: Pages, databases and comments in a Notion workspace.
launched_as: ["@notionhq/notion-mcp-server", notion-mcp-server, mcp/notion]
served_at: [mcp.notion.com]
recipe:
  command: npx
  args: [-y, "@notionhq/notion-mcp-server"]
  env: [{name: NOTION_TOKEN, description: the token of a Notion integration, secret: true}]
# The server calls every POST and PATCH destructive, even a search.
effects:
  API-get-block-children: read
  API-get-self: read
  API-get-user: read
  API-get-users: read
  API-list-data-source-templates: read
  API-post-search: read
  API-query-data-source: read
  API-retrieve-a-block: read
  API-retrieve-a-comment: read
  API-retrieve-a-data-source: read
  API-retrieve-a-database: read
  API-retrieve-a-page: read
  API-retrieve-a-page-property: read
  API-retrieve-page-markdown: read
  API-create-a-data-source: write
  API-move-page: write
  API-patch-block-children: write
  API-post-page: write
  API-delete-a-block: destructive
  # The hosted server's names.
  notion-fetch: read
  notion-search: read
  notion-create-pages: write
tools:
  API-create-a-comment: &post {effect: write, requires_grant: [notion.post], outbound: true}
  notion-create-comment: *post
  API-patch-page:
    effect: write
    when:
      - {argument: archived, equals: true, effect: destructive}
      - {argument: in_trash, equals: true, effect: destructive}
  API-update-a-block:
    effect: write
    when: [{argument: archived, equals: true, effect: destructive}]
  API-update-a-data-source:
    effect: write
    # A null removes a column, with all its values.
    when: [{argument: properties, matches: '"\s*:\s*null\b', effect: destructive}]
  API-update-page-markdown:
    effect: write
    when:
      - {argument: replace_content, matches: &deletes 'allow_deleting_content"\s*:\s*true', effect: destructive}
      - {argument: replace_content_range, matches: *deletes, effect: destructive}
      - {argument: update_content, matches: *deletes, effect: destructive}
