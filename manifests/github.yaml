description: Repositories, issues and pull requests on GitHub.
launched_as:
  - "@modelcontextprotocol/server-github"
  - mcp-server-github
  - mcp/github
  - ghcr.io/github/github-mcp-server
  - github-mcp-server
served_at: [api.githubcopilot.com]
recipe:
  command: npx
  args: [-y, "@modelcontextprotocol/server-github"]
  env: [{name: GITHUB_PERSONAL_ACCESS_TOKEN, description: a personal access token for GitHub, secret: true}]
effects:
  get_file_contents: read
  get_issue: read
  get_pull_request: read
  get_pull_request_comments: read
  get_pull_request_files: read
  get_pull_request_reviews: read
  get_pull_request_status: read
  list_commits: read
  list_issues: read
  list_pull_requests: read
  search_code: read
  search_issues: read
  search_repositories: read
  search_users: read
tools:
  # A repository may be public.
  create_branch: &write {effect: write, outbound: true}
  create_issue: *write
  create_or_update_file: *write
  create_pull_request: *write
  create_repository: *write
  fork_repository: *write
  push_files: *write
  update_issue: *write
  update_pull_request_branch: *write
  add_issue_comment: &post {effect: write, requires_grant: [github.post], outbound: true}
  create_pull_request_review: *post
  merge_pull_request: &merge {effect: write, requires_grant: [github.merge]}
  # Only GitHub's own server has these.
  issue_write: *write
  update_pull_request: *write
  add_reply_to_pull_request_comment: *post
  pull_request_review_write: *post
  update_issue_comment: *post
  enable_pr_auto_merge: *merge
