description: Projects, issues and merge requests on GitLab.
launched_as: ["@modelcontextprotocol/server-gitlab", mcp-server-gitlab, mcp/gitlab]
recipe:
  command: npx
  args: [-y, "@modelcontextprotocol/server-gitlab"]
  env:
    - {name: GITLAB_PERSONAL_ACCESS_TOKEN, description: a personal access token for GitLab, secret: true}
    - {name: GITLAB_API_URL, description: "your own GitLab's API, which ends in /api/v4", optional: true}
effects:
  get_file_contents: read
  search_repositories: read
tools:
  # A project may be public.
  create_branch: &write {effect: write, outbound: true}
  create_issue: *write
  create_merge_request: *write
  create_or_update_file: *write
  create_repository: *write
  fork_repository: *write
  push_files: *write
